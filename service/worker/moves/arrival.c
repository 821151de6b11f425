#include "service/worker/moves/private.h"

#include "common/crash.h"
#include "provisioner/lifecycle/move.h"
#include "service/worker/items/items.h"
#include "service/worker/records/records.h"
#include "service/worker/replicas/replicas.h"

static HD_WAITS bool fall_back(HdWorker *worker, const HdMove *move, GError **error) {
    HdSnapshot snapshot;
    g_autoptr(json_t) details =
        json_pack("{s:s, s:s}", "lost_worker", move->lost_worker, "snapshot", move->fallback_id);
    HdAuditEntry entry = {
        .event = "desktop.fail_over", .target = {move->identity_id, move->id}, .details = details};
    return hd_replicas_bring(worker, move->fallback_id, &snapshot, error) &&
           hd_desktop_fall_back(worker->api->provisioner, move->id, &snapshot, move->lost_worker,
                                error) &&
           hd_audit_add(worker->api->audit, &entry, error);
}

/* The identity's key, which opens the files, may be newer than this worker knows. */
static HD_WAITS bool take_in(HdWorker *worker, const HdMover *mover, const HdMove *move,
                             GError **error) {
    return hd_records_catch_up(worker->records, error) && mover->fetch(worker, move, error) &&
           hd_records_load(worker->records, move->id, error) &&
           (!move->fallback_id || fall_back(worker, move, error)) &&
           hd_database_sync(worker->api->database, error) &&
           hd_records_flush(worker->records, error);
}

/* The deciding step. After it, this home has the only true copy, and the new epoch voids a
 * hand-over that timed out and is still on its way to the database. */
static HD_WAITS bool claim(HdWorker *worker, const HdMove *move, GError **error) {
    g_autoptr(json_t) rows =
        hd_postgres_query(worker->fleet->postgres, error,
                          "WITH mine AS (UPDATE items SET epoch = epoch + 1 WHERE id = $1 AND "
                          "worker = $2 RETURNING id),"
                          "  done AS (DELETE FROM arrivals WHERE id IN (SELECT id FROM mine)) "
                          "SELECT FROM mine",
                          "ss", move->id, worker->name);
    worker->moves->may_hold_others |= json_array_size(rows) == 0;
    return rows && (json_array_size(rows) > 0 ||
                    hd_fail(error, HD_ERROR_CONFLICT, "it is no longer this worker's"));
}

static HD_WAITS bool settle(HdWorker *worker, const json_t *row, GError **error) {
    const HdMover *mover = hd_mover_of(row);
    HdMove move = hd_move_from(row);
    if (json_is_true(json_object_get(row, "has_come")) && !take_in(worker, mover, &move, error)) {
        return false;
    }
    hd_crash_point("move fetched");
    if (!claim(worker, &move, error)) {
        return false;
    }
    hd_crash_point("move claimed");
    return (!mover->open || mover->open(worker, &move, error)) && hd_items_publish(worker, error) &&
           (mover->keeps_copy || hd_store_drop(hd_replicas_store(worker), move.id, error)) &&
           hd_postgres_run(worker->fleet->postgres, error,
                           "UPDATE items SET is_moving = false WHERE id = $1 AND worker = $2", "ss",
                           move.id, worker->name);
}

HD_WAITS bool hd_moves_give_up_others(HdWorker *worker, GError **error) {
    g_autoptr(json_t) rows = hd_items_disowned(worker, error);
    bool ok = rows != NULL;
    for (size_t i = 0; ok && i < json_array_size(rows); i++) {
        ok = hd_move_give_up(worker, json_array_get(rows, i), error);
    }
    worker->moves->may_hold_others = !ok;
    return ok;
}

HD_WAITS bool hd_moves_settle(HdWorker *worker, GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&worker->moves->lock);
    /* A desktop goes on with its recording, so that comes first. */
    g_autoptr(json_t) rows =
        !worker->moves->may_hold_others || hd_moves_give_up_others(worker, error)
            ? hd_postgres_query(
                  worker->fleet->postgres, error,
                  "SELECT id, kind, identity_id, lost_worker, fallback_id,"
                  "  arrivals.id IS NOT NULL AS has_come "
                  "FROM items LEFT JOIN arrivals USING (id) WHERE worker = $1 AND is_moving AND "
                  "kind = ANY (" HD_SQL_MOVED_KINDS ") ORDER BY kind <> 'recording', created_ms",
                  "s", worker->name)
            : NULL;
    bool ok = rows != NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        g_autoptr(GError) failure = NULL;
        if (!settle(worker, row, &failure) && ok) {
            g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                                       "the worker %s cannot take %s in yet: ", worker->name,
                                       hd_row_text(row, "id"));
            ok = false;
        }
    }
    return ok;
}
