#include "api/routes/audit_names.h"

static const HdAuditFilter creations = {.event = "desktop.create", .outcome = "ok"};

static bool may_see(const HdContext *context, const char *owner_id) {
    return owner_id &&
           hd_authorize(&context->actor, HD_OPERATION_AUDIT_READ, (HdTarget){owner_id}, NULL);
}

/* Both give {id, identity, name}, or NULL. */
static json_t *describe_present(const HdContext *context, const HdDesktop *desktop) {
    HdIdentity owner;
    return may_see(context, hd_desktop_owner_id(desktop)) &&
                   hd_identity_get(context->api->identities, hd_desktop_owner_id(desktop), &owner,
                                   NULL)
               ? json_pack("{s:s, s:s, s:s}", "id", hd_desktop_id(desktop), "identity", owner.name,
                           "name", hd_desktop_record(desktop)->name)
               : NULL;
}

static json_t *describe_created(const HdContext *context, const json_t *entry) {
    const char *id, *owner_id, *identity, *name;
    return json_unpack((json_t *)entry, "{s:s, s:s, s:s, s:{s:s}}", "desktop", &id, "identity_id",
                       &owner_id, "identity", &identity, "details", "name", &name) == 0 &&
                   may_see(context, owner_id)
               ? json_pack("{s:s, s:s, s:s}", "id", id, "identity", identity, "name", name)
               : NULL;
}

/* Null for one that is not known. */
static HD_WAITS json_t *describe(const HdContext *context, const char *id, GError **error) {
    const HdDesktop *desktop = hd_provisioner_find(context->api->provisioner, id);
    HdAuditFilter filter = creations;
    filter.desktop_id = id;
    g_autoptr(json_t) page = desktop ? NULL : hd_audit_list(context->api->audit, filter, 1, error);
    if (!desktop && !page) {
        return NULL;
    }
    json_t *described =
        desktop ? describe_present(context, desktop)
                : describe_created(context, json_array_get(json_object_get(page, "items"), 0));
    return described ? described : json_null();
}

HD_WAITS json_t *hd_audit_list_named(HdContext *context, HdAuditFilter filter, int limit,
                                     GError **error) {
    g_autoptr(json_t) page = hd_audit_list(context->api->audit, filter, limit, error);
    g_autoptr(json_t) known = json_object();
    size_t i;
    json_t *entry;
    json_array_foreach (json_object_get(page, "items"), i, entry) {
        const char *id = json_string_value(json_object_get(entry, "desktop"));
        if (id && !json_object_get(known, id) &&
            json_object_set_new(known, id, describe(context, id, error)) != 0) {
            return NULL;
        }
        const json_t *desktop = json_object_get(known, id);
        json_object_update_new(entry, json_pack("{s:O?, s:O?}", "desktop_identity",
                                                json_object_get(desktop, "identity"),
                                                "desktop_name", json_object_get(desktop, "name")));
    }
    return g_steal_pointer(&page);
}

/* Takes `described`, which may be NULL. */
static void add_if_named(json_t *found, json_t *described, const char *wanted) {
    g_autoptr(json_t) desktop = described;
    const char *id, *identity, *name;
    if (json_unpack(desktop, "{s:s, s:s, s:s}", "id", &id, "identity", &identity, "name", &name) ==
        0) {
        g_autofree char *full_name = g_strconcat(identity, "/", name, NULL);
        if (g_str_equal(wanted, name) || g_str_equal(wanted, full_name)) {
            json_object_set_new(found, id, json_true());
        }
    }
}

HD_WAITS json_t *hd_audit_find_desktops(HdContext *context, const char *name, GError **error) {
    g_autoptr(json_t) found = json_object();
    const GPtrArray *desktops = hd_provisioner_desktops(context->api->provisioner);
    for (guint i = 0; i < desktops->len; i++) {
        add_if_named(found, describe_present(context, desktops->pdata[i]), name);
    }
    HdAuditFilter filter = creations;
    do {
        g_autoptr(json_t) page =
            hd_audit_list(context->api->audit, filter, HD_PAGE_MAX_ITEMS, error);
        if (!page) {
            return NULL;
        }
        size_t i;
        const json_t *entry;
        json_array_foreach (json_object_get(page, "items"), i, entry) {
            add_if_named(found, describe_created(context, entry), name);
        }
        filter.cursor = hd_audit_next_cursor(page);
    } while (filter.cursor);
    return g_steal_pointer(&found);
}

int64_t hd_audit_next_cursor(const json_t *page) {
    const char *next = json_string_value(json_object_get(page, "next"));
    return next ? g_ascii_strtoll(next, NULL, 10) : 0;
}
