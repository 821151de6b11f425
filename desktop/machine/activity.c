#include "desktop/machine/activity.h"

#include "common/file.h"
#include "desktop/machine/private.h"
#include "desktop/network/network.h"

#include <fcntl.h>

static void read_thread_file(pid_t pid, pid_t thread, const char *name, char *text, size_t size) {
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", (int)pid, (int)thread, name);
    hd_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? 0 : read(fd, text, size - 1);
    text[MAX(count, 0)] = '\0';
}

static void add_thread(HdActivity *activity, pid_t pid, pid_t thread) {
    char text[128];
    char *rest = NULL;
    read_thread_file(pid, thread, "schedstat", text, sizeof text);
    int64_t ran_us = g_ascii_strtoll(text, &rest, 10) / 1000;
    int64_t waited_us = g_ascii_strtoll(rest, NULL, 10) / 1000;
    activity->work_us += ran_us + waited_us;
    activity->waited_us += waited_us;
}

int hd_activity_open_requests(const HdMachine *machine) {
    return machine->network && hd_network_awaits_reply(machine->network, g_get_monotonic_time())
               ? hd_network_open_requests(machine->network)
               : 0;
}

HdActivity hd_activity_sample(const HdMachine *machine) {
    HdActivity activity = {.time_us = g_get_monotonic_time()};
    activity.awaits_reply =
        machine->network && hd_network_awaits_reply(machine->network, activity.time_us);
    activity.open_requests = hd_activity_open_requests(machine);
    add_thread(&activity, machine->pid, machine->pid);
    for (guint i = 0; i < machine->cpu_threads->len; i++) {
        add_thread(&activity, machine->pid, g_array_index(machine->cpu_threads, pid_t, i));
    }
    return activity;
}

bool hd_activity_is_under_way(const HdMachine *machine) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", (int)machine->pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        char text[128];
        read_thread_file(machine->pid, (pid_t)g_ascii_strtoll(name, NULL, 10), "stat", text,
                         sizeof text);
        const char *state = strrchr(text, ')');
        if (state && (g_str_has_prefix(state, ") R") || g_str_has_prefix(state, ") D"))) {
            return true;
        }
    }
    return false;
}
