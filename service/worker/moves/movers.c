#include "service/worker/moves/private.h"

#include "common/file.h"
#include "common/home.h"
#include "provisioner/lifecycle/move.h"
#include "provisioner/saving/supply.h"
#include "provisioner/store/disposal.h"
#include "service/worker/items/items.h"
#include "service/worker/records/records.h"
#include "service/worker/replicas/replicas.h"

extern const HdMover hd_job_mover;

enum {
    INPUT_PATIENCE_MS = 5000
};

static char *directory_of(const HdWorker *worker, const HdMove *move, const char *folder) {
    return hd_home_path(worker->options->provisioner.home, HD_HOME_IDENTITIES, move->identity_id,
                        folder, move->id);
}

/* A start removes a disposable directory that has no record yet. */
static HD_WAITS bool fetch_into(HdWorker *worker, const HdMove *move, const char *folder,
                                GError **error) {
    g_autofree char *directory = directory_of(worker, move, folder);
    return hd_disposable_add(worker->api->database, move->id, error) &&
           hd_replicas_get(worker, move->id, move->identity_id, directory, error);
}

static bool fail_gone(const HdMove *move, GError **error) {
    return hd_fail(error, HD_ERROR_NOT_FOUND, "%s was deleted meanwhile", move->id);
}

static HD_WAITS bool pack_desktop(HdWorker *worker, const HdMove *move, GError **error) {
    HdDesktop *listed = hd_provisioner_find(worker->api->provisioner, move->id);
    if (!listed) {
        return fail_gone(move, error);
    }
    g_autoptr(HdDesktop) desktop = hd_desktop_ref(listed);
    G_GNUC_UNUSED g_autoptr(HdTurn) turn = hd_session_take_last_turn(
        hd_hub_session(worker->api->hub, desktop), INPUT_PATIENCE_MS, "the desktop is moving");
    return hd_desktop_depart(desktop, error) && hd_replicas_put_desktop(worker, desktop, error);
}

static HD_WAITS bool drop_desktop(HdWorker *worker, const HdMove *move, GError **error) {
    return hd_desktop_abandon(worker->api->provisioner, move->id, error);
}

/* An earlier attempt may have left some of it. */
static HD_WAITS bool fetch_desktop(HdWorker *worker, const HdMove *move, GError **error) {
    return drop_desktop(worker, move, error) &&
           (move->fallback_id || fetch_into(worker, move, HD_HOME_DESKTOPS, error));
}

static HD_WAITS bool open_desktop(HdWorker *worker, const HdMove *move, GError **error) {
    return hd_desktop_arrive(worker->api->provisioner, move->id, error);
}

static HD_WAITS bool pack_snapshot(HdWorker *worker, const HdMove *move, GError **error) {
    HdSnapshot snapshot;
    return hd_snapshot_find(worker->api->provisioner, move->id, &snapshot)
               ? hd_replicas_put_snapshot(worker, &snapshot, error)
               : fail_gone(move, error);
}

static bool drop_snapshot(HdWorker *worker, const HdMove *move, GError **error) {
    return hd_snapshot_abandon(worker->api->provisioner, move->id, !move->identity_id, error);
}

static HD_WAITS bool fetch_snapshot(HdWorker *worker, const HdMove *move, GError **error) {
    return fetch_into(worker, move, HD_HOME_SNAPSHOTS, error);
}

/* It may have been borrowed here. */
static bool open_snapshot(HdWorker *worker, const HdMove *move, GError **error) {
    hd_supply_give_back(worker->api->provisioner, move->id);
    return true;
}

static HD_WAITS bool pack_recording(HdWorker *worker, const HdMove *move, GError **error) {
    g_autofree char *directory = directory_of(worker, move, HD_HOME_RECORDINGS);
    HdRecording recording;
    if (!hd_recording_find(worker->api->recorder, move->id, &recording)) {
        return fail_gone(move, error);
    }
    /* Showing it stores the steps that are pending. */
    g_autoptr(json_t) shown = hd_recording_show(worker->api->recorder, &recording, error);
    return shown && hd_directory_make(directory, error) &&
           hd_store_put_directory(hd_replicas_store(worker),
                                  &(HdCopy){move->id, move->identity_id, directory,
                                            .desktop_id = recording.desktop_id.text},
                                  error);
}

static bool drop_recording(HdWorker *worker, const HdMove *move, GError **error) {
    if (move->identity_id) {
        g_autofree char *directory = directory_of(worker, move, HD_HOME_RECORDINGS);
        hd_dispose_now(worker->api->provisioner, directory);
    }
    return true;
}

static HD_WAITS bool fetch_recording(HdWorker *worker, const HdMove *move, GError **error) {
    return fetch_into(worker, move, HD_HOME_RECORDINGS, error);
}

const HdMover *hd_mover_of(const json_t *row) {
    static const HdMover desktop = {"desktop", pack_desktop, drop_desktop, fetch_desktop,
                                    open_desktop};
    static const HdMover snapshot = {"snapshot",     pack_snapshot, drop_snapshot,
                                     fetch_snapshot, open_snapshot, .keeps_copy = true};
    static const HdMover recording = {"recording", pack_recording, drop_recording, fetch_recording};
    static const HdMover *const movers[] = {&desktop, &snapshot, &recording, &hd_job_mover};
    for (size_t i = 0; i < G_N_ELEMENTS(movers); i++) {
        if (g_str_equal(movers[i]->kind, hd_row_text(row, "kind"))) {
            return movers[i];
        }
    }
    return NULL;
}

HdMove hd_move_from(const json_t *row) {
    return (HdMove){hd_row_text(row, "id"), hd_row_text(row, "identity_id"),
                    hd_row_text(row, "lost_worker"), hd_row_text(row, "fallback_id")};
}

/* Forgetting the rows notes a deletion, which is published now, while it has no effect. */
HD_WAITS bool hd_move_give_up(HdWorker *worker, const json_t *row, GError **error) {
    const HdMover *mover = hd_mover_of(row);
    HdMove move = hd_move_from(row);
    return !mover ||
           (mover->drop(worker, &move, error) &&
            hd_records_forget(worker->records, move.id, error) && hd_items_publish(worker, error));
}
