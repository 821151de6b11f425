#include "api/transport/upstream_head.h"

#include "api/transport/exchange.h"

enum {
    MAX_HEADERS = 100
};

static bool refuse(GError **error, const char *fault) {
    return hd_fail(error, HD_ERROR_PORT_UNREACHABLE, "the port's reply is not valid HTTP/1: %s",
                   fault);
}

static bool read_framing(HdUpstreamHead *head, HdField field, GError **error) {
    if (g_str_equal(field.name, "transfer-encoding")) {
        head->is_chunked = !head->is_chunked && g_ascii_strcasecmp(field.value, "chunked") == 0;
        return head->is_chunked || refuse(error, "the only Transfer-Encoding is \"chunked\"");
    }
    if (!g_str_equal(field.name, "content-length")) {
        return true;
    }
    guint64 bytes = 0;
    if (!g_ascii_string_to_unsigned(field.value, 10, 0, INT64_MAX, &bytes, NULL) ||
        (head->length_bytes != HD_UNKNOWN_LENGTH && head->length_bytes != (int64_t)bytes)) {
        return refuse(error, "Content-Length is not one number");
    }
    head->length_bytes = (int64_t)bytes;
    return true;
}

static bool parse_header(HdUpstreamHead *head, char *line, GError **error) {
    size_t name_bytes = strspn(line, HD_TOKEN_LETTERS);
    if (name_bytes == 0 || line[name_bytes] != ':') {
        return refuse(error, "a header is not NAME: VALUE on one line");
    }
    line[name_bytes] = '\0';
    for (char *letter = line; *letter; letter++) {
        *letter = g_ascii_tolower(*letter);
    }
    HdField field = {line, g_strstrip(line + name_bytes + 1)};
    g_array_append_val(head->headers, field);
    return read_framing(head, field, error);
}

bool hd_upstream_head_parse(HdUpstreamHead *head, const char *text, size_t size, GError **error) {
    g_autofree char *copy = g_strndup(text, size);
    *head = (HdUpstreamHead){.headers = g_array_new(TRUE, TRUE, sizeof(HdField)),
                             .length_bytes = HD_UNKNOWN_LENGTH};
    if (!g_regex_match_simple("^HTTP/1\\.[01] [1-5][0-9][0-9][ \r\n]", copy, G_REGEX_RAW, 0)) {
        return refuse(error, "it has no status line. Use `ws_url` for other protocols");
    }
    head->status = (int)g_ascii_strtoll(copy + strlen("HTTP/1.1 "), NULL, 10);
    if (strlen(copy) != size ||
        !(g_str_has_suffix(copy, "\n\r\n") || g_str_has_suffix(copy, "\n\n"))) {
        return refuse(error, "its head holds a NUL, or is longer than 32 KiB");
    }
    head->lines = g_strsplit(g_strchomp(copy), "\n", MAX_HEADERS + 2);
    if (g_strv_length(head->lines) > MAX_HEADERS + 1) {
        return refuse(error, "it has more than 100 headers");
    }
    for (char **line = head->lines + 1; *line; line++) {
        if (!parse_header(head, *line, error)) {
            return false;
        }
    }
    head->length_bytes = head->is_chunked ? HD_UNKNOWN_LENGTH : head->length_bytes;
    return true;
}

const char *hd_upstream_head_find(const HdUpstreamHead *head, const char *name) {
    const HdField *field = (const HdField *)head->headers->data;
    while (field->name && !g_str_equal(field->name, name)) {
        field++;
    }
    return field->value;
}

void hd_upstream_head_clear(HdUpstreamHead *head) {
    g_clear_pointer(&head->headers, g_array_unref);
    g_clear_pointer(&head->lines, g_strfreev);
}
