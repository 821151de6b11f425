#include "identity/secret.h"

#include "identity/store_private.h"
#include "identity/totp.h"

#define COLUMNS "name, kind, title, class, updated_ms"

static const char *const migrations[] = {
    "CREATE TABLE secrets ("
    "  identity_id TEXT NOT NULL REFERENCES identities ON DELETE CASCADE,"
    "  name TEXT NOT NULL,"
    "  kind INTEGER NOT NULL,"
    "  title TEXT NOT NULL,"
    "  class TEXT NOT NULL,"
    "  updated_ms INTEGER NOT NULL,"
    "  sealed BLOB NOT NULL,"
    "  PRIMARY KEY (identity_id, name)) STRICT",
    NULL,
};

bool hd_secret_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "secrets", migrations, error);
}

static const char *kind_name(const HdSecret *secret) {
    return secret->kind == HD_SECRET_TOTP ? "totp" : "value";
}

/* Part of the stored format. It is authenticated with the value, so an edit of the database can
 * neither lift the window nor turn a seed into text that is typed. */
static char *seal_context(const HdSecret *secret) {
    g_autofree char *title = g_strescape(secret->window, NULL);
    g_autofree char *class_name = g_strescape(secret->window_class, NULL);
    return g_strdup_printf("the secret %s (%s, \"%s\", \"%s\")", secret->name, kind_name(secret),
                           title, class_name);
}

static bool check_value(HdSecretKind kind, const char *value, GError **error) {
    if (kind == HD_SECRET_TOTP) {
        g_auto(HdTotp) totp = {0};
        return hd_totp_parse(value, &totp, error);
    }
    for (const char *next = value; *next; next = g_utf8_next_char(next)) {
        if (g_unichar_iscntrl(g_utf8_get_char(next))) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                           "\"value\" must be one line without tabs or other control characters; "
                           "to send it, give \"type_secret\" the field \"press_enter\"");
        }
    }
    return *value || hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"value\" must not be empty");
}

static bool check_room(HdIdentityStore *store, const char *identity_id, const char *name,
                       GError **error) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, "SELECT count(*) FROM secrets WHERE identity_id = ? AND name != ?", "ss",
        identity_id, name);
    return (hd_query_next(query) && hd_query_int(query, 0) < HD_SECRETS_MAX) ||
           hd_fail(error, HD_ERROR_QUOTA_EXCEEDED,
                   "the identity has %d secrets, which is the limit: delete one first",
                   HD_SECRETS_MAX);
}

bool hd_secret_set(HdIdentityStore *store, const char *identity_id, const HdSecret *secret,
                   const char *value, GError **error) {
    g_auto(HdCipherKey) key = {0};
    if (!hd_name_check(secret->name, "secret name", error) ||
        !check_value(secret->kind, value, error) ||
        !check_room(store, identity_id, secret->name, error) ||
        !hd_vault_load_data_key(store, identity_id, &key, error)) {
        return false;
    }
    g_autofree char *context = seal_context(secret);
    g_autoptr(GBytes) sealed = hd_vault_seal(&key, context, value, strlen(value));
    return hd_database_run(store->database, error,
                           "INSERT OR REPLACE INTO secrets (identity_id, " COLUMNS ", sealed) "
                           "VALUES (?, ?, ?, ?, ?, ?, ?)",
                           "ssissib", identity_id, secret->name, (int64_t)secret->kind,
                           secret->window, secret->window_class, secret->updated_ms,
                           g_bytes_get_data(sealed, NULL), g_bytes_get_size(sealed));
}

static bool next_secret(HdQuery *query, HdSecret *secret) {
    if (!hd_query_next(query)) {
        return false;
    }
    *secret = (HdSecret){.kind = (HdSecretKind)hd_query_int(query, 1),
                         .updated_ms = hd_query_int(query, 4)};
    g_strlcpy(secret->name, hd_query_text(query, 0), sizeof secret->name);
    g_strlcpy(secret->window, hd_query_text(query, 2), sizeof secret->window);
    g_strlcpy(secret->window_class, hd_query_text(query, 3), sizeof secret->window_class);
    return true;
}

bool hd_secret_find(HdIdentityStore *store, const char *identity_id, const char *name,
                    HdSecret *secret, GError **error) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, "SELECT " COLUMNS " FROM secrets WHERE identity_id = ? AND name = ?", "ss",
        identity_id, name);
    return next_secret(query, secret) ||
           hd_fail(error, HD_ERROR_NOT_FOUND,
                   "there is no secret named \"%.80s\": `hotdesk secret list` shows those that "
                   "the admin has set",
                   name);
}

bool hd_secret_delete(HdIdentityStore *store, const char *identity_id, const char *name,
                      GError **error) {
    HdSecret secret;
    return hd_secret_find(store, identity_id, name, &secret, error) &&
           hd_database_run(store->database, error,
                           "DELETE FROM secrets WHERE identity_id = ? AND name = ?", "ss",
                           identity_id, name);
}

GBytes *hd_secret_open(HdIdentityStore *store, const char *identity_id, const HdSecret *secret,
                       GError **error) {
    g_auto(HdCipherKey) key = {0};
    if (!hd_vault_load_data_key(store, identity_id, &key, error)) {
        return NULL;
    }
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, "SELECT sealed FROM secrets WHERE identity_id = ? AND name = ?", "ss",
        identity_id, secret->name);
    g_autoptr(GBytes) sealed =
        hd_query_next(query) ? hd_query_bytes(query, 0) : g_bytes_new(NULL, 0);
    g_autofree char *context = seal_context(secret);
    return hd_vault_open(&key, context, sealed, error);
}

bool hd_secret_names_window(const HdSecret *secret) {
    return *secret->window || *secret->window_class;
}

static bool matches(const char *pattern, const char *text) {
    g_autofree char *folded_pattern = g_utf8_casefold(pattern, -1);
    g_autofree char *folded_text = g_utf8_casefold(text, -1);
    return !*pattern || g_pattern_match_simple(folded_pattern, folded_text);
}

bool hd_secret_allows_window(const HdSecret *secret, const char *title, const char *class_name) {
    return matches(secret->window, title) && matches(secret->window_class, class_name);
}

json_t *hd_secret_to_json(const HdSecret *secret) {
    return json_pack("{s:s, s:s, s:o, s:o, s:o}", "name", secret->name, "kind", kind_name(secret),
                     "window", hd_json_text_or_null(secret->window), "window_class",
                     hd_json_text_or_null(secret->window_class), "updated_at",
                     hd_json_time(secret->updated_ms));
}

json_t *hd_secret_list(HdIdentityStore *store, const char *identity_id, int limit,
                       const char *cursor) {
    limit = CLAMP(limit, 1, HD_PAGE_MAX_ITEMS);
    g_autoptr(HdQuery) query =
        hd_database_query(store->database,
                          "SELECT " COLUMNS " FROM secrets "
                          "WHERE identity_id = ? AND name > coalesce(?, '') ORDER BY name LIMIT ?",
                          "ssi", identity_id, cursor, (int64_t)limit + 1);
    json_t *items = json_array();
    for (HdSecret secret; next_secret(query, &secret);) {
        json_array_append_new(items, hd_secret_to_json(&secret));
    }
    return hd_page_new(items, limit, "name");
}
