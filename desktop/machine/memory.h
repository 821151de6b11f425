/* A machine's main memory, seen from the host. It is a private mapping of a shared file, so the
 * pages that the guest has written are exactly the mapping's anonymous ones. These block, and may
 * run on any thread. */
#pragma once

#include "common/error.h"

#include <stdint.h>
#include <sys/types.h>

#define HD_PAGE_BYTES 4096

bool hd_page_is_zero(const void *page);

/* An empty memory file. Once sealed, nothing can write it: QEMU 7.2 insists on opening its memory
 * read-write, so no file mode could protect it. Gives -1 on failure. */
int hd_memory_file_new(int memory_mib, GError **error);
bool hd_memory_file_seal(int fd, GError **error);

/* What the process holds that it shares with no other, and what it holds in all. 0 if that cannot
 * be read. */
int64_t hd_memory_private_bytes(pid_t pid);
int64_t hd_memory_resident_bytes(pid_t pid);

/* The file that a machine maps. It starts with holes for its pages of zeroes. Reading a hole fills
 * it, and writing one fills it and also makes the private copy, so the file grows up to the size of
 * the guest's memory. All zeroes if it cannot be read. */
typedef struct {
    ino_t inode;
    int64_t bytes;
} HdBaseUsage;

HdBaseUsage hd_base_usage_of_process(pid_t pid);
HdBaseUsage hd_base_usage_of_file(int fd);

typedef struct {
    pid_t pid;
    int pagemap_fd;
    uintptr_t address;
    uint32_t page_count;
    guint8 *marks; /* for each page, whether it is still to be visited */
    int64_t marked_bytes;
} HdMemory;

/* Fails where the host does not let us read the process, as Yama does for an adopted one. `address`
 * is what an earlier opening found, or 0. */
HdMemory *hd_memory_open(pid_t pid, int memory_mib, uintptr_t address, GError **error);
void hd_memory_free(HdMemory *memory);

/* Copies any part of the process's memory, as an array of its pages, with NULL for zeroes. */
GPtrArray *hd_memory_copy(const HdMemory *memory, uintptr_t address, size_t size, GError **error);

void hd_memory_mark(HdMemory *memory, uint32_t page);

/* Marks the pages that the machine has written since it started. They must also have all of `bits`
 * in their entry of the page map, and a mark in `among` unless that is NULL. */
bool hd_memory_mark_written(HdMemory *memory, uint64_t bits, const guint8 *among, GError **error);

typedef bool (*HdPageVisitor)(uint32_t page, const void *content, void *data, GError **error);

/* Shows `visit` each marked page, in order, and removes the marks. */
bool hd_memory_visit_marked(HdMemory *memory, HdPageVisitor visit, void *data, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdMemory, hd_memory_free)
