/* What a worker does around routes, so that a reply holds for the whole fleet. */
#include "service/worker/records/private.h"

/* They change fleet-wide rows, before their handlers first wait. */
#define FLEET_WIDE_ROUTES                                                                          \
    HD_STRINGS("createIdentity", "createOperator", "deleteOperator", "createKey",                  \
               "createOperatorKey", "revokeKey", "narrowKey", "rotateKey", "setQuota",             \
               "freezeIdentity", "unfreezeIdentity", "setSecret", "deleteSecret",                  \
               "setIdentityNetwork", "changeIdentityNetwork", "grantImage", "revokeImageGrant",    \
               "holdIdentity", "holdDesktop", "releaseIdentityHold", "releaseDesktopHold")

/* They only reach into a guest, and so go on while the fleet's database is down. */
#define GUEST_ROUTES                                                                               \
    HD_STRINGS("act", "mcp", "answerHelp", "exec", "putFile", "putFolder", "setClipboard",         \
               "startProcess", "writeProcess", "killProcess")

/* A reply is withheld if what it acknowledges is on this worker alone. A failure may have changed
 * rows too, but nobody is told to rely on those. */
static HD_WAITS json_t *proceed_and_publish(HdStep step, GError **error) {
    g_autoptr(json_t) reply = hd_worker_proceed(step, error);
    if (reply && !hd_records_publish(step.worker->records, error)) {
        g_prefix_error(error, "this may yet take effect, but is not confirmed: ");
        return NULL;
    }
    return g_steal_pointer(&reply);
}

typedef struct {
    HdRecords *records;
    HdPostgres *lock;
} Change;

/* As a task of its own, it runs once the handler waits or has returned. So the lock does not last
 * through a slow suspension or erasure. */
static HD_WAITS void push_and_unlock(void *data) {
    g_autofree Change *change = data;
    hd_records_flush(change->records, NULL);
    hd_postgres_end(change->lock, false, NULL);
    hd_lock_release(&change->records->changing);
}

/* Those that waited behind a request that could not reach the database fail with it. */
static HD_WAITS HdPostgres *lock_fleet(HdRecords *records, GError **error) {
    if (!hd_lock_acquire_named("changing", &records->changing, &records->cannot_change)) {
        hd_error_set(error, HD_ERROR_UNAVAILABLE,
                     "the fleet's database does not answer, and nothing was done: try again");
        return NULL;
    }
    HdPostgres *lock = hd_records_lock(records->postgres, error);
    if (!lock) {
        hd_condition_notify(&records->cannot_change);
        hd_lock_release(&records->changing);
    }
    return lock;
}

HD_WAITS json_t *hd_records_change_fleet(HdStep step, GError **error) {
    HdRecords *records = step.worker->records;
    Change change = {records, lock_fleet(records, error)};
    if (!change.lock) {
        return NULL;
    }
    bool ok = hd_records_catch_up(records, error) &&
              hd_actor_check(step.context->api->identities, &step.context->actor, hd_clock_now_ms(),
                             error);
    hd_task_start(push_and_unlock, g_memdup2(&change, sizeof change));
    return ok ? proceed_and_publish(step, error) : NULL;
}

static HD_WAITS json_t *wrap(HdStep step, GError **error) {
    const HdRoute *route = step.context->route;
    HdRecords *records = step.worker->records;
    if (g_str_equal(route->method, "GET") || !route->name ||
        g_strv_contains(GUEST_ROUTES, route->name)) {
        return hd_worker_proceed(step, error);
    }
    if (g_strv_contains(FLEET_WIDE_ROUTES, route->name)) {
        return hd_records_change_fleet(step, error);
    }
    if (g_str_equal(route->name, "setLimits")) {
        return hd_records_set_limits(step, error);
    }
    if (g_strv_contains(HD_STRINGS("eraseIdentity", "eraseDesktop"), route->name)) {
        return hd_records_erase(step, error);
    }
    /* A deletion must know of every legal hold. */
    bool is_current = !records->follow.failure && !g_str_equal(route->method, "DELETE");
    return is_current || hd_records_catch_up(records, error) ? proceed_and_publish(step, error)
                                                             : NULL;
}

const HdWrapper hd_records_wrappers[] = {{"*", wrap}, {NULL}};
