/* What a disk's partition table says of how it boots, and of where Windows may be. */
#pragma once

#include "desktop/hardware/hardware.h"

#define HD_PARTITIONS_HEAD_BYTES (64 * 1024)
#define HD_PARTITIONS_SECTOR_BYTES 512

/* `head` is the disk's first HD_PARTITIONS_HEAD_BYTES, or all of a smaller one. Fails for a disk
 * that nothing could boot, or that ends before its partitions do. `name` is for the error. */
bool hd_partitions_read(GBytes *head, int64_t disk_bytes, const char *name, HdFirmware *firmware,
                        GError **error);

/* The offsets, as int64_t, of the first 16 partitions whose type Windows installs on. */
GArray *hd_partitions_list_windows(GBytes *head);

/* `sector` is a partition's first. */
bool hd_partitions_is_bitlocker(GBytes *sector);
