/* What lies in the home, and the database does not know. */
#include "api/route.h"

#include "provisioner/quarantine.h"

static json_t *list(HdContext *context, GError **error) {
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
    const char *name = NULL;
    if (!hd_json_read_string(context->body, "identity", 1024, &name, error)) {
        return false;
    }
    return name ? hd_identity_find(identities, HD_IDENTITY_AGENT, name, owner, error)
                : hd_identity_get(identities, item->identity_id.text, owner, NULL) ||
                      hd_fail(error, HD_ERROR_INVALID_REQUEST,
                              "the database does not know its identity either: give \"identity\"");
}

static json_t *recover(HdContext *context, GError **error) {
    HdProvisioner *provisioner = context->api->provisioner;
    HdQuarantined item;
    HdIdentity owner;
    const char *name = NULL;
    return hd_json_read_string(context->body, "name", 1024, &name, error) &&
                   hd_quarantine_find(provisioner, context->id, &item, error) &&
                   find_owner(context, &item, &owner, error) &&
                   hd_quarantine_recover(provisioner, &item, owner.id.text, name, error)
               ? json_pack("{s:s, s:s, s:b}", "id", item.id.text, "identity", owner.name,
                           "recovered", true)
               : NULL;
}

static json_t *delete_item(HdContext *context, GError **error) {
    HdQuarantined item;
    return hd_quarantine_find(context->api->provisioner, context->id, &item, error) &&
                   hd_quarantine_delete(context->api->provisioner, &item, error)
               ? hd_deleted(item.id.text)
               : NULL;
}

const HdRoute hd_quarantine_routes[] = {
    {"GET", "/v1/quarantine", HD_OPERATION_QUARANTINE_LIST, list},
    {"POST", "/v1/quarantine/{id}/recover", HD_OPERATION_QUARANTINE_RECOVER, recover,
     HD_STRINGS("identity", "name")},
    {"DELETE", "/v1/quarantine/{id}", HD_OPERATION_QUARANTINE_DELETE, delete_item},
    {NULL},
};
