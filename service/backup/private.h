/* What the two halves of staging a backup share. */
#pragma once

#include "provisioner/saving/staging.h"
#include "service/backup/backup.h"

struct HdBackup {
    HdProvisioner *provisioner;
    char *directory;
    GHashTable *offered; /* desktops' ids */
    guint max_offers;
    GHashTable *staged; /* HdStagedDesktop, by id */
};

/* Where a path below the home lies in the copy. The caller frees it. */
char *hd_backup_path(const HdBackup *backup, const char *path);
