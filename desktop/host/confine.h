/* Shutting a program in before it starts, so that it reaches the descriptors that it inherits, the
 * host's programs, libraries and firmware, and nothing else. This does without GLib, as libvirt's
 * wrapper uses it too. docs/guides/security.md says what each layer stops. */
#pragma once

#include <limits.h>
#include <linux/filter.h>
#include <stdbool.h>

typedef enum {
    HD_CONFINE_NOTHING,
    HD_CONFINE_FULLY,
} HdConfinement;

enum {
    HD_CONFINE_MAX_PATHS = 32,
    HD_CONFINE_MAX_MORE_PATHS = 8,
    HD_CONFINE_MAX_FILTER_STEPS = 256,
};

typedef struct {
    struct sock_filter steps[HD_CONFINE_MAX_FILTER_STEPS];
    unsigned short count; /* 0 if there was no memory or descriptor to compile it with */
} HdConfineFilter;

typedef struct {
    HdConfinement confinement;
    /* Regular files among these descriptors can be opened again as /proc/self/fd/N, with no more
     * access than they have. */
    int first_fd;
    int fd_count;
    bool can_mount;         /* whether a trial of the mount namespace succeeded */
    char program[PATH_MAX]; /* what to execute */
    char own_libraries[PATH_MAX];
    char own_firmware[PATH_MAX];
    HdConfineFilter filter;
    const char *const *more_paths; /* that it may read, with NULL after them; or NULL */
} HdConfinePlan;

/* Before the fork. Finds `program` on PATH; one that is missing is left for exec to report. The
 * first plan that confines also tries the mount namespace in a child, and waits for that. */
void hd_confine_plan(HdConfinePlan *plan, HdConfinement confinement, const char *program,
                     int first_fd, int fd_count);

/* A part of that. */
void hd_confine_compile_filter(HdConfineFilter *compiled);

/* The rest is for a process with one thread, and makes only system calls, so it may come between
 * fork and exec. */

/* Gives up root, and enters every layer that this host has. False only if it is still root, or if
 * the plan lacks its filter. */
bool hd_confine_enter(const HdConfinePlan *plan);

/* Root becomes `nobody`, in the group that may use KVM. Any other user stays as it is. */
bool hd_confine_drop_root(void);

/* The layers. Each is false if the host lacks it, and then leaves the process able to run. */
bool hd_confine_mounts(const HdConfinePlan *plan);
bool hd_confine_landlock(const HdConfinePlan *plan);
bool hd_confine_filter(const HdConfinePlan *plan);

/* Lists what the program may read. Some of these do not exist, and a NULL follows the last. */
void hd_confine_list_paths(const HdConfinePlan *plan, const char *paths[HD_CONFINE_MAX_PATHS]);
