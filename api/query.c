#include "api/query.h"

const char *hd_context_parameter(const HdContext *context, const char *name) {
    const char *value = hd_request_parameter(context->request, name);
    return value && *value ? value : NULL;
}

bool hd_context_read_number(const HdContext *context, const char *name, const char *expected,
                            int64_t *number, GError **error) {
    const char *text = hd_context_parameter(context, name);
    return !text || g_ascii_string_to_signed(text, 10, 0, G_MAXINT64, number, NULL) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" must be %s", name, expected);
}

bool hd_context_read_cursor(const HdContext *context, int64_t *cursor, GError **error) {
    return hd_context_read_number(context, "cursor", "an earlier page's \"next\"", cursor, error);
}

bool hd_context_read_choice(const HdContext *context, const char *name, const char *first,
                            const char *second, bool *is_second, GError **error) {
    const char *text = hd_context_parameter(context, name);
    *is_second = g_strcmp0(text, second) == 0;
    return !text || *is_second || g_str_equal(text, first) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" must be %s or %s", name, first, second);
}
