#include "identity/tables.h"

static const char *const migrations[] = {
    "CREATE TABLE identities ("
    "  id TEXT PRIMARY KEY,"
    "  kind INTEGER NOT NULL,"
    "  name TEXT NOT NULL UNIQUE,"
    "  created_ms INTEGER NOT NULL) STRICT;"
    "CREATE TABLE keys ("
    "  number INTEGER PRIMARY KEY,"
    "  id TEXT NOT NULL UNIQUE,"
    "  identity_id TEXT NOT NULL REFERENCES identities ON DELETE CASCADE,"
    "  creator_key_id TEXT NOT NULL,"
    "  permissions INTEGER NOT NULL,"
    "  created_ms INTEGER NOT NULL,"
    "  expires_ms INTEGER NOT NULL,"
    "  revoked_ms INTEGER NOT NULL,"
    "  token_hash TEXT NOT NULL UNIQUE,"
    "  sealed_secret BLOB NOT NULL) STRICT;"
    "CREATE INDEX keys_by_identity ON keys (identity_id);"
    "CREATE TABLE urls ("
    "  id TEXT PRIMARY KEY,"
    "  desktop_id TEXT NOT NULL,"
    "  key_id TEXT NOT NULL REFERENCES keys (id) ON DELETE CASCADE,"
    "  expires_ms INTEGER NOT NULL,"
    "  revoked INTEGER NOT NULL) STRICT;"
    "CREATE INDEX urls_by_desktop ON urls (desktop_id, key_id, revoked, expires_ms);"
    "CREATE INDEX urls_by_key ON urls (key_id);"
    "CREATE INDEX urls_by_expiry ON urls (expires_ms);"
    "CREATE TABLE url_revocations ("
    "  desktop_id TEXT PRIMARY KEY,"
    "  count INTEGER NOT NULL,"
    "  last_ms INTEGER NOT NULL) STRICT",
    "ALTER TABLE urls ADD COLUMN scope INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE urls ADD COLUMN holder TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE urls ADD COLUMN created_ms INTEGER NOT NULL DEFAULT 0",
    /* The permission `root` (512) goes to the keys that stood for all permissions: those with the
     * role `admin` (256), and the admin's own unless they were narrowed. A signed-in session gets
     * it from its groups when it next signs in. */
    "UPDATE keys SET permissions = permissions | 512"
    "  WHERE (creator_key_id != '' OR expires_ms = 0) AND (permissions & 256 OR"
    "  permissions = 255 AND identity_id IN (SELECT id FROM identities WHERE kind = 2))",
    "ALTER TABLE urls ADD COLUMN port INTEGER NOT NULL DEFAULT 0",
    NULL,
};

bool hd_identity_tables_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "identity", migrations, error);
}

static int64_t next_int(HdQuery *query) {
    return hd_query_next(query) ? hd_query_int(query, 0) : 0;
}

#define IDENTITY_COLUMNS "id, kind, name, created_ms"

static bool next_identity(HdQuery *query, HdIdentity *identity) {
    if (!hd_query_next(query)) {
        return false;
    }
    *identity = (HdIdentity){
        .id = hd_id_from(hd_query_text(query, 0)),
        .kind = (HdIdentityKind)hd_query_int(query, 1),
        .created_ms = hd_query_int(query, 3),
    };
    g_strlcpy(identity->name, hd_query_text(query, 2), sizeof identity->name);
    return true;
}

bool hd_identity_tables_add_identity(HdDatabase *database, const HdIdentity *identity,
                                     GError **error) {
    return hd_database_run(
        database, error, "INSERT INTO identities (" IDENTITY_COLUMNS ") VALUES (?, ?, ?, ?)",
        "sisi", identity->id.text, (int64_t)identity->kind, identity->name, identity->created_ms);
}

bool hd_identity_tables_get_identity(HdDatabase *database, const char *id, HdIdentity *identity) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT " IDENTITY_COLUMNS " FROM identities WHERE id = ?", "s", id);
    return next_identity(query, identity);
}

bool hd_identity_tables_find_identity(HdDatabase *database, const char *name,
                                      HdIdentity *identity) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT " IDENTITY_COLUMNS " FROM identities WHERE name = ?", "s", name);
    return next_identity(query, identity);
}

bool hd_identity_tables_remove_identity(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error, "DELETE FROM identities WHERE id = ?", "s", id);
}

GArray *hd_identity_tables_list_identities(HdDatabase *database, HdIdentityKind kind,
                                           const char *after_name, int limit) {
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT " IDENTITY_COLUMNS " FROM identities "
                          "WHERE kind = ? AND name > coalesce(?, '') ORDER BY name LIMIT ?",
                          "isi", (int64_t)kind, after_name, (int64_t)limit);
    GArray *identities = g_array_new(FALSE, FALSE, sizeof(HdIdentity));
    for (HdIdentity identity; next_identity(query, &identity);) {
        g_array_append_val(identities, identity);
    }
    return identities;
}

#define KEY_COLUMNS                                                                                \
    "id, identity_id, creator_key_id, permissions, created_ms, expires_ms, revoked_ms"

static bool next_key(HdQuery *query, HdKey *key) {
    if (!hd_query_next(query)) {
        return false;
    }
    *key = (HdKey){
        .id = hd_id_from(hd_query_text(query, 0)),
        .identity_id = hd_id_from(hd_query_text(query, 1)),
        .creator_key_id = hd_id_from(hd_query_text(query, 2)),
        .permissions = (HdPermissions)hd_query_int(query, 3),
        .created_ms = hd_query_int(query, 4),
        .expires_ms = hd_query_int(query, 5),
        .revoked_ms = hd_query_int(query, 6),
    };
    return true;
}

bool hd_identity_tables_add_key(HdDatabase *database, const HdKey *key, const char *token_hash,
                                GBytes *sealed_secret, GError **error) {
    return hd_database_run(database, error,
                           "INSERT INTO keys (" KEY_COLUMNS ", token_hash, sealed_secret) "
                           "VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?)",
                           "sssiiisb", key->id.text, key->identity_id.text,
                           key->creator_key_id.text, (int64_t)key->permissions, key->created_ms,
                           key->expires_ms, token_hash, g_bytes_get_data(sealed_secret, NULL),
                           g_bytes_get_size(sealed_secret));
}

bool hd_identity_tables_get_key(HdDatabase *database, const char *id, HdKey *key) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, "SELECT " KEY_COLUMNS " FROM keys WHERE id = ?", "s", id);
    return next_key(query, key);
}

bool hd_identity_tables_find_key(HdDatabase *database, const char *token_hash, HdKey *key) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT " KEY_COLUMNS " FROM keys WHERE token_hash = ?", "s", token_hash);
    return next_key(query, key);
}

GBytes *hd_identity_tables_get_sealed_secret(HdDatabase *database, const char *key_id) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, "SELECT sealed_secret FROM keys WHERE id = ?", "s", key_id);
    return hd_query_next(query) ? hd_query_bytes(query, 0) : g_bytes_new(NULL, 0);
}

int64_t hd_identity_tables_count_live_keys(HdDatabase *database, const char *identity_id,
                                           int64_t now_ms) {
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT count(*) FROM keys WHERE identity_id = ? AND revoked_ms = 0 "
                          "AND (expires_ms = 0 OR expires_ms > ?)",
                          "si", identity_id, now_ms);
    return next_int(query);
}

bool hd_identity_tables_has_live_key(HdDatabase *database, const char *identity_id,
                                     HdPermission permission, int64_t now_ms) {
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT 1 FROM keys WHERE identity_id = ? AND permissions & ? "
                          "AND revoked_ms = 0 AND (expires_ms = 0 OR expires_ms > ?)",
                          "sii", identity_id, (int64_t)permission, now_ms);
    return hd_query_next(query);
}

bool hd_identity_tables_sweep_keys(HdDatabase *database, const char *identity_id, int64_t now_ms,
                                   int64_t kept, GError **error) {
    return hd_database_run(
        database, error,
        "DELETE FROM keys WHERE number IN (SELECT number FROM keys "
        "WHERE identity_id = ? AND (revoked_ms != 0 OR expires_ms BETWEEN 1 AND ?) "
        "ORDER BY number DESC LIMIT -1 OFFSET ?)",
        "sii", identity_id, now_ms, kept);
}

GArray *hd_identity_tables_list_keys(HdDatabase *database, const char *identity_id,
                                     const char *after_id, int limit) {
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT " KEY_COLUMNS " FROM keys WHERE identity_id = ? "
                          "AND number > coalesce((SELECT number FROM keys WHERE id = ?), 0) "
                          "ORDER BY number LIMIT ?",
                          "ssi", identity_id, after_id, (int64_t)limit);
    GArray *keys = g_array_new(FALSE, FALSE, sizeof(HdKey));
    for (HdKey key; next_key(query, &key);) {
        g_array_append_val(keys, key);
    }
    return keys;
}

bool hd_identity_tables_update_key(HdDatabase *database, const HdKey *key, GError **error) {
    return hd_database_run(
        database, error,
        "UPDATE keys SET permissions = ?, expires_ms = ?, revoked_ms = ? WHERE id = ?", "iiis",
        (int64_t)key->permissions, key->expires_ms, key->revoked_ms, key->id.text);
}

bool hd_identity_tables_revoke_keys(HdDatabase *database, const char *identity_id,
                                    const char *key_id, int64_t now_ms, GError **error) {
    return hd_database_run(database, error,
                           "UPDATE keys SET revoked_ms = ? "
                           "WHERE identity_id = ? AND id = coalesce(?, id) AND revoked_ms = 0",
                           "iss", now_ms, identity_id, key_id);
}

bool hd_identity_tables_add_url(HdDatabase *database, const HdUrlRecord *url, GError **error) {
    return hd_database_run(database, error,
                           "INSERT INTO urls (id, desktop_id, key_id, expires_ms, revoked, scope, "
                           "holder, created_ms, port) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                           "sssiiisii", url->id.text, url->desktop_id.text, url->key_id.text,
                           url->expires_ms, (int64_t)url->revoked, (int64_t)url->scope, url->holder,
                           url->created_ms, (int64_t)url->port);
}

bool hd_identity_tables_get_url(HdDatabase *database, const char *id, HdUrlRecord *url) {
    g_autoptr(HdQuery) query = hd_database_query(
        database,
        "SELECT desktop_id, key_id, expires_ms, revoked, scope, port, created_ms, holder "
        "FROM urls WHERE id = ?",
        "s", id);
    if (!hd_query_next(query)) {
        return false;
    }
    *url = (HdUrlRecord){
        .id = hd_id_from(id),
        .desktop_id = hd_id_from(hd_query_text(query, 0)),
        .key_id = hd_id_from(hd_query_text(query, 1)),
        .expires_ms = hd_query_int(query, 2),
        .revoked = hd_query_int(query, 3) != 0,
        .scope = (HdScope)hd_query_int(query, 4),
        .port = (int)hd_query_int(query, 5),
        .created_ms = hd_query_int(query, 6),
    };
    g_strlcpy(url->holder, hd_query_text(query, 7), sizeof url->holder);
    return true;
}

int64_t hd_identity_tables_count_live_urls(HdDatabase *database, const char *desktop_id,
                                           const char *key_id, int64_t now_ms) {
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT count(*) FROM urls WHERE desktop_id = ? AND key_id = ? "
                          "AND revoked = 0 AND expires_ms > ?",
                          "ssi", desktop_id, key_id, now_ms);
    return next_int(query);
}

bool hd_identity_tables_revoke_url(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error, "UPDATE urls SET revoked = 1 WHERE id = ?", "s", id);
}

bool hd_identity_tables_sweep_urls(HdDatabase *database, int64_t expired_before_ms,
                                   GError **error) {
    return hd_database_run(database, error, "DELETE FROM urls WHERE expires_ms < ?", "i",
                           expired_before_ms);
}

HdRevocations hd_identity_tables_get_revocations(HdDatabase *database, const char *desktop_id) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT count, last_ms FROM url_revocations WHERE desktop_id = ?", "s",
        desktop_id);
    return hd_query_next(query) ? (HdRevocations){hd_query_int(query, 0), hd_query_int(query, 1)}
                                : (HdRevocations){0};
}

bool hd_identity_tables_revoke_desktop_urls(HdDatabase *database, const char *desktop_id,
                                            int64_t now_ms, GError **error) {
    hd_database_begin(database);
    bool ok = hd_database_run(database, error,
                              "UPDATE urls SET revoked = 1 WHERE desktop_id = ? AND revoked = 0",
                              "s", desktop_id) &&
              hd_database_run(database, error,
                              "INSERT INTO url_revocations VALUES (?, 1, ?) ON CONFLICT DO UPDATE "
                              "SET count = count + 1, last_ms = max(last_ms, excluded.last_ms)",
                              "si", desktop_id, now_ms);
    return hd_database_end(database, ok, error);
}

bool hd_identity_tables_remove_desktop_urls(HdDatabase *database, const char *desktop_id,
                                            GError **error) {
    hd_database_begin(database);
    bool ok = hd_database_run(database, error, "DELETE FROM urls WHERE desktop_id = ?", "s",
                              desktop_id) &&
              hd_database_run(database, error, "DELETE FROM url_revocations WHERE desktop_id = ?",
                              "s", desktop_id);
    return hd_database_end(database, ok, error);
}
