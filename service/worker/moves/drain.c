#include "service/worker/moves/private.h"

#include "common/crash.h"
#include "fleet/items.h"
#include "service/worker/items/items.h"
#include "service/worker/lease/lease.h"
#include "service/worker/records/records.h"
#include "service/worker/replicas/replicas.h"
#include "service/worker/routing/peer.h"

enum {
    REQUEST_PATIENCE_MS = 5000
};

HD_WAITS json_t *hd_moves_admit(HdStep step, GError **error) {
    HdMoves *moves = step.worker->moves;
    const HdContext *context = step.context;
    HdId id = context->desktop             ? hd_desktop_record(context->desktop)->id
              : *context->snapshot.id.text ? context->snapshot.id
                                           : hd_id_from(context->id);
    if (g_hash_table_contains(moves->leaving, id.text)) {
        hd_fleet_misdirect(error, step.worker->name);
        return NULL;
    }
    hd_tally_add(&moves->requests, id.text, 1);
    json_t *reply = hd_worker_proceed(step, error);
    hd_tally_add(&moves->requests, id.text, -1);
    hd_condition_notify(&moves->request_ended);
    return reply;
}

/* `preferred` may be NULL. */
static HD_WAITS char *choose_target(HdWorker *worker, const json_t *item, const char *preferred,
                                    GError **error) {
    const char *id = hd_row_text(item, "id");
    const HdDesktop *desktop = hd_provisioner_find(worker->api->provisioner, id);
    g_autoptr(json_t) hardware =
        desktop ? hd_hardware_to_json(&hd_desktop_record(desktop)->hardware) : NULL;
    g_autoptr(json_t) rows = hd_postgres_query(
        worker->fleet->postgres, error,
        "SELECT name FROM workers WHERE " HD_SQL_IS_READY " AND name <> $1 AND "
        "can_run(cpu, coalesce($3::jsonb, (SELECT hardware FROM store_copies WHERE id = $2 AND "
        "is_whole))) "
        "ORDER BY name = $4 DESC, free_desktops DESC, random() LIMIT 1",
        "ssjs", worker->name, id, hardware, preferred);
    if (rows && json_array_size(rows) == 0) {
        hd_error_set(error, HD_ERROR_CONFLICT, "no other worker is ready and able to run it");
    }
    return g_strdup(hd_row_text(json_array_get(rows, 0), "name"));
}

/* A desktop takes its recordings along, and a job all the others of its identity. */
static HD_WAITS json_t *mark_group(HdWorker *worker, const json_t *item, GError **error) {
    return hd_postgres_query(
        worker->fleet->postgres, error,
        "WITH marked AS (UPDATE items SET is_moving = true "
        "  WHERE worker = $1 AND id NOT IN (SELECT id FROM arrivals) AND (id = $2 OR"
        "    kind = 'recording' AND document ->> 'desktop' = $2 OR"
        "    kind = 'job' AND $3 = 'job' AND identity_id = $4)"
        "  RETURNING id, kind, identity_id, epoch) "
        "SELECT * FROM marked ORDER BY kind",
        "ssss", worker->name, hd_row_text(item, "id"), hd_row_text(item, "kind"),
        hd_row_text(item, "identity_id"));
}

static HD_WAITS bool pack(HdWorker *worker, const json_t *group, GError **error) {
    HdMoves *moves = worker->moves;
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *row = json_array_get(group, i);
        HdMove move = hd_move_from(row);
        int64_t deadline_us = hd_deadline_after_ms(REQUEST_PATIENCE_MS);
        g_hash_table_add(moves->leaving, g_strdup(move.id));
        while (hd_tally_get(&moves->requests, move.id) > 0 &&
               hd_condition_wait(&moves->request_ended, deadline_us)) {
        }
        if (!hd_mover_of(row)->pack(worker, &move, error)) {
            return false;
        }
    }
    hd_crash_point("move packed");
    return hd_items_publish(worker, error) && hd_records_flush(worker->records, error);
}

static HD_WAITS bool hand_over(HdWorker *worker, const json_t *group, const char *target,
                               GError **error) {
    worker->moves->may_hold_others = true;
    g_autoptr(json_t) moved = hd_postgres_query(
        worker->fleet->postgres, error,
        "WITH moved AS (UPDATE items SET worker = $2, epoch = epoch + 1"
        "  WHERE worker = $1 AND (id, epoch) IN ("
        "    SELECT * FROM jsonb_to_recordset($3) AS marked (id text, epoch bigint))"
        "  RETURNING id, kind, identity_id),"
        "noted AS (INSERT INTO arrivals (id) SELECT id FROM moved) "
        "SELECT * FROM moved",
        "ssj", worker->name, target, group);
    hd_crash_point("move handed over");
    bool ok = moved != NULL;
    for (size_t i = 0; ok && i < json_array_size(moved); i++) {
        ok = hd_move_give_up(worker, json_array_get(moved, i), error);
    }
    worker->moves->may_hold_others = !ok || json_array_size(moved) < json_array_size(group);
    return ok;
}

/* A desktop runs on while its image travels. Gives the worker that has the image then. */
static HD_WAITS char *prepare_target(HdWorker *worker, const json_t *item, GError **error) {
    g_autofree char *target = choose_target(worker, item, hd_row_text(item, "near"), error);
    HdDesktop *listed = hd_provisioner_find(worker->api->provisioner, hd_row_text(item, "id"));
    g_autoptr(HdDesktop) desktop = listed ? hd_desktop_ref(listed) : NULL;
    return target && (!desktop || hd_replicas_send_build(worker, desktop, target, error))
               ? g_steal_pointer(&target)
               : NULL;
}

/* Gives the worker that it went to. That is chosen again once it is packed, since the first choice
 * may no longer be ready, and only then is a snapshot's hardware known. */
static HD_WAITS char *send_away(HdWorker *worker, const json_t *item, const char *preferred,
                                GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&worker->moves->lock);
    g_autoptr(json_t) group = mark_group(worker, item, error);
    g_autofree char *target =
        group && pack(worker, group, error) ? choose_target(worker, item, preferred, error) : NULL;
    bool ok = target && hand_over(worker, group, target, error);
    g_hash_table_remove_all(worker->moves->leaving);
    return ok ? g_steal_pointer(&target) : NULL;
}

static HD_WAITS bool move(HdWorker *worker, const json_t *item, GError **error) {
    g_autofree char *prepared =
        hd_moves_settle(worker, error) ? prepare_target(worker, item, error) : NULL;
    g_autofree char *target = prepared ? send_away(worker, item, prepared, error) : NULL;
    if (!target) {
        hd_moves_settle(worker, NULL);
        return false;
    }
    g_autoptr(json_t) reply =
        hd_peer_call(worker, target, "POST", "/fleet/arrivals", NULL, NULL, error);
    return reply != NULL;
}

static HD_WAITS bool set_draining(HdWorker *worker, bool is_draining, GError **error) {
    if (!hd_lease_set_state(worker, is_draining ? "draining" : "ready", error)) {
        return false;
    }
    worker->moves->is_draining = is_draining;
    return true;
}

/* One that cannot move keeps no other from moving, unless the fault is the fleet's. */
HD_WAITS bool hd_moves_drain(HdWorker *worker, GError **error) {
    if (!set_draining(worker, true, error)) {
        return false;
    }
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&worker->moves->drain);
    g_autoptr(json_t) stuck = json_array();
    g_autoptr(GError) first = NULL;
    while (worker->moves->is_draining) {
        g_autoptr(json_t) rows =
            hd_items_publish(worker, error)
                ? hd_postgres_query(
                      worker->fleet->postgres, error,
                      "SELECT id, kind, identity_id, (SELECT worker FROM items AS desktop"
                      "  WHERE desktop.id = items.document ->> 'desktop') AS near FROM items "
                      "WHERE worker = $1 AND kind = ANY (" HD_SQL_MOVED_KINDS ") AND "
                      "NOT $2::jsonb ?| ARRAY[id, document ->> 'desktop'] "
                      "ORDER BY array_position(" HD_SQL_MOVED_KINDS ", kind), created_ms LIMIT 1",
                      "sj", worker->name, stuck)
                : NULL;
        const json_t *item = json_array_get(rows, 0);
        if (!item) {
            return rows && (!first || hd_fail(error, first->code, "%s", first->message));
        }
        g_autoptr(GError) failure = NULL;
        if (move(worker, item, &failure)) {
            continue;
        }
        g_prefix_error(&failure, "cannot move %s: ", hd_row_text(item, "id"));
        if (hd_error_is(failure, HD_ERROR_UNAVAILABLE)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        /* One that was deleted meanwhile is no fault, and has no row by now. */
        HdItem present;
        if (hd_items_publish(worker, NULL) &&
            hd_items_find(worker->fleet->postgres, hd_row_text(item, "id"), &present, NULL)) {
            json_array_append(stuck, json_object_get(item, "id"));
            first = first ? first : g_steal_pointer(&failure);
        }
    }
    return hd_fail(error, HD_ERROR_CANCELLED, "the worker was resumed meanwhile");
}

HD_WAITS bool hd_moves_resume(HdWorker *worker, GError **error) {
    return set_draining(worker, false, error);
}
