#include "desktop/tracking/soft_dirty.h"

#include "common/file.h"
#include "desktop/machine/pagemap.h"

#include <fcntl.h>

#define CLEAR_SOFT_DIRTY "4"

/* A kernel without the bits also accepts the order to clear them, so look at a page of our own. */
bool hd_soft_dirty_is_offered(void) {
    uint64_t entry = 0;
    hd_autofd int pagemap = hd_file_open("/proc/self/pagemap", O_RDONLY, NULL);
    off_t offset = (off_t)((uintptr_t)&entry / HD_PAGE_BYTES * sizeof entry);
    return hd_fd_read_at(pagemap, &entry, sizeof entry, offset, "our page map", NULL) &&
           (entry & HD_PAGEMAP_SOFT_DIRTY);
}

bool hd_soft_dirty_mark(HdMemory *memory, GError **error) {
    return hd_memory_mark_written(memory, HD_PAGEMAP_SOFT_DIRTY, NULL, error);
}

bool hd_soft_dirty_clear(const HdMemory *memory, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/clear_refs", (int)memory->pid);
    hd_autofd int fd = hd_file_open(path, O_WRONLY, error);
    return fd >= 0 && hd_fd_write(fd, CLEAR_SOFT_DIRTY, strlen(CLEAR_SOFT_DIRTY), path, error);
}
