#include "guest/daemon/request.h"

#include <inttypes.h>
#include <string.h>

bool hd_fail(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(g_quark_from_static_string("hotdesk-guest"), 0,
                                                format, arguments));
    va_end(arguments);
    return false;
}

bool hd_request_integer(const json_t *request, const char *name, int64_t min, int64_t max,
                        int64_t *value, GError **error) {
    const json_t *field = json_object_get(request, name);
    *value = json_integer_value(field);
    if (!json_is_integer(field) || *value < min || *value > max) {
        return hd_fail(error, "%s must be an integer from %" PRId64 " to %" PRId64, name, min, max);
    }
    return true;
}

bool hd_request_word(const json_t *request, const char *name, const char *alphabet,
                     size_t max_bytes, const char **value, GError **error) {
    const json_t *field = json_object_get(request, name);
    *value = json_is_string(field) ? json_string_value(field) : "";
    if (!field || json_is_null(field)) {
        return true;
    }
    size_t length = json_string_length(field);
    if (!json_is_string(field) || length > max_bytes || strspn(*value, alphabet) != length) {
        return hd_fail(error, "%s must be a string of at most %zu characters out of %s", name,
                       max_bytes, alphabet);
    }
    return true;
}

int64_t hd_deadline_us(int64_t duration_ms) {
    return g_get_monotonic_time() + duration_ms * 1000;
}
