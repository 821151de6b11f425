#include "identity/store.h"

#include "common/file.h"
#include "common/home.h"
#include "identity/legal_hold.h"
#include "identity/limits.h"
#include "identity/login.h"
#include "identity/master_key.h"
#include "identity/secret.h"
#include "identity/shared.h"
#include "identity/store_private.h"
#include "identity/tables.h"

#include <sodium.h>

enum {
    TOKEN_FILE_MAX_BYTES = 4096
};

static bool is_admin_token(HdIdentityStore *store, GBytes *content, int64_t now_ms) {
    g_autofree char *token = g_strdup(g_bytes_get_data(content, NULL));
    HdActor actor;
    return hd_actor_from_token(store, g_strstrip(token), now_ms, &actor, NULL) &&
           actor.identity.kind == HD_IDENTITY_ADMIN;
}

bool hd_identity_store_renew_admin(HdIdentityStore *store, int64_t now_ms, GError **error) {
    g_autofree char *path = hd_home_path(store->home, HD_HOME_ADMIN_TOKEN);
    HdKey key = {
        .identity_id = store->admin_id, .permissions = HD_PERMISSIONS_ALL, .created_ms = now_ms};
    HdNewKey created;
    hd_database_begin(store->database);
    bool ok = hd_identity_tables_revoke_keys(store->database, store->admin_id.text, NULL, now_ms,
                                             error) &&
              hd_key_add(store, key, &created, error);
    if (ok) {
        g_autofree char *line = g_strconcat(created.token, "\n", NULL);
        ok = hd_file_replace(path, line, strlen(line), 0600, error);
    }
    return hd_database_end(store->database, ok, error);
}

static bool ensure_admin_token(HdIdentityStore *store, int64_t now_ms, GError **error) {
    g_autofree char *path = hd_home_path(store->home, HD_HOME_ADMIN_TOKEN);
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autoptr(GBytes) content = hd_file_read(path, TOKEN_FILE_MAX_BYTES, error);
        if (!content || is_admin_token(store, content, now_ms)) {
            return content != NULL;
        }
    }
    return hd_identity_store_renew_admin(store, now_ms, error);
}

static bool is_shared(HdDatabase *database) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT 1 FROM versions WHERE component = ?", "s", HD_IDENTITY_SHARED_COMPONENT);
    return hd_query_next(query);
}

HdIdentityStore *hd_identity_store_open(HdDatabase *database, const char *home, int64_t now_ms,
                                        GError **error) {
    return hd_identity_store_open_with(database, home, NULL, now_ms, error);
}

HdIdentityStore *hd_identity_store_open_with(HdDatabase *database, const char *home,
                                             const char *outside, int64_t now_ms, GError **error) {
    if (sodium_init() < 0) {
        hd_error_set(error, HD_ERROR_INTERNAL, "libsodium cannot start");
        return NULL;
    }
    if (!hd_identity_tables_migrate(database, error) || !hd_secret_migrate(database, error) ||
        !hd_limits_migrate(database, error) || !hd_login_migrate(database, error)) {
        return NULL;
    }
    g_autoptr(HdIdentityStore) store = g_new0(HdIdentityStore, 1);
    store->database = database;
    store->home = g_strdup(home);
    store->is_shared = is_shared(database);
    store->charges = json_object();

    HdIdentity admin;
    bool first = !hd_identity_tables_find_identity(database, HD_ADMIN_NAME, &admin);
    /* Opening the admin's data key shows at once whether the master key is this home's. */
    g_auto(HdCipherKey) proof = {0};
    bool ok = hd_master_key_open(home, outside, first, &store->master_key, error) &&
              (!first || hd_identity_create(store, HD_IDENTITY_ADMIN, HD_ADMIN_NAME, now_ms, &admin,
                                            error)) &&
              hd_vault_load_data_key(store, admin.id.text, &proof, error) &&
              hd_vault_migrate(database, error) && hd_legal_hold_migrate(database, error);
    if (!ok) {
        return NULL;
    }
    store->admin_id = admin.id;
    return store->is_shared || ensure_admin_token(store, now_ms, error) ? g_steal_pointer(&store)
                                                                        : NULL;
}

HdId hd_identity_store_admin_id(const HdIdentityStore *store) {
    return store->admin_id;
}

bool hd_identity_store_is_shared(const HdIdentityStore *store) {
    return store->is_shared;
}

void hd_identity_store_free(HdIdentityStore *store) {
    hd_cipher_key_wipe(&store->master_key);
    json_decref(store->charges);
    g_free(store->home);
    g_free(store);
}
