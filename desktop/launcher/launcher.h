/* A launcher only starts and ends QEMU processes. All else goes over our own sockets, so
 * every launcher shares one code path. */
#pragma once

#include "common/task.h"
#include "desktop/hardware/command.h"

#include <sys/types.h>

typedef struct {
    const char *machine_id;
    const char *directory; /* the machine's own, for whatever the launcher must keep */
    const HdHardware *hardware;
    bool incoming;
    bool outlives_caller;
    int fds[HD_INHERIT_COUNT];
    int log_fd; /* for what QEMU prints */
} HdLaunch;

typedef struct HdLauncher HdLauncher;

struct HdLauncher {
    const char *name;
    /* Gives QEMU's process id, or -1. */
    pid_t (*start)(HdLauncher *launcher, const HdLaunch *launch, GError **error);
    /* Ends the process at once if it still runs, and forgets it. `process_fd` may be -1. */
    void (*end)(HdLauncher *launcher, const char *machine_id, int process_fd);
    void (*free)(HdLauncher *launcher);
};

/* Runs QEMU directly. */
HdLauncher *hd_launcher_new_qemu(void);

/* Runs each machine as a transient libvirt domain. `uri` names a local connection, such as
 * qemu:///system. With NULL, libvirt's QEMU driver is embedded, which a process can do once. Its
 * machines always outlive the caller. Freeing it waits until libvirt has dropped ended ones. */
HD_WAITS HdLauncher *hd_launcher_new_libvirt(const char *uri, const char *home, GError **error);

static inline void hd_launcher_free(HdLauncher *launcher) {
    launcher->free(launcher);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdLauncher, hd_launcher_free)
