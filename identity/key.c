#include "identity/key.h"

#include "common/clock.h"
#include "identity/store_private.h"
#include "identity/tables.h"

#include <sodium.h>

#define TOKEN_PREFIX "hdt_"

typedef struct {
    char hex[2 * crypto_hash_sha256_BYTES + 1];
} TokenHash;

/* A token has 256 random bits, so a fast hash is enough, and looking the hash up in an index tells
 * a timer nothing about the token. */
static TokenHash hash_token(const char *token) {
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)token, strlen(token));
    TokenHash hash;
    sodium_bin2hex(hash.hex, sizeof hash.hex, digest, sizeof digest);
    return hash;
}

/* Letters and digits only: safe in a shell, and selected whole by a double click. */
static void fill_randomly(char *text, size_t size) {
    static const char alphabet[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS;
    for (size_t i = 0; i + 1 < size; i++) {
        text[i] = alphabet[randombytes_uniform(sizeof alphabet - 1)];
    }
    text[size - 1] = '\0';
}

/* Part of the stored format, as it is authenticated with the secret. */
static char *secret_context(const HdKey *key) {
    return g_strconcat("the secret of ", key->id.text, NULL);
}

bool hd_key_add(HdIdentityStore *store, HdKey key, HdNewKey *created, GError **error) {
    g_auto(HdCipherKey) data_key = {0};
    if (!hd_vault_load_data_key(store, key.identity_id.text, &data_key, error)) {
        return false;
    }
    key.id = hd_id_new("key");
    *created = (HdNewKey){.key = key, .token = TOKEN_PREFIX};
    fill_randomly(created->token + strlen(TOKEN_PREFIX),
                  sizeof created->token - strlen(TOKEN_PREFIX));
    fill_randomly(created->secret_access_key, sizeof created->secret_access_key);

    g_autofree char *context = secret_context(&key);
    g_autoptr(GBytes) sealed = hd_vault_seal(&data_key, context, created->secret_access_key,
                                             strlen(created->secret_access_key));
    TokenHash hash = hash_token(created->token);
    return hd_identity_tables_add_key(store->database, &key, hash.hex, sealed, error);
}

bool hd_key_find_by_token(HdIdentityStore *store, const char *token, HdKey *key) {
    TokenHash hash = hash_token(token);
    return hd_identity_tables_find_key(store->database, hash.hex, key);
}

GBytes *hd_key_secret(HdIdentityStore *store, const HdKey *key, GError **error) {
    g_auto(HdCipherKey) data_key = {0};
    if (!hd_vault_load_data_key(store, key->identity_id.text, &data_key, error)) {
        return NULL;
    }
    g_autofree char *context = secret_context(key);
    g_autoptr(GBytes) sealed = hd_identity_tables_get_sealed_secret(store->database, key->id.text);
    return hd_vault_open(&data_key, context, sealed, error);
}

/* The only other key without a creator is the one in admin.token, which never expires. */
bool hd_key_is_login(const HdKey *key) {
    return !*key->creator_key_id.text && key->expires_ms;
}

bool hd_key_check(const HdKey *key, int64_t now_ms, HdErrorCode code, GError **error) {
    if (!key->revoked_ms && (!key->expires_ms || now_ms < key->expires_ms)) {
        return true;
    }
    g_autofree char *time = hd_clock_format(key->revoked_ms ? key->revoked_ms : key->expires_ms);
    if (hd_key_is_login(key)) {
        return hd_fail(error, code, "this session has %s: sign in again",
                       key->revoked_ms ? "been signed out" : "expired");
    }
    return hd_fail(error, code, "the key %s %s at %s: use another key", key->id.text,
                   key->revoked_ms ? "was revoked" : "expired", time);
}

/* The home's token has the role by its identity, and not among its permissions. */
static HdPermissions beyond(const HdActor *actor, HdPermissions permissions) {
    return permissions &
           ~(actor->permissions | (hd_actor_is_admin(actor) ? HD_PERMISSION_ADMIN : 0));
}

/* Fills in the defaults, and holds the new key within its creator's. */
static bool plan_key(HdIdentityStore *store, const HdActor *creator, const HdIdentity *identity,
                     HdKeyOptions options, int64_t now_ms, HdKey *key, GError **error) {
    HdKey parent;
    if (!hd_identity_tables_get_key(store->database, creator->key_id.text, &parent)) {
        return hd_fail(error, HD_ERROR_UNAUTHENTICATED, "this key no longer exists");
    }
    if (hd_key_is_login(&parent)) {
        if (g_str_equal(identity->id.text, parent.identity_id.text)) {
            return hd_fail(error, HD_ERROR_FORBIDDEN,
                           "a session cannot make keys for its own operator: ask another admin");
        }
        parent.expires_ms = 0;
    }
    *key = (HdKey){
        .creator_key_id = parent.id,
        .permissions = options.permissions ? options.permissions
                                           : creator->permissions & HD_PERMISSIONS_DEFAULT,
        .created_ms = now_ms,
        .expires_ms = options.expires_ms ? options.expires_ms : parent.expires_ms,
    };
    if ((key->permissions & HD_PERMISSION_ADMIN) && identity->kind != HD_IDENTITY_OPERATOR) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "only an operator's key can hold the permission \"admin\"");
    }
    HdPermissions excess = beyond(creator, key->permissions);
    if (excess) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "this key cannot grant the permission \"%s\", which it does not hold",
                       hd_permissions_first_name(excess));
    }
    if (parent.expires_ms && key->expires_ms > parent.expires_ms) {
        g_autofree char *time = hd_clock_format(parent.expires_ms);
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "this key expires at %s, and cannot make one that lasts longer", time);
    }
    return !key->expires_ms || key->expires_ms > now_ms ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "a new key's expiry must be in the future");
}

bool hd_key_add_within_limit(HdIdentityStore *store, const HdIdentity *identity, HdKey key,
                             HdNewKey *created, GError **error) {
    if (hd_identity_tables_count_live_keys(store->database, identity->id.text, key.created_ms) >=
        HD_KEYS_MAX) {
        return hd_fail(error, HD_ERROR_QUOTA_EXCEEDED,
                       "%s has %d keys, which is the limit: revoke one first", identity->name,
                       HD_KEYS_MAX);
    }
    key.identity_id = identity->id;
    return hd_identity_tables_sweep_keys(store->database, identity->id.text, key.created_ms,
                                         HD_KEYS_MAX_ENDED, error) &&
           hd_key_add(store, key, created, error);
}

bool hd_key_create(HdIdentityStore *store, const HdActor *creator, const HdIdentity *identity,
                   HdKeyOptions options, int64_t now_ms, HdNewKey *created, GError **error) {
    HdKey key;
    return plan_key(store, creator, identity, options, now_ms, &key, error) &&
           hd_key_add_within_limit(store, identity, key, created, error);
}

bool hd_key_enrol(HdIdentityStore *store, const HdActor *creator, HdIdentityKind kind,
                  const char *name, HdKeyOptions options, int64_t now_ms, HdIdentity *identity,
                  HdNewKey *created, GError **error) {
    g_assert(kind != HD_IDENTITY_ADMIN);
    hd_database_begin(store->database);
    bool made = hd_identity_create(store, kind, name, now_ms, identity, error);
    bool ok = made && hd_key_create(store, creator, identity, options, now_ms, created, error);
    ok = hd_database_end(store->database, ok, error);
    if (made && !ok) {
        hd_identity_remove(store, identity, NULL);
    }
    return ok;
}

bool hd_key_get(HdIdentityStore *store, const char *key_id, HdKey *key) {
    return hd_identity_tables_get_key(store->database, key_id, key);
}

bool hd_key_any_is_admin(HdIdentityStore *store, const char *identity_id, int64_t now_ms) {
    return hd_identity_tables_has_live_key(store->database, identity_id, HD_PERMISSION_ADMIN,
                                           now_ms);
}

bool hd_key_owner(HdIdentityStore *store, const char *key_id, HdIdentity *owner) {
    HdKey key;
    return hd_identity_tables_get_key(store->database, key_id, &key) &&
           hd_identity_tables_get_identity(store->database, key.identity_id.text, owner);
}

static bool find_within_reach(HdIdentityStore *store, const HdActor *actor,
                              const HdIdentity *identity, const char *key_id, HdKey *key,
                              GError **error) {
    if (!hd_identity_tables_get_key(store->database, key_id, key) ||
        !g_str_equal(key->identity_id.text, identity->id.text)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "%s has no key %.80s", identity->name, key_id);
    }
    if (identity->kind == HD_IDENTITY_ADMIN && actor->identity.kind != HD_IDENTITY_ADMIN) {
        return hd_fail(
            error, HD_ERROR_FORBIDDEN,
            "the token in admin.token is the way back in, so no other key can revoke it");
    }
    HdPermissions excess = beyond(actor, key->permissions);
    return !excess || hd_fail(error, HD_ERROR_FORBIDDEN,
                              "%s holds the permission \"%s\", so only a key that does too can "
                              "revoke or change it",
                              key_id, hd_permissions_first_name(excess));
}

bool hd_key_revoke(HdIdentityStore *store, const HdActor *actor, const HdIdentity *identity,
                   const char *key_id, int64_t now_ms, GError **error) {
    HdKey key;
    return find_within_reach(store, actor, identity, key_id, &key, error) &&
           hd_identity_tables_revoke_keys(store->database, identity->id.text, key_id, now_ms,
                                          error);
}

/* The admin's key must stay the one in admin.token, with all its permissions. */
static bool find_changeable(HdIdentityStore *store, const HdActor *actor,
                            const HdIdentity *identity, const char *key_id, int64_t now_ms,
                            HdKey *key, GError **error) {
    if (identity->kind == HD_IDENTITY_ADMIN) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "to replace the admin's key, delete admin.token and restart the service");
    }
    return find_within_reach(store, actor, identity, key_id, key, error) &&
           hd_key_check(key, now_ms, HD_ERROR_CONFLICT, error);
}

bool hd_key_rotate(HdIdentityStore *store, const HdActor *actor, const HdIdentity *identity,
                   const char *key_id, HdKeyOptions options, int64_t overlap_ms, int64_t now_ms,
                   HdNewKey *created, GError **error) {
    HdKey old, key;
    if (!find_changeable(store, actor, identity, key_id, now_ms, &old, error)) {
        return false;
    }
    if (hd_key_is_login(&old)) {
        return hd_fail(error, HD_ERROR_FORBIDDEN, "a session cannot be rotated: sign in again");
    }
    options.permissions = options.permissions ? options.permissions : old.permissions;
    options.expires_ms = options.expires_ms ? options.expires_ms : old.expires_ms;
    if (!plan_key(store, actor, identity, options, now_ms, &key, error)) {
        return false;
    }
    if (overlap_ms == 0) {
        old.revoked_ms = now_ms;
    } else if (!old.expires_ms || old.expires_ms > now_ms + overlap_ms) {
        old.expires_ms = now_ms + overlap_ms;
    }
    hd_database_begin(store->database);
    bool ok = hd_identity_tables_update_key(store->database, &old, error) &&
              hd_key_add_within_limit(store, identity, key, created, error);
    return hd_database_end(store->database, ok, error);
}

static json_t *key_to_json(const HdKey *key) {
    return json_pack("{s:s, s:o, s:o, s:s?, s:o, s:o, s:b}", "access_key_id", key->id.text,
                     "permissions", hd_permissions_to_json(key->permissions), "created_at",
                     hd_json_time(key->created_ms), "created_by",
                     key->creator_key_id.text[0] ? key->creator_key_id.text : NULL, "expires_at",
                     hd_json_time(key->expires_ms), "revoked_at", hd_json_time(key->revoked_ms),
                     "is_session", hd_key_is_login(key));
}

json_t *hd_key_narrow(HdIdentityStore *store, const HdActor *actor, const HdIdentity *identity,
                      const char *key_id, HdKeyOptions options, int64_t now_ms, GError **error) {
    HdKey key;
    if (!find_changeable(store, actor, identity, key_id, now_ms, &key, error)) {
        return NULL;
    }
    if ((options.permissions & ~key.permissions) ||
        (key.expires_ms && options.expires_ms > key.expires_ms)) {
        hd_error_set(
            error, HD_ERROR_FORBIDDEN,
            "a key can only lose permissions and time: for more, rotate it or make another");
        return NULL;
    }
    key.permissions = options.permissions ? options.permissions : key.permissions;
    key.expires_ms = options.expires_ms ? options.expires_ms : key.expires_ms;
    return hd_identity_tables_update_key(store->database, &key, error) ? key_to_json(&key) : NULL;
}

json_t *hd_key_list(HdIdentityStore *store, const HdIdentity *identity, int limit,
                    const char *cursor) {
    limit = CLAMP(limit, 1, HD_PAGE_MAX_ITEMS);
    g_autoptr(GArray) keys =
        hd_identity_tables_list_keys(store->database, identity->id.text, cursor, limit + 1);
    json_t *items = json_array();
    for (unsigned i = 0; i < keys->len; i++) {
        json_array_append_new(items, key_to_json(&g_array_index(keys, HdKey, i)));
    }
    return hd_page_new(items, limit, "access_key_id");
}

json_t *hd_new_key_to_json(const HdNewKey *created, const HdIdentity *identity) {
    json_t *object = hd_identity_to_json(identity);
    json_object_set_new(object, "token", json_string(created->token));
    json_object_set_new(object, "secret_access_key", json_string(created->secret_access_key));
    json_object_update_new(object, key_to_json(&created->key));
    return object;
}
