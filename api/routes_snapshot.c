/* Snapshots: taking, restoring, forking and deleting. */
#include "api/desktop_options.h"

#include "api/archive.h"
#include "api/query.h"
#include "session/metrics.h"
#include "session/thumbnail.h"

static json_t *take(HdContext *context, GError **error) {
    HdSnapshotOptions options = {.durable = true, .expires_in_s = -1};
    if (!hd_json_read_string(context->body, "label", HD_LABEL_MAX_BYTES, &options.label, error) ||
        !hd_json_read_bool(context->body, "durable", &options.durable, error) ||
        !hd_json_read_int(context->body, "expires_in", 0, HD_MAX_LIFETIME_S, &options.expires_in_s,
                          error)) {
        return NULL;
    }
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

static json_t *restore(HdContext *context, GError **error) {
    const char *id = "";
    bool discard_memory = false;
    HdSnapshot snapshot;
    if (!hd_json_require(context->body, "snapshot", error) ||
        !hd_json_read_string(context->body, "snapshot", 1024, &id, error) ||
        !hd_json_read_bool(context->body, "discard_memory", &discard_memory, error) ||
        !hd_context_find_snapshot(context, id, HD_OPERATION_DESKTOP_RESTORE, &snapshot, error)) {
        return NULL;
    }
    if (!g_str_equal(snapshot.identity_id.text, context->desktop->record.identity_id.text)) {
        hd_error_set(error, HD_ERROR_CONFLICT,
                     "the snapshot is another identity's: fork it into this one instead");
        return NULL;
    }
    g_autoptr(HdTurn) turn =
        hd_session_take_turn(context->session, &context->actor, "the desktop was restored", error);
    int64_t started_us = g_get_monotonic_time();
    bool ok = turn && hd_snapshot_restore(context->desktop, &snapshot, discard_memory, error);
    hd_hub_measure(context->api->hub, HD_MEASURE_RESTORE, NULL, hd_outcome_name(*error),
                   started_us);
    if (!ok) {
        return NULL;
    }
    g_clear_pointer(&turn, hd_turn_free);
    /* An imported one is dated by its import, and may have been taken at any time before. */
    int64_t taken_ms = snapshot.method == HD_METHOD_IMPORT ? 1 : snapshot.created_ms;
    bool has_sent = hd_network_sent_ms(context->desktop->network) >= taken_ms;
    if (!hd_desktop_await_boot(context->desktop, error)) {
        return NULL;
    }
    json_t *reply = hd_session_describe(context->session);
    json_object_set_new(reply, "traffic_since_snapshot", json_boolean(has_sent));
    return reply;
}

static json_t *fork_snapshot(HdContext *context, GError **error) {
    int64_t count = 1;
    HdId owner;
    HdCreate request = {owner.text, .snapshot = &context->snapshot};
    if (!hd_json_read_int(context->body, "count", 1, HD_FORK_MAX_COUNT, &count, error) ||
        !hd_desktop_options_read(context->body, &request.options, error) ||
        !hd_context_new_owner(context, &context->snapshot, &owner, error)) {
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
    return json_pack("{s:o, s:n}", "items", items, "next");
}

static json_t *list(HdContext *context, GError **error) {
    HdSnapshotFilter filter = {.desktop_id = hd_request_parameter(context->request, "desktop")};
    HdId owner;
    if (!hd_context_page_limit(context, &filter.limit, error) ||
        !hd_context_list_owner(context, &owner, error) ||
        !hd_context_read_cursor(context, &filter.after, error)) {
        return NULL;
    }
    filter.identity_id = *owner.text ? owner.text : NULL;
    return hd_snapshot_list(context->api->provisioner, filter);
}

static json_t *show(HdContext *context, GError **error) {
    return hd_snapshot_to_json(context->api->provisioner, &context->snapshot);
}

static json_t *show_thumbnail(HdContext *context, GError **error) {
    g_autoptr(GBytes) picture =
        hd_thumbnail_read(context->api->provisioner, &context->snapshot, error);
    return picture ? hd_context_send(context, "image/jpeg", picture) : NULL;
}

static json_t *delete_snapshot(HdContext *context, GError **error) {
    return hd_snapshot_delete(context->api->provisioner, &context->snapshot, error)
               ? hd_deleted(context->snapshot.id.text)
               : NULL;
}

#define SNAPSHOT "/v1/snapshots/{snapshot}"

const HdRoute hd_snapshot_routes[] = {
    {"POST", "/v1/desktops/{desktop}/snapshots", HD_OPERATION_SNAPSHOT_CREATE, take,
     HD_STRINGS("label", "durable", "expires_in"), 201},
    {"POST", "/v1/desktops/{desktop}/restore", HD_OPERATION_DESKTOP_RESTORE, restore,
     HD_STRINGS("snapshot", "discard_memory")},
    {"GET", "/v1/snapshots", HD_OPERATION_SNAPSHOT_LIST, list},
    {"GET", SNAPSHOT, HD_OPERATION_SNAPSHOT_GET, show},
    {"GET", SNAPSHOT "/thumbnail", HD_OPERATION_SNAPSHOT_GET, show_thumbnail},
    {"DELETE", SNAPSHOT, HD_OPERATION_SNAPSHOT_DELETE, delete_snapshot},
    {"POST", SNAPSHOT "/fork", HD_OPERATION_SNAPSHOT_FORK, fork_snapshot,
     HD_STRINGS("count", "identity", HD_DESKTOP_OPTION_FIELDS), 201},
    {"GET", SNAPSHOT "/archive", HD_OPERATION_SNAPSHOT_EXPORT, hd_archive_export_handler},
    {"POST", "/v1/snapshots/import", HD_OPERATION_SNAPSHOT_IMPORT, hd_archive_import_handler, NULL,
     201, HD_ROUTE_RAW_BODY},
    {NULL},
};
