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

static bool quarantine(HdDesktop *desktop, GError **error) {
    HdProvisioner *provisioner = desktop->provisioner;
    HdQuarantined item = {hd_id_new("dsk"), desktop->record.identity_id, HD_KIND_DESKTOP};
    g_autofree char *aside = hd_quarantine_directory(provisioner, &item);
    HdContents contents = {.parents = g_array_new(FALSE, FALSE, sizeof(HdId))};
    g_array_append_val(contents.parents, desktop->record.id);
    bool is_erased =
        !hd_quarantine_note_descent(provisioner, &item, item.identity_id.text, &contents, NULL);
    hd_contents_clear(&contents);
    if (!is_erased) {
        g_warning("%s went on elsewhere from an earlier snapshot, so its disk is set aside in "
                  "quarantine as %s",
                  desktop->record.id.text, item.id.text);
    }
    return is_erased || hd_quarantine_move(desktop->directory, aside, error);
}

HD_WAITS bool hd_desktop_abandon(HdProvisioner *provisioner, const char *identity_id,
                                 const char *id, GError **error) {
    HdDesktop *listed = hd_provisioner_find(provisioner, id);
    if (listed) {
        g_autoptr(HdDesktop) desktop = hd_desktop_ref(listed);
        bool has_departed = desktop->record.status.cause == HD_CAUSE_MOVING;
        hd_desktop_end_machine(desktop);
        bool is_copied = !has_departed && hd_desktop_sync_with_copy(desktop, NULL);
        hd_desktop_unlist(desktop, HD_DESKTOP_DEPARTED);
        hd_desktop_set_machine(desktop, NULL);
        if (is_copied && !quarantine(desktop, error)) {
            return false;
        }
    }
    g_autofree char *directory =
        hd_provisioner_directory(provisioner, identity_id, HD_HOME_DESKTOPS, id);
    hd_dispose_now(provisioner, directory);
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
    if (desktop->record.status.cause == HD_CAUSE_MOVING && !hd_desktop_resume(desktop, &failure)) {
        g_warning("%s stays suspended after its move: %s", id, failure->message);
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

void hd_snapshot_abandon(HdProvisioner *provisioner, const char *identity_id, const char *id) {
    for (guint i = 0; i < provisioner->caches->len; i++) {
        hd_template_cache_forget(provisioner->caches->pdata[i], id);
    }
    g_autofree char *directory =
        hd_provisioner_directory(provisioner, identity_id, HD_HOME_SNAPSHOTS, id);
    hd_dispose_now(provisioner, directory);
}
