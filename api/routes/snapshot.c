/* Snapshots: taking, restoring, forking and deleting. */
#include "api/routes/desktop_options.h"

#include "api/idempotency.h"
#include "api/query.h"
#include "api/routes/archive.h"
#include "api/routes/fork.h"
#include "session/metrics.h"
#include "session/thumbnail.h"

static HD_WAITS json_t *run_take(HdContext *context, bool *has_acted, GError **error) {
    HdSnapshotOptions options = {.label = hd_context_text(context, "label"),
                                 .durable = hd_context_boolean(context, "durable"),
                                 .expires_in_s = hd_context_integer_or(context, "expires_in", -1)};
    g_autoptr(HdTurn) turn = hd_session_take_turn(context->session, &context->actor, NULL, error);
    HdSnapshot snapshot;
    int64_t started_us = g_get_monotonic_time();
    bool ok = turn && hd_snapshot_take(context->desktop, &options, &snapshot, error);
    hd_hub_measure(context->api->hub, HD_MEASURE_SNAPSHOT, NULL, hd_outcome_name(*error),
                   started_us);
    if (!ok) {
        return NULL;
    }
    hd_hub_measure_pause(context->api->hub, snapshot.pause_us);
    hd_thumbnail_save_soon(context->session, &snapshot);
    return hd_snapshot_to_json(context->api->provisioner, &snapshot);
}

static HD_WAITS json_t *take(HdContext *context, GError **error) {
    if (hd_context_boolean(context, "replicated") && !context->api->worker) {
        hd_error_set(error, HD_ERROR_UNSUPPORTED,
                     "\"replicated\" needs a fleet: on one host, export the snapshot or make a "
                     "backup");
        return NULL;
    }
    return hd_context_run_once(context, &(HdIdempotentHandler){run_take}, error);
}

static HD_WAITS json_t *run_restore(HdContext *context, bool *has_acted, GError **error) {
    const char *id = hd_context_text(context, "snapshot");
    bool discard_memory = hd_context_boolean(context, "discard_memory");
    HdSnapshot snapshot;
    if (!hd_context_find_snapshot(context, id, context->route->operation, &snapshot, error)) {
        return NULL;
    }
    if (!g_str_equal(snapshot.identity_id.text, hd_desktop_owner_id(context->desktop))) {
        hd_error_set(error, HD_ERROR_CONFLICT,
                     "the snapshot is another identity's: fork it into this one instead");
        return NULL;
    }
    g_autoptr(HdTurn) turn =
        hd_session_take_turn(context->session, &context->actor, "the desktop was restored", error);
    if (turn) {
        hd_recorder_expect_restore(context->api->recorder, context->session, &context->actor);
    }
    int64_t started_us = g_get_monotonic_time();
    bool ok = turn && hd_snapshot_restore(context->desktop, &snapshot, discard_memory, error);
    hd_hub_measure(context->api->hub, HD_MEASURE_RESTORE, NULL, hd_outcome_name(*error),
                   started_us);
    if (!ok) {
        return NULL;
    }
    *has_acted = true;
    g_clear_pointer(&turn, hd_turn_free);
    /* An imported one is dated by its import, and may have been taken at any time before. */
    int64_t taken_ms = snapshot.method == HD_METHOD_IMPORT ? 1 : snapshot.created_ms;
    bool has_sent = hd_network_sent_ms(hd_desktop_network(context->desktop)) >= taken_ms;
    if (!hd_desktop_await_boot(context->desktop, error)) {
        return NULL;
    }
    json_t *reply = hd_session_describe(context->session);
    json_object_set_new(reply, "traffic_since_snapshot", json_boolean(has_sent));
    return reply;
}

static HD_WAITS json_t *restore(HdContext *context, GError **error) {
    return hd_context_run_once(context, &(HdIdempotentHandler){run_restore}, error);
}

HD_WAITS json_t *hd_context_fork(HdContext *context, int64_t count, GError **error) {
    HdId owner;
    HdCreate request = {owner.text, .snapshot = &context->snapshot, .settings = context->body};
    if (!hd_context_new_owner(context, &context->snapshot, &owner, error)) {
        return NULL;
    }
    g_autoptr(GPtrArray) desktops =
        hd_desktop_fork(context->api->provisioner, &request, (unsigned)count, error);
    if (!desktops) {
        return NULL;
    }
    json_t *items = json_array();
    for (guint i = 0; i < desktops->len; i++) {
        json_array_append_new(items, hd_context_describe(context, desktops->pdata[i]));
    }
    return items;
}

static HD_WAITS json_t *run_fork(HdContext *context, bool *has_acted, GError **error) {
    json_t *items = hd_context_fork(context, hd_context_integer(context, "count"), error);
    return items ? json_pack("{s:o, s:n}", "items", items, "next") : NULL;
}

json_t *hd_fork_list_ids(json_t *reply) {
    json_t *ids = json_array(), *fork;
    size_t i;
    json_array_foreach (json_object_get(reply, "items"), i, fork) {
        json_array_append(ids, json_object_get(fork, "id"));
    }
    return ids;
}

static json_t *describe_forks(HdContext *context, const json_t *ids) {
    json_t *items = json_array(), *id;
    size_t i;
    json_array_foreach (ids, i, id) {
        HdDesktop *desktop = hd_provisioner_find(context->api->provisioner, json_string_value(id));
        if (desktop) {
            json_array_append_new(items, hd_context_describe(context, desktop));
        }
    }
    return json_pack("{s:o, s:n}", "items", items, "next");
}

static HD_WAITS json_t *fork_snapshot(HdContext *context, GError **error) {
    return hd_context_run_once(
        context, &(HdIdempotentHandler){run_fork, hd_fork_list_ids, describe_forks}, error);
}

/* So that the record of each new desktop begins with who made it. */
static void audit_forks(HdContext *context, const json_t *reply, HdAuditEntry *entry,
                        json_t *details) {
    if (hd_json_get(reply, "replayed")) {
        return;
    }
    size_t i;
    const json_t *fork;
    json_array_foreach (json_object_get(reply, "items"), i, fork) {
        g_autoptr(json_t) about = json_object();
        HdAuditEntry creation = *entry;
        creation.event = HD_OPERATION_DESKTOP_CREATE.name;
        creation.details = about;
        if (hd_context_audit_new_desktop(context, fork, &creation, about)) {
            json_object_set(about, "snapshot", json_object_get(fork, "forked_from"));
            hd_audit_add_or_warn(context->api->audit, &creation);
        }
    }
}

static json_t *list(HdContext *context, GError **error) {
    HdSnapshotFilter filter = {.label = hd_context_parameter(context, "label"),
                               .desktop_id = hd_request_parameter(context->request, "desktop")};
    HdId owner;
    if (!hd_context_page_limit(context, &filter.limit, error) ||
        !hd_context_list_owner(context, &owner, error) ||
        !hd_context_read_cursor(context, &filter.after, error)) {
        return NULL;
    }
    filter.identity_id = *owner.text ? owner.text : NULL;
    g_autofree char *visible_ids = hd_actor_visible_ids(&context->actor, HD_PERMISSION_VIEW);
    filter.visible_ids = visible_ids;
    return hd_snapshot_list(context->api->provisioner, filter);
}

static json_t *show(HdContext *context, GError **error) {
    return hd_snapshot_to_json(context->api->provisioner, &context->snapshot);
}

static HD_WAITS json_t *show_thumbnail(HdContext *context, GError **error) {
    g_autoptr(GBytes) picture =
        hd_thumbnail_read(context->api->provisioner, &context->snapshot, error);
    return picture ? hd_context_send(context, "image/jpeg", picture) : NULL;
}

static HD_WAITS json_t *delete_snapshot(HdContext *context, GError **error) {
    return hd_snapshot_delete(context->api->provisioner, &context->snapshot, error)
               ? hd_deleted(context->snapshot.id.text)
               : NULL;
}

#define SNAPSHOT "/v1/snapshots/{snapshot}"

#define SNAPSHOT_GET HD_OPERATION("snapshot.get", VIEW, ANYONE)

// clang-format off
const HdRoute hd_snapshot_routes[] = {
    {"POST", "/v1/desktops/{desktop}/snapshots", HD_OPERATION("snapshot.create", SNAPSHOT, ANYONE),
        take,
        "createSnapshot", "Save a desktop's memory and disk",
        .fields = HD_PARAMETERS(
            {"label", HD_TYPE_TEXT, HD_IS_AUDITED, .max = HD_LABEL_MAX_BYTES},
            {"durable", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Reply once it would survive a power cut.",
             .fallback = true},
            {"replicated", HD_TYPE_BOOLEAN, HD_IS_AUDITED,
             "In a fleet, reply once it would survive the loss of its worker."},
            {"expires_in", HD_TYPE_INTEGER, HD_IS_AUDITED,
             "Delete it this long from now; 0 is never.", .cap = HD_MAX_LIFETIME_S},
            HD_IDEMPOTENCY_FIELD),
        .status = 201, .reply = HD_REF("Snapshot"),
        .audit = {.answered = HD_STRINGS("id", "bytes", "replayed")}},
    {"POST", "/v1/desktops/{desktop}/restore", HD_OPERATION("desktop.restore", SNAPSHOT, ANYONE),
        restore,
        "restoreDesktop", "Put a desktop back to a snapshot",
        "It keeps its id, URLs and open sockets.",
        .fields = HD_PARAMETERS(
            {"snapshot", HD_TYPE_TEXT, HD_IS_REQUIRED | HD_IS_AUDITED},
            {"discard_memory", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Boot from the snapshot's disk."},
            HD_IDEMPOTENCY_FIELD),
        .reply = HD_REF("RestoredDesktop"),
        .audit = {.answered = HD_STRINGS("traffic_since_snapshot", "replayed")}},
    {"GET", "/v1/snapshots", HD_OPERATION("snapshot.list", VIEW, ANYONE), list,
        "listSnapshots", "List snapshots, oldest first",
        .query = HD_PARAMETERS({"identity", HD_TYPE_TEXT}, {"desktop", HD_TYPE_TEXT},
                               {"label", HD_TYPE_TEXT}),
        .page = "Snapshot"},
    {"GET", SNAPSHOT, SNAPSHOT_GET, show,
        "getSnapshot", "Show a snapshot",
        .reply = HD_REF("Snapshot")},
    {"GET", SNAPSHOT "/thumbnail", SNAPSHOT_GET, show_thumbnail,
        "getSnapshotThumbnail", "Get a small picture of a snapshot's screen",
        .openapi = HD_MEDIA("The picture.", "image/jpeg": {})},
    {"DELETE", SNAPSHOT, HD_OPERATION("snapshot.delete", SNAPSHOT, ANYONE), delete_snapshot,
        "deleteSnapshot", "Delete a snapshot, which never harms its children",
        .reply = HD_REF("Deleted"), .audit = {.is_urgent = true}},
    {"POST", SNAPSHOT "/fork", HD_OPERATION_SNAPSHOT_FORK, fork_snapshot,
        "forkSnapshot", "Make desktops from a snapshot, all or none",
        .fields = HD_PARAMETERS(
            {"count", HD_TYPE_INTEGER, HD_IS_AUDITED, .min = 1, .max = HD_FORK_MAX_COUNT,
             .fallback = 1},
            HD_OWNER_FIELD,
            HD_IDEMPOTENCY_FIELD,
            HD_SETTING_FIELDS),
        .body_name = "NewForks", .status = 201, .reply = HD_REF("Forks"),
        .audit = {.answered = HD_STRINGS("replayed"), .on_success = audit_forks}},
    {"GET", SNAPSHOT "/archive", HD_OPERATION("snapshot.export", NOTHING, ADMIN),
        hd_archive_export_handler,
        "exportSnapshot", "Get a snapshot as one file, for another home",
        .query = HD_PARAMETERS(
            {"image", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Include the image that it stands on.",
             .fallback = true}),
        .openapi = HD_JSON({
            "parameters": [{"$ref": "#/components/parameters/archive_key"}],
            "responses": {"200": {
                "description": "The archive, encrypted if a key was given.",
                "content": {"application/zstd": {}, "application/vnd.hotdesk.encrypted": {}}}}}),
        .audit = {.when = HD_RECORD_ALWAYS, .on_start = hd_archive_audit}},
    {"POST", "/v1/snapshots/import", HD_OPERATION("snapshot.import", NOTHING, ADMIN),
        hd_archive_import_handler,
        "importSnapshot", "Make a snapshot from an archive",
        .query = HD_PARAMETERS({"identity", HD_TYPE_TEXT, HD_IS_REQUIRED, "Whose it is to be."}),
        .status = 201, .flags = HD_ROUTE_RAW_BODY, .reply = HD_REF("Snapshot"),
        .openapi = HD_JSON({
            "parameters": [{"$ref": "#/components/parameters/archive_key"}],
            "requestBody": {
                "required": true,
                "content": {"application/zstd": {}, "application/vnd.hotdesk.encrypted": {}}}}),
        .audit = {.answered = HD_STRINGS("id", "bytes"), .on_start = hd_archive_audit}},
    {NULL},
};
// clang-format on
