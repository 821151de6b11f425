/* A machine's disk: a chain of qcow2 layers, each given to QEMU as a descriptor with its backing
 * stated. No layer names another file, and QEMU can write only the top one. */
#pragma once

#include "desktop/machine/machine.h"

/* Opens the bottom of a chain ahead of time, read-only. `paths` lists layers from the base up. */
HD_WAITS bool hd_disk_preopen(HdMachine *machine, const GPtrArray *paths, GError **error);

/* Makes this chain the disk, reusing layers that are open. The machine must be paused. A layer is
 * known by its file's name, so the file may move. On failure the disk is as it was. */
HD_WAITS bool hd_disk_attach(HdMachine *machine, const GPtrArray *paths, GError **error);

/* Closes every layer outside this chain, and the descriptors that QEMU no longer needs. It does
 * the latter only while the guest runs. */
HD_WAITS void hd_disk_tidy(HdMachine *machine, const GPtrArray *paths);
