/* A request's URL, decoded into its path and its query. */
#include "api/transport/exchange.h"

#include <string.h>

/* The result belongs to the request. */
static char *decode(HdRequest *request, const char *text, size_t size, GError **error) {
    g_autofree char *spaced = g_strdelimit(g_strndup(text, size), "+", ' ');
    g_autofree char *decoded = g_uri_unescape_string(spaced, "\r\n");
    if (!decoded) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "the URL holds a stray %%, or an encoded line break or NUL");
        return NULL;
    }
    if (!g_utf8_validate(decoded, -1, NULL)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "the URL does not decode to UTF-8");
        return NULL;
    }
    return g_string_chunk_insert(request->strings, decoded);
}

static const char *resolve_dots(HdRequest *request, const char *path) {
    /* POSIX gives two leading slashes a meaning of their own. */
    g_autofree char *resolved = g_canonicalize_filename(path + strspn(path, "/") - 1, "/");
    bool keeps_slash = g_str_has_suffix(path, "/") && !g_str_equal(resolved, "/");
    g_autofree char *whole = g_strconcat(resolved, keeps_slash ? "/" : "", NULL);
    return g_string_chunk_insert(request->strings, whole);
}

static bool parse_query(HdRequest *request, const char *query, GError **error) {
    for (query += strspn(query, "&;"); *query; query += strspn(query, "&;")) {
        size_t size = strcspn(query, "&;");
        size_t name_bytes = strcspn(query, "&;=");
        size_t value_start = MIN(name_bytes + 1, size);
        HdField field = {decode(request, query, name_bytes, error)};
        if (!field.name ||
            !(field.value = decode(request, query + value_start, size - value_start, error))) {
            return false;
        }
        g_array_append_val(request->query, field);
        query += size;
    }
    return true;
}

/* A proxy may send the whole URL. */
static const char *skip_origin(const char *target) {
    if (!g_str_has_prefix(target, "http://") && !g_str_has_prefix(target, "https://")) {
        return target;
    }
    const char *host = strstr(target, "//") + 2;
    return host + strcspn(host, "/?");
}

/* Gives the part of the target that is ours. Clients differ on whether to add a slash to a URL that
 * ends in one, so two count as one. */
static const char *split_off_proxied(HdRequest *request, const char *target) {
    const char *start = g_strstr_len(target, (gssize)strcspn(target, "?"), HD_PROXY_PATH);
    if (!start) {
        return target;
    }
    const char *end = start + strlen(HD_PROXY_PATH);
    end += strcspn(end, "/?");
    g_autofree char *ours = g_strdup_printf("%.*s/", (int)(end - target), target);
    g_autofree char *theirs = g_strconcat("/", end + MIN(strspn(end, "/"), 2), NULL);
    request->proxied_target = g_string_chunk_insert(request->strings, theirs);
    return g_string_chunk_insert(request->strings, ours);
}

bool hd_request_parse_target(HdRequest *request, const char *target, GError **error) {
    target = split_off_proxied(request, skip_origin(target));
    if (target[0] != '/') {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "the URL's path does not start with /");
    }
    size_t path_bytes = strcspn(target, "?");
    g_autofree char *lowered = g_ascii_strdown(target, (gssize)path_bytes);
    if (strstr(lowered, "%2f")) { /* else a value in the path could lead to another route */
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the URL's path holds an encoded slash, which no name or id has");
    }
    const char *path = decode(request, target, path_bytes, error);
    if (!path || (target[path_bytes] && !parse_query(request, target + path_bytes + 1, error))) {
        return false;
    }
    size_t decoded_bytes = strlen(path);
    for (const HdField *field = hd_request_query(request); field->name; field++) {
        decoded_bytes += strlen(field->name) + strlen("&=") + strlen(field->value);
    }
    if (decoded_bytes > HD_URL_MAX_BYTES) {
        return hd_fail(error, HD_ERROR_TOO_LARGE, "the URL is longer than %d bytes",
                       HD_URL_MAX_BYTES);
    }
    request->path = resolve_dots(request, path);
    return true;
}
