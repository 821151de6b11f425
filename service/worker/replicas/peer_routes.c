/* What workers ask of each other to move saved states. */
#include "service/worker/replicas/private.h"

#include "provisioner/lifecycle/lifecycle.h"

static HD_WAITS json_t *replicate_for_peer(HdContext *context, GError **error) {
    return hd_replicas_replicate(context->api->worker, context->id, error) ? json_object() : NULL;
}

static HD_WAITS json_t *borrow_for_peer(HdContext *context, GError **error) {
    HdSnapshot snapshot;
    return hd_replicas_bring(context->api->worker, context->id, &snapshot, error) ? json_object()
                                                                                  : NULL;
}

static HD_WAITS json_t *fetch_build(HdContext *context, GError **error) {
    HdNotes notes;
    g_autoptr(HdImage) image =
        hd_notes_from_json(context->body, &notes, error)
            ? hd_supply_build(context->api->provisioner, &notes.origin, error)
            : NULL;
    return image ? json_object() : NULL;
}

static HD_WAITS json_t *undo_fork(HdContext *context, GError **error) {
    return hd_desktop_destroy(context->desktop, error) ? json_object() : NULL;
}

#define STATE_COPY HD_OPERATION("state.copy", NOTHING, ANYONE)

// clang-format off
#define FOR_WORKERS .flags = HD_ROUTE_OPEN, .audit = {.when = HD_RECORD_NEVER}

const HdRoute hd_replicas_routes[] = {
    {"POST", "/fleet/snapshots/{id}/replicate", STATE_COPY, replicate_for_peer,
        "replicateSnapshot", "Put a snapshot of this worker's in the store",
        FOR_WORKERS},
    {"POST", "/fleet/snapshots/{id}/borrow", STATE_COPY, borrow_for_peer,
        "borrowSnapshot", "Get ready to fork another worker's snapshot",
        FOR_WORKERS},
    {"POST", "/fleet/builds", STATE_COPY, fetch_build,
        "fetchBuild", "Get the build that a saved state with these notes stands on",
        FOR_WORKERS},
    {"DELETE", "/fleet/forks/{desktop}", HD_OPERATION("desktop.delete", SNAPSHOT, ANYONE),
        undo_fork,
        "undoFork", "Delete a desktop of a fork that has failed"},
    {NULL},
};
// clang-format on
