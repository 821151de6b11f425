/* A fork that its snapshot's worker has no room for is shared out among the workers that can run
 * it. Each round offers every worker a share, at once, and halves the share of one that refuses. */
#include "service/worker/replicas/private.h"

#include "api/idempotency.h"
#include "api/routes/fork.h"
#include "provisioner/lifecycle/lifecycle.h"
#include "service/worker/routing/peer.h"

typedef struct Spill Spill;

typedef struct {
    Spill *spill;
    const char *worker;
    int64_t room;  /* the most that it is offered at once */
    int64_t count; /* that it is offered in this round */
    json_t *forks; /* that it has made */
} Share;

struct Spill {
    HdContext *context;
    int64_t missing;
    int tasks;
    HdCondition finished;
    GError *failure;
};

static bool is_full(const GError *failure) {
    return hd_error_is(failure, HD_ERROR_OUT_OF_MEMORY) || hd_error_is(failure, HD_ERROR_DISK_FULL);
}

static bool is_here(const Share *share) {
    return g_str_equal(share->worker, share->spill->context->api->worker->name);
}

/* With the caller's token, so that the other worker authorises and records it. */
static HD_WAITS json_t *call(const Share *share, const char *method, const char *path,
                             const json_t *body, GError **error) {
    const HdContext *context = share->spill->context;
    const char *token = hd_request_header(context->request, "authorization") + strlen("Bearer ");
    return hd_peer_call(context->api->worker, share->worker, method, path, token, body, error);
}

static HD_WAITS json_t *fork_there(Share *share, GError **error) {
    const HdContext *context = share->spill->context;
    g_autofree char *borrow =
        g_strdup_printf("/fleet/snapshots/%s/borrow", context->snapshot.id.text);
    g_autoptr(json_t) ready = call(share, "POST", borrow, NULL, NULL);
    if (!ready) {
        share->room = 0; /* it is out of reach, and has made nothing */
        return NULL;
    }
    g_autofree char *path = g_strdup_printf("/v1/snapshots/%s/fork", context->snapshot.id.text);
    g_autoptr(json_t) body = json_copy(context->body);
    json_object_del(body, "idempotency_key");
    json_object_set_new(body, "count", json_integer(share->count));
    g_autoptr(json_t) reply = call(share, "POST", path, body, error);
    return json_incref(json_object_get(reply, "items"));
}

static HD_WAITS void make_share(void *data) {
    Share *share = data;
    Spill *spill = share->spill;
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) forks = is_here(share)
                                  ? hd_context_fork(spill->context, share->count, &failure)
                                  : fork_there(share, &failure);
    if (forks) {
        json_array_extend(share->forks, forks);
        spill->missing -= share->count;
    } else if (is_full(failure)) {
        share->room = share->count / 2;
    } else if (!spill->failure) {
        spill->failure = g_steal_pointer(&failure);
    }
    spill->tasks--;
    hd_condition_notify(&spill->finished);
}

/* False if no worker has room left. */
static HD_WAITS bool run_round(Spill *spill, Share *shares, size_t count) {
    int64_t unoffered = spill->missing;
    for (Share *share = shares; share < shares + count; share++) {
        share->count = MIN(share->room, unoffered);
        unoffered -= share->count;
        if (share->count > 0) {
            spill->tasks++;
            hd_task_start(make_share, share);
        }
    }
    bool has_offered = spill->tasks > 0;
    while (spill->tasks > 0) {
        hd_condition_wait(&spill->finished, HD_NO_DEADLINE);
    }
    return has_offered;
}

static HD_WAITS void undo_share(const Share *share) {
    for (size_t i = 0; i < json_array_size(share->forks); i++) {
        const char *id = hd_row_text(json_array_get(share->forks, i), "id");
        g_autoptr(GError) failure = NULL;
        HdDesktop *found = hd_provisioner_find(share->spill->context->api->provisioner, id);
        g_autoptr(HdDesktop) desktop = found ? hd_desktop_ref(found) : NULL;
        g_autofree char *path = g_strconcat("/fleet/forks/", id, NULL);
        if (desktop) {
            hd_desktop_destroy(desktop, &failure);
        } else if (!is_here(share)) {
            json_decref(call(share, "DELETE", path, NULL, &failure));
        }
        if (failure) {
            g_warning("%s is left over from a fork that failed: %s", id, failure->message);
        }
    }
}

/* This worker first, and then those with the most room. `free_desktops` is only a first guess. */
static HD_WAITS json_t *find_workers(const HdContext *context, GError **error) {
    const HdWorker *worker = context->api->worker;
    g_autofree char *directory =
        hd_snapshot_directory(context->api->provisioner, &context->snapshot);
    HdOrigin origin;
    g_autoptr(json_t) hardware =
        hd_supply_read_needs(directory, context->snapshot.id.text, &origin, error);
    return hardware
               ? hd_postgres_query(worker->fleet->postgres, error,
                                   "SELECT name, greatest(free_desktops, 1) AS room FROM workers "
                                   "WHERE " HD_SQL_IS_READY " AND can_run(cpu, $2) "
                                   "ORDER BY name = $1 DESC, free_desktops DESC, name LIMIT $3",
                                   "sji", worker->name, hardware, (int64_t)HD_FORK_MAX_COUNT)
               : NULL;
}

static HD_WAITS json_t *spill_forks(HdContext *context, int64_t wanted, const json_t *workers,
                                    GError **error) {
    Spill spill = {context, wanted};
    size_t count = json_array_size(workers);
    g_autofree Share *shares = g_new(Share, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(workers, i);
        shares[i] = (Share){&spill, hd_row_text(row, "name"), hd_row_integer(row, "room"),
                            .forks = json_array()};
    }
    while (spill.missing > 0 && !spill.failure && run_round(&spill, shares, count)) {
    }
    g_autoptr(json_t) forks = json_array();
    for (size_t i = 0; i < count; i++) {
        if (spill.missing > 0) {
            undo_share(&shares[i]);
        }
        json_array_extend(forks, shares[i].forks);
        json_decref(shares[i].forks);
    }
    if (spill.failure) {
        g_propagate_error(error, spill.failure);
    } else if (spill.missing > 0) {
        hd_error_set(error, HD_ERROR_OUT_OF_MEMORY,
                     "the workers that can run this snapshot have room for %d of the %d forks: ask "
                     "for fewer, delete or suspend desktops, or add a worker",
                     (int)(wanted - spill.missing), (int)wanted);
    }
    return spill.missing > 0 ? NULL : g_steal_pointer(&forks);
}

static HD_WAITS json_t *run_fork(HdContext *context, bool *has_acted, GError **error) {
    HdWorker *worker = context->api->worker;
    int64_t count = hd_context_integer(context, "count");
    g_autoptr(GError) refusal = NULL;
    json_t *forks = hd_context_fork(context, count, &refusal);
    g_autoptr(json_t) workers = is_full(refusal) ? find_workers(context, NULL) : NULL;
    const char *last = hd_row_text(json_array_get(workers, json_array_size(workers) - 1), "name");
    if (last && !g_str_equal(last, worker->name)) {
        forks = hd_replicas_put_snapshot(worker, &context->snapshot, error)
                    ? spill_forks(context, count, workers, error)
                    : NULL;
    } else if (!forks) {
        g_propagate_error(error, g_steal_pointer(&refusal));
    }
    return forks ? json_pack("{s:o, s:n}", "items", forks, "next") : NULL;
}

/* Those that are gone are left out, as on one host. */
static HD_WAITS json_t *describe_forks(HdContext *context, const json_t *ids) {
    g_autoptr(json_t) rows = hd_postgres_query(
        context->api->worker->fleet->postgres, NULL,
        "SELECT jsonb_build_object('next', NULL, 'items', coalesce(jsonb_agg(document || "
        "  jsonb_build_object('worker', worker) ORDER BY ordinality), '[]')) AS reply "
        "FROM jsonb_array_elements_text($1) WITH ORDINALITY JOIN items ON id = value",
        "j", ids);
    return json_incref(json_object_get(json_array_get(rows, 0), "reply"));
}

/* It stands in for the route's handler, so no later part may wrap that route. */
HD_WAITS json_t *hd_replicas_fork_snapshot(HdStep step, GError **error) {
    HdSnapshot borrowed;
    if (hd_supply_find_borrowed(step.worker->api->provisioner, step.context->snapshot.id.text,
                                &borrowed)) {
        return hd_worker_proceed(step, error);
    }
    json_t *reply = hd_context_run_once(
        step.context, &(HdIdempotentHandler){run_fork, hd_fork_list_ids, describe_forks}, error);
    if (!reply && !*error) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE, "the forks were made, but cannot be listed now");
    }
    return reply;
}
