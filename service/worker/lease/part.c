#include "service/worker/lease/lease.h"

#include "service/worker/lease/membership.h"
#include "service/worker/records/records.h"

enum {
    RENEWALS_IN_A_LEASE = 6,
    MAX_RENEWAL_PAUSE_MS = 2000,
    WATCH_EVERY_MS = 100,
};

/* Times are the keeper's. */
struct HdLease {
    HdPostgres *postgres; /* its own, so that no other query can hold a renewal up */
    int64_t duration_ms;
    int64_t ends_us;
    int64_t unbroken_since_us; /* 0 while renewals fail */
    HdKeeperState keeper;
    bool was_draining;
    bool is_closed;
};

/* The database counts from a later moment than `asked_us`, so its lease ends after ours. With
 * `joins`, a worker that was declared lost gets a lease too. */
static HD_WAITS bool renew(HdWorker *worker, bool joins, GError **error) {
    HdLease *lease = worker->lease;
    int64_t asked_us = hd_keeper_now_us();
    g_autoptr(json_t) rows = hd_postgres_query(
        lease->postgres, error,
        "UPDATE workers SET lease_until = greatest(lease_until, now() + $2 * interval '1 ms'),"
        "  state = CASE WHEN $3 = 1 THEN 'draining' ELSE state END "
        "WHERE home_id = $1 AND (state <> 'lost' OR $3 = 1) RETURNING name",
        "sii", worker->home_id.text, lease->duration_ms, (int64_t)joins);
    if (json_array_size(rows) == 0) {
        lease->unbroken_since_us = 0;
        lease->ends_us = rows ? 0 : lease->ends_us;
        return rows && hd_fail(error, HD_ERROR_UNAVAILABLE, "the fleet has given this worker up");
    }
    lease->unbroken_since_us = lease->unbroken_since_us ? lease->unbroken_since_us : asked_us;
    int64_t ends_us = asked_us + lease->duration_ms * 1000;
    bool was_fenced = lease->keeper.is_fenced;
    if (!hd_keeper_extend(ends_us + HD_LEASE_WIND_DOWN_MS * INT64_C(1000), &lease->keeper, error)) {
        return false;
    }
    lease->ends_us = lease->keeper.is_fenced && !was_fenced && !joins ? 0 : ends_us;
    return true;
}

static HD_WAITS void keep_renewing(void *data) {
    HdWorker *worker = data;
    HdLease *lease = worker->lease;
    int64_t pause_ms = MIN(lease->duration_ms / RENEWALS_IN_A_LEASE, MAX_RENEWAL_PAUSE_MS);
    bool is_failing = false;
    for (hd_task_sleep_ms(pause_ms); !lease->is_closed; hd_task_sleep_ms(pause_ms)) {
        g_autoptr(GError) failure = NULL;
        if (!renew(worker, false, &failure) && !is_failing) {
            g_warning("cannot renew the lease: %s", failure->message);
        }
        is_failing = failure != NULL;
    }
}

static bool has_ended(const HdLease *lease) {
    return hd_keeper_now_us() >= lease->ends_us;
}

/* It polls, because the loop's clock stands still while the host sleeps. */
static HD_WAITS void await_end(void *data) {
    HdWorker *worker = data;
    while (!has_ended(worker->lease)) {
        hd_task_sleep_ms(WATCH_EVERY_MS);
    }
    if (!worker->lease->is_closed) {
        g_warning("the lease has ended: guests are paused until this worker has joined again");
        worker->lease->is_closed = true;
        hd_service_stop(worker->api, HD_STOP_AND_REJOIN);
    }
}

static HD_WAITS bool join(HdWorker *worker, GError **error) {
    const HdWorkerOptions *options = worker->options->worker;
    HdLease *lease = worker->lease = g_new(HdLease, 1);
    *lease = (HdLease){hd_postgres_new(worker->fleet->database_url, NULL), options->lease_s * 1000};
    const char *home = worker->options->provisioner.home;
    g_autoptr(json_t) draining =
        hd_records_check_home(worker->fleet, worker->api->database, home, error) &&
                hd_keeper_attach(home, !options->waits_for_machines, error) &&
                hd_membership_claim(worker, error)
            ? hd_postgres_query(lease->postgres, error,
                                "SELECT FROM workers WHERE name = $1 AND state = 'draining'", "s",
                                worker->name)
            : NULL;
    if (!draining || !renew(worker, true, error)) {
        return false;
    }
    lease->was_draining = options->is_rejoining && json_array_size(draining) > 0;
    hd_task_start(keep_renewing, worker);
    hd_task_start(await_end, worker);
    return true;
}

static HD_WAITS bool announce(HdWorker *worker, GError **error) {
    return hd_postgres_run(worker->lease->postgres, error,
                           "UPDATE workers SET url = $2, version = $3 WHERE name = $1", "sss",
                           worker->name, worker->url, HD_VERSION);
}

/* Guests then have a whole lease in which the next service can start. A worker that has left
 * empty is forgotten. */
static HD_WAITS void close_lease(HdWorker *worker) {
    if (!worker->lease->is_closed) {
        renew(worker, false, NULL);
    }
    if (hd_lease_is_leaving(worker)) {
        worker->lease->is_closed = true;
        hd_postgres_run(worker->lease->postgres, NULL,
                        "DELETE FROM workers WHERE name = $1 AND "
                        "NOT EXISTS (SELECT FROM items WHERE worker = $1)",
                        "s", worker->name);
    }
}

HD_WAITS bool hd_lease_declare_lost(HdWorker *worker, GError **error) {
    const HdLease *lease = worker->lease;
    return !lease->unbroken_since_us ||
           hd_keeper_now_us() - lease->unbroken_since_us < lease->duration_ms * 1000 ||
           hd_postgres_run(worker->fleet->postgres, error,
                           "UPDATE workers SET state = 'lost' "
                           "WHERE state <> 'lost' AND lease_until < now() - $1 * interval '1 ms'",
                           "i", (int64_t)(HD_LEASE_WIND_DOWN_MS + HD_KEEPER_GRACE_MS));
}

HD_WAITS bool hd_lease_set_state(HdWorker *worker, const char *state, GError **error) {
    return hd_postgres_run(worker->fleet->postgres, error,
                           "UPDATE workers SET state = $2 WHERE home_id = $1 AND state <> 'lost'",
                           "ss", worker->home_id.text, state);
}

bool hd_lease_was_draining(const HdWorker *worker) {
    return worker->lease->was_draining;
}

bool hd_lease_is_leaving(const HdWorker *worker) {
    return worker->lease->keeper.is_leaving;
}

/* After the whole process was stopped for a while, a request may come before `await_end` runs. */
static HD_WAITS json_t *require_lease(HdStep step, GError **error) {
    if (has_ended(step.worker->lease)) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "the worker %s has lost touch with the fleet: try again shortly",
                     step.worker->name);
        return NULL;
    }
    return hd_worker_proceed(step, error);
}

const HdWorkerPart hd_lease_part = {
    "lease",
    .at = {[HD_WORKER_DATABASE_OPEN] = join, [HD_WORKER_LISTENING] = announce},
    .close = close_lease,
    .wrappers = (const HdWrapper[]){{"*", require_lease}, {NULL}},
};
