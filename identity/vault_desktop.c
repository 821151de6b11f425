/* Desktops' keys. They lie in the database, so that making one waits for no disk, and so that a key
 * is never less durable than the entries that it seals. */
#include "identity/store_private.h"

#include <sodium.h>

static const char *const migrations[] = {
    "CREATE TABLE desktop_keys ("
    "  desktop_id TEXT PRIMARY KEY, identity_id TEXT NOT NULL, sealed_key BLOB NOT NULL) STRICT;"
    "CREATE INDEX desktop_keys_by_identity ON desktop_keys (identity_id);"
    /* Identities and desktops, so that nothing that comes late gets a new key for one. */
    "CREATE TABLE destroyed_keys (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID",
    NULL,
};

bool hd_vault_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "vault", migrations, error);
}

bool hd_vault_is_destroyed(HdIdentityStore *store, const char *id) {
    g_autoptr(HdQuery) query =
        hd_database_query(store->database, "SELECT 1 FROM destroyed_keys WHERE id = ?", "s", id);
    return hd_query_next(query);
}

/* Part of the stored format, as it is authenticated with the key. */
static char *key_context(const char *desktop_id) {
    return g_strconcat("the key of ", desktop_id, NULL);
}

static GBytes *find_sealed(HdIdentityStore *store, const char *desktop_id, HdId *identity_id) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, "SELECT sealed_key, identity_id FROM desktop_keys WHERE desktop_id = ?",
        "s", desktop_id);
    if (!hd_query_next(query)) {
        return NULL;
    }
    *identity_id = hd_id_from(hd_query_text(query, 1));
    return hd_query_bytes(query, 0);
}

HdId hd_vault_desktop_owner(HdIdentityStore *store, const char *desktop_id) {
    HdId identity_id = hd_id_from(NULL);
    g_bytes_unref(find_sealed(store, desktop_id, &identity_id));
    return identity_id;
}

bool hd_vault_load_desktop_key(HdIdentityStore *store, const char *desktop_id, HdCipherKey *key,
                               GError **error) {
    HdId identity_id;
    g_autoptr(GBytes) sealed = find_sealed(store, desktop_id, &identity_id);
    if (!sealed) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no key for %s", desktop_id);
    }
    g_auto(HdCipherKey) data_key = {0};
    g_autofree char *context = key_context(desktop_id);
    return hd_vault_load_data_key(store, identity_id.text, &data_key, error) &&
           hd_vault_open_key(&data_key, context, sealed, key, error);
}

bool hd_vault_ensure_desktop_key(HdIdentityStore *store, const char *identity_id,
                                 const char *desktop_id, HdCipherKey *key, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (hd_vault_load_desktop_key(store, desktop_id, key, &failure)) {
        return true;
    }
    if (!hd_error_is(failure, HD_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    if (hd_vault_is_destroyed(store, desktop_id) || hd_vault_is_destroyed(store, identity_id)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "%s was erased", desktop_id);
    }
    g_auto(HdCipherKey) data_key = {0};
    if (!hd_vault_load_data_key(store, identity_id, &data_key, error)) {
        return false;
    }
    randombytes_buf(key, sizeof *key);
    g_autofree char *context = key_context(desktop_id);
    g_autoptr(GBytes) sealed = hd_vault_seal(&data_key, context, key, sizeof *key);
    return hd_database_run(store->database, error, "INSERT INTO desktop_keys VALUES (?, ?, ?)",
                           "ssb", desktop_id, identity_id, g_bytes_get_data(sealed, NULL),
                           g_bytes_get_size(sealed));
}

bool hd_vault_destroy(HdIdentityStore *store, const char *id, GError **error) {
    HdDatabase *database = store->database;
    hd_database_begin(database);
    bool ok = hd_database_run(database, error, "INSERT OR IGNORE INTO destroyed_keys VALUES (?)",
                              "s", id) &&
              hd_database_run(database, error,
                              "DELETE FROM desktop_keys WHERE desktop_id = ?1 OR identity_id = ?1",
                              "s", id);
    return hd_database_end(database, ok, error);
}
