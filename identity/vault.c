#include "identity/vault.h"

#include "common/file.h"
#include "common/home.h"
#include "identity/shared.h"
#include "identity/store_private.h"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

enum {
    SEAL_VERSION = 1,
    NONCE_BYTES = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES,
    HEADER_BYTES = 1 + NONCE_BYTES,
    OVERHEAD_BYTES = HEADER_BYTES + crypto_aead_xchacha20poly1305_ietf_ABYTES,
    KEY_FILE_MAX_BYTES = 4096
};

GBytes *hd_vault_seal(const HdCipherKey *key, const char *context, const void *data, size_t size) {
    unsigned char *sealed = g_malloc(OVERHEAD_BYTES + size);
    sealed[0] = SEAL_VERSION;
    randombytes_buf(sealed + 1, NONCE_BYTES);
    crypto_aead_xchacha20poly1305_ietf_encrypt(sealed + HEADER_BYTES, NULL, data, size,
                                               (const unsigned char *)context, strlen(context),
                                               NULL, sealed + 1, key->bytes);
    return g_bytes_new_take(sealed, OVERHEAD_BYTES + size);
}

typedef struct {
    size_t size;
    unsigned char data[];
} Plain;

static void plain_free(void *data) {
    Plain *plain = data;
    sodium_memzero(plain->data, plain->size);
    g_free(plain);
}

GBytes *hd_vault_open(const HdCipherKey *key, const char *context, GBytes *sealed, GError **error) {
    size_t size;
    const unsigned char *data = g_bytes_get_data(sealed, &size);
    if (size < OVERHEAD_BYTES || data[0] != SEAL_VERSION) {
        hd_error_set(error, HD_ERROR_DAMAGED, "%s is damaged, or from a later Hotdesk", context);
        return NULL;
    }
    Plain *plain = g_malloc0(sizeof(Plain) + size - OVERHEAD_BYTES + 1);
    plain->size = size - OVERHEAD_BYTES;
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(
            plain->data, NULL, NULL, data + HEADER_BYTES, size - HEADER_BYTES,
            (const unsigned char *)context, strlen(context), data + 1, key->bytes) != 0) {
        plain_free(plain);
        hd_error_set(error, HD_ERROR_DAMAGED,
                     "cannot decrypt %s: it is damaged, or the master key is another home's",
                     context);
        return NULL;
    }
    return g_bytes_new_with_free_func(plain->data, plain->size, plain_free, plain);
}

bool hd_vault_open_key(const HdCipherKey *key, const char *context, GBytes *sealed,
                       HdCipherKey *opened, GError **error) {
    g_autoptr(GBytes) plain = hd_vault_open(key, context, sealed, error);
    if (!plain) {
        return false;
    }
    g_assert(g_bytes_get_size(plain) == sizeof *opened);
    memcpy(opened, g_bytes_get_data(plain, NULL), sizeof *opened);
    return true;
}

static char *data_key_path(const char *home, const char *identity_id) {
    g_assert(hd_id_is_valid(identity_id, "idn"));
    return hd_home_path(home, HD_HOME_IDENTITIES, identity_id, HD_HOME_DATA_KEY);
}

/* Part of the stored format, as it is authenticated with the key. */
static char *data_key_context(const char *identity_id) {
    return g_strconcat("the data key of ", identity_id, NULL);
}

const HdCipherKey *hd_vault_master_key(const HdIdentityStore *store) {
    return &store->master_key;
}

bool hd_vault_create_data_key(HdIdentityStore *store, const char *identity_id, GError **error) {
    g_auto(HdCipherKey) key = {0};
    randombytes_buf(&key, sizeof key);
    g_autofree char *context = data_key_context(identity_id);
    g_autofree char *path = data_key_path(store->home, identity_id);
    g_autoptr(GBytes) sealed = hd_vault_seal(&store->master_key, context, &key, sizeof key);
    return hd_file_replace(path, g_bytes_get_data(sealed, NULL), g_bytes_get_size(sealed), 0600,
                           error);
}

bool hd_vault_destroy_data_key(HdIdentityStore *store, const char *identity_id, GError **error) {
    g_autofree char *path = data_key_path(store->home, identity_id);
    /* Where a file system writes in place, this leaves no key in the blocks that it frees. */
    hd_autofd int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    static const char zeroes[OVERHEAD_BYTES + sizeof(HdCipherKey)];
    if (fd >= 0 && hd_fd_write(fd, zeroes, sizeof zeroes, path, NULL)) {
        fdatasync(fd);
    }
    return hd_file_remove(path, error);
}

GBytes *hd_vault_export_data_key(const char *home, const char *identity_id, GError **error) {
    g_autofree char *path = data_key_path(home, identity_id);
    return hd_file_read(path, KEY_FILE_MAX_BYTES, error);
}

bool hd_vault_import_data_key(const char *home, const char *identity_id, const void *sealed,
                              size_t size, GError **error) {
    g_autofree char *path = data_key_path(home, identity_id);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *parent = g_path_get_dirname(directory);
    return g_file_test(path, G_FILE_TEST_EXISTS) ||
           (hd_directory_make(directory, error) &&
            hd_file_replace(path, sealed, size, 0600, error) && hd_file_sync(parent, error));
}

bool hd_vault_read_data_key(const char *home, const HdCipherKey *master_key,
                            const char *identity_id, HdCipherKey *key, GError **error) {
    g_autofree char *context = data_key_context(identity_id);
    g_autoptr(GBytes) sealed = hd_vault_export_data_key(home, identity_id, error);
    return sealed && hd_vault_open_key(master_key, context, sealed, key, error);
}

bool hd_vault_load_data_key(HdIdentityStore *store, const char *identity_id, HdCipherKey *key,
                            GError **error) {
    return hd_vault_read_data_key(store->home, &store->master_key, identity_id, key, error);
}
