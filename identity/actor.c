#include "identity/actor.h"

#include "identity/limits.h"
#include "identity/login.h"
#include "identity/store_private.h"
#include "identity/tables.h"

bool hd_actor_from_token(HdIdentityStore *store, const char *token, int64_t now_ms, HdActor *actor,
                         GError **error) {
    if (!token || !token[0]) {
        return hd_fail(error, HD_ERROR_UNAUTHENTICATED,
                       "no token was given: send the header \"Authorization: Bearer TOKEN\"");
    }
    HdKey key;
    if (!hd_key_find_by_token(store, token, &key)) {
        return hd_fail(error, HD_ERROR_UNAUTHENTICATED,
                       "this token is not known here: use an identity's token, or the one in this "
                       "home's admin.token");
    }
    *actor = (HdActor){.key_id = key.id, .permissions = key.permissions};
    hd_login_limit_actor(store, &key, actor);
    return hd_key_check(&key, now_ms, HD_ERROR_UNAUTHENTICATED, error) &&
           hd_identity_get(store, key.identity_id.text, &actor->identity, error) &&
           hd_limits_check_frozen(store, key.identity_id.text, error);
}

/* A URL without a record was signed offline, or was swept long after its expiry. */
static bool is_url_revoked(HdIdentityStore *store, const HdActor *actor) {
    HdUrlRecord url;
    return hd_identity_tables_get_revocations(store->database, actor->url.desktop_id.text).count !=
               actor->url.revocations ||
           (hd_identity_tables_get_url(store->database, actor->url.id.text, &url) && url.revoked);
}

bool hd_actor_check(HdIdentityStore *store, const HdActor *actor, int64_t now_ms, GError **error) {
    bool by_url = actor->scope != HD_SCOPE_NONE;
    HdErrorCode code = by_url ? HD_ERROR_URL_REVOKED : HD_ERROR_UNAUTHENTICATED;
    HdKey key;
    if (!hd_identity_tables_get_key(store->database, actor->key_id.text, &key)) {
        return hd_fail(error, code, "the key %s was removed with its identity", actor->key_id.text);
    }
    if (by_url && is_url_revoked(store, actor)) {
        return hd_fail(error, code, "this URL was revoked: ask for a new one");
    }
    if (actor->permissions & ~key.permissions) {
        return hd_fail(error, code, "the key %s has lost a permission: connect again", key.id.text);
    }
    return hd_key_check(&key, now_ms, code, error) &&
           hd_limits_check_frozen(store, key.identity_id.text, error);
}

bool hd_actor_is_admin(const HdActor *actor) {
    return actor->identity.kind == HD_IDENTITY_ADMIN || (actor->permissions & HD_PERMISSION_ADMIN);
}

static const char *or_null(const char *text) {
    return text[0] ? text : NULL;
}

json_t *hd_actor_to_json(const HdActor *actor) {
    json_t *object =
        json_pack("{s:s, s:s, s:s}", "kind", hd_identity_kind_name(actor->identity.kind), "name",
                  actor->identity.name, "key_id", actor->key_id.text);
    if (actor->scope != HD_SCOPE_NONE) {
        json_object_update_new(
            object, json_pack("{s:s, s:s?, s:s?}", "scope", hd_scope_name(actor->scope), "holder",
                              or_null(actor->url.holder), "url_id", or_null(actor->url.id.text)));
    }
    return object;
}
