/* Telling what a disk file is from its own bytes, before any tool opens it. */
#pragma once

#include "common/error.h"

#include <stdint.h>

typedef struct {
    const char *driver; /* as qemu-img calls it: "qcow2", "vmdk", "vhdx", "vpc", "vdi" or "raw" */
    int64_t disk_bytes; /* that the guest sees, in whole sectors */
} HdDiskFormat;

#define HD_DISK_MAX_BYTES ((int64_t)16 << 40)

/* Fails, with the way out, for a file that is no disk, is encrypted, or names any other file. It
 * reads nothing but `fd`. `name` is how the error speaks of it. */
bool hd_disk_format_read(int fd, const char *name, HdDiskFormat *format, GError **error);
