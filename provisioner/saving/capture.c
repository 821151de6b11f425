/* Saving a desktop's machine into its own directory. */
#include "provisioner/private.h"

#include "common/crash.h"
#include "desktop/guest/capabilities.h"
#include "provisioner/limits/admission.h"
#include "snapshots/files.h"

enum {
    /* The caller that gets the reply, and the guest, need the processors first. */
    HEAD_START_MS = 20
};

typedef struct {
    HdDesktop *desktop;
    HdAdmission admission;
} Saving;

static bool store_volume(void *data, GError **error) {
    return hd_desktop_store(((Saving *)data)->desktop, error);
}

static bool admit_migration(void *data, GError **error) {
    Saving *saving = data;
    return hd_admit_migration(saving->desktop, &saving->admission, error);
}

static HD_WAITS bool await_shorter_chain(HdDesktop *desktop, GError **error) {
    const HdVolume *volume = desktop->volume;
    hd_desktop_merge_soon(desktop);
    while (volume->layers->len >= HD_VOLUME_MAX_LAYERS && *desktop->merging_into.text) {
        hd_condition_wait(&desktop->changed, HD_NO_DEADLINE);
    }
    return volume->layers->len - volume->merge.count < HD_STATE_MAX_LAYERS ||
           hd_fail(error, HD_ERROR_INTERNAL,
                   "the desktop's disk has %u layers, and merging them fails: the service's log "
                   "says why",
                   volume->layers->len);
}

/* Closing what a capture left open takes QEMU a command for each file. Neither the reply nor the
 * desktop's lock waits for that: a QEMU that hangs must not keep a restore from replacing it. */
static HD_WAITS void tidy_disk(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    int64_t deadline_us = hd_deadline_after_ms(HEAD_START_MS);
    while (hd_lock_demand(&desktop->capturing) == 1 &&
           hd_condition_wait(&desktop->changed, deadline_us)) {
    }
    if (desktop->machine) {
        g_autoptr(HdMachine) machine = hd_machine_ref(desktop->machine);
        hd_volume_tidy(desktop->volume, machine);
    }
    hd_lock_release(&desktop->capturing);
}

HD_WAITS HdState *hd_desktop_capture(HdDesktop *desktop, bool stay_paused, HdCaptureReport *report,
                                     GError **error) {
    if (!hd_desktop_open_volume(desktop, error) || !await_shorter_chain(desktop, error)) {
        return NULL;
    }
    hd_condition_notify(&desktop->changed); /* for tidy_disk */
    hd_lock_acquire(&desktop->capturing);
    HdDesktopRecord *record = &desktop->record;
    HdNotes notes = {record->origin, record->settings, record->id, .committed = record->committed};
    g_autofree char *input = hd_performer_export(desktop->performer);
    g_strlcpy(notes.input, input, sizeof notes.input);
    g_autoptr(json_t) notes_json = hd_notes_to_json(&notes);
    g_autoptr(HdMachine) machine = hd_machine_ref(desktop->machine);
    const HdProvisioner *provisioner = desktop->provisioner;
    Saving saving = {desktop};
    HdCapture request = {machine,    desktop->volume,     store_volume,
                         &saving,    hd_id_new("snp"),    record->parent_state_id,
                         notes_json, desktop->has_booted, stay_paused};
    /* A suspension frees memory, and before the host goes down it is worth the reserve. */
    request.admit_migration = stay_paused ? NULL : admit_migration;
    request.reserve_bytes = provisioner->closing ? 0 : provisioner->options.disk_reserve_bytes;
    desktop->has_booted = false;
    HdState *state = hd_capture(&request, report, error);
    hd_admission_clear(&saving.admission);
    hd_crash_point("state written");
    if (state) {
        record->parent_state_id = state->id;
        record->capabilities = hd_capabilities_of(machine);
        record->knows_capabilities = true;
        g_clear_pointer(&desktop->parent_files, g_ptr_array_unref);
        desktop->parent_files = hd_files_of(state);
    } else if (desktop->deleted) { /* which ended its machine under the capture */
        g_clear_error(error);
        hd_desktop_fail_not_running(desktop, error);
    } else {
        desktop->has_booted |= request.by_migration;
        hd_desktop_remove_spare_files(desktop); /* at once, as the disk may be full of them */
    }
    hd_task_start(tidy_disk, hd_desktop_ref(desktop));
    hd_desktop_write_back_soon(desktop);
    return state;
}
