#include "desktop/keeper/fence.h"

#include "desktop/keeper/keeper.h"

#include <glib-unix.h>
#include <sys/pidfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

enum {
    STOP_POLL_US = 1000,
    GRACE_US = HD_KEEPER_GRACE_MS * 1000,
    /* The rest of the grace is for the kernel, to deliver the signals. */
    KILL_AFTER_US = GRACE_US / 2,
    WATCHDOG_AFTER_US = GRACE_US * 3 / 4,
};

int64_t hd_keeper_now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / 1000;
}

static struct itimerspec once_at(int64_t time_us) {
    return (struct itimerspec){
        .it_value = {time_us / G_USEC_PER_SEC, time_us % G_USEC_PER_SEC * 1000}};
}

static void set_timers(const HdFence *fence) {
    struct itimerspec alarm = once_at(fence->is_closed ? 0 : fence->until_us);
    struct itimerspec watchdog =
        once_at(fence->is_closed ? 0 : fence->until_us + WATCHDOG_AFTER_US);
    timerfd_settime(fence->alarm_fd, TFD_TIMER_ABSTIME, &alarm, NULL);
    timer_settime(fence->watchdog, TIMER_ABSTIME, &watchdog, NULL);
}

static void signal_all(const HdFence *fence, int signal_number) {
    g_autoptr(GList) processes = g_hash_table_get_keys(fence->processes);
    for (const GList *item = processes; item; item = item->next) {
        pidfd_send_signal(GPOINTER_TO_INT(item->data), signal_number, NULL, 0);
    }
}

static bool has_halted(int process_fd) {
    siginfo_t change = {0};
    return waitid(P_PIDFD, (id_t)process_fd, &change, WSTOPPED | WEXITED | WNOHANG | WNOWAIT) ==
               0 &&
           change.si_pid != 0;
}

/* SIGSTOP goes to one thread, and while that one waits for a disk, the others run on. SIGKILL goes
 * to all of them. This blocks, since nothing else may happen meanwhile. */
static void halt_processes(const HdFence *fence) {
    signal_all(fence, SIGSTOP);
    g_autoptr(GList) processes = g_hash_table_get_keys(fence->processes);
    for (const GList *item = processes; item; item = item->next) {
        int process_fd = GPOINTER_TO_INT(item->data);
        while (!has_halted(process_fd)) {
            if (hd_keeper_now_us() >= fence->until_us + KILL_AFTER_US) {
                hd_process_kill(process_fd);
                break;
            }
            g_usleep(STOP_POLL_US);
        }
    }
}

bool hd_fence_check(HdFence *fence) {
    if (!fence->is_closed && fence->until_us > 0 && hd_keeper_now_us() >= fence->until_us) {
        halt_processes(fence);
        fence->is_closed = true;
        set_timers(fence);
        g_warning("the lease has ended, so every machine is stopped");
    }
    return fence->is_closed;
}

static gboolean on_alarm(int fd, GIOCondition condition, void *fence) {
    hd_fence_check(fence);
    return G_SOURCE_CONTINUE;
}

bool hd_fence_init(HdFence *fence, GError **error) {
    *fence = (HdFence){.alarm_fd = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK)};
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (fence->alarm_fd < 0 || timer_create(CLOCK_BOOTTIME, &death, &fence->watchdog) < 0) {
        return hd_fail_errno(error, "cannot make the lease's timers");
    }
    fence->processes = g_hash_table_new(NULL, NULL);
    g_unix_fd_add_full(G_PRIORITY_HIGH, fence->alarm_fd, G_IO_IN, on_alarm, fence, NULL);
    return true;
}

void hd_fence_extend(HdFence *fence, int64_t until_us) {
    hd_fence_check(fence);
    if (until_us > fence->until_us) {
        fence->until_us = until_us;
        /* The watchdog would take a lease that is long over for one that we have overslept. */
        if (!hd_fence_check(fence)) {
            set_timers(fence);
        }
    }
}

bool hd_fence_open(HdFence *fence, GError **error) {
    if (!hd_fence_check(fence)) {
        return true;
    }
    if (hd_keeper_now_us() >= fence->until_us) {
        return hd_fail(error, HD_ERROR_CONFLICT, "the machines stay stopped: the lease is over");
    }
    fence->is_closed = false;
    set_timers(fence);
    signal_all(fence, SIGCONT);
    g_message("the machines run again");
    return true;
}
