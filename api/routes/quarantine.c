/* What lies in the home, and the database does not know. */
#include "api/route.h"

#include "provisioner/recovery/quarantine.h"

static HD_WAITS json_t *list(HdContext *context, GError **error) {
    HdProvisioner *provisioner = context->api->provisioner;
    const char *cursor = hd_request_parameter(context->request, "cursor");
    int limit;
    if (!hd_context_page_limit(context, &limit, error)) {
        return NULL;
    }
    g_autoptr(GArray) all = hd_quarantine_list(hd_provisioner_home(provisioner));
    json_t *items = json_array();
    for (guint i = 0; i < all->len && json_array_size(items) <= (size_t)limit; i++) {
        const HdQuarantined *item = &g_array_index(all, HdQuarantined, i);
        if (g_strcmp0(item->id.text, cursor) > 0) {
            json_array_append_new(items, hd_quarantine_describe(provisioner, item));
        }
    }
    return hd_page_new(items, limit, "id");
}

static bool find_owner(HdContext *context, const HdQuarantined *item, HdIdentity *owner,
                       GError **error) {
    HdIdentityStore *identities = context->api->identities;
    const char *name = hd_context_text(context, "identity");
    if (!hd_context_check_field(context, "identity", error)) {
        return false;
    }
    return name ? hd_identity_find(identities, HD_IDENTITY_AGENT, name, owner, error)
                : hd_identity_get(identities, item->identity_id.text, owner, NULL) ||
                      hd_fail(error, HD_ERROR_INVALID_REQUEST,
                              "the database does not know its identity either: give \"identity\"");
}

static HD_WAITS json_t *recover(HdContext *context, GError **error) {
    HdProvisioner *provisioner = context->api->provisioner;
    HdQuarantined item;
    HdIdentity owner;
    const char *name = hd_context_text(context, "name");
    return hd_quarantine_find(provisioner, context->id, &item, error) &&
                   find_owner(context, &item, &owner, error) &&
                   hd_quarantine_recover(provisioner, &item, owner.id.text, name, error)
               ? json_pack("{s:s, s:s, s:b}", "id", item.id.text, "identity", owner.name,
                           "recovered", true)
               : NULL;
}

static HD_WAITS json_t *delete_item(HdContext *context, GError **error) {
    HdQuarantined item;
    return hd_quarantine_find(context->api->provisioner, context->id, &item, error) &&
                   hd_quarantine_delete(context->api->provisioner, &item, error)
               ? hd_deleted(item.id.text)
               : NULL;
}

// clang-format off
const HdRoute hd_quarantine_routes[] = {
    {"GET", "/v1/quarantine", HD_OPERATION("quarantine.list", NOTHING, ADMIN), list,
        "listQuarantine", "List what was set aside because the database does not know it",
        .page = "Quarantined"},
    {"POST", "/v1/quarantine/{id}/recover", HD_OPERATION("quarantine.recover", NOTHING, ADMIN),
        recover,
        "recoverFromQuarantine", "Make it a desktop, snapshot or image again",
        .fields = HD_PARAMETERS(
            {"identity", HD_TYPE_TEXT, HD_IS_DEFERRED,
             "Whose it becomes; by default the one that had it."},
            {"name", HD_TYPE_TEXT, .about = "A desktop's new name, or a snapshot's label."}),
        .reply = HD_JSON({
            "required": {
                "id": {"type": "string"},
                "identity": {"type": "string"},
                "recovered": {"type": "boolean"}}})},
    {"DELETE", "/v1/quarantine/{id}", HD_OPERATION("quarantine.delete", NOTHING, ADMIN),
        delete_item,
        "deleteFromQuarantine", "Delete it for good",
        .reply = HD_REF("Deleted"), .audit = {.is_urgent = true}},
    {NULL},
};
// clang-format on
