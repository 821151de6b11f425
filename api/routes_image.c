/* Images: listing them, committing a desktop as one, its grants, and removing what is unused. */
#include "api/route.h"

#include "provisioner/commit.h"
#include "provisioner/prune.h"

static json_t *list(HdContext *context, GError **error) {
    HdProvisioner *provisioner = context->api->provisioner;
    json_t *items = hd_provisioner_images(provisioner);
    hd_commit_list(provisioner, hd_authorize_list_owner(&context->actor), items);
    return json_pack("{s:o, s:n}", "items", items, "next");
}

/* Others run a granted image with their own secrets and network, on the admin's word. */
static bool may_replace(HdContext *context, const char *name, GError **error) {
    HdCommit present;
    if (context->actor.identity.kind == HD_IDENTITY_ADMIN ||
        !hd_commit_find(context->api->provisioner, name, &present) ||
        !g_str_equal(present.identity_id.text, context->desktop->record.identity_id.text)) {
        return true;
    }
    g_autoptr(GArray) grants = hd_commit_table_grants(context->api->database, name);
    return grants->len == 0 ||
           hd_fail(error, HD_ERROR_FORBIDDEN,
                   "the image '%s' is granted to others, so only the admin may replace it: commit "
                   "to another name",
                   name);
}

static json_t *commit_desktop(HdContext *context, GError **error) {
    const char *name = "";
    if (!hd_json_require(context->body, "name", error) ||
        !hd_json_read_string(context->body, "name", 1024, &name, error)) {
        return NULL;
    }
    g_autoptr(HdTurn) turn = hd_session_take_turn(context->session, &context->actor, NULL, error);
    HdCommit commit;
    return turn && may_replace(context, name, error) &&
                   hd_commit_make(context->desktop, name, &commit, error)
               ? hd_commit_to_json(context->api->provisioner, &commit, true)
               : NULL;
}

static bool is_shared(const HdContext *context) {
    return hd_provisioner_has_image(context->api->provisioner, context->id);
}

static json_t *set_grant(HdContext *context, bool granted, GError **error) {
    HdProvisioner *provisioner = context->api->provisioner;
    HdCommit commit;
    if (!hd_commit_find(provisioner, context->id, &commit)) {
        if (is_shared(context)) {
            hd_error_set(error, HD_ERROR_CONFLICT,
                         "everyone may use '%s': only a committed image has grants", context->id);
        } else {
            hd_error_set(error, HD_ERROR_NOT_FOUND, "there is no image %.80s", context->id);
        }
        return NULL;
    }
    return hd_commit_set_grant(provisioner, &commit, context->identity.id.text, granted, error)
               ? hd_commit_to_json(provisioner, &commit, true)
               : NULL;
}

static json_t *grant(HdContext *context, GError **error) {
    return set_grant(context, true, error);
}

static json_t *revoke_grant(HdContext *context, GError **error) {
    return set_grant(context, false, error);
}

static json_t *delete_image(HdContext *context, GError **error) {
    HdProvisioner *provisioner = context->api->provisioner;
    HdCommit commit;
    bool found = hd_commit_find(provisioner, context->id, &commit);
    bool ok = false;
    if (!found && is_shared(context)) {
        ok = hd_context_authorize(context, HD_OPERATION_IMAGE_PRUNE, (HdTarget){0}, error) &&
             hd_prune_image(provisioner, context->id, error);
    } else {
        ok = hd_context_check_target(context, HD_OPERATION_IMAGE_DELETE,
                                     (HdTarget){found ? commit.identity_id.text : NULL},
                                     "image of yours named", context->id, error) &&
             hd_commit_delete(provisioner, &commit, error);
    }
    return ok ? hd_deleted(context->id) : NULL;
}

static json_t *prune(HdContext *context, GError **error) {
    bool dry_run = false;
    json_t *items = hd_json_read_bool(context->body, "dry_run", &dry_run, error)
                        ? hd_prune_versions(context->api->provisioner, dry_run, error)
                        : NULL;
    return items ? json_pack("{s:o, s:n}", "items", items, "next") : NULL;
}

#define GRANT "/v1/images/{id}/grants/{identity}"

const HdRoute hd_image_routes[] = {
    {"GET", "/v1/images", HD_OPERATION_IMAGE_LIST, list},
    {"POST", "/v1/desktops/{desktop}/commit", HD_OPERATION_IMAGE_COMMIT, commit_desktop,
     HD_STRINGS("name"), 201},
    {"PUT", GRANT, HD_OPERATION_IMAGE_GRANT, grant, HD_NO_FIELDS},
    {"DELETE", GRANT, HD_OPERATION_IMAGE_REVOKE, revoke_grant},
    {"DELETE", "/v1/images/{id}", HD_OPERATION_IMAGE_DELETE, delete_image,
     .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {"POST", "/v1/images/prune", HD_OPERATION_IMAGE_PRUNE, prune, HD_STRINGS("dry_run")},
    {NULL},
};
