#include "guest/daemon/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_POLLED 64

typedef struct {
    pid_t pid;
    int pidfd;
    HdDescriptorTest wanted;
} Search;

/* A copy of the descriptor `number` if it is wanted, else -1. */
static int borrow(const Search *search, int number) {
    int fd = pidfd_getfd(search->pidfd, number, 0);
    if (fd >= 0 && !search->wanted(fd)) {
        close(fd);
        errno = 0;
        return -1;
    }
    return fd;
}

static void close_borrowed(void *entry) {
    close(((struct pollfd *)entry)->fd);
}

GArray *hd_process_borrow_all(pid_t pid, HdDescriptorTest wanted, GError **error) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) numbers = g_dir_open(path, 0, error);
    if (!numbers) {
        return NULL;
    }
    Search search = {pid, pidfd_open(pid, 0), wanted};
    if (search.pidfd < 0) {
        hd_fail(error, "cannot open process %d: %s", pid, g_strerror(errno));
        return NULL;
    }
    GArray *borrowed = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    g_array_set_clear_func(borrowed, close_borrowed);
    for (const char *number; borrowed && (number = g_dir_read_name(numbers));) {
        struct pollfd entry = {borrow(&search, (int)strtol(number, NULL, 10)), POLLIN};
        if (entry.fd >= 0) {
            g_array_append_val(borrowed, entry);
        } else if (errno != 0 && errno != EBADF) {
            hd_fail(error, "cannot look into process %d: %s", pid, g_strerror(errno));
            g_clear_pointer(&borrowed, g_array_unref);
        }
    }
    close(search.pidfd);
    return borrowed;
}

static bool is_wanted(const Search *search, int number) {
    int fd = borrow(search, number);
    return fd >= 0 && close(fd) == 0;
}

static bool read_memory(const Search *search, uintptr_t address, void *buffer, size_t size) {
    struct iovec local = {buffer, size};
    struct iovec remote = {(void *)address, size};
    return process_vm_readv(search->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool polls_wanted(const Search *search, uintptr_t address, size_t count) {
    struct pollfd polled[MAX_POLLED];
    count = MIN(count, MAX_POLLED);
    if (!read_memory(search, address, polled, count * sizeof *polled)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (polled[i].events & (POLLIN | POLLRDNORM) && is_wanted(search, polled[i].fd)) {
            return true;
        }
    }
    return false;
}

static bool selects_wanted(const Search *search, uintptr_t address, size_t count) {
    fd_set readers;
    FD_ZERO(&readers);
    count = MIN(count, FD_SETSIZE);
    if (!read_memory(search, address, &readers, (count + 7) / 8)) {
        return false;
    }
    for (int number = 0; number < (int)count; number++) {
        if (FD_ISSET(number, &readers) && is_wanted(search, number)) {
            return true;
        }
    }
    return false;
}

static char *read_thread_file(pid_t pid, const char *thread, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%s/%s", pid, thread, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static bool sleeps_on_wanted(const Search *search, const char *thread) {
    g_autofree char *call = read_thread_file(search->pid, thread, "syscall");
    char *rest = NULL;
    long number = strtol(call, &rest, 10);
    uintptr_t first = strtoul(rest, &rest, 16);
    uintptr_t second = strtoul(rest, &rest, 16);
    switch (number) {
    case SYS_poll:
    case SYS_ppoll:
    case SYS_restart_syscall: /* how a poll goes on after the process was stopped */
        return polls_wanted(search, first, second);
    case SYS_select:
    case SYS_pselect6:
        return selects_wanted(search, second, first);
    default:
        return false;
    }
}

/* The thread's counts of context switches, or NULL unless it sleeps. A stopped thread doesn't. */
static char *describe_sleep(pid_t pid, const char *thread) {
    g_autofree char *status = read_thread_file(pid, thread, "status");
    const char *switches = strstr(status, "\nvoluntary_ctxt_switches");
    return switches && strstr(status, "\nState:\tS") ? g_strconcat(thread, switches, NULL) : NULL;
}

char *hd_process_find_sleep(pid_t pid, HdDescriptorTest wanted) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    if (!threads) {
        return NULL;
    }
    Search search = {pid, pidfd_open(pid, 0), wanted};
    char *sleep = NULL;
    for (const char *thread; !sleep && (thread = g_dir_read_name(threads));) {
        if (sleeps_on_wanted(&search, thread)) {
            sleep = describe_sleep(pid, thread);
        }
    }
    close(search.pidfd);
    return sleep;
}

bool hd_process_rests_in_epoll(pid_t pid) {
    g_autofree char *thread = g_strdup_printf("%d", pid);
    g_autofree char *call = read_thread_file(pid, thread, "syscall");
    long number = strtol(call, NULL, 10);
    return number == SYS_epoll_wait || number == SYS_epoll_pwait;
}
