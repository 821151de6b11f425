/* A control group for each machine, where the host delegates a cgroup v2 to the service:
 *
 *   DELEGATED/hotdesk-service                      the service, and machines that wait in a pool
 *   DELEGATED/hotdesk-machines/IDENTITY/MACHINE    a desktop's QEMU and its gateway
 *
 * Siblings have equal weights, so a busy host's processors are shared first between the service and
 * the machines, then among identities, and then among each one's machines. All of these block. */
#pragma once

#include "desktop/hardware/hardware.h"

#include <sys/types.h>

/* The directory of the group that the process is in; NULL without cgroup v2. */
char *hd_cgroup_of(pid_t pid);

/* The group that is delegated to that process. The error says why there is none. */
char *hd_cgroup_find_delegated(pid_t pid, GError **error);

/* Moves the group's processes out of the way, and turns its controllers on. */
bool hd_cgroup_take(const char *delegated, GError **error);

char *hd_cgroup_path(const char *delegated, const char *identity_id, const char *machine_id);

/* Makes the group at such a path, with limits that fit the hardware, and moves QEMU there. One that
 * is outside the delegated group, as under the system's libvirt, is left where it is. */
bool hd_cgroup_place(const char *delegated, const char *path, pid_t pid, const HdHardware *hardware,
                     GError **error);

bool hd_cgroup_join(const char *path, pid_t pid, GError **error);

/* Removes the groups whose machines have ended. */
void hd_cgroup_sweep(const char *delegated);
