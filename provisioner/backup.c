/* A backup's directory, and its desktops. */
#include "provisioner/backup_private.h"

#include "common/file.h"
#include "provisioner/admission.h"
#include "snapshots/files.h"
#include "snapshots/tree.h"

#include <fcntl.h>
#include <gio/gio.h>
#include <sys/file.h>

enum {
    READER_POLL_MS = 1000,
    /* Desktops that are made meanwhile are taken too, but cannot keep it going for ever. */
    MAX_LATE_DESKTOPS = 100,
};

char *hd_backup_directory(const char *home, const char *id) {
    return g_build_filename(home, "trash", id, NULL);
}

char *hd_backup_path(const HdBackup *backup, const char *path) {
    const char *home = backup->provisioner->options.home;
    g_assert(g_str_has_prefix(path, home));
    return g_build_filename(backup->directory, path + strlen(home), NULL);
}

static bool has_reader(const char *directory) {
    hd_autofd int fd = hd_file_open(directory, O_RDONLY | O_DIRECTORY, NULL);
    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0;
}

static void staged_free(void *data) {
    HdStagedDesktop *staged = data;
    hd_volume_free(staged->volume);
    g_free(staged);
}

HdBackup *hd_backup_new(HdProvisioner *provisioner, const char *id, GError **error) {
    g_autofree char *directory = hd_backup_directory(provisioner->options.home, id);
    if (!hd_id_is_valid(id, "bak") || !has_reader(directory)) {
        hd_error_set(error, HD_ERROR_CONFLICT,
                     "nobody waits for this backup in the service's home: run `hotdesk home "
                     "backup` on its host, with its --home");
        return NULL;
    }
    HdBackup *backup = g_new(HdBackup, 1);
    *backup = (HdBackup){provisioner, g_steal_pointer(&directory),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         provisioner->desktops->len + MAX_LATE_DESKTOPS,
                         g_hash_table_new_full(g_str_hash, g_str_equal, NULL, staged_free)};
    return backup;
}

static void remove_after_reader(void *data) {
    g_autofree HdBackup *backup = data;
    g_autofree char *directory = backup->directory;
    while (has_reader(directory)) {
        hd_task_sleep_ms(READER_POLL_MS);
    }
    hd_provisioner_discard(backup->provisioner, HD_STRINGS(directory));
}

void hd_backup_free(HdBackup *backup) {
    g_clear_pointer(&backup->offered, g_hash_table_unref);
    g_clear_pointer(&backup->staged, g_hash_table_unref);
    hd_task_start(remove_after_reader, backup);
}

HdDesktop *hd_backup_next_desktop(HdBackup *backup) {
    const GPtrArray *desktops = backup->provisioner->desktops;
    for (guint i = 0; i < desktops->len && g_hash_table_size(backup->offered) < backup->max_offers;
         i++) {
        HdDesktop *desktop = desktops->pdata[i];
        if (!g_hash_table_contains(backup->offered, desktop->record.id.text)) {
            g_hash_table_add(backup->offered, g_strdup(desktop->record.id.text));
            return hd_desktop_ref(desktop);
        }
    }
    return NULL;
}

static void change_state(HdDesktopRecord *record, HdDesktopState state, const char *was) {
    g_autofree char *reason = g_strdup_printf("it was %s when its home was backed up", was);
    record->machine_id = (HdId){0};
    hd_desktop_record_set_state(record, state, HD_CAUSE_BACKUP, reason);
}

static bool stage_running(HdDesktop *desktop, const char *directory, HdStagedDesktop *staged,
                          GError **error) {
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
    change_state(&staged->record, HD_DESKTOP_SUSPENDED, "running");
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
static bool stage_files(HdDesktop *desktop, const char *directory, HdStagedDesktop *staged,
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
    bool is_booting = desktop->machine && desktop->record.state == HD_DESKTOP_STARTING;
    if (*desktop->record.machine_id.text) {
        change_state(&staged->record, HD_DESKTOP_STOPPED, is_booting ? "booting" : "paused");
    }
    if (!is_booting || hd_machine_tell(desktop->machine, "stop", NULL, error)) {
        hd_task_offload(copy_files, &copy);
    }
    if (is_booting) {
        hd_machine_tell(desktop->machine, "cont", NULL, NULL);
    }
    return copy.ok;
}

bool hd_backup_add_desktop(HdBackup *backup, HdDesktop *desktop, GError **error) {
    if (!has_reader(backup->directory)) {
        return hd_fail(error, HD_ERROR_CANCELLED, "nobody waits for the backup any more");
    }
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
    if (!held) {
        return true;
    }
    g_autofree char *directory = hd_backup_path(backup, desktop->directory);
    g_autoptr(GError) failure = NULL;
    HdStagedDesktop staged = {0};
    if ((desktop->record.state == HD_DESKTOP_RUNNING ? stage_running : stage_files)(
            desktop, directory, &staged, &failure)) {
        HdStagedDesktop *kept = g_memdup2(&staged, sizeof staged);
        g_hash_table_insert(backup->staged, kept->record.id.text, kept);
        return true;
    }
    g_clear_pointer(&staged.volume, hd_volume_free);
    if (desktop->deleted) {
        return hd_file_remove(directory, error);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
