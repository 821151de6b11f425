/* A copy of a desktop for a backup, made of hard links wherever a file no longer changes. In the
 * copy it does not run. */
#pragma once

#include "provisioner/desktop.h"

typedef struct {
    HdDesktopRecord record;
    HdVolume *volume; /* in the copy; NULL if the desktop has been deleted */
} HdStagedDesktop;

/* One that runs is paused as for a snapshot, and is suspended in the copy. Input must not be under
 * way on it. One that has been deleted is no error. The caller frees the volume. */
HD_WAITS bool hd_desktop_stage(HdDesktop *desktop, const char *directory, HdStagedDesktop *staged,
                               GError **error);
