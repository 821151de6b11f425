/* Putting a fresh machine behind a desktop. Storing its record is the one step that decides: a
 * service that dies before it finds the old desktop, and one that dies after it the new. */
#include "provisioner/private.h"

#include "common/crash.h"
#include "common/file.h"
#include "provisioner/cache/image_pool.h"
#include "provisioner/cache/standby.h"
#include "provisioner/limits/admission.h"
#include "provisioner/store/lineage.h"
#include "snapshots/files.h"

/* Takes both. The machine is paused. On failure the desktop is as it was. */
static HD_WAITS bool commit(HdDesktop *desktop, HdDesktopRecord record, HdMachine *machine,
                            HdVolume *volume, GError **error) {
    record.machine_id = hd_id_from(hd_machine_id(machine));
    record.hardware = *hd_machine_hardware(machine);
    HdDesktopRecord old_record = desktop->record;
    HdVolume *old_volume = desktop->volume;
    desktop->record = record;
    desktop->volume = volume;
    hd_crash_point("machine ready");
    if (!hd_desktop_store(desktop, error)) {
        desktop->record = old_record;
        desktop->volume = old_volume;
        hd_volume_free(volume);
        hd_provisioner_retire(desktop->provisioner, machine);
        return false;
    }
    hd_crash_point("desktop stored");
    hd_volume_free(old_volume);
    bool is_unadopted = *old_record.machine_id.text && !desktop->machine;
    hd_desktop_set_machine(desktop, machine);
    if (is_unadopted) {
        hd_machine_discard(&desktop->provisioner->host, old_record.machine_id.text);
    }
    desktop->used_at_us = g_get_monotonic_time();
    return true;
}

static HD_WAITS bool run(HdDesktop *desktop, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (hd_machine_tell(desktop->machine, "cont", NULL, &failure)) {
        hd_crash_point("running");
        return true;
    }
    hd_desktop_halt(desktop, HD_PHASE_FAILED, HD_CAUSE_CRASHED, failure->message);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static HD_WAITS bool run_cold(HdDesktop *desktop, GError **error) {
    g_clear_pointer(&desktop->parent_files, g_ptr_array_unref);
    g_clear_pointer(&desktop->input_at_load, g_free);
    if (!run(desktop, error)) {
        return false;
    }
    hd_desktop_follow_boot(desktop);
    return true;
}

HD_WAITS bool hd_desktop_boot(HdDesktop *desktop, GError **error) {
    g_auto(HdAdmission) admission = {0};
    if (!hd_desktop_may_run(desktop, error) || !hd_desktop_open_volume(desktop, error) ||
        !hd_admit_machine(desktop, desktop->cache, NULL, true, &admission, error)) {
        return false;
    }
    g_autoptr(HdVolume) volume =
        hd_volume_new(desktop->cache->template, desktop->directory, desktop->volume->layers);
    HdMachine *machine = hd_volume_mend(volume, error)
                             ? hd_template_cache_start_cold(desktop->cache, volume, error)
                             : NULL;
    HdDesktopRecord record = desktop->record;
    hd_status_enter(&record.status, HD_PHASE_BOOTING, HD_CAUSE_BOOTING, NULL);
    record.parent_state_id = (HdId){0};
    hd_desktop_write_back_soon(desktop);
    return machine && commit(desktop, record, machine, g_steal_pointer(&volume), error) &&
           run_cold(desktop, error);
}

static bool read_notes(const HdSource *source, HdNotes *notes, GError **error) {
    if (source->state) {
        return hd_notes_from_json(source->state->notes, notes, error);
    }
    *notes = (HdNotes){.settings = source->cache->settings};
    return true;
}

static bool is_resume(const HdDesktop *desktop, const HdSource *source) {
    return g_strcmp0(source->directory, desktop->directory) == 0;
}

/* A snapshot brings its keyboard and screen along, but a new desktop or a fresh image gets those
 * that the desktop asks for. */
static HdDesktopRecord next_record(const HdDesktop *desktop, const HdSource *source,
                                   const HdNotes *notes) {
    HdDesktopRecord record = desktop->record;
    record.origin = source->cache->origin;
    record.committed = notes->committed;
    hd_status_enter(&record.status, source->disk_only ? HD_PHASE_BOOTING : HD_PHASE_RUNNING,
                    source->disk_only ? HD_CAUSE_BOOTING : HD_CAUSE_NONE, NULL);
    record.parent_state_id = source->state && !source->disk_only ? source->state->id : (HdId){0};
    if (source->state && desktop->record.status.phase != HD_PHASE_CREATING) {
        record.settings = notes->settings;
    }
    if (desktop->record.status.phase != HD_PHASE_CREATING && !is_resume(desktop, source)) {
        record.restored_ms = hd_clock_now_ms();
    }
    const HdSettings *has = &notes->settings, *wants = &record.settings;
    bool same_screen =
        has->screen_width == wants->screen_width && has->screen_height == wants->screen_height;
    record.pending =
        HD_PENDING_CLOCK |
        (g_str_equal(notes->desktop_id.text, record.id.text) ? 0 : HD_PENDING_NAME) |
        (g_str_equal(has->keyboard, wants->keyboard) ? 0 : HD_PENDING_KEYBOARD) |
        (same_screen ? 0 : HD_PENDING_SCREEN) |
        (source->state || desktop->record.status.phase != HD_PHASE_CREATING ? HD_PENDING_RELEASE
                                                                            : 0);
    /* One that was suspended while it was held could not be prepared first. */
    record.pending |=
        desktop->record.status.phase == HD_PHASE_SUSPENDED ? desktop->record.pending : 0;
    return record;
}

static HD_WAITS HdMachine *make_machine(HdDesktop *desktop, const HdSource *source,
                                        HdVolume *volume, GError **error) {
    g_auto(HdAdmission) admission = {0};
    /* A restore gives back as much as it takes, unless it boots. */
    if ((!desktop->machine || source->disk_only) &&
        !hd_admit_machine(desktop, source->cache, source->state, source->disk_only, &admission,
                          error)) {
        return NULL;
    }
    if (!hd_directory_make(desktop->directory, error) ||
        (source->state &&
         !hd_files_link(source->state, source->directory, desktop->directory, error))) {
        return NULL;
    }
    HdMachine *pooled = source->state ? hd_standby_take(desktop, source, volume)
                                      : hd_template_cache_take_ready(source->cache, volume);
    if (!pooled && source->state) {
        pooled = hd_image_pool_take(desktop->record.identity_id.text, source, volume);
    }
    if (pooled || !hd_volume_grow(volume, error)) {
        return pooled;
    }
    hd_crash_point("files linked");
    if (source->disk_only) {
        return hd_volume_check(volume, error)
                   ? hd_template_cache_start_cold(source->cache, volume, error)
                   : NULL;
    }
    return hd_template_cache_load(source->cache, desktop->record.identity_id.text, source->state,
                                  volume, error);
}

/* With no wait before the commit, an erasure of the source either finds this desktop or stops it.
 */
static bool note_descent(const HdDesktop *desktop, const HdSource *source, GError **error) {
    const HdProvisioner *provisioner = desktop->provisioner;
    return !source->state ||
           hd_lineage_add(provisioner->database, provisioner->identities, desktop->record.id.text,
                          hd_lineage_of_state(provisioner->database, source->state).text, error);
}

/* Snapshots may have been deleted during the load. A resume stays where it is in the tree. */
static bool find_place(const HdDesktop *desktop, const HdSource *source, HdDesktopRecord *record,
                       GError **error) {
    bool stays = is_resume(desktop, source);
    record->snapshot_id = stays ? desktop->record.snapshot_id : source->snapshot_id;
    record->last_snapshot_id = stays ? desktop->record.last_snapshot_id : source->snapshot_id;
    return !*source->snapshot_id.text ||
           !hd_snapshot_blame_if_gone(desktop->provisioner, &(HdSnapshot){record->snapshot_id},
                                      error);
}

HD_WAITS bool hd_desktop_replace_machine(HdDesktop *desktop, const HdSource *source,
                                         GError **error) {
    HdNotes notes;
    if (!hd_desktop_may_run(desktop, error) || !read_notes(source, &notes, error)) {
        return false;
    }
    HdDesktopRecord record = next_record(desktop, source, &notes);
    HdLayout *layout = hd_provisioner_layout(desktop->provisioner, record.settings.keyboard, error);
    g_autoptr(HdVolume) volume = hd_volume_new(source->cache->template, desktop->directory,
                                               source->state ? source->state->layers : NULL);
    HdMachine *machine = layout ? make_machine(desktop, source, volume, error) : NULL;
    bool state_changes = hd_desktop_state(desktop) != hd_status_state(&record.status);
    hd_desktop_write_back_soon(desktop);
    if (machine &&
        !(find_place(desktop, source, &record, error) && note_descent(desktop, source, error))) {
        hd_provisioner_retire(desktop->provisioner, g_steal_pointer(&machine));
    }
    if (!machine || !commit(desktop, record, machine, g_steal_pointer(&volume), error)) {
        return false;
    }
    desktop->cache = source->cache;
    hd_performer_set_layout(desktop->performer, layout);
    if (source->disk_only) {
        return run_cold(desktop, error);
    }
    desktop->has_booted = false;
    g_clear_pointer(&desktop->parent_files, g_ptr_array_unref);
    desktop->parent_files = source->state ? hd_files_of(source->state) : NULL;
    g_free(desktop->input_at_load);
    desktop->input_at_load = source->state ? g_strdup(notes.input) : NULL;
    if (!run(desktop, error)) {
        return false;
    }
    hd_condition_notify(&desktop->changed);
    if (state_changes) {
        hd_desktop_announce(desktop, HD_DESKTOP_STATE_CHANGED);
    }
    hd_desktop_prepare_soon(desktop);
    return true;
}
