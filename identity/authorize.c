#include "identity/authorize.h"

#include "identity/login.h"

static bool is_someone_elses(const HdActor *actor, HdTarget target) {
    return target.owner_id && !g_str_equal(target.owner_id, actor->identity.id.text);
}

static HdPermissions permissions_on(const HdActor *actor, const char *identity_id) {
    HdPermissions granted = actor->limited ? hd_login_permissions_on(actor, identity_id) : 0;
    return actor->permissions & (~actor->limited | granted);
}

bool hd_actor_may_see(const HdActor *actor, const char *identity_id, HdPermissions permission) {
    bool is_own = g_strcmp0(identity_id, actor->identity.id.text) == 0;
    HdPermissions held = permissions_on(actor, identity_id);
    bool reaches = actor->identity.kind != HD_IDENTITY_AGENT && (held || !actor->limited);
    return (is_own || reaches) && (held & permission) == permission;
}

char *hd_actor_visible_ids(const HdActor *actor, HdPermission permission) {
    return actor->limited & permission ? hd_login_identity_ids(actor, permission) : NULL;
}

static bool check_role(const HdActor *actor, const HdOperation *rule, GError **error) {
    if (rule->who == HD_WHO_ADMIN && !hd_actor_is_admin(actor)) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "%s is for the admin: use the token in the home's admin.token, or a key "
                       "with the permission \"admin\"",
                       rule->name);
    }
    return true;
}

static bool check_reach(const HdActor *actor, const HdOperation *rule, HdTarget target,
                        GError **error) {
    HdIdentityKind kind = actor->identity.kind;
    if (target.owner_id && !hd_actor_may_see(actor, target.owner_id, HD_PERMISSION_NOTHING)) {
        return target.desktop_id
                   ? hd_fail(error, HD_ERROR_NOT_FOUND, "there is no desktop %s", target.desktop_id)
                   : hd_fail(error, HD_ERROR_NOT_FOUND, "%s has no such thing",
                             actor->identity.name);
    }
    if (!hd_actor_is_admin(actor) && rule->who == HD_WHO_SELF && is_someone_elses(actor, target)) {
        return hd_fail(error, HD_ERROR_FORBIDDEN, "only the admin may ask for %s for someone else",
                       rule->name);
    }
    if (kind == HD_IDENTITY_AGENT && rule->who == HD_WHO_PEOPLE) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "%s is for people: use an operator's or the admin's key, or an assist URL",
                       rule->name);
    }
    return true;
}

static bool check_scope(const HdActor *actor, const HdOperation *rule, HdTarget target,
                        GError **error) {
    if (actor->scope == HD_SCOPE_NONE) {
        return true;
    }
    if (!(rule->scopes & (1U << actor->scope))) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "a URL with the scope \"%s\" does not allow %s: use %s",
                       hd_scope_name(actor->scope), rule->name,
                       rule->scopes & HD_URLS_CONTROL  ? "a control URL"
                       : rule->scopes & HD_URLS_ASSIST ? "an assist URL"
                       : rule->scopes & HD_URLS_PORT   ? "a port URL"
                                                       : "a token");
    }
    if ((target.owner_id || target.desktop_id) &&
        g_strcmp0(target.desktop_id, actor->url.desktop_id.text) != 0) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "this URL reaches only the desktop %s",
                       actor->url.desktop_id.text);
    }
    return true;
}

static bool check_permission(const HdActor *actor, const HdOperation *rule, GError **error) {
    return (actor->permissions & rule->permission) == rule->permission ||
           hd_fail(error, HD_ERROR_FORBIDDEN,
                   "%s needs the permission \"%s\", which the key %s does not hold", rule->name,
                   hd_permissions_first_name(rule->permission), actor->key_id.text);
}

static bool check_grant(const HdActor *actor, const HdOperation *rule, HdTarget target,
                        GError **error) {
    return !target.owner_id || hd_actor_may_see(actor, target.owner_id, rule->permission) ||
           hd_fail(error, HD_ERROR_FORBIDDEN,
                   "your groups do not give you the permission \"%s\" on this identity",
                   hd_permissions_first_name(rule->permission));
}

/* In this order, a refusal never shows whether someone else's target exists. */
bool hd_authorize(const HdActor *actor, HdOperation operation, HdTarget target, GError **error) {
    const HdOperation *rule = &operation;
    return check_role(actor, rule, error) && check_reach(actor, rule, target, error) &&
           check_scope(actor, rule, target, error) && check_permission(actor, rule, error) &&
           check_grant(actor, rule, target, error);
}

bool hd_actor_holds_permission_for(const HdActor *actor, HdOperation operation) {
    return check_permission(actor, &operation, NULL);
}

const char *hd_authorize_list_owner(const HdActor *actor) {
    return actor->identity.kind == HD_IDENTITY_AGENT ? actor->identity.id.text : NULL;
}
