/* What the files of this folder share about a machine. */
#pragma once

#include "desktop/display/display.h"
#include "desktop/guest/x_server.h"
#include "desktop/input/key_guard.h"
#include "desktop/machine/channel.h"
#include "desktop/machine/machine.h"

typedef enum {
    HD_WIRE_VIRTIO = 1 << 0,
    HD_WIRE_SERIAL = 1 << 1,
} HdWire;

/* A port that leads to a program in the guest. */
typedef struct {
    HdChannel *channel;
    HdChannel *serial; /* a second way to it (serial.h), or NULL */
    int open;          /* the HdWire values that are open at the guest's end */
    bool has_answered; /* with its `capabilities`, since it was opened */
    int capabilities;
    int64_t awaited_until_us; /* while it is being asked for them; else 0 */
} HdPort;

struct HdMachine {
    const HdMachineHost *host;
    HdId id;
    HdHardware hardware;
    char *directory;
    char *log_path;
    char *cgroup; /* NULL until it is placed */
    pid_t pid;
    int process_fd;
    guint process_watch;
    char *fate;
    bool ending;
    GError *inhibition; /* inhibit.h */
    HdLock teardown;

    struct HdTpm *tpm; /* NULL if its hardware has none */

    int incoming_fd; /* where a waiting machine reads its state from */

    HdChannel *monitor;
    HdLock passing_fd; /* to the monitor */
    HdPort qga;
    HdLock asking_qga;
    HdPort data;              /* with no channel on device list 1 */
    unsigned tcp_connections; /* that `data` carries */
    HdPort guest;
    uint64_t lock_doubts;    /* rises with whatever may have changed Caps Lock or Num Lock */
    uint64_t locks_known_at; /* its value when the guest last told them; 0 for never */
    HdXServer x;
    HdHeld held;
    bool is_swept; /* of the uploads of an earlier service */
    HdDisplay *display;
    struct HdNetwork *network; /* that serves it, or NULL */

    uintptr_t memory_address; /* in its process; 0 until a capture has found it */
    HdId tracked_since;       /* the state from whose capture on its writes are tracked, if any */
    HdTracking tracked_by;
    bool protects_unwritten; /* see userfault.h */
    GArray *discards;        /* their counts at its last capture; NULL before that */
    GArray *device_memory;   /* the blocks that hd_device_memory_find has found */

    GArray *cpu_threads;    /* of pid_t */
    GPtrArray *disk_nodes;  /* the names of the open layers, oldest first */
    bool doubts_disk_nodes; /* since a command that opens or closes one went unanswered or failed */
    char migration[32];     /* the status that QEMU last announced */
    int64_t paused_at_us;   /* when QEMU last announced a pause */
    bool expects_stop;      /* since we asked for a pause or a migration */
    bool has_stalled;
    HdCondition changed; /* `fate`, `migration` or a port's `open` */

    HdMachineListener listener;
    void *listener_data;
};

/* monitor.c. Asks QEMU which ports the guest has open. Loading a state changes that unannounced. */
HD_WAITS bool hd_machine_read_ports(HdMachine *machine, GError **error);

/* disk.c. Asks QEMU for `disk_nodes`. */
HD_WAITS bool hd_disk_read_nodes(HdMachine *machine, GError **error);

/* fate.c. Waits for the process to end, however that comes about, and sets `fate`. */
HD_WAITS void hd_machine_learn_fate(HdMachine *machine);

/* fate.c. Waits for the end of a process that is dying, and reports its fate. */
HD_WAITS bool hd_machine_fail_with_fate(HdMachine *machine, GError **error);

/* monitor.c. The channel that reaches its program: the virtio one, unless only the other is open.
 */
HdChannel *hd_port_channel(const HdPort *port);

/* monitor.c. Takes note that a program has come or gone. */
void hd_port_set_open(HdMachine *machine, HdPort *port, HdWire wire, bool open);

/* port.c. As hd_channel_arrived_bytes, for the virtio ports together. */
int64_t hd_machine_arrived_bytes(const HdMachine *machine);

/* port.c. Takes `request`, and gives the whole reply of the program behind the port. */
HD_WAITS json_t *hd_machine_call_port(HdMachine *machine, HdPort *port, json_t *request,
                                      int64_t timeout_ms, GError **error);
