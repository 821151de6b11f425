#include "desktop/host/host_memory.h"

#include "desktop/host/cgroup.h"

#include <unistd.h>

/* The number after `key` in a file of the kernel's; -1 if there is none. */
static int64_t read_figure(const char *directory, const char *name, const char *key) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *text = NULL;
    const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
    char *end = NULL;
    int64_t figure = found ? g_ascii_strtoll(found + strlen(key), &end, 10) : -1;
    return found && end == found + strlen(key) ? -1 : figure;
}

static int64_t room_in_control_groups(void) {
    g_autofree char *path = hd_cgroup_of(getpid());
    int64_t room = G_MAXINT64;
    for (; path && g_str_has_prefix(path, "/sys/fs/cgroup"); *strrchr(path, '/') = '\0') {
        int64_t limit = read_figure(path, "memory.max", "");
        if (limit >= 0) {
            int64_t held = read_figure(path, "memory.stat", "anon ") +
                           read_figure(path, "memory.stat", "\nshmem ");
            room = MIN(room, limit - held);
        }
    }
    return room;
}

int64_t hd_host_available_bytes(void) {
    int64_t on_host = read_figure("/proc", "meminfo", "MemAvailable:") * 1024;
    int64_t in_groups = room_in_control_groups();
    return MIN(on_host, in_groups);
}

bool hd_host_check_room_to_boot(const HdHardware *hardware, GError **error) {
    int64_t needed = ((int64_t)hardware->memory_mib << 21) + HD_MACHINE_BYTES;
    int64_t room = hd_host_available_bytes() + read_figure("/proc", "meminfo", "SwapFree:") * 1024;
    return needed <= room ||
           hd_fail(error, HD_ERROR_OUT_OF_MEMORY,
                   "not enough memory: the first boot of a guest with %d MiB takes up to %d MiB, "
                   "and the host has %d MiB; end other programs, or give the guest less",
                   hardware->memory_mib, (int)(needed >> 20), (int)(MAX(room, 0) >> 20));
}
