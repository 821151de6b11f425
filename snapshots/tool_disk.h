/* Disks that no machine has open, reached through qemu-img. */
#pragma once

#include "common/json.h"
#include "common/task.h"

/* A disk as qemu-img is told of it. It reaches only the files that were added. All zeroes is an
 * empty one. */
typedef struct {
    GArray *fds;
    json_t *top;
} HdToolDisk;

void hd_tool_disk_clear(HdToolDisk *disk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdToolDisk, hd_tool_disk_clear)

/* Puts a file of this format on top, and takes `fd`. The backing that it names is never opened. */
void hd_tool_disk_add(HdToolDisk *disk, const char *format, int fd);

/* What to call it on a command line whose first descriptors are `disk->fds`. */
char *hd_tool_disk_name(const HdToolDisk *disk);

/* For a small range of whole sectors. Writing needs a top file that any user may write.
 * `exit_status` gets qemu-img's if that ran, and may be NULL. */
HD_WAITS GBytes *hd_tool_disk_read(const HdToolDisk *disk, int64_t offset, size_t size,
                                   int *exit_status, GError **error);
HD_WAITS bool hd_tool_disk_write(const HdToolDisk *disk, int64_t offset, GBytes *content,
                                 GError **error);
