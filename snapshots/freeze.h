/* Freezing what a machine has written to its disk, and giving it an empty top layer. The new layers
 * are stored before the machine can write to them. Loop thread only. */
#pragma once

#include "desktop/machine/disk.h"
#include "snapshots/volume.h"

/* Records a volume's layers where a restarted service will find them. */
typedef bool (*HdVolumeStore)(void *data, GError **error);

/* The caller fills in the first four, and leaves the rest zero. */
typedef struct {
    HdVolume *volume;
    HdMachine *machine;
    HdVolumeStore store;
    void *data;
    GArray *layers; /* the new ones; once they are the volume's, the old ones */
    guint merged_count;
    HdDiskChange *change;
    bool is_started;
} HdFreeze;

/* Two optional steps, which shorten the pause if the disk is written already. The first is taken
 * while the guest runs, and the second once QEMU has been sent the order to stop. */
HD_WAITS bool hd_freeze_prepare(HdFreeze *freeze, GError **error);
HD_WAITS bool hd_freeze_start(HdFreeze *freeze, GError **error);

/* If `ok`, the machine must be paused and flushed, and this does what is left. Otherwise, or if
 * that fails, the disk is as it was. Gives whether it is frozen. */
HD_WAITS bool hd_freeze_end(HdFreeze *freeze, bool ok, GError **error);
