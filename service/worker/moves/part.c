/* Draining, failover, and learning at a start what the worker still owns. */
#include "service/worker/moves/private.h"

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

static const HdRoute peer_routes[] = {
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
