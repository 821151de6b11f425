#include "api/routes/desktop_options.h"

bool hd_screen_field_check(const json_t *body, const char *name, GError **error) {
    const json_t *screen = hd_json_get(body, name);
    int64_t side;
    if (screen &&
        !(hd_json_require(screen, "width", error) && hd_json_require(screen, "height", error) &&
          hd_json_read_int(screen, "width", HD_GUEST_MIN_WIDTH, HD_GUEST_MAX_WIDTH, &side, error) &&
          hd_json_read_int(screen, "height", HD_GUEST_MIN_HEIGHT, HD_GUEST_MAX_HEIGHT, &side,
                           error))) {
        g_prefix_error(error, "screen: ");
        return false;
    }
    return true;
}

bool hd_context_new_owner(HdContext *context, const HdSnapshot *snapshot, HdId *owner,
                          GError **error) {
    const HdIdentity *caller = &context->actor.identity;
    const char *name = hd_context_text(context, "identity");
    if (!hd_context_check_field(context, "identity", error)) {
        return false;
    }
    if (name && !hd_actor_is_admin(&context->actor) && !g_str_equal(name, caller->name)) {
        return hd_fail(error, HD_ERROR_FORBIDDEN, "only the admin may give \"identity\"");
    }
    if (!name && snapshot) {
        *owner = snapshot->identity_id;
        return true;
    }
    if (!name && caller->kind != HD_IDENTITY_AGENT) {
        return hd_actor_is_admin(&context->actor)
                   ? hd_fail(error, HD_ERROR_INVALID_REQUEST,
                             "\"identity\" is required: the admin owns no desktops")
                   : hd_fail(error, HD_ERROR_FORBIDDEN,
                             "only the admin and agents create desktops");
    }
    HdIdentity identity;
    if (!hd_context_find_identity(context, HD_IDENTITY_AGENT, name ? name : caller->name,
                                  HD_OPERATION_DESKTOP_CREATE, &identity, error)) {
        return false;
    }
    *owner = identity.id;
    return true;
}

/* Its name comes from the reply, when it can be sealed under the desktop's own key. */
bool hd_context_audit_new_desktop(HdContext *context, const json_t *described, HdAuditEntry *entry,
                                  json_t *details) {
    const char *id = json_string_value(json_object_get(described, "id"));
    const HdDesktop *desktop = hd_provisioner_find(context->api->provisioner, id);
    if (!desktop) {
        return false;
    }
    entry->target = (HdTarget){hd_desktop_owner_id(desktop), hd_desktop_id(desktop)};
    for (const char *const *name = HD_STRINGS("name", "image", "image_version", "labels"); *name;
         name++) {
        json_object_set(details, *name, json_object_get(described, *name));
    }
    return true;
}

json_t *hd_context_describe(HdContext *context, HdDesktop *desktop) {
    return hd_desktop_is_deleted(desktop)
               ? hd_desktop_to_json(desktop)
               : hd_session_describe(hd_hub_session(context->api->hub, desktop));
}
