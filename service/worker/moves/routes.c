/* The fleet's workers, as the admin sees and drains them. One host has none. */
#include "service/worker/moves/private.h"

#include "api/query.h"
#include "common/page.h"
#include "identity/legal_hold.h"

static HD_WAITS json_t *read_workers(HdWorker *worker, const char *name, const char *after,
                                     int limit, GError **error) {
    json_t *rows =
        worker
            ? hd_postgres_query(
                  worker->fleet->postgres, error,
                  "SELECT name, state, url, version, free_desktops,"
                  "  (SELECT count(*) FROM items WHERE worker = workers.name AND kind = 'desktop')"
                  "    AS desktops,"
                  "  (extract(epoch FROM lease_until) * 1000)::bigint AS lease_until "
                  "FROM workers WHERE name = coalesce($1, name) AND name > coalesce($2, '') "
                  "ORDER BY name LIMIT $3",
                  "ssi", name, after, (int64_t)limit)
            : json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_object_set_new(row, "lease_until", hd_json_time(hd_row_integer(row, "lease_until")));
    }
    return rows;
}

static HD_WAITS json_t *list(HdContext *context, GError **error) {
    int limit;
    json_t *rows =
        hd_context_page_limit(context, &limit, error)
            ? read_workers(context->api->worker, NULL,
                           hd_request_parameter(context->request, "cursor"), limit + 1, error)
            : NULL;
    return rows ? hd_page_new(rows, limit, "name") : NULL;
}

static HD_WAITS json_t *show(HdContext *context, GError **error) {
    g_autoptr(json_t) rows = read_workers(context->api->worker, context->id, NULL, 1, error);
    if (rows && json_array_size(rows) == 0) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "there is no worker %.80s", context->id);
    }
    return json_incref(json_array_get(rows, 0));
}

static bool is_lost(const json_t *shown) {
    return g_str_equal(hd_row_text(shown, "state"), "lost");
}

/* Only the worker itself can do these. */
static HD_WAITS json_t *change(HdContext *context, bool (*act)(HdWorker *, GError **),
                               GError **error) {
    HdWorker *worker = context->api->worker;
    g_autoptr(json_t) before = show(context, error);
    if (before && is_lost(before)) {
        hd_error_set(error, HD_ERROR_CONFLICT,
                     "the worker %s is lost: start it again, or delete it", context->id);
        return NULL;
    }
    return before &&
                   (g_str_equal(worker->name, context->id) ||
                    hd_fleet_misdirect(error, context->id)) &&
                   act(worker, error)
               ? show(context, error)
               : NULL;
}

static HD_WAITS json_t *drain(HdContext *context, GError **error) {
    return change(context, hd_moves_drain, error);
}

static HD_WAITS json_t *resume(HdContext *context, GError **error) {
    return change(context, hd_moves_resume, error);
}

static HD_WAITS bool may_forget(HdContext *context, HdPostgres *transaction, bool discards,
                                GError **error) {
    g_autoptr(json_t) rows = hd_postgres_query(
        transaction, error,
        "SELECT DISTINCT identity_id, CASE kind WHEN 'desktop' THEN id ELSE document ->> 'desktop' "
        "END "
        "AS desktop FROM items WHERE worker = $1 AND kind = ANY (" HD_SQL_MOVED_KINDS ")",
        "s", context->id);
    if (json_array_size(rows) > 0 && !discards) {
        return hd_fail(
            error, HD_ERROR_CONFLICT,
            "the worker %s has desktops, snapshots or recordings that no other has: start "
            "it again, or give them up with ?discard=true",
            context->id);
    }
    bool ok = rows != NULL;
    for (size_t i = 0; ok && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        ok = hd_legal_hold_check(
            context->api->identities,
            (HdTarget){hd_row_text(row, "identity_id"), hd_row_text(row, "desktop")}, error);
    }
    return ok;
}

static HD_WAITS json_t *forget(HdContext *context, GError **error) {
    bool discards = false;
    g_autoptr(json_t) shown = show(context, error);
    HdPostgres *transaction =
        shown && hd_context_read_choice(context, "discard", "false", "true", &discards, error)
            ? hd_postgres_begin(context->api->worker->fleet->postgres, error)
            : NULL;
    if (!transaction) {
        return NULL;
    }
    g_autoptr(json_t) gone = hd_postgres_query(
        transaction, error, "DELETE FROM workers WHERE name = $1 AND state = 'lost' RETURNING name",
        "s", context->id);
    bool ok = gone &&
              (json_array_size(gone) > 0 ||
               hd_fail(error, HD_ERROR_CONFLICT,
                       "the worker %s is not lost: drain it, stop it, and let its lease end",
                       context->id)) &&
              may_forget(context, transaction, discards, error) &&
              hd_postgres_run(transaction, error, "DELETE FROM items WHERE worker = $1", "s",
                              context->id);
    return hd_postgres_end(transaction, ok, error) ? hd_deleted(context->id) : NULL;
}

static void audit_name(const HdContext *context, json_t *details) {
    json_object_set_new(details, "worker", hd_json_text(context->id, -1));
}

#define WORKER "/v1/workers/{id}"

// clang-format off
const HdRoute hd_worker_routes[] = {
    {"GET", "/v1/workers", HD_OPERATION("worker.list", NOTHING, ADMIN), list,
        "listWorkers", "List the fleet's workers", "One host has none.",
        .page = "Worker"},
    {"POST", WORKER "/drain", HD_OPERATION("worker.drain", NOTHING, ADMIN), drain,
        "drainWorker", "Move all that a worker has to the others",
        "It replies once the worker is empty.",
        .audit = {.on_start = audit_name}, .reply = HD_REF("Worker"),
        .published_path = "/v1/workers/{name}/drain"},
    {"POST", WORKER "/resume", HD_OPERATION("worker.resume", NOTHING, ADMIN), resume,
        "resumeWorker", "Let a drained worker take desktops again",
        .audit = {.on_start = audit_name}, .reply = HD_REF("Worker"),
        .published_path = "/v1/workers/{name}/resume"},
    {"DELETE", WORKER, HD_OPERATION("worker.delete", NOTHING, ADMIN), forget,
        "deleteWorker", "Forget a lost worker",
        .query = HD_PARAMETERS(
            {"discard", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Delete all that only this worker has."}),
        .audit = {.on_start = audit_name}, .reply = HD_REF("Deleted"),
        .published_path = "/v1/workers/{name}"},
    {NULL},
};
// clang-format on
