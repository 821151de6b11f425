#include "identity/authorize.h"

static bool is_someone_elses(const HdActor *actor, HdTarget target) {
    return target.owner_id && !g_str_equal(target.owner_id, actor->identity.id.text);
}

static bool check_role(const HdActor *actor, const HdOperation *rule, GError **error) {
    if (rule->who == HD_WHO_ADMIN && actor->identity.kind != HD_IDENTITY_ADMIN) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "%s is for the admin: use the token in the home's admin.token", rule->name);
    }
    return true;
}

static bool check_reach(const HdActor *actor, const HdOperation *rule, HdTarget target,
                        GError **error) {
    HdIdentityKind kind = actor->identity.kind;
    if (kind == HD_IDENTITY_AGENT && is_someone_elses(actor, target)) {
        return target.desktop_id
                   ? hd_fail(error, HD_ERROR_NOT_FOUND, "there is no desktop %s", target.desktop_id)
                   : hd_fail(error, HD_ERROR_NOT_FOUND, "%s has no such thing",
                             actor->identity.name);
    }
    if (kind == HD_IDENTITY_OPERATOR && rule->who == HD_WHO_SELF &&
        is_someone_elses(actor, target)) {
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

/* In this order, a refusal never shows an agent whether someone else's target exists. */
bool hd_authorize(const HdActor *actor, HdOperation operation, HdTarget target, GError **error) {
    const HdOperation *rule = &operation;
    return check_role(actor, rule, error) && check_reach(actor, rule, target, error) &&
           check_scope(actor, rule, target, error) && check_permission(actor, rule, error);
}

bool hd_actor_holds_permission_for(const HdActor *actor, HdOperation operation) {
    return check_permission(actor, &operation, NULL);
}

const char *hd_authorize_list_owner(const HdActor *actor) {
    return actor->identity.kind == HD_IDENTITY_AGENT ? actor->identity.id.text : NULL;
}
