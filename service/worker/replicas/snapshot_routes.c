/* How the routes of snapshots differ in a fleet. */
#include "service/worker/replicas/private.h"

#include "fleet/items.h"

/* A request for a snapshot that is only borrowed here belongs to its owner, but for the share of a
 * fork that the owner has passed on. */
HD_WAITS json_t *hd_replicas_check_borrowed(HdStep step, GError **error) {
    HdContext *context = step.context;
    const char *id = context->snapshot.id.text;
    HdSnapshot borrowed;
    if (!hd_supply_find_borrowed(context->api->provisioner, id, &borrowed)) {
        return hd_worker_proceed(step, error);
    }
    HdItem item;
    if (!hd_replicas_bring(step.worker, id, &borrowed, error)) {
        return NULL;
    }
    if (g_str_equal(context->route->name, "forkSnapshot") &&
        !hd_json_get(context->body, "idempotency_key")) {
        return hd_worker_proceed(step, error);
    }
    if (hd_items_find(step.worker->fleet->postgres, id, &item, error)) {
        hd_fleet_misdirect(error, item.worker);
    }
    return NULL;
}

/* This tells the caller nothing and moves no file. The handler authorises, and says what is
 * missing. */
static HD_WAITS bool borrow(HdWorker *worker, const char *id, GError **error) {
    HdSnapshot snapshot;
    g_autoptr(GError) failure = NULL;
    if (!hd_id_is_valid(id, "snp") || hd_replicas_bring(worker, id, &snapshot, &failure) ||
        hd_error_is(failure, HD_ERROR_NOT_FOUND)) {
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

HD_WAITS json_t *hd_replicas_borrow_named(HdStep step, GError **error) {
    const char *id = json_string_value(json_object_get(step.context->body, "snapshot"));
    return borrow(step.worker, id, error) ? hd_worker_proceed(step, error) : NULL;
}

HD_WAITS bool hd_replicas_replicate(HdWorker *worker, const char *id, GError **error) {
    HdSnapshot snapshot;
    return (hd_tables_get_snapshot(worker->api->database, id, &snapshot) ||
            hd_fail(error, HD_ERROR_NOT_FOUND, "there is no snapshot %.80s", id)) &&
           hd_replicas_put_snapshot(worker, &snapshot, error);
}

HD_WAITS json_t *hd_replicas_create_snapshot(HdStep step, GError **error) {
    bool is_replicated = hd_context_boolean(step.context, "replicated");
    /* Its parent may be another worker's. */
    HdId parent_id = hd_desktop_record(step.context->desktop)->snapshot_id;
    g_autoptr(json_t) reply =
        borrow(step.worker, parent_id.text, error) ? hd_worker_proceed(step, error) : NULL;
    const char *id = json_string_value(json_object_get(reply, "id"));
    if (reply && is_replicated && !hd_replicas_replicate(step.worker, id, error)) {
        g_prefix_error(error, "the snapshot %s is taken, but not replicated: ", id);
        return NULL;
    }
    json_object_set_new(reply, "replicated", json_boolean(is_replicated));
    return g_steal_pointer(&reply);
}

HD_WAITS bool hd_replicas_mark(HdWorker *worker, json_t *snapshots, GError **error) {
    g_autoptr(json_t) rows = hd_postgres_query(
        worker->fleet->postgres, error,
        "SELECT EXISTS (SELECT FROM store_copies WHERE id = value ->> 'id' AND is_whole) AS "
        "replicated FROM jsonb_array_elements($1) WITH ORDINALITY ORDER BY ordinality",
        "j", snapshots);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_object_update(json_array_get(snapshots, i), json_array_get(rows, i));
    }
    return rows != NULL;
}

HD_WAITS json_t *hd_replicas_show_snapshot(HdStep step, GError **error) {
    g_autoptr(json_t) reply = hd_worker_proceed(step, error);
    g_autoptr(json_t) one = reply ? json_pack("[O]", reply) : NULL;
    return one && hd_replicas_mark(step.worker, one, error) ? g_steal_pointer(&reply) : NULL;
}

/* If this fails, the copy expires, since its item is gone. */
HD_WAITS json_t *hd_replicas_delete_snapshot(HdStep step, GError **error) {
    json_t *reply = hd_worker_proceed(step, error);
    if (reply &&
        hd_store_drop(hd_replicas_store(step.worker), step.context->snapshot.id.text, NULL)) {
        hd_replicas_tend_soon(step.worker);
    }
    return reply;
}
