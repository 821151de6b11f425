#include "identity/login.h"

#include "identity/store_private.h"

static const char *const migrations[] = {
    "CREATE TABLE login_subjects ("
    "  issuer TEXT NOT NULL,"
    "  subject TEXT NOT NULL,"
    "  identity_id TEXT NOT NULL UNIQUE REFERENCES identities ON DELETE CASCADE,"
    "  PRIMARY KEY (issuer, subject)) STRICT;"
    "CREATE TABLE login_grants ("
    "  key_id TEXT NOT NULL REFERENCES keys (id) ON DELETE CASCADE,"
    "  pattern TEXT NOT NULL,"
    "  permissions INTEGER NOT NULL,"
    "  PRIMARY KEY (key_id, pattern)) STRICT",
    NULL,
};

/* Each grant of the key ?1, with each identity of the kind ?2 that it matches. */
#define MATCHES                                                                                    \
    " FROM login_grants JOIN identities ON name GLOB pattern WHERE key_id = ?1 AND kind = ?2"

bool hd_login_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "logins", migrations, error);
}

static bool find_operator(HdIdentityStore *store, const HdLogin *login, HdIdentity *person) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, "SELECT identity_id FROM login_subjects WHERE issuer = ? AND subject = ?",
        "ss", login->issuer, login->subject);
    return hd_query_next(query) && hd_identity_get(store, hd_query_text(query, 0), person, NULL);
}

static bool add_operator(HdIdentityStore *store, const HdLogin *login, int64_t now_ms,
                         HdIdentity *person, GError **error) {
    g_autoptr(GError) failure = NULL;
    hd_database_begin(store->database);
    bool made =
        hd_identity_create(store, HD_IDENTITY_OPERATOR, login->name, now_ms, person, &failure);
    bool ok = made && hd_database_run(store->database, &failure,
                                      "INSERT INTO login_subjects VALUES (?, ?, ?)", "sss",
                                      login->issuer, login->subject, person->id.text);
    if (hd_database_end(store->database, ok, &failure)) {
        return true;
    }
    if (made) {
        hd_identity_remove(store, person, NULL);
    } else if (hd_error_is(failure, HD_ERROR_CONFLICT)) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "another account here already has the name \"%s\": an admin must delete "
                       "that account before you can sign in",
                       login->name);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool hd_login_create(HdIdentityStore *store, const HdLogin *login, int64_t now_ms,
                     HdNewKey *created, GError **error) {
    HdIdentity person;
    if (!find_operator(store, login, &person) &&
        !add_operator(store, login, now_ms, &person, error)) {
        return false;
    }
    const HdGrant *grants = (const HdGrant *)login->grants->data;
    HdKey key = {.created_ms = now_ms, .expires_ms = login->expires_ms};
    for (guint i = 0; i < login->grants->len; i++) {
        key.permissions |= grants[i].permissions;
    }
    hd_database_begin(store->database);
    bool ok = hd_key_add_within_limit(store, &person, key, created, error);
    for (guint i = 0; ok && i < login->grants->len; i++) {
        ok = hd_database_run(store->database, error,
                             "INSERT INTO login_grants VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
                             "SET permissions = permissions | excluded.permissions",
                             "ssi", created->key.id.text, grants[i].pattern,
                             (int64_t)grants[i].permissions);
    }
    return hd_database_end(store->database, ok, error);
}

void hd_login_limit_actor(HdIdentityStore *store, const HdKey *key, HdActor *actor) {
    if (!hd_key_is_login(key)) {
        return;
    }
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, "SELECT permissions FROM login_grants WHERE key_id = ? AND pattern = ?",
        "ss", key->id.text, HD_GRANT_EVERYONE);
    HdPermissions everywhere = hd_query_next(query) ? (HdPermissions)hd_query_int(query, 0) : 0;
    actor->limited = actor->permissions & ~everywhere;
    actor->store = store;
}

HdPermissions hd_login_permissions_on(const HdActor *actor, const char *identity_id) {
    g_autoptr(HdQuery) query =
        hd_database_query(actor->store->database, "SELECT permissions" MATCHES " AND id = ?3",
                          "sis", actor->key_id.text, (int64_t)HD_IDENTITY_AGENT, identity_id);
    HdPermissions permissions = 0;
    while (hd_query_next(query)) {
        permissions |= (HdPermissions)hd_query_int(query, 0);
    }
    return permissions;
}

char *hd_login_identity_ids(const HdActor *actor, HdPermission permission) {
    g_autoptr(HdQuery) query = hd_database_query(
        actor->store->database,
        "SELECT json_group_array(DISTINCT id)" MATCHES " AND permissions & ?3", "sii",
        actor->key_id.text, (int64_t)HD_IDENTITY_AGENT, (int64_t)permission);
    hd_query_next(query);
    return g_strdup(hd_query_text(query, 0));
}

json_t *hd_login_grants_to_json(const HdActor *actor) {
    g_autoptr(HdQuery) query =
        hd_database_query(actor->store->database,
                          "SELECT pattern, permissions & ?2 FROM login_grants "
                          "WHERE key_id = ?1 AND permissions & ?2 ORDER BY pattern",
                          "si", actor->key_id.text, (int64_t)actor->permissions);
    json_t *grants = json_array();
    while (hd_query_next(query)) {
        json_array_append_new(
            grants, json_pack("{s:s, s:o}", "identities", hd_query_text(query, 0), "permissions",
                              hd_permissions_to_json((HdPermissions)hd_query_int(query, 1))));
    }
    return grants;
}
