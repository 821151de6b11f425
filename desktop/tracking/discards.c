#include "desktop/tracking/discards.h"

#include "common/file.h"
#include "desktop/tracking/preload/preload.h"

enum {
    CHUNK_PAGES = HD_PRELOAD_CHUNK_BYTES / HD_PAGE_BYTES
};

bool hd_discards_mark(HdMemory *memory, GArray *seen, GError **error) {
    g_autofree char *path =
        g_strdup_printf("/proc/%d/fd/%d", (int)memory->pid, HD_PRELOAD_DISCARDS_FD);
    hd_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 && errno == ENOENT) { /* the first release started it */
        return true;
    }
    g_array_set_size(seen, (memory->page_count + CHUNK_PAGES - 1) / CHUNK_PAGES);
    g_autofree uint32_t *counts = g_new0(uint32_t, seen->len);
    if (fd < 0 || pread(fd, counts, seen->len * sizeof *counts, 0) < 0) {
        return hd_fail_errno(error, "cannot list the pages that the guest has freed");
    }
    for (uint32_t chunk = 0; chunk < seen->len; chunk++) {
        if (counts[chunk] == g_array_index(seen, uint32_t, chunk)) {
            continue;
        }
        g_array_index(seen, uint32_t, chunk) = counts[chunk];
        for (uint32_t page = chunk * CHUNK_PAGES;
             page < MIN((chunk + 1) * CHUNK_PAGES, memory->page_count); page++) {
            hd_memory_mark(memory, page);
        }
    }
    return true;
}
