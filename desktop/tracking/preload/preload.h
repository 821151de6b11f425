/* A small library that the dynamic linker loads into QEMU, for what only that process can do. It
 * makes a userfaultfd for the service to take, and discards the guest's free pages. */
#pragma once

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HD_PRELOAD_VARIABLE "LD_PRELOAD=/proc/self/fd/11"

enum {
    HD_PRELOAD_LIBRARY_FD = 11,
    HD_PRELOAD_USERFAULT_FD = 63, /* above all that QEMU inherits */

    /* A file with a uint32_t for each chunk of the guest's memory: how often pages of it were
     * dropped. */
    HD_PRELOAD_DISCARDS_FD = 255,
    HD_PRELOAD_CHUNK_BYTES = 2 * 1024 * 1024,

    /* The kernel may be newer than its headers. */
    HD_UFFD_WP_SHMEM = 1 << 12,
    HD_UFFD_WP_UNPOPULATED = 1 << 13,
    HD_UFFD_WP_ASYNC = 1 << 15, /* the kernel notes each write itself, and nobody has to answer */
};

/* Needs no privilege. Gives -1 before Linux 6.7, and where a seccomp filter refuses it. */
static inline int hd_preload_make_userfault(void) {
    int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    struct uffdio_api api = {UFFD_API,
                             HD_UFFD_WP_SHMEM | HD_UFFD_WP_UNPOPULATED | HD_UFFD_WP_ASYNC};
    if (fd >= 0 && ioctl(fd, UFFDIO_API, &api) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}
