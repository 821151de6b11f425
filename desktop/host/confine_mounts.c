/* A mount namespace whose root holds only the plan's paths, read-only. */
#include "desktop/host/confine.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool write_file(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
    close(fd);
    return written;
}

static char *append_number(char *end, unsigned number) {
    unsigned scale = 1;
    while (number / scale >= 10) {
        scale *= 10;
    }
    for (; scale > 0; scale /= 10) {
        *end++ = (char)('0' + number / scale % 10);
    }
    *end++ = ' ';
    return end;
}

static bool map_to_itself(const char *map_path, unsigned id) {
    char line[32] = "";
    *append_number(append_number(line, id), id) = '1';
    return write_file(map_path, line);
}

/* The user keeps its number, and so loses the namespace's capabilities at exec. Whoever made a user
 * namespace may read the memory of all that runs in it, which quick snapshots rely on. */
static bool enter_namespace(void) {
    uid_t user = geteuid();
    gid_t group = getegid();
    if (user == 0) {
        return unshare(CLONE_NEWNS) == 0;
    }
    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0); /* else the maps belong to root */
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           write_file("/proc/self/setgroups", "deny") &&
           map_to_itself("/proc/self/uid_map", user) && map_to_itself("/proc/self/gid_map", group);
}

/* A mount on top of the root hides nothing from a process that is there already. So absolute paths
 * still lead to the host's files, while relative ones lead into the new root. */
static bool change_to_empty_directory(void) {
    int context = fsopen("tmpfs", FSOPEN_CLOEXEC);
    bool made = context >= 0 && fsconfig(context, FSCONFIG_SET_STRING, "mode", "755", 0) == 0 &&
                fsconfig(context, FSCONFIG_SET_STRING, "size", "4k", 0) == 0 &&
                fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    int root = made ? fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV) : -1;
    bool changed = root >= 0 && move_mount(root, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) == 0 &&
                   fchdir(root) == 0;
    close(root);
    close(context);
    return changed;
}

static void make_parents(const char *path) {
    char parent[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        memcpy(parent, path, (size_t)(slash - path));
        parent[slash - path] = '\0';
        mkdir(parent, 0755);
    }
}

static bool show(const char *path) {
    const char *inside = path + 1;
    struct stat status;
    if (stat(path, &status) < 0 || faccessat(AT_FDCWD, inside, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
        return true; /* the host has none, or it came with a directory above it */
    }
    make_parents(inside);
    int made = S_ISDIR(status.st_mode) ? mkdir(inside, 0755) : mknod(inside, S_IFREG | 0644, 0);
    return made == 0 && mount(path, inside, NULL, MS_BIND | MS_REC, NULL) == 0;
}

static bool furnish(const HdConfinePlan *plan) {
    const char *paths[HD_CONFINE_MAX_PATHS];
    hd_confine_list_paths(plan, paths);
    mode_t mask = umask(0);
    bool ok = show("/proc/self"); /* this process's own directory, and no other's */
    for (const char **path = paths; ok && *path; path++) {
        ok = show(*path);
    }
    umask(mask);
    /* Linux has this from 5.12 on. Before that, the files' own modes keep them from change. */
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID};
    mount_setattr(AT_FDCWD, ".", AT_RECURSIVE, &read_only, sizeof read_only);
    return ok;
}

bool hd_confine_mounts(const HdConfinePlan *plan) {
    bool entered = plan->can_mount && enter_namespace() &&
                   mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                   change_to_empty_directory() && furnish(plan) &&
                   syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0;
    return chdir("/") == 0 && entered;
}
