/* The service's part of `hotdesk home backup`. The copy holds master.key, so it never travels over
 * HTTP: the admin's token alone does not open secrets. */
#include "api/route.h"

#include "service/backup/backup.h"

/* In its queue, so that no input meets the pause. */
static HD_WAITS bool add_in_turn(HdContext *context, HdBackup *backup, HdDesktop *desktop,
                                 GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(HdTurn) turn = hd_session_take_turn(hd_hub_session(context->api->hub, desktop),
                                                  &context->actor, NULL, &failure);
    if ((turn && hd_backup_add_desktop(backup, desktop, &failure)) ||
        hd_desktop_is_deleted(desktop)) {
        return true;
    }
    g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                               "cannot back up %s: ", hd_desktop_id(desktop));
    return false;
}

/* One that is missing gets hd_backup_new's refusal. */
static bool check_id(const json_t *body, const char *name, GError **error) {
    const char *id;
    return hd_json_read_string(body, name, 64, &id, error);
}

static HD_WAITS json_t *stage(HdContext *context, GError **error) {
    const char *id = hd_context_text(context, "id");
    g_autoptr(HdBackup) backup = hd_backup_new(context->api->provisioner, id ? id : "", error);
    bool ok = backup != NULL;
    for (HdDesktop *desktop; ok && (desktop = hd_backup_next_desktop(backup));) {
        ok = add_in_turn(context, backup, desktop, error);
        hd_desktop_unref(desktop);
    }
    int64_t entries = 0;
    return ok && hd_backup_finish(backup, &entries, error)
               ? json_pack("{s:s, s:I}", "id", id, "entries", (json_int_t)entries)
               : NULL;
}

// clang-format off
const HdRoute hd_backup_routes[] = {
    {"POST", "/v1/backups", HD_OPERATION("backup.create", NOTHING, ADMIN), stage,
        "stageBackup",
        "Stage a copy of the home for `hotdesk home backup`, which reads it on the host",
        .fields = HD_PARAMETERS(
            {"id", HD_TYPE_OTHER, HD_IS_REQUIRED,
             "Of the folder that the command has made and locked.",
             .schema = HD_JSON({"type": "string"}), .check = check_id}),
        .status = 201,
        .reply = HD_JSON({
            "required": {
                "id": {"type": "string"},
                "entries": {"type": "integer", "description": "The copy's files and folders."}}})},
    {NULL},
};
// clang-format on
