/* Images: listing them, committing a desktop as one, its grants, and removing what is unused. */
#include "api/route.h"

#include "provisioner/saving/commit.h"
#include "provisioner/saving/prune.h"

#define IMAGE_PRUNE HD_OPERATION("image.prune", NOTHING, ADMIN)

static json_t *list(HdContext *context, GError **error) {
    HdProvisioner *provisioner = context->api->provisioner;
    json_t *items = hd_provisioner_images(provisioner);
    hd_commit_list(provisioner, &context->actor, items);
    return json_pack("{s:o, s:n}", "items", items, "next");
}

/* Others run a granted image with their own secrets and network, on the admin's word. */
static bool may_replace(HdContext *context, const char *name, GError **error) {
    HdCommit present;
    if (hd_actor_is_admin(&context->actor) ||
        !hd_commit_find(context->api->provisioner, name, &present) ||
        !g_str_equal(present.identity_id.text, hd_desktop_owner_id(context->desktop))) {
        return true;
    }
    g_autoptr(GArray) grants = hd_commit_table_grants(context->api->database, name);
    return grants->len == 0 ||
           hd_fail(error, HD_ERROR_FORBIDDEN,
                   "the image '%s' is granted to others, so only the admin may replace it: commit "
                   "to another name",
                   name);
}

static HD_WAITS json_t *commit_desktop(HdContext *context, GError **error) {
    const char *name = hd_context_text(context, "name");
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

static HD_WAITS json_t *set_grant(HdContext *context, bool granted, GError **error) {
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

static HD_WAITS json_t *grant(HdContext *context, GError **error) {
    return set_grant(context, true, error);
}

static HD_WAITS json_t *revoke_grant(HdContext *context, GError **error) {
    return set_grant(context, false, error);
}

static HD_WAITS json_t *delete_image(HdContext *context, GError **error) {
    HdProvisioner *provisioner = context->api->provisioner;
    HdCommit commit;
    bool found = hd_commit_find(provisioner, context->id, &commit);
    bool ok = false;
    if (!found && is_shared(context)) {
        ok = hd_context_authorize(context, IMAGE_PRUNE, (HdTarget){0}, error) &&
             hd_prune_image(provisioner, context->id, error);
    } else {
        ok = hd_context_check_target(context, context->route->operation,
                                     (HdTarget){found ? commit.identity_id.text : NULL},
                                     "image of yours named", context->id, error) &&
             hd_commit_delete(provisioner, &commit, error);
    }
    return ok ? hd_deleted(context->id) : NULL;
}

static HD_WAITS json_t *prune(HdContext *context, GError **error) {
    json_t *items =
        hd_prune_versions(context->api->provisioner, hd_context_boolean(context, "dry_run"), error);
    return items ? json_pack("{s:o, s:n}", "items", items, "next") : NULL;
}

#define GRANT "/v1/images/{id}/grants/{identity}"

// clang-format off
const HdRoute hd_image_routes[] = {
    {"GET", "/v1/images", HD_OPERATION("image.list", NOTHING, ANYONE), list,
        "listImages", "List the images that the caller may use",
        .reply = HD_JSON({
            "required": {
                "items": {"type": "array", "items": {"$ref": "Image"}},
                "next": {"$ref": "Next"}}})},
    {"POST", "/v1/desktops/{desktop}/commit", HD_OPERATION("image.commit", SNAPSHOT, ANYONE),
        commit_desktop,
        "commitImage", "Make an image of a desktop as it runs",
        "It belongs to the desktop's identity, and replaces that one's image of the same name.",
        .fields = HD_PARAMETERS(
            {"name", HD_TYPE_TEXT, HD_IS_REQUIRED | HD_IS_AUDITED, .schema = HD_REF("Name")}),
        .status = 201, .reply = HD_REF("Image"),
        .audit = {.answered = HD_STRINGS("version", "bytes")}},
    {"PUT", GRANT, HD_OPERATION("image.grant", NOTHING, ADMIN), grant,
        "grantImage", "Let another identity make desktops of a committed image",
        .fields = HD_NO_PARAMETERS, .reply = HD_REF("Image"),
        .published_path = "/v1/images/{name}/grants/{identity}",
        .audit = {.answered = HD_STRINGS("name", "version")}},
    {"DELETE", GRANT, HD_OPERATION("image.revoke", NOTHING, ADMIN), revoke_grant,
        "revokeImageGrant", "Take a grant back; desktops that were made under it stay",
        .reply = HD_REF("Image"), .published_path = "/v1/images/{name}/grants/{identity}",
        .audit = {.answered = HD_STRINGS("name", "version"), .is_urgent = true}},
    {"DELETE", "/v1/images/{id}", HD_OPERATION("image.delete", SNAPSHOT, ANYONE), delete_image,
        "deleteImage", "Delete an image",
        "A built or imported one is deleted only by the admin, and only if it is unused and no "
        "other home shares the images.",
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Deleted"),
        .published_path = "/v1/images/{name}", .audit = {.is_urgent = true}},
    {"POST", "/v1/images/prune", IMAGE_PRUNE, prune,
        "pruneImages", "Remove old versions that nothing in this home stands on",
        "It fails with `conflict` while another home shares the images.",
        .fields = HD_PARAMETERS({"dry_run", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Only list them."}),
        .reply = HD_JSON({
            "required": {
                "items": {"type": "array", "items": {"$ref": "ImageVersion"}},
                "next": {"$ref": "Next"}}}),
        .audit = {.answered = HD_STRINGS("items"), .is_urgent = true}},
    {NULL},
};
// clang-format on
