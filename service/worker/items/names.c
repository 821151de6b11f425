/* Which worker a request is for when it names a desktop or a job by its name, and reserving names
 * and room in quotas for what is about to be made. */
#include "service/worker/items/private.h"

/* `row` is from find_holder or reserve. An item that is this worker's, and is not here, is on its
 * way: the router waits when a worker names itself. */
static bool check_holder(HdWorker *worker, const json_t *row, GError **error) {
    const char *holder = hd_row_text(row, "holder"), *id = hd_row_text(row, "item_id");
    HdStoredJob job;
    bool is_here = !id || hd_provisioner_find(worker->api->provisioner, id) ||
                   hd_job_get(worker->api->database, id, &job);
    return !holder || (g_str_equal(holder, worker->name) && is_here) ||
           hd_fleet_misdirect(error, holder);
}

static HD_WAITS bool reserve(HdWorker *worker, const char *kind, HdReservation *reservation,
                             int64_t quota, int64_t *used, GError **error) {
    reservation->id = hd_id_new("rsv");
    g_autoptr(json_t) rows = hd_postgres_query(
        worker->fleet->postgres, error, "SELECT * FROM reserve($1, $2, $3, $4, $5, $6, $7)",
        "sssssii", reservation->id.text, worker->name, kind, reservation->identity_id,
        reservation->name, reservation->count, quota);
    *used = hd_row_integer(json_array_get(rows, 0), "used");
    return rows && check_holder(worker, json_array_get(rows, 0), error);
}

HD_WAITS bool hd_items_reserve_desktops(void *data, HdReservation *reservation, int64_t limit,
                                        int64_t *used, GError **error) {
    HdWorker *worker = data;
    HdQuota quota = hd_quota_get(worker->api->provisioner, reservation->identity_id);
    return (!(quota.disk_bytes || quota.memory_bytes) ||
            hd_items_learn_usage(worker, reservation->identity_id, error)) &&
           reserve(worker, "desktop", reservation, limit, used, error);
}

void hd_items_release(void *worker, const HdReservation *reservation) {
    json_array_append_new(((HdWorker *)worker)->items->released, json_string(reservation->id.text));
}

/* {holder, item_id, is_ready}, of which the last is about this worker. */
static HD_WAITS json_t *find_holder(HdWorker *worker, const char *kind, const char *identity_id,
                                    const char *name, GError **error) {
    g_autoptr(json_t) rows = hd_postgres_query(
        worker->fleet->postgres, error,
        "SELECT *, (SELECT state = 'ready' FROM workers WHERE name = $1) AS is_ready"
        "  FROM find_holder($2, $3, $4)",
        "ssss", worker->name, kind, identity_id, name);
    json_t *row = json_array_get(rows, 0);
    return row && check_holder(worker, row, error) ? json_incref(row) : NULL;
}

/* Fails either way: as misdirected if another worker can take the desktop. */
static HD_WAITS json_t *pass_on(HdStep step, bool needs_room, GError **error) {
    const json_t *body = step.context->body;
    HdPlacement placement = {hd_row_text(body, "image"), hd_row_text(body, "snapshot"),
                             .excluded = HD_STRINGS(step.worker->name), .needs_room = needs_room};
    g_autofree char *other = hd_items_place(step.worker->fleet->postgres, placement, error);
    if (other) {
        (void)hd_fleet_misdirect(error, other);
    }
    return NULL;
}

/* Whose the desktop would be, as far as can be told before the request is authorised; or empty. */
static HdId likely_owner(const HdContext *context) {
    const char *name = hd_row_text(context->body, "identity");
    HdIdentity owner = {0};
    if (context->actor.identity.kind == HD_IDENTITY_AGENT) {
        return context->actor.identity.id;
    }
    if (name && hd_actor_is_admin(&context->actor)) {
        hd_identity_find(context->api->identities, HD_IDENTITY_AGENT, name, &owner, NULL);
    }
    return owner.id;
}

/* The reservation decides who makes a desktop. Looking first only keeps the usual case, a desktop
 * that exists on another worker, out of this worker's audit record. */
HD_WAITS json_t *hd_items_wrap_create(HdStep step, GError **error) {
    HdWorker *worker = step.worker;
    const char *name = hd_row_text(step.context->body, "name");
    HdId owner = likely_owner(step.context);
    g_autoptr(json_t) found =
        find_holder(worker, "desktop", owner.text, name ? name : "default", error);
    if (!found) {
        return NULL;
    }
    if (!hd_row_text(found, "holder") && !json_is_true(json_object_get(found, "is_ready"))) {
        return pass_on(step, false, error);
    }
    g_autoptr(GError) failure = NULL;
    json_t *reply = hd_worker_proceed(step, &failure);
    if (hd_error_is(failure, HD_ERROR_OUT_OF_MEMORY) || hd_error_is(failure, HD_ERROR_DISK_FULL)) {
        /* The name must be free for the next worker, which must not pass the request back. */
        g_autoptr(GError) passing = NULL;
        if (hd_items_publish(worker, NULL) &&
            hd_postgres_run(worker->fleet->postgres, NULL,
                            "UPDATE workers SET free_desktops = 0 WHERE name = $1", "s",
                            worker->name)) {
            pass_on(step, true, &passing);
        }
        if (hd_error_is(passing, HD_ERROR_MISDIRECTED)) {
            g_propagate_error(error, g_steal_pointer(&passing));
            return NULL;
        }
    }
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return reply;
}

static bool has_job(const HdContext *context) {
    HdStoredJob job;
    return hd_job_find(context->api->database, context->identity.id.text, context->id, &job);
}

HD_WAITS json_t *hd_items_wrap_job(HdStep step, GError **error) {
    const HdContext *context = step.context;
    bool is_here = has_job(context);
    g_autoptr(json_t) found =
        is_here ? NULL
                : find_holder(step.worker, "job", context->identity.id.text, context->id, error);
    return is_here || found ? hd_worker_proceed(step, error) : NULL;
}

/* An identity's first job goes to the worker of its first desktop, while that is ready. */
static HD_WAITS bool check_first_job(HdStep step, GError **error) {
    const HdContext *context = step.context;
    const json_t *desktops = json_object_get(context->body, "desktops");
    g_autoptr(json_t) rows = hd_postgres_query(
        step.worker->fleet->postgres, error,
        "SELECT coalesce((SELECT holder FROM find_holder('job', $2, $3)),"
        "  (SELECT name FROM workers WHERE " HD_SQL_IS_READY
        "    AND name IN ($1, (SELECT holder FROM find_holder('desktop', $2, $4)))"
        "    ORDER BY name = $1 LIMIT 1), place_desktop(NULL, NULL, '[]', 0)) AS holder",
        "ssss", step.worker->name, context->identity.id.text, context->id,
        json_string_value(json_array_get(desktops, 0)));
    return rows && check_holder(step.worker, json_array_get(rows, 0), error);
}

HD_WAITS json_t *hd_items_wrap_new_job(HdStep step, GError **error) {
    const HdContext *context = step.context;
    if (has_job(context)) {
        return hd_worker_proceed(step, error);
    }
    if (!hd_name_check(context->id, "job name", error) || !check_first_job(step, error)) {
        return NULL;
    }
    HdReservation reservation = {context->identity.id.text, context->id, 1};
    int64_t used;
    json_t *reply = reserve(step.worker, "job", &reservation, G_MAXINT32, &used, error)
                        ? hd_worker_proceed(step, error)
                        : NULL;
    hd_items_release(step.worker, &reservation);
    return reply;
}
