/* A backup's directory, and its desktops. */
#include "service/backup/private.h"

#include "common/file.h"
#include "common/home.h"

#include <fcntl.h>
#include <sys/file.h>

enum {
    READER_POLL_MS = 1000,
    /* Desktops that are made meanwhile are taken too, but cannot keep it going for ever. */
    MAX_LATE_DESKTOPS = 100,
};

char *hd_backup_directory(const char *home, const char *id) {
    return hd_home_path(home, HD_HOME_TRASH, id);
}

char *hd_backup_path(const HdBackup *backup, const char *path) {
    const char *home = hd_provisioner_home(backup->provisioner);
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
    g_autofree char *directory = hd_backup_directory(hd_provisioner_home(provisioner), id);
    if (!hd_id_is_valid(id, "bak") || !has_reader(directory)) {
        hd_error_set(error, HD_ERROR_CONFLICT,
                     "nobody waits for this backup in the service's home: run `hotdesk home "
                     "backup` on its host, with its --home");
        return NULL;
    }
    HdBackup *backup = g_new(HdBackup, 1);
    *backup = (HdBackup){provisioner, g_steal_pointer(&directory),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         hd_provisioner_desktops(provisioner)->len + MAX_LATE_DESKTOPS,
                         g_hash_table_new_full(g_str_hash, g_str_equal, NULL, staged_free)};
    return backup;
}

static HD_WAITS void remove_after_reader(void *data) {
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
    const GPtrArray *desktops = hd_provisioner_desktops(backup->provisioner);
    for (guint i = 0; i < desktops->len && g_hash_table_size(backup->offered) < backup->max_offers;
         i++) {
        HdDesktop *desktop = desktops->pdata[i];
        if (!g_hash_table_contains(backup->offered, hd_desktop_id(desktop))) {
            g_hash_table_add(backup->offered, g_strdup(hd_desktop_id(desktop)));
            return hd_desktop_ref(desktop);
        }
    }
    return NULL;
}

HD_WAITS bool hd_backup_add_desktop(HdBackup *backup, HdDesktop *desktop, GError **error) {
    if (!has_reader(backup->directory)) {
        return hd_fail(error, HD_ERROR_CANCELLED, "nobody waits for the backup any more");
    }
    g_autofree char *directory = hd_backup_path(backup, hd_desktop_directory(desktop));
    HdStagedDesktop staged;
    bool ok = hd_desktop_stage(desktop, directory, &staged, error);
    if (staged.volume) {
        HdStagedDesktop *kept = g_memdup2(&staged, sizeof staged);
        g_hash_table_insert(backup->staged, kept->record.id.text, kept);
    }
    return ok;
}
