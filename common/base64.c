#include "common/base64.h"

#include <sodium.h>

GBytes *hd_base64_decode(const char *text, size_t length, const char *name, GError **error) {
    size_t size = 0;
    g_autofree unsigned char *data = g_malloc(length + 1);
    if (sodium_base642bin(data, length + 1, text, length, " \t\r\n", &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "\"%s\" is not base64 with its padding",
                     name);
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&data), size);
}
