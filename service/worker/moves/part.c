/* Draining, failover, and learning at a start what the worker still owns. */
#include "service/worker/moves/private.h"

#include "fleet/items.h"
#include "identity/legal_hold.h"
#include "service/worker/lease/lease.h"

enum {
    TEND_EVERY_MS = 1000
};

/* A row of `arrivals` says that the store, and no home, has the item's true copy. */
static const char *const migrations[] = {
    "CREATE TABLE arrivals ("
    "  id text PRIMARY KEY REFERENCES items ON DELETE CASCADE, lost_worker text, fallback_id text);"
    "CREATE INDEX items_moving ON items (worker) WHERE is_moving",
    NULL,
};

/* Machines that the keeper has stopped go on only once those that other workers have taken over are
 * dead. */
static HD_WAITS bool reconcile(HdWorker *worker, GError **error) {
    worker->moves = g_new(HdMoves, 1);
    *worker->moves =
        (HdMoves){.is_draining = true,
                  .leaving = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return hd_moves_give_up_others(worker, error) && hd_keeper_release(error);
}

static HD_WAITS bool tend(HdWorker *worker, GError **error) {
    g_autoptr(json_t) rows =
        hd_lease_declare_lost(worker, error)
            ? hd_postgres_query(
                  worker->fleet->postgres, error,
                  "SELECT EXISTS (SELECT FROM items WHERE worker = $1 AND is_moving) AS moving,"
                  "  EXISTS (SELECT FROM workers WHERE state = 'lost' AND"
                  "    EXISTS (SELECT FROM items WHERE worker = workers.name)) AS lost",
                  "s", worker->name)
            : NULL;
    const json_t *due = json_array_get(rows, 0);
    bool is_settled =
        due && (!(json_is_true(json_object_get(due, "moving")) || worker->moves->may_hold_others) ||
                hd_moves_settle(worker, error));
    return is_settled &&
           (!json_is_true(json_object_get(due, "lost")) || hd_moves_fail_over(worker, error));
}

/* What cannot be moved is suspended to disk, and waits for the worker's return. */
static HD_WAITS void leave(HdWorker *worker) {
    g_autoptr(GError) failure = NULL;
    if (!hd_moves_drain(worker, &failure)) {
        g_warning("%s", failure->message);
    }
    hd_service_stop(worker->api, HD_STOP_AND_END_DESKTOPS);
}

static HD_WAITS void keep_tending(void *data) {
    HdWorker *worker = data;
    g_autofree char *said = NULL;
    for (; !hd_lease_is_leaving(worker); hd_task_sleep_ms(TEND_EVERY_MS)) {
        g_autoptr(GError) failure = NULL;
        if (!tend(worker, &failure) && g_strcmp0(said, failure->message) != 0) {
            g_warning("%s", failure->message);
        }
        g_free(said);
        said = failure ? g_strdup(failure->message) : NULL;
    }
    leave(worker);
}

static HD_WAITS bool start(HdWorker *worker, GError **error) {
    hd_task_start(keep_tending, worker);
    return hd_lease_was_draining(worker) || hd_lease_is_leaving(worker) ||
           hd_moves_resume(worker, error);
}

static HD_WAITS json_t *take_arrivals(HdContext *context, GError **error) {
    return hd_moves_settle(context->api->worker, error) ? json_object() : NULL;
}

/* A router sends this in place of a desktop's DELETE, if the desktop's worker is lost. */
static HD_WAITS json_t *delete_stranded(HdContext *context, GError **error) {
    HdPostgres *postgres = context->api->worker->fleet->postgres;
    HdItem item = {0};
    g_autoptr(GError) failure = NULL;
    if (!hd_items_find(postgres, context->id, &item, &failure) &&
        !hd_error_is(failure, HD_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    HdTarget target = {hd_id_is_valid(item.id.text, "dsk") ? item.identity_id.text : NULL,
                       context->id};
    g_autoptr(json_t) gone =
        hd_context_check_target(context, context->route->operation, target, "desktop", context->id,
                                error) &&
                hd_legal_hold_check(context->api->identities, target, error)
            ? hd_postgres_query(
                  postgres, error,
                  "DELETE FROM items WHERE id = $1 AND worker IN ("
                  "  SELECT name FROM workers WHERE state = 'lost' FOR SHARE) RETURNING id",
                  "s", context->id)
            : NULL;
    if (gone && json_array_size(gone) == 0) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "the desktop's worker does not answer: try again");
    }
    return json_array_size(gone) > 0 ? hd_deleted(context->id) : NULL;
}

static const HdRoute peer_routes[] = {
    {"DELETE", "/fleet/stranded/{id}", HD_OPERATION("desktop.delete", ACT, ANYONE), delete_stranded,
     "deleteStranded", "Delete a lost worker's desktop", .flags = HD_ROUTE_AUTHORIZES_ITSELF},
    {"POST", "/fleet/arrivals", HD_OPERATION("worker.settle", NOTHING, ANYONE), take_arrivals,
     "takeArrivals", "Take in what was handed to this worker", .flags = HD_ROUTE_OPEN,
     .audit = {.when = HD_RECORD_NEVER}},
    {NULL},
};

const HdWorkerPart hd_moves_part = {
    "moves",
    migrations,
    .at = {[HD_WORKER_WIRED] = reconcile, [HD_WORKER_LISTENING] = start},
    .wrappers = (const HdWrapper[]){{"*", hd_moves_admit}, {NULL}},
    .peer_routes = peer_routes,
};
