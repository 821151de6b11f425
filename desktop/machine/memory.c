#include "desktop/machine/memory.h"

#include "common/file.h"
#include "desktop/hardware/command.h"
#include "desktop/host/process.h"
#include "desktop/machine/pagemap.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MEMORY_FILE_NAME "hotdesk-memory"

enum {
    SCAN_PAGES = 8192,
    BATCH_PAGES = 64, /* few enough to stay in the processor's cache until they are visited */
};

int hd_memory_file_new(int memory_mib, GError **error) {
    hd_autofd int fd = memfd_create(MEMORY_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, (off_t)memory_mib << 20) < 0) {
        hd_error_set_errno(error, "cannot make a memory file of %d MiB", memory_mib);
        return -1;
    }
    return g_steal_fd(&fd);
}

bool hd_memory_file_seal(int fd, GError **error) {
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 ||
           hd_fail_errno(error, "cannot seal a memory file");
}

static char *read_proc(pid_t pid, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", (int)pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static int64_t status_bytes(pid_t pid, const char *label) {
    g_autofree char *status = read_proc(pid, "status");
    const char *line = strstr(status, label);
    return line ? g_ascii_strtoll(line + strlen(label), NULL, 10) * 1024 : 0;
}

int64_t hd_memory_private_bytes(pid_t pid) {
    return status_bytes(pid, "\nRssAnon:");
}

int64_t hd_memory_resident_bytes(pid_t pid) {
    return status_bytes(pid, "\nVmRSS:");
}

static HdBaseUsage examine_base(pid_t pid, int fd) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", (int)pid, fd);
    struct stat status;
    return stat(path, &status) == 0 ? (HdBaseUsage){status.st_ino, status.st_blocks * 512}
                                    : (HdBaseUsage){0};
}

HdBaseUsage hd_base_usage_of_process(pid_t pid) {
    return examine_base(pid, HD_PROCESS_FIRST_FD + HD_INHERIT_MEMORY);
}

HdBaseUsage hd_base_usage_of_file(int fd) {
    return examine_base(getpid(), fd);
}

static uintptr_t find_mapping(pid_t pid, size_t size) {
    g_autofree char *maps = read_proc(pid, "maps");
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *dash = NULL;
        uintptr_t start = g_ascii_strtoull(*line, &dash, 16);
        if (strstr(*line, "/memfd:" MEMORY_FILE_NAME) &&
            g_ascii_strtoull(dash + 1, NULL, 16) - start == size) {
            return start;
        }
    }
    return 0;
}

static bool can_read(const HdMemory *memory) {
    char sample;
    return process_vm_readv(memory->pid, &(struct iovec){&sample, 1}, 1,
                            &(struct iovec){(void *)memory->address, 1}, 1, 0) == 1;
}

HdMemory *hd_memory_open(pid_t pid, int memory_mib, uintptr_t address, GError **error) {
    size_t size = (size_t)memory_mib << 20;
    g_autoptr(HdMemory) memory = g_new(HdMemory, 1);
    *memory = (HdMemory){pid, -1, address ? address : find_mapping(pid, size),
                         (uint32_t)(size / HD_PAGE_BYTES)};
    if (!can_read(memory) || sysconf(_SC_PAGESIZE) != HD_PAGE_BYTES) {
        hd_error_set(error, HD_ERROR_UNSUPPORTED, "this host does not let us read QEMU's memory");
        return NULL;
    }
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", (int)pid);
    memory->pagemap_fd = hd_file_open(path, O_RDONLY, error);
    memory->marks = g_malloc0(memory->page_count);
    return memory->pagemap_fd >= 0 ? g_steal_pointer(&memory) : NULL;
}

void hd_memory_free(HdMemory *memory) {
    hd_fd_close(&memory->pagemap_fd);
    g_free(memory->marks);
    g_free(memory);
}

void hd_memory_mark(HdMemory *memory, uint32_t page) {
    memory->marked_bytes += memory->marks[page] ? 0 : HD_PAGE_BYTES;
    memory->marks[page] = true;
}

bool hd_memory_mark_written(HdMemory *memory, uint64_t bits, const guint8 *among, GError **error) {
    uint64_t entries[SCAN_PAGES];
    for (uint32_t first = 0; first < memory->page_count; first += SCAN_PAGES) {
        uint32_t count = MIN(SCAN_PAGES, memory->page_count - first);
        off_t offset = (off_t)((memory->address / HD_PAGE_BYTES + first) * sizeof *entries);
        if (!hd_fd_read_at(memory->pagemap_fd, entries, count * sizeof *entries, offset,
                           "QEMU's page map", error)) {
            return false;
        }
        for (uint32_t i = 0; i < count; i++) {
            if (hd_pagemap_is_private(entries[i]) && (entries[i] & bits) == bits &&
                (!among || among[first + i])) {
                hd_memory_mark(memory, first + i);
            }
        }
    }
    return true;
}

typedef struct {
    HdPageVisitor visit;
    void *data;
    char *content;
    uint32_t pages[BATCH_PAGES];
    size_t count;
    struct iovec runs[BATCH_PAGES];
    size_t run_count;
} Batch;

static bool visit_batch(HdMemory *memory, Batch *batch, GError **error) {
    struct iovec local = {batch->content, batch->count * HD_PAGE_BYTES};
    if (process_vm_readv(memory->pid, &local, 1, batch->runs, batch->run_count, 0) !=
        (ssize_t)local.iov_len) {
        return hd_fail_errno(error, "cannot read the guest's memory");
    }
    for (size_t i = 0; i < batch->count; i++) {
        if (!batch->visit(batch->pages[i], batch->content + i * HD_PAGE_BYTES, batch->data,
                          error)) {
            return false;
        }
    }
    batch->count = batch->run_count = 0;
    return true;
}

static bool add_to_batch(HdMemory *memory, uint32_t page, Batch *batch, GError **error) {
    if (batch->count > 0 && batch->pages[batch->count - 1] == page - 1) {
        batch->runs[batch->run_count - 1].iov_len += HD_PAGE_BYTES;
    } else {
        void *start = (void *)(memory->address + (uintptr_t)page * HD_PAGE_BYTES);
        batch->runs[batch->run_count++] = (struct iovec){start, HD_PAGE_BYTES};
    }
    batch->pages[batch->count++] = page;
    return batch->count < BATCH_PAGES || visit_batch(memory, batch, error);
}

bool hd_memory_visit_marked(HdMemory *memory, HdPageVisitor visit, void *data, GError **error) {
    g_autofree char *content = g_malloc((size_t)BATCH_PAGES * HD_PAGE_BYTES);
    Batch batch = {visit, data, content};
    const guint8 *end = memory->marks + memory->page_count;
    for (guint8 *mark = memory->marks; (mark = memchr(mark, true, end - mark));) {
        *mark = false;
        memory->marked_bytes -= HD_PAGE_BYTES;
        if (!add_to_batch(memory, (uint32_t)(mark - memory->marks), &batch, error)) {
            return false;
        }
    }
    return visit_batch(memory, &batch, error);
}

static bool keep_page(uint32_t page, const void *content, void *pages, GError **error) {
    g_ptr_array_add(pages, hd_page_is_zero(content) ? NULL : g_memdup2(content, HD_PAGE_BYTES));
    return true;
}

/* Most of a video card's memory is zeroes, and fresh memory for a copy of those can take the host
 * longer than the rest of a snapshot. */
GPtrArray *hd_memory_copy(const HdMemory *memory, uintptr_t address, size_t size, GError **error) {
    uint32_t count = (uint32_t)(size / HD_PAGE_BYTES);
    g_autofree guint8 *marks = memset(g_malloc(count), true, count);
    HdMemory part = {memory->pid, -1, address, count, marks, (int64_t)size};
    g_autoptr(GPtrArray) pages = g_ptr_array_new_full(count, g_free);
    return hd_memory_visit_marked(&part, keep_page, pages, error) ? g_steal_pointer(&pages) : NULL;
}

bool hd_page_is_zero(const void *page) {
    static const char zeroes[HD_PAGE_BYTES];
    return memcmp(page, zeroes, HD_PAGE_BYTES) == 0;
}
