/* A file in the guest, read or written in pieces with the rights of the desktop's user. A relative
 * path starts at that user's home. */
#pragma once

#include "desktop/machine/machine.h"

#define HD_FILE_PATH_MAX_BYTES 4095

typedef struct HdGuestFile HdGuestFile;

HD_WAITS HdGuestFile *hd_guest_file_open(HdMachine *machine, const char *path, GError **error);

HD_WAITS bool hd_guest_file_seek(HdGuestFile *file, int64_t offset, GError **error);

/* The next piece; an empty one at the end. */
HD_WAITS GBytes *hd_guest_file_read(HdGuestFile *file, GError **error);

/* What is written takes the place of `path` on commit. Until then the old file is untouched. */
HD_WAITS HdGuestFile *hd_guest_file_create(HdMachine *machine, const char *path, GError **error);
HD_WAITS bool hd_guest_file_write(HdGuestFile *file, const void *data, size_t size, GError **error);
HD_WAITS bool hd_guest_file_commit(HdGuestFile *file, GError **error);

/* Closes the files, and removes the drafts, of uploads that a service did not live to finish. It
 * must come before this service's first upload, and does nothing the second time. */
HD_WAITS void hd_guest_file_sweep(HdMachine *machine);

/* Drops what was written and not committed. */
HD_WAITS void hd_guest_file_free(HdGuestFile *file);

/* The cast hides the call from the lint stage: whoever uses this needs HD_WAITS. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdGuestFile, (void (*)(HdGuestFile *))hd_guest_file_free)
