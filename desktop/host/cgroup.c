#include "desktop/host/cgroup.h"

#include "common/file.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ROOT "/sys/fs/cgroup"
#define SERVICE "hotdesk-service"
#define MACHINES "hotdesk-machines"
#define CONTROLLERS "+cpu +memory +pids"

enum {
    /* QEMU's own: translated code, the screen and buffers. */
    OVERHEAD_MIB = 768,
    /* QEMU's disk workers, of which it starts up to 64 for each of its loops, and the gateway. */
    OVERHEAD_TASKS = 256,
    ATTEMPTS = 3,
};

static char *read_text(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static bool has_file(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return access(path, F_OK) == 0;
}

static bool set(const char *group, const char *name, const char *value, GError **error) {
    g_autofree char *path = g_build_filename(group, name, NULL);
    hd_autofd int fd = hd_file_open(path, O_WRONLY, error);
    return fd >= 0 && hd_fd_write(fd, value, strlen(value), path, error);
}

static bool set_number(const char *group, const char *name, int64_t number, GError **error) {
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    return set(group, name, text, error);
}

char *hd_cgroup_of(pid_t pid) {
    g_autofree char *process = g_strdup_printf("/proc/%d", (int)pid);
    g_autofree char *groups = read_text(process, "cgroup");
    const char *own = groups ? strstr(groups, "0::/") : NULL;
    if (!own || !has_file(ROOT, "cgroup.controllers")) {
        return NULL;
    }
    own += strlen("0::");
    g_autofree char *path = g_strdup_printf(ROOT "%.*s", (int)strcspn(own, "\n"), own);
    return g_canonicalize_filename(path, NULL);
}

/* Only the system's manager marks the groups that it delegates. */
static bool user_manager_delegates(const char *group) {
    g_autofree char *unit = g_path_get_basename(group);
    const char *argv[] = {"systemctl", "--user", "show", "--property=Delegate", "--", unit, NULL};
    g_autofree char *answer = NULL;
    return g_spawn_sync(NULL, (GStrv)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                        NULL, NULL, &answer, NULL, NULL, NULL) &&
           g_str_equal(answer, "Delegate=yes\n");
}

/* Where systemd runs, it owns every group that it has not delegated, even one that we could write.
 */
static bool is_delegated(const char *group) {
    return !has_file("/run/systemd", "system") || getxattr(group, "user.delegate", NULL, 0) > 0 ||
           getxattr(group, "trusted.delegate", NULL, 0) > 0 || user_manager_delegates(group);
}

char *hd_cgroup_find_delegated(pid_t pid, GError **error) {
    g_autofree char *group = hd_cgroup_of(pid);
    if (!group) {
        hd_error_set(error, HD_ERROR_UNSUPPORTED, "this host has no cgroup v2 at " ROOT);
        return NULL;
    }
    if (g_str_has_suffix(group, "/" SERVICE)) {
        *strrchr(group, '/') = '\0';
    }
    if (access(group, W_OK) < 0 || !is_delegated(group)) {
        hd_error_set(error, HD_ERROR_UNSUPPORTED,
                     "the control group %s is not delegated: use the system service, or start it "
                     "with `systemd-run --user --scope -p Delegate=yes`",
                     group);
        return NULL;
    }
    g_autofree char *offered = read_text(group, "cgroup.controllers");
    g_auto(GStrv) names = g_strsplit_set(offered ? offered : "", " \n", -1);
    for (const char *const *name = HD_STRINGS("cpu", "memory", "pids"); *name; name++) {
        if (!g_strv_contains((const char *const *)names, *name)) {
            hd_error_set(error, HD_ERROR_UNSUPPORTED,
                         "the control group %s is delegated without the controller \"%s\"", group,
                         *name);
            return NULL;
        }
    }
    return g_steal_pointer(&group);
}

/* A group with controllers for its children may hold no process itself, unless it is the root. */
static bool vacate(const char *group, GError **error) {
    g_autofree char *service = g_build_filename(group, SERVICE, NULL);
    if (!has_file(group, "cgroup.type")) {
        return true;
    }
    if (!hd_directory_make(service, error)) {
        return false;
    }
    g_autofree char *text = read_text(group, "cgroup.procs");
    g_auto(GStrv) pids = g_strsplit(text ? text : "", "\n", -1);
    for (char **pid = pids; *pid && **pid; pid++) {
        set(service, "cgroup.procs", *pid, NULL); /* it may have ended */
    }
    return true;
}

static bool make_parent(const char *group, GError **error) {
    return hd_directory_make(group, error) &&
           set(group, "cgroup.subtree_control", CONTROLLERS, error);
}

/* A process may have forked while it was moved. */
bool hd_cgroup_take(const char *delegated, GError **error) {
    g_autofree char *machines = g_build_filename(delegated, MACHINES, NULL);
    for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
        GError **report = attempt == ATTEMPTS ? error : NULL;
        if (vacate(delegated, report) && make_parent(delegated, report)) {
            return make_parent(machines, error);
        }
    }
    return false;
}

char *hd_cgroup_path(const char *delegated, const char *identity_id, const char *machine_id) {
    return g_build_filename(delegated, MACHINES, identity_id, machine_id, NULL);
}

bool hd_cgroup_join(const char *path, pid_t pid, GError **error) {
    return set_number(path, "cgroup.procs", pid, error);
}

/* A page that the guest writes and its base lacks is charged twice: see hd_base_usage_of_process.
 */
bool hd_cgroup_place(const char *delegated, const char *path, pid_t pid, const HdHardware *hardware,
                     GError **error) {
    g_autofree char *present = hd_cgroup_of(pid);
    g_autofree char *identity = g_path_get_dirname(path);
    if (!present || !g_str_has_prefix(present, delegated)) {
        return true;
    }
    int64_t memory_bytes = (2 * (int64_t)hardware->memory_mib + OVERHEAD_MIB) << 20;
    /* A sweep may remove a group between its making and its filling. */
    for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
        GError **report = attempt == ATTEMPTS ? error : NULL;
        if (make_parent(identity, report) && hd_directory_make(path, report) &&
            set_number(path, "memory.max", memory_bytes, report) &&
            set_number(path, "pids.max", OVERHEAD_TASKS + hardware->cpus, report) &&
            set_number(path, "cpu.weight", (int64_t)100 * hardware->cpus, report) &&
            hd_cgroup_join(path, pid, report)) {
            return true;
        }
    }
    return false;
}

/* The kernel refuses to remove a group that is in use. */
static void remove_empty_groups(const char *parent, const char *prefix) {
    g_auto(GStrv) names = hd_directory_list(parent);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(parent, *name, NULL);
        if (g_str_has_prefix(*name, prefix)) {
            remove_empty_groups(path, "mch_");
            rmdir(path);
        }
    }
}

void hd_cgroup_sweep(const char *delegated) {
    g_autofree char *machines = g_build_filename(delegated, MACHINES, NULL);
    remove_empty_groups(machines, "idn_");
}
