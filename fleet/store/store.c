#include "fleet/store/private.h"

#include "common/file.h"
#include "identity/vault.h"

#include <inttypes.h>
#include <sodium.h>
#include <unistd.h>
#include <xxhash.h>

HdStore *hd_store_new(HdFleet *fleet, HdIdentityStore *identities, int64_t disk_reserve_bytes) {
    HdStore *store = g_new(HdStore, 1);
    *store = (HdStore){fleet, identities, disk_reserve_bytes};
    for (int i = 0; i < HD_STORE_CONNECTIONS; i++) {
        store->connections[i].s3 = hd_s3_new(fleet);
    }
    return store;
}

void hd_store_free(HdStore *store) {
    for (int i = 0; i < HD_STORE_CONNECTIONS; i++) {
        hd_s3_free(store->connections[i].s3);
    }
    g_free(store);
}

typedef struct {
    HdS3 *s3;
    GError **error;
    bool ok;
} Creation;

static void create_bucket(void *data) {
    Creation *creation = data;
    creation->ok = hd_s3_create_bucket(creation->s3, creation->error);
}

HD_WAITS bool hd_store_create_bucket(HdFleet *fleet, GError **error) {
    g_autoptr(HdS3) s3 = hd_s3_new(fleet);
    Creation creation = {s3, error};
    hd_task_offload(create_bucket, &creation);
    return creation.ok;
}

bool hd_store_owner_key(HdStore *store, const char *identity_id, HdCipherKey *key, GError **error) {
    if (*identity_id) {
        return hd_vault_load_data_key(store->identities, identity_id, key, error);
    }
    *key = hd_fleet_derive(store->fleet, "hd-store");
    return true;
}

/* So a row cannot be made to stand for another file. */
static char *key_context(const json_t *row) {
    return g_strdup_printf("the key of %s (%s, %s, %" PRId64 " bytes)", hd_row_text(row, "name"),
                           hd_row_text(row, "id"), hd_row_text(row, "checksum"),
                           hd_row_integer(row, "bytes"));
}

json_t *hd_store_new_file_key(const HdCipherKey *owner_key, const json_t *row) {
    g_auto(HdCipherKey) key = {0};
    randombytes_buf(key.bytes, sizeof key.bytes);
    g_autofree char *context = key_context(row);
    g_autoptr(GBytes) sealed = hd_vault_seal(owner_key, context, key.bytes, sizeof key.bytes);
    g_autofree char *text =
        g_base64_encode(g_bytes_get_data(sealed, NULL), g_bytes_get_size(sealed));
    return json_string(text);
}

bool hd_store_file_from_row(const HdCipherKey *owner_key, const json_t *row, HdStoreFile *file,
                            GError **error) {
    file->id = hd_row_text(row, "id");
    file->name = hd_row_text(row, "name");
    file->bytes = hd_row_integer(row, "bytes");
    gsize size;
    guchar *data = g_base64_decode(hd_row_text(row, "key"), &size);
    g_autoptr(GBytes) sealed = g_bytes_new_take(data, size);
    g_autofree char *context = key_context(row);
    return hd_vault_open_key(owner_key, context, sealed, &file->key, error);
}

void hd_store_file_clear(HdStoreFile *file) {
    hd_cipher_key_wipe(&file->key);
    hd_fd_close(&file->fd);
}

char *hd_store_checksum(int fd, const char *name, GError **error) {
    XXH3_state_t *state = XXH3_createState();
    XXH3_128bits_reset(state);
    char block[65536];
    ssize_t count;
    for (off_t offset = 0; (count = TEMP_FAILURE_RETRY(pread(fd, block, sizeof block, offset))) > 0;
         offset += count) {
        XXH3_128bits_update(state, block, (size_t)count);
    }
    bool ok = count == 0 || hd_fail_errno(error, "cannot read %s", name);
    XXH128_hash_t hash = XXH3_128bits_digest(state);
    XXH3_freeState(state);
    return ok ? g_strdup_printf("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64) : NULL;
}

HD_WAITS bool hd_store_touch(HdStore *store, const char *id, bool *exists, GError **error) {
    g_autoptr(json_t) rows = hd_postgres_query(
        store->fleet->postgres, error,
        "UPDATE store_copies SET touched = now() WHERE id = $1 AND is_whole RETURNING id", "s", id);
    *exists = json_array_size(rows) > 0;
    return rows != NULL;
}
