/* A machine: one QEMU process, which outlives the service. Loop thread only. A task that uses one
 * across a wait holds a reference; once the process is gone, every call on it fails. */
#pragma once

#include "common/id.h"
#include "desktop/launcher/launcher.h"
#include "desktop/tracking/mechanism.h"
#include "streaming/screen.h"

typedef struct HdMachine HdMachine;
typedef struct HdKeyGuard HdKeyGuard;

/* Where machines run. It must outlive them. */
typedef struct {
    HdLauncher *launcher;
    char *directory; /* each machine has its sockets and log in a directory below this */
    bool outlives_caller;
    char *cgroup;          /* the delegated one, or NULL */
    HdKeyGuard *key_guard; /* or NULL */
    HdTracking tracking;
} HdMachineHost;

typedef enum {
    HD_MACHINE_EXITED, /* by itself: hd_machine_fate says how */
    HD_MACHINE_POWERED_OFF,
    HD_MACHINE_REBOOTED,
    HD_MACHINE_STATUS_CHANGED, /* it stopped or went on unasked: hd_machine_status says which */
} HdMachineEvent;

typedef void (*HdMachineListener)(HdMachineEvent event, void *data);

/* Starts a paused machine with no disk, whose memory is a private copy of `memory_fd`. With
 * `incoming` it waits for a saved state. A failure leaves no process or file. */
HD_WAITS HdMachine *hd_machine_start(const HdMachineHost *host, const HdHardware *hardware,
                                     int memory_fd, const HdFirmwareFiles *firmware, bool incoming,
                                     GError **error);

/* Connects to a machine that an earlier service started, and leaves it as it is. */
HD_WAITS HdMachine *hd_machine_adopt(const HdMachineHost *host, const char *id,
                                     const HdHardware *hardware, GError **error);

/* Whether a machine that is not adopted has surely ended. False if there is no telling. */
bool hd_machine_is_gone(const HdMachineHost *host, const char *id);

/* The paths that a machine that is not adopted has open; none if it cannot be found. */
HD_WAITS GStrv hd_machine_list_open_files(const HdMachineHost *host, const char *id);

/* Ends a machine that is not adopted, and removes its files. */
HD_WAITS void hd_machine_discard(const HdMachineHost *host, const char *id);

/* Ends the process at once, waits for that, and removes its files. No event follows. */
HD_WAITS void hd_machine_end(HdMachine *machine);

/* Dropping the last reference disconnects, and leaves the process as it is. */
HdMachine *hd_machine_ref(HdMachine *machine);
void hd_machine_unref(HdMachine *machine);

/* Draws the machine on `screen` and tells `listener` of its events, until called with NULLs. */
void hd_machine_bind(HdMachine *machine, HdScreen *screen, HdMachineListener listener, void *data);

/* Gives it a control group among the identity's, if the host has any. That takes the kernel some
 * milliseconds, so it is done in the background. */
void hd_machine_place_soon(HdMachine *machine, const char *identity_id);

const char *hd_machine_id(const HdMachine *machine);
const HdHardware *hd_machine_hardware(const HdMachine *machine);
pid_t hd_machine_pid(const HdMachine *machine);

/* NULL while the process runs. Afterwards how it ended, with QEMU's own last words. */
const char *hd_machine_fate(const HdMachine *machine);

/* One QMP command; takes `arguments`, which may be NULL. `hd_machine_ask` gives its result, and
 * sends `fd` with it unless that is -1. */
HD_WAITS json_t *hd_machine_ask(HdMachine *machine, const char *command, json_t *arguments, int fd,
                                GError **error);
HD_WAITS bool hd_machine_tell(HdMachine *machine, const char *command, json_t *arguments,
                              GError **error);

/* Gives QEMU a copy of `fd`, for one later command to use by `name`. */
HD_WAITS bool hd_machine_pass_fd(HdMachine *machine, const char *name, int fd, GError **error);

/* Gives QEMU a copy of `fd`, and returns a path under which QEMU can open it. */
HD_WAITS char *hd_machine_pass_file(HdMachine *machine, int fd, GError **error);

/* QEMU's run state, such as "running", "paused", "shutdown" or "io-error". */
HD_WAITS char *hd_machine_status(HdMachine *machine, GError **error);

/* Whether it has stopped though we did not ask it to. Its screen then says nothing of its guest. */
bool hd_machine_has_stalled(const HdMachine *machine);

/* The end of what the guest wrote to its serial console. */
HD_WAITS char *hd_machine_console(HdMachine *machine);

/* Returns once the screen shows all that the guest has drawn so far. */
HD_WAITS bool hd_machine_flush_screen(HdMachine *machine, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdMachine, hd_machine_unref)
