#include "desktop/host/confine.h"

#include <errno.h>
#include <grp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    NOBODY = 65534
};

/* Not the whole of /usr, below which a home may be. /bin is for a QEMU behind a shell script. */
static const char *const system_paths[] = {
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/share/qemu",
    "/usr/share/seabios",
    "/usr/share/OVMF",
    "/usr/share/ovmf",
    "/usr/share/edk2",
    "/usr/share/tesseract-ocr",
    "/etc/ld.so.cache",
    "/dev/null",
    "/dev/urandom",
    "/dev/kvm",
};

_Static_assert(COUNT(system_paths) + 3 + HD_CONFINE_MAX_MORE_PATHS < HD_CONFINE_MAX_PATHS,
               "the list holds these, the plan's own and a NULL");

void hd_confine_list_paths(const HdConfinePlan *plan, const char *paths[HD_CONFINE_MAX_PATHS]) {
    for (size_t i = 0; i < COUNT(system_paths); i++) {
        *paths++ = system_paths[i];
    }
    *paths++ = plan->own_libraries;
    *paths++ = plan->own_firmware;
    bool is_inherited = strncmp(plan->program, "/proc/", strlen("/proc/")) == 0;
    *paths++ = plan->program[0] == '/' && !is_inherited ? plan->program : "";
    for (size_t i = 0; plan->more_paths && i < HD_CONFINE_MAX_MORE_PATHS && plan->more_paths[i];
         i++) {
        *paths++ = plan->more_paths[i];
    }
    *paths = NULL;
}

static bool find_on_path(const char *name, char found[PATH_MAX]) {
    const char *rest = getenv("PATH");
    for (rest = rest ? rest : "/usr/bin:/bin"; *rest; rest += strspn(rest, ":")) {
        int length = (int)strcspn(rest, ":");
        char candidate[PATH_MAX];
        if (snprintf(candidate, sizeof candidate, "%.*s/%s", length, rest, name) < PATH_MAX &&
            access(candidate, X_OK) == 0 && realpath(candidate, found)) {
            return true;
        }
        rest += length;
    }
    return false;
}

/* A namespace cannot be left, and a failed one can harm: Ubuntu's AppArmor grants it, refuses the
 * mounts, and from then on also refuses /proc/self/fd/N. So a child tries it first, once. */
static bool can_mount(void) {
    static atomic_int verdict = -1;
    if (verdict < 0) {
        pid_t child = fork();
        if (child == 0) {
            _exit(hd_confine_mounts(&(HdConfinePlan){.can_mount = true}) ? 0 : 1);
        }
        int status = -1;
        while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
        }
        if (status == -1) {
            return true; /* nothing was learnt, which is no reason to give up a layer */
        }
        verdict = status == 0;
    }
    return verdict;
}

void hd_confine_plan(HdConfinePlan *plan, HdConfinement confinement, const char *program,
                     int first_fd, int fd_count) {
    *plan = (HdConfinePlan){confinement, first_fd, fd_count};
    plan->can_mount = confinement != HD_CONFINE_NOTHING && can_mount();
    if (confinement != HD_CONFINE_NOTHING) {
        hd_confine_compile_filter(&plan->filter);
    }
    if (strchr(program, '/') || !find_on_path(program, plan->program)) {
        snprintf(plan->program, sizeof plan->program, "%s", program);
    }
    /* A program in PREFIX/bin may have been installed with files of its own. */
    const char *name = strrchr(plan->program, '/');
    int prefix = name ? (int)(name - plan->program) - (int)strlen("/bin") : 0;
    if (prefix > 0 && strncmp(plan->program + prefix, "/bin", strlen("/bin")) == 0) {
        snprintf(plan->own_libraries, PATH_MAX, "%.*s/lib", prefix, plan->program);
        snprintf(plan->own_firmware, PATH_MAX, "%.*s/share/qemu", prefix, plan->program);
    }
}

bool hd_confine_drop_root(void) {
    if (geteuid() != 0) {
        return true;
    }
    struct stat kvm;
    bool has_kvm_group = stat("/dev/kvm", &kvm) == 0 && kvm.st_gid != 0;
    return setgroups(has_kvm_group ? 1 : 0, &kvm.st_gid) == 0 && setgid(NOBODY) == 0 &&
           setuid(NOBODY) == 0;
}

bool hd_confine_enter(const HdConfinePlan *plan) {
    bool confines = plan->confinement != HD_CONFINE_NOTHING;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (confines) {
        hd_confine_mounts(plan); /* while still root, which needs no user namespace for it */
    }
    if (!hd_confine_drop_root()) {
        return false;
    }
    if (confines) {
        hd_confine_landlock(plan);
        hd_confine_filter(plan);
    }
    return !confines || plan->filter.count > 0;
}
