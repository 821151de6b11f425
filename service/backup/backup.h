/* Staging a backup: a consistent copy of a home that is in use, made of hard links wherever a file
 * no longer changes. In the copy no desktop runs. */
#pragma once

#include "provisioner/provisioner.h"

typedef struct HdBackup HdBackup;

/* HOME/trash/ID, where the next start of a service sweeps it away. The caller frees it. */
char *hd_backup_directory(const char *home, const char *id);

/* Whoever will read the copy has made that directory, and holds its flock. The copy is removed once
 * that is released, so a reader that dies leaves nothing behind. */
HdBackup *hd_backup_new(HdProvisioner *provisioner, const char *id, GError **error);
void hd_backup_free(HdBackup *backup);

/* A new reference to a desktop that has not been offered yet, or NULL. */
HdDesktop *hd_backup_next_desktop(HdBackup *backup);

/* One that runs is paused as for a snapshot, and is suspended in the copy. Input must not be under
 * way on it. One that has been deleted is no error. */
HD_WAITS bool hd_backup_add_desktop(HdBackup *backup, HdDesktop *desktop, GError **error);

/* Adds the database and all else. `entries` gets how many files and directories the copy has. */
HD_WAITS bool hd_backup_finish(HdBackup *backup, int64_t *entries, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdBackup, hd_backup_free)
