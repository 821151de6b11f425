#include "provisioner/saving/staging.h"

#include "common/file.h"
#include "provisioner/limits/admission.h"
#include "provisioner/private.h"
#include "snapshots/files.h"
#include "snapshots/tree.h"

#include <gio/gio.h>

static void change_phase(HdDesktopRecord *record, HdPhase phase, const char *was) {
    g_autofree char *reason = g_strdup_printf("it was %s when its home was backed up", was);
    record->machine_id = (HdId){0};
    hd_status_enter(&record->status, phase, HD_CAUSE_BACKUP, reason);
}

static HD_WAITS bool stage_running(HdDesktop *desktop, const char *directory,
                                   HdStagedDesktop *staged, GError **error) {
    HdCaptureReport report;
    g_autoptr(HdState) state = hd_admit_to_disk(desktop->provisioner, error)
                                   ? hd_desktop_capture(desktop, false, &report, error)
                                   : NULL;
    if (!state || !hd_desktop_store(desktop, error)) {
        return false;
    }
    hd_desktop_merge_soon(desktop);
    *staged = (HdStagedDesktop){desktop->record,
                                hd_volume_new(desktop->volume->template, directory, state->layers)};
    change_phase(&staged->record, HD_PHASE_SUSPENDED, "running");
    return hd_files_link(state, desktop->directory, directory, error) &&
           hd_volume_grow(staged->volume, error);
}

typedef struct {
    const char *from;
    const char *to;
    HdId top_layer; /* which may be written again, and so is copied */
    HdId unfinished_layer;
    GError **error;
    bool ok;
} Copy;

static void copy_files(void *data) {
    Copy *copy = data;
    g_autofree char *top = hd_files_name(copy->top_layer.text);
    g_autofree char *unfinished = hd_files_name(copy->unfinished_layer.text);
    g_auto(GStrv) names = hd_directory_list(copy->from);
    copy->ok = hd_directory_make(copy->to, copy->error);
    for (GStrv name = names; copy->ok && *name; name++) {
        g_autoptr(GFile) from = g_file_new_build_filename(copy->from, *name, NULL);
        g_autoptr(GFile) to = g_file_new_build_filename(copy->to, *name, NULL);
        if (g_str_equal(*name, top)) {
            copy->ok = g_file_copy(from, to, G_FILE_COPY_NONE, NULL, NULL, NULL, copy->error);
        } else if (!g_str_equal(*name, unfinished)) {
            copy->ok = hd_tree_link(g_file_peek_path(from), g_file_peek_path(to), copy->error);
        }
    }
}

/* A guest that boots, or that a full disk has paused, has no memory that could be resumed. */
static HD_WAITS bool stage_files(HdDesktop *desktop, const char *directory, HdStagedDesktop *staged,
                                 GError **error) {
    HdProvisioner *provisioner = desktop->provisioner;
    const GArray *layers = desktop->volume->layers;
    *staged = (HdStagedDesktop){desktop->record, hd_volume_new(NULL, directory, layers)};
    Copy copy = {desktop->directory, directory, g_array_index(layers, HdLayer, layers->len - 1).id,
                 desktop->merging_into, error};
    int64_t bytes = hd_files_bytes(desktop->directory, copy.top_layer.text);
    if (hd_free_disk_bytes(provisioner) - bytes < provisioner->options.disk_reserve_bytes) {
        return hd_fail(error, HD_ERROR_DISK_FULL,
                       "a copy of its newest %lld MiB would not leave the --disk-reserve free: "
                       "make room in the home",
                       (long long)(bytes >> 20));
    }
    bool is_booting = desktop->machine && hd_desktop_state(desktop) == HD_DESKTOP_STARTING;
    if (*desktop->record.machine_id.text) {
        change_phase(&staged->record, HD_PHASE_STOPPED, is_booting ? "booting" : "paused");
    }
    if (!is_booting || hd_machine_tell(desktop->machine, "stop", NULL, error)) {
        hd_task_offload(copy_files, &copy);
    }
    if (is_booting) {
        hd_machine_tell(desktop->machine, "cont", NULL, NULL);
    }
    return copy.ok;
}

HD_WAITS bool hd_desktop_stage(HdDesktop *desktop, const char *directory, HdStagedDesktop *staged,
                               GError **error) {
    *staged = (HdStagedDesktop){0};
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
    g_autoptr(GError) failure = NULL;
    if (!held || (hd_desktop_state(desktop) == HD_DESKTOP_RUNNING ? stage_running : stage_files)(
                     desktop, directory, staged, &failure)) {
        return true;
    }
    g_clear_pointer(&staged->volume, hd_volume_free);
    if (desktop->deleted) {
        return hd_file_remove(directory, error);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
