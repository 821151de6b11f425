/* A request's line and headers, as RFC 9112 has them. What two readers could frame in different
 * ways is refused, and never repaired. */
#include "api/transport/exchange.h"

#include <string.h>

enum {
    MAX_HEADERS = 100
};

static const char *const methods[] = {"GET",  "HEAD", "OPTIONS", "DELETE",
                                      "POST", "PUT",  "PATCH",   NULL};

size_t hd_head_measure(const char *input, size_t size) {
    if (size > 0 && !g_ascii_isalpha(input[0])) {
        return size; /* no method begins so, and the peer may never send a blank line */
    }
    size = MIN(size, HD_HEAD_MAX_BYTES);
    const char *end = memmem(input, size, "\n\r\n", 3);
    const char *bare_end = memmem(input, end ? (size_t)(end - input) + 1 : size, "\n\n", 2);
    if (bare_end || end) {
        return bare_end ? (size_t)(bare_end - input) + 2 : (size_t)(end - input) + 3;
    }
    return size == HD_HEAD_MAX_BYTES ? size : 0;
}

static HdField *find_field(const GArray *fields, const char *name) {
    for (guint i = 0; i < fields->len; i++) {
        HdField *field = &g_array_index(fields, HdField, i);
        if (strcmp(field->name, name) == 0) {
            return field;
        }
    }
    return NULL;
}

static bool has_control(const char *text) {
    while (*text && (*text == '\t' || !g_ascii_iscntrl(*text))) {
        text++;
    }
    return *text != '\0';
}

static bool parse_request_line(HdRequest *request, const char *line, GError **error) {
    g_auto(GStrv) words = g_strsplit(line, " ", 4);
    if (g_strv_length(words) != 3 || has_control(line) ||
        !(g_str_equal(words[2], "HTTP/1.1") || g_str_equal(words[2], "HTTP/1.0"))) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the request line is not METHOD URL HTTP/1.1: encode spaces in the URL");
    }
    request->is_http_1_1 = g_str_equal(words[2], "HTTP/1.1");
    if (!g_strv_contains(methods, words[0])) {
        return hd_fail(error, HD_ERROR_METHOD_NOT_ALLOWED, "this server does not take that method");
    }
    request->method = g_string_chunk_insert(request->strings, words[0]);
    return hd_request_parse_target(request, words[1], error);
}

/* A repeated header is one list, which makes a second length or host an invalid one. */
static bool parse_header(HdRequest *request, char *line, GError **error) {
    size_t name_bytes = strspn(line, HD_TOKEN_LETTERS);
    if (name_bytes == 0 || line[name_bytes] != ':' || has_control(line)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "a header is not NAME: VALUE on one line");
    }
    g_autofree char *name = g_ascii_strdown(line, (gssize)name_bytes);
    const char *value = g_strstrip(line + name_bytes + 1);
    HdField *earlier = find_field(request->headers, name);
    if (earlier) {
        g_autofree char *list = g_strconcat(earlier->value, ", ", value, NULL);
        earlier->value = g_string_chunk_insert(request->strings, list);
    } else {
        HdField field = {g_string_chunk_insert(request->strings, name),
                         g_string_chunk_insert(request->strings, value)};
        g_array_append_val(request->headers, field);
    }
    return true;
}

static bool check_coding(const HdRequest *request, const char *coding, GError **error) {
    if (find_field(request->headers, "content-length")) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "send Content-Length or Transfer-Encoding, and not both");
    }
    return (request->is_http_1_1 && g_ascii_strcasecmp(coding, "chunked") == 0) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "the only Transfer-Encoding is \"chunked\", once, and in HTTP/1.1");
}

static bool read_framing(HdRequest *request, GError **error) {
    const HdField *length = find_field(request->headers, "content-length");
    const HdField *coding = find_field(request->headers, "transfer-encoding");
    const char *expect = hd_request_header(request, "expect");
    const char *wish = hd_request_header(request, "connection");
    guint64 bytes = 0;
    if (coding && !check_coding(request, coding->value, error)) {
        return false;
    }
    if (length && !g_ascii_string_to_unsigned(length->value, 10, 0, INT64_MAX, &bytes, NULL)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "Content-Length is not a number of bytes");
    }
    request->body_bytes = request->awaited_bytes = coding ? HD_UNKNOWN_LENGTH : (int64_t)bytes;
    request->owes_continue =
        request->is_http_1_1 && expect && g_ascii_strcasecmp(expect, "100-continue") == 0;
    request->keep_alive = request->is_http_1_1 && !(wish && strcasestr(wish, "close"));
    return true;
}

static bool parse(HdRequest *request, const char *head, size_t size, GError **error) {
    g_autofree char *text = g_strndup(head, size);
    if (strlen(text) != size || !g_str_has_suffix(text, "\r\n\r\n")) {
        return size >= HD_HEAD_MAX_BYTES && g_ascii_isalpha(head[0])
                   ? hd_fail(error, HD_ERROR_TOO_LARGE,
                             "the URL and headers are longer than %d bytes", HD_HEAD_MAX_BYTES)
                   : hd_fail(error, HD_ERROR_INVALID_REQUEST,
                             "this is not plain HTTP/1.1, whose lines end with CR LF");
    }
    text[size - strlen("\r\n\r\n")] = '\0';
    g_auto(GStrv) lines = g_strsplit(text, "\r\n", MAX_HEADERS + 2);
    if (g_strv_length(lines) > MAX_HEADERS + 1) {
        return hd_fail(error, HD_ERROR_TOO_LARGE, "there are more than %d headers", MAX_HEADERS);
    }
    for (guint i = 1; lines[0] && lines[i]; i++) {
        if (!parse_header(request, lines[i], error)) {
            return false;
        }
    }
    return parse_request_line(request, lines[0] ? lines[0] : "", error) &&
           read_framing(request, error);
}

HdRequest *hd_request_parse(const char *head, size_t size) {
    HdRequest *request = g_new(HdRequest, 1);
    *request = (HdRequest){
        .strings = g_string_chunk_new(1024),
        .method = "",
        .path = "",
        .peer = "",
        .query = g_array_new(TRUE, TRUE, sizeof(HdField)),
        .headers = g_array_new(TRUE, TRUE, sizeof(HdField)),
        .arrived = g_byte_array_new(),
    };
    parse(request, head, size, &request->fault);
    return request;
}

void hd_request_free(HdRequest *request) {
    g_string_chunk_free(request->strings);
    g_array_unref(request->query);
    g_array_unref(request->headers);
    g_byte_array_unref(request->arrived);
    g_clear_error(&request->fault);
    g_free(request);
}

const char *hd_request_method(const HdRequest *request) {
    return request->method;
}

const char *hd_request_path(const HdRequest *request) {
    return request->path;
}

const char *hd_request_proxied_target(const HdRequest *request) {
    return request->proxied_target;
}

const HdField *hd_request_query(const HdRequest *request) {
    return &g_array_index(request->query, HdField, 0);
}

const char *hd_request_parameter(const HdRequest *request, const char *name) {
    const HdField *field = find_field(request->query, name);
    return field ? field->value : NULL;
}

const char *hd_request_header(const HdRequest *request, const char *name) {
    const HdField *field = find_field(request->headers, name);
    return field && *field->value ? field->value : NULL;
}

const HdField *hd_request_headers(const HdRequest *request) {
    return &g_array_index(request->headers, HdField, 0);
}

bool hd_request_offers_websocket(const HdRequest *request) {
    const char *offer = hd_request_header(request, "upgrade");
    return offer && g_ascii_strcasecmp(offer, "websocket") == 0;
}

const char *hd_request_peer(const HdRequest *request) {
    return request->peer;
}

bool hd_request_is_secure(const HdRequest *request) {
    return request->is_secure;
}

bool hd_request_is_from_router(const HdRequest *request) {
    return request->is_from_router;
}

int64_t hd_request_body_bytes(const HdRequest *request) {
    return request->body_bytes;
}
