#include "desktop/tracking/preload/preload.h"

#include "desktop/machine/pagemap.h"

#include <string.h>
#include <sys/mman.h>

enum {
    PAGE_BYTES = 4096,
};

static int pagemap_fd = -1;

/* The hole that this thread has just asked for. */
static _Thread_local struct {
    int fd;
    off_t offset, bytes;
} hole;

static bool leave_for_service(int fd, int number) {
    bool is_left = fd >= 0 && dup3(fd, number, O_CLOEXEC) >= 0;
    close(fd);
    return is_left;
}

__attribute__((constructor)) static void prepare(void) {
    leave_for_service(hd_preload_make_userfault(), HD_PRELOAD_USERFAULT_FD);
    if (leave_for_service(memfd_create("hotdesk-discards", MFD_CLOEXEC), HD_PRELOAD_DISCARDS_FD)) {
        pagemap_fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    }
}

/* QEMU discards the pages that a guest reports as free by punching a hole in its memory file, and
 * then dropping its private pages. The file is sealed, and a dropped page shows the file's content
 * again, whereas the guest counts on zeroes. So this function and madvise, which replace the C
 * library's, skip the hole and drop only where the file has zeroes. */
int fallocate64(int fd, int mode, off64_t offset, off64_t bytes) {
    int seals = mode & FALLOC_FL_PUNCH_HOLE && pagemap_fd >= 0 ? fcntl(fd, F_GET_SEALS) : -1;
    if (seals < 0 || !(seals & F_SEAL_WRITE)) {
        return (int)syscall(SYS_fallocate, fd, mode, offset, bytes);
    }
    hole.fd = fd;
    hole.offset = offset;
    hole.bytes = bytes;
    return 0;
}

static bool is_private_over_zeroes(uint64_t entry, off_t offset) {
    static const char zeroes[PAGE_BYTES];
    char content[PAGE_BYTES];
    return hd_pagemap_is_private(entry) &&
           pread(hole.fd, content, PAGE_BYTES, offset) == PAGE_BYTES &&
           memcmp(content, zeroes, PAGE_BYTES) == 0;
}

static bool add_to_count(off_t offset, uint32_t addend) {
    uint32_t count = 0;
    off_t place = offset / HD_PRELOAD_CHUNK_BYTES * (off_t)sizeof count;
    if (pread(HD_PRELOAD_DISCARDS_FD, &count, sizeof count, place) < 0) {
        return false;
    }
    count += addend;
    return pwrite(HD_PRELOAD_DISCARDS_FD, &count, sizeof count, place) == sizeof count;
}

/* The count rises after the drop, for a capture that reads meanwhile. Adding nothing beforehand
 * makes sure that it can. */
static void discard_in_chunk(char *start, off_t offset, off_t pages) {
    uint64_t entries[HD_PRELOAD_CHUNK_BYTES / PAGE_BYTES];
    ssize_t size = pages * (ssize_t)sizeof *entries;
    if (pread(pagemap_fd, entries, size,
              (off_t)((uintptr_t)start / PAGE_BYTES * sizeof *entries)) != size ||
        !add_to_count(offset, 0)) {
        return;
    }
    bool has_dropped = false;
    for (off_t first = 0, end = 0; first < pages; first = ++end) {
        while (end < pages && is_private_over_zeroes(entries[end], offset + end * PAGE_BYTES)) {
            end++;
        }
        if (end > first) {
            syscall(SYS_madvise, start + first * PAGE_BYTES, (end - first) * PAGE_BYTES,
                    MADV_DONTNEED);
            has_dropped = true;
        }
    }
    add_to_count(offset, has_dropped);
}

int madvise(void *start, size_t bytes, int advice) {
    if (advice != MADV_DONTNEED || hole.bytes == 0) {
        return (int)syscall(SYS_madvise, start, bytes, advice);
    }
    for (off_t done = 0, step; done < hole.bytes && bytes == (size_t)hole.bytes; done += step) {
        step = HD_PRELOAD_CHUNK_BYTES - (hole.offset + done) % HD_PRELOAD_CHUNK_BYTES;
        step = step < hole.bytes - done ? step : hole.bytes - done;
        discard_in_chunk((char *)start + done, hole.offset + done, step / PAGE_BYTES);
    }
    hole.bytes = 0;
    return 0;
}
