/* The part of a worker that makes names, lists, quotas and the audit record cover the fleet. */
#include "service/worker/items/private.h"

#include "service/jobs/private.h"

/* Actions, and the rest that only reaches into a guest, never wait for PostgreSQL. */
static bool changes_items(const HdRoute *route) {
    for (const char *const *pattern =
             HD_STRINGS("desktop.*", "snapshot.*", "url.*", "recording.*", "job.*", "run.*",
                        "quarantine.*", "identity.erase", "help.answer");
         *pattern && !g_str_equal(route->method, "GET"); pattern++) {
        if (g_pattern_match_simple(*pattern, route->operation.name)) {
            return true;
        }
    }
    return false;
}

static bool changes_jobs(const HdRoute *route) {
    const char *name = route->operation.name;
    return changes_items(route) &&
           (g_str_has_prefix(name, "job.") || g_str_has_prefix(name, "run."));
}

static void add_worker(const HdWorker *worker, json_t *shown) {
    if (hd_id_is_valid(hd_row_text(shown, "id"), "dsk") && json_object_get(shown, "state")) {
        json_object_update_missing_new(shown, json_pack("{s:s}", "worker", worker->name));
    }
}

static HD_WAITS json_t *wrap_any(HdStep step, GError **error) {
    const HdRoute *route = step.context->route;
    if (changes_jobs(route) && g_hash_table_size(step.context->api->jobs->leaving) > 0) {
        (void)hd_fleet_misdirect(error, step.worker->name);
        return NULL;
    }
    g_autoptr(json_t) reply = hd_worker_proceed(step, error);
    add_worker(step.worker, reply);
    if (g_strcmp0(route->name, "forkSnapshot") == 0) {
        size_t i;
        json_t *fork;
        json_array_foreach (json_object_get(reply, "items"), i, fork) {
            add_worker(step.worker, fork);
        }
    }
    /* After a failure too, since the next request may need what this one had reserved. */
    bool must_publish =
        changes_items(route) && (reply || json_array_size(step.worker->items->released) > 0);
    bool ok = !must_publish || hd_items_publish(step.worker, reply ? error : NULL);
    if (step.context->trail.started_seq) {
        hd_condition_notify(&step.worker->items->changed); /* for its entries in the audit record */
    }
    return ok ? g_steal_pointer(&reply) : NULL;
}

static bool open_tables(HdWorker *worker, GError **error) {
    worker->items = g_new(HdItems, 1);
    *worker->items = (HdItems){
        .released = json_array(),
        .connected_urls = json_object(),
        .elsewhere = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .shared_quota = {hd_items_reserve_desktops, hd_items_release, hd_items_used_elsewhere,
                         worker},
    };
    return hd_items_migrate_home(worker, error);
}

static HD_WAITS bool start(HdWorker *worker, GError **error) {
    hd_quota_share(worker->api->provisioner, &worker->items->shared_quota);
    if (!hd_items_open_audit(worker, error) || !hd_items_watch_home(worker, error) ||
        !hd_items_publish(worker, error) ||
        !hd_postgres_run(worker->fleet->postgres, error,
                         "DELETE FROM reservations WHERE worker = $1", "s", worker->name) ||
        !hd_items_report(worker, error)) {
        return false;
    }
    hd_items_serve_runs(worker);
    hd_items_answer_catch_ups(worker);
    hd_task_start(hd_items_keep_publishing, worker);
    hd_task_start(hd_items_keep_reporting, worker);
    return true;
}

/* Without its report, no reader waits for this worker to catch up. */
static HD_WAITS void close_part(HdWorker *worker) {
    if (hd_items_publish(worker, NULL) && hd_items_share_audit(worker, NULL)) {
        hd_postgres_run(worker->fleet->postgres, NULL, "DELETE FROM reports WHERE worker = $1", "s",
                        worker->name);
    }
}

static const HdWrapper wrappers[] = {
    {"*", wrap_any},
    {"createDesktop", hd_items_wrap_create},
    {"listDesktops", hd_items_wrap_list},
    {"listSnapshots", hd_items_wrap_list},
    {"listRecordings", hd_items_wrap_list},
    {"listJobs", hd_items_wrap_list},
    {"listRuns", hd_items_wrap_list},
    {"listAllUrls", hd_items_wrap_list},
    {"listAudit", hd_items_wrap_audit},
    {"exportAudit", hd_items_wrap_audit},
    {"getAuditCheckpoint", hd_items_wrap_audit},
    {"getIdentity", hd_items_wrap_quota},
    {"getQuota", hd_items_wrap_quota},
    {"setQuota", hd_items_wrap_quota},
    {"createSnapshot", hd_items_wrap_quota},
    {"importSnapshot", hd_items_wrap_quota},
    {"commitImage", hd_items_wrap_quota},
    {"setJob", hd_items_wrap_new_job},
    {"updateJob", hd_items_wrap_job},
    {"getJob", hd_items_wrap_job},
    {"deleteJob", hd_items_wrap_job},
    {"startRun", hd_items_wrap_job},
    {"startRun", hd_items_wrap_upload},
    {"deleteRun", hd_items_wrap_upload},
    {NULL},
};

const HdWorkerPart hd_items_part = {
    "items",
    hd_items_migrations,
    .at = {[HD_WORKER_DATABASE_OPEN] = open_tables, [HD_WORKER_WIRED] = start},
    .close = close_part,
    .wrappers = wrappers,
    .peer_routes = hd_items_peer_routes,
};
