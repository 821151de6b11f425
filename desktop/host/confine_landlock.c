/* A Landlock domain. Besides what its rules say, it keeps a process from tracing any other, and
 * from the descriptors and memory of others in /proc. */
#include "desktop/host/confine.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel may be newer than its headers. */
#define ACCESS_TRUNCATE (UINT64_C(1) << 14)
#define ACCESS_IOCTL_DEVICE (UINT64_C(1) << 15)
#define ACCESS_BIND_AND_CONNECT_TCP UINT64_C(3)
#define SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS UINT64_C(3)

typedef struct {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
} Restrictions;

static Restrictions choose_restrictions(long version) {
    Restrictions all = {LANDLOCK_ACCESS_FS_REFER - 1};
    all.files |= version >= 2 ? LANDLOCK_ACCESS_FS_REFER : 0;
    all.files |= version >= 3 ? ACCESS_TRUNCATE : 0;
    all.network = version >= 4 ? ACCESS_BIND_AND_CONNECT_TCP : 0;
    all.files |= version >= 5 ? ACCESS_IOCTL_DEVICE : 0;
    all.scopes = version >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0;
    return all;
}

/* A rule that is refused allows nothing. Memory files take none, and need none. */
static void allow(int ruleset, int fd, uint64_t access) {
    struct landlock_path_beneath_attr rule = {access, fd};
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static void allow_path(int ruleset, const char *path, uint64_t known) {
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0) {
        uint64_t access = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE;
        access |= S_ISDIR(status.st_mode) ? LANDLOCK_ACCESS_FS_READ_DIR : 0;
        access |= S_ISCHR(status.st_mode) ? LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_IOCTL_DEVICE : 0;
        allow(ruleset, fd, access & known);
    }
    close(fd);
}

static void allow_inherited(int ruleset, int fd, uint64_t known) {
    struct stat status;
    if (fstat(fd, &status) == 0 && !S_ISDIR(status.st_mode)) {
        int mode = fcntl(fd, F_GETFL) & O_ACCMODE;
        uint64_t access = mode != O_WRONLY ? LANDLOCK_ACCESS_FS_READ_FILE : 0;
        access |= mode != O_RDONLY ? LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE : 0;
        allow(ruleset, fd, access & known);
    }
}

bool hd_confine_landlock(const HdConfinePlan *plan) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    Restrictions all = choose_restrictions(version);
    int ruleset = version > 0 ? (int)syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0) : -1;
    if (ruleset < 0) {
        return false;
    }
    const char *paths[HD_CONFINE_MAX_PATHS];
    hd_confine_list_paths(plan, paths);
    for (const char **path = paths; *path; path++) {
        allow_path(ruleset, *path, all.files);
    }
    allow_path(ruleset, "/proc/self", all.files);
    for (int i = 0; i < plan->fd_count; i++) {
        allow_inherited(ruleset, plan->first_fd + i, all.files);
    }
    bool entered = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                   syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
    close(ruleset);
    return entered;
}
