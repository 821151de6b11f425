/* A machine's disk: a chain of qcow2 layers, each given to QEMU as a descriptor with its backing
 * stated. No layer names another file, and QEMU can write only the top one. */
#pragma once

#include "desktop/machine/machine.h"

/* Opens the bottom of a chain ahead of time, read-only. `paths` lists layers from the base up. */
HD_WAITS bool hd_disk_preopen(HdMachine *machine, const GPtrArray *paths, GError **error);

/* Makes this chain the disk, reusing layers that are open. The machine must be paused. A layer is
 * known by its file's name, so the file may move. If QEMU refuses, the disk is as it was. */
HD_WAITS bool hd_disk_attach(HdMachine *machine, const GPtrArray *paths, GError **error);

/* The same in steps. The first only passes the files, and the guest may run. The second needs no
 * more than that QEMU has been sent the order to stop. */
typedef struct HdDiskChange HdDiskChange;
HD_WAITS HdDiskChange *hd_disk_change_new(HdMachine *machine, const GPtrArray *paths,
                                          GError **error);
HD_WAITS void hd_disk_change_send(HdDiskChange *change);
HD_WAITS bool hd_disk_change_await(HdDiskChange *change, GError **error);
void hd_disk_change_free(HdDiskChange *change);

/* Closes every layer outside this chain, and the descriptors that QEMU no longer needs. It does
 * the latter only while the guest runs. */
HD_WAITS void hd_disk_tidy(HdMachine *machine, const GPtrArray *paths);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdDiskChange, hd_disk_change_free)
