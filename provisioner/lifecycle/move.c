#include "provisioner/lifecycle/move.h"

#include "common/home.h"
#include "provisioner/cache/standby.h"
#include "provisioner/private.h"
#include "provisioner/recovery/quarantine.h"
#include "provisioner/store/disposal.h"
#include "provisioner/store/lineage.h"
#include "provisioner/store/tables.h"
#include "snapshots/files.h"

HD_WAITS bool hd_desktop_depart(HdDesktop *desktop, GError **error) {
    hd_desktop_await_boot(desktop, NULL);
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    if (!held || (*desktop->record.machine_id.text &&
                  !hd_desktop_suspend_locked(desktop, HD_CAUSE_MOVING, error))) {
        return false;
    }
    if (desktop->deleted) {
        return hd_desktop_fail_not_running(desktop, error);
    }
    hd_desktop_unlist(desktop, HD_DESKTOP_DEPARTED);
    hd_standby_end(desktop);
    return true;
}

/* `source_id` is the desktop whose data it holds. What is erased stays where it is. */
static bool quarantine(HdProvisioner *provisioner, const HdQuarantined *item, const char *directory,
                       HdId source_id, GError **error) {
    g_auto(HdContents) contents = {.parents = g_array_new(FALSE, FALSE, sizeof(HdId))};
    g_array_append_vals(contents.parents, &source_id, *source_id.text ? 1 : 0);
    if (!hd_quarantine_note_descent(provisioner, item, item->identity_id.text, &contents, NULL)) {
        return true;
    }
    g_warning("%s is no longer this worker's, and may hold what no other has: it is set aside in "
              "quarantine as %s",
              directory, item->id.text);
    g_autofree char *aside = hd_quarantine_directory(provisioner, item);
    return hd_quarantine_move(directory, aside, error);
}

static void dispose(HdProvisioner *provisioner, const char *folder, const char *id) {
    HdId owner = hd_tables_owner(provisioner->database, id);
    if (*owner.text) {
        g_autofree char *directory = hd_provisioner_directory(provisioner, owner.text, folder, id);
        hd_dispose_now(provisioner, directory);
    }
}

HD_WAITS bool hd_desktop_abandon(HdProvisioner *provisioner, const char *id, GError **error) {
    HdDesktop *listed = hd_provisioner_find(provisioner, id);
    if (listed) {
        g_autoptr(HdDesktop) desktop = hd_desktop_ref(listed);
        bool has_departed = desktop->record.status.cause == HD_CAUSE_MOVING;
        hd_desktop_end_machine(desktop);
        bool is_copied = !has_departed && hd_desktop_sync_with_copy(desktop, NULL);
        hd_desktop_unlist(desktop, HD_DESKTOP_DEPARTED);
        hd_desktop_set_machine(desktop, NULL);
        HdQuarantined item = {hd_id_new("dsk"), desktop->record.identity_id, HD_KIND_DESKTOP};
        if (is_copied &&
            !quarantine(provisioner, &item, desktop->directory, desktop->record.id, error)) {
            return false;
        }
    }
    dispose(provisioner, HD_HOME_DESKTOPS, id);
    return true;
}

static bool read_stored(HdProvisioner *provisioner, const char *id, HdRecordCopy *stored,
                        GError **error) {
    g_autoptr(json_t) json = hd_tables_get_desktop(provisioner->database, id);
    return (json || hd_fail(error, HD_ERROR_NOT_FOUND, "there is no record of %s", id)) &&
           hd_desktop_record_from_json(json, &stored->record, error) &&
           (stored->layers = hd_layers_from_json(json_object_get(json, "layers"), error));
}

static HD_WAITS HdDesktop *list_stored(HdProvisioner *provisioner, const char *id, GError **error) {
    g_auto(HdRecordCopy) stored = {0};
    HdDesktop *desktop =
        read_stored(provisioner, id, &stored, error)
            ? hd_desktop_new_stored(provisioner, &stored.record, stored.layers, error)
            : NULL;
    if (desktop) {
        G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&desktop->lock);
        hd_desktop_announce(desktop, HD_DESKTOP_ARRIVED);
        hd_desktop_read_parent_files(desktop);
        hd_desktop_write_back_soon(desktop);
    }
    return desktop;
}

HD_WAITS bool hd_desktop_arrive(HdProvisioner *provisioner, const char *id, GError **error) {
    HdDesktop *listed = hd_provisioner_find(provisioner, id);
    g_autoptr(HdDesktop) desktop =
        listed ? hd_desktop_ref(listed) : list_stored(provisioner, id, error);
    if (!desktop || !hd_desktop_store(desktop, error)) {
        return false;
    }
    g_autoptr(GError) failure = NULL;
    const HdStatus *status = &desktop->record.status;
    /* Were the cause left as it is, hd_desktop_abandon would take this disk for a mere copy. */
    if (status->cause == HD_CAUSE_MOVING && !hd_desktop_resume(desktop, &failure) &&
        status->cause == HD_CAUSE_MOVING) {
        g_warning("%s stays suspended after its move: %s", id, failure->message);
        hd_desktop_enter(desktop, HD_PHASE_SUSPENDED, HD_CAUSE_RESUME_FAILED, failure->message);
    }
    return true;
}

HD_WAITS bool hd_desktop_fall_back(HdProvisioner *provisioner, const char *id,
                                   const HdSnapshot *snapshot, const char *worker, GError **error) {
    g_auto(HdOpenSnapshot) open = {0};
    g_auto(HdRecordCopy) stored = {0};
    HdDesktopRecord *record = &stored.record;
    HdNotes notes;
    if (!hd_snapshot_open(provisioner, snapshot, &open, error) ||
        !hd_notes_from_json(open.state->notes, &notes, error) ||
        !read_stored(provisioner, id, &stored, error)) {
        return false;
    }
    bool was_running = *record->machine_id.text || record->status.cause == HD_CAUSE_MOVING;
    record->status = (HdStatus){HD_PHASE_SUSPENDED, was_running ? HD_CAUSE_MOVING : HD_CAUSE_NONE};
    record->machine_id = (HdId){0};
    record->origin = notes.origin;
    record->committed = notes.committed;
    record->settings = notes.settings;
    record->hardware = open.state->hardware;
    record->parent_state_id = open.state->id;
    record->snapshot_id = record->last_snapshot_id = snapshot->id;
    record->restored_ms = hd_clock_now_ms();
    record->loss = (HdLoss){snapshot->id, snapshot->created_ms, record->restored_ms};
    g_strlcpy(record->loss.worker, worker, sizeof record->loss.worker);
    record->revision++;
    g_autofree char *directory =
        hd_provisioner_directory(provisioner, record->identity_id.text, HD_HOME_DESKTOPS, id);
    return hd_files_link(open.state, open.directory, directory, error) &&
           hd_tables_put_desktop(provisioner->database, record, open.state->layers, error) &&
           hd_provisioner_sync(provisioner, directory, error);
}

bool hd_snapshot_abandon(HdProvisioner *provisioner, const char *id, bool keeps_files,
                         GError **error) {
    hd_template_caches_forget(provisioner, id);
    HdSnapshot snapshot;
    if (keeps_files && hd_tables_get_snapshot(provisioner->database, id, &snapshot)) {
        HdQuarantined item = {snapshot.id, snapshot.identity_id, HD_KIND_SNAPSHOT};
        g_autofree char *place = hd_quarantine_place(provisioner, &item, item.identity_id.text);
        if (g_file_test(place, G_FILE_TEST_IS_DIR) &&
            !quarantine(provisioner, &item, place, snapshot.desktop_id, error)) {
            return false;
        }
    }
    dispose(provisioner, HD_HOME_SNAPSHOTS, id);
    return true;
}
