/* A machine's main memory, seen from the host. It is a private mapping of a shared file, so the
 * pages that the guest has written are exactly the mapping's anonymous ones. These block, and may
 * run on any thread. */
#pragma once

#include "common/error.h"

#include <stdint.h>
#include <sys/types.h>

#define HD_PAGE_BYTES 4096

/* An empty memory file. Once sealed, nothing can write it: QEMU 7.2 insists on opening its memory
 * read-write, so no file mode could protect it. Gives -1 on failure. */
int hd_memory_file_new(int memory_mib, GError **error);
bool hd_memory_file_seal(int fd, GError **error);

/* What the process holds that it shares with no other. 0 if that cannot be read. */
int64_t hd_memory_private_bytes(pid_t pid);

/* The file that a machine maps. It starts with holes for its pages of zeroes. Reading a hole fills
 * it, and writing one fills it and also makes the private copy, so the file grows up to the size of
 * the guest's memory. All zeroes if it cannot be read. */
typedef struct {
    ino_t inode;
    int64_t bytes;
} HdBaseUsage;

HdBaseUsage hd_base_usage_of_process(pid_t pid);
HdBaseUsage hd_base_usage_of_file(int fd);

typedef struct HdMemory HdMemory;

/* Fails where the host does not let us read the process, as Yama does for an adopted one. */
HdMemory *hd_memory_open(pid_t pid, int memory_mib, GError **error);
void hd_memory_free(HdMemory *memory);

/* Since the machine started. */
bool hd_memory_has_written_at_most(HdMemory *memory, int64_t bytes);

typedef bool (*HdPageVisitor)(uint32_t page, const void *content, void *data, GError **error);

/* Shows `visit` each written page, in order. The guest must be paused. */
bool hd_memory_visit_written(HdMemory *memory, HdPageVisitor visit, void *data, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdMemory, hd_memory_free)
