#include "common/cipher_key.h"

#include "common/file.h"

#include <sodium.h>

enum {
    FILE_MAX_BYTES = 4096
};

bool hd_cipher_key_parse(const char *text, size_t size, HdCipherKey *key) {
    size_t length = 0;
    return sodium_hex2bin(key->bytes, sizeof *key, text, size, " \t\r\n", &length, NULL) == 0 &&
           length == sizeof *key;
}

bool hd_cipher_key_read(const char *path, HdCipherKey *key, GError **error) {
    g_autoptr(GBytes) content = hd_file_read(path, FILE_MAX_BYTES, error);
    return content &&
           (hd_cipher_key_parse(g_bytes_get_data(content, NULL), g_bytes_get_size(content), key) ||
            hd_fail(error, HD_ERROR_INVALID_REQUEST,
                    "%s holds no key: that is 64 hexadecimal digits, as `hotdesk home new-key` "
                    "writes them",
                    path));
}

char *hd_cipher_key_format(const HdCipherKey *key) {
    size_t size = 2 * sizeof *key + 1;
    return sodium_bin2hex(g_malloc(size), size, key->bytes, sizeof *key);
}

void hd_cipher_key_wipe(HdCipherKey *key) {
    sodium_memzero(key, sizeof *key);
}
