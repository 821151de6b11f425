/* The disk file that is being imported, and its copy in our own format. */
#pragma once

#include "desktop/hardware/hardware.h"
#include "images/disk_format.h"
#include "snapshots/tool_disk.h"

/* All zeroes is a closed one, whose copy is an empty disk. */
typedef struct {
    const char *path;
    HdDiskFormat format;
    HdFirmware firmware; /* that its partitions suggest */
    bool has_bitlocker;
    uint64_t checksum;
    HdToolDisk tool;
} HdImportDisk;

/* Opens the file without changing it, and checks that it is whole, alone and bootable. It may leave
 * a file in the directory `scratch`. */
HD_WAITS bool hd_import_disk_open(HdImportDisk *disk, const char *path, const char *scratch,
                                  GError **error);
void hd_import_disk_clear(HdImportDisk *disk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdImportDisk, hd_import_disk_clear)

/* Writes and syncs the qcow2 file `target`. `variables` is NULL unless the hardware has UEFI. */
HD_WAITS bool hd_import_disk_convert(const HdImportDisk *disk, const HdHardware *hardware,
                                     GBytes *variables, const char *target, GError **error);
