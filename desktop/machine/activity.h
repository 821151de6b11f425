/* Whether the guest is at work, read from the host's scheduler and from its traffic. It needs
 * nothing in the guest. */
#pragma once

#include "desktop/machine/machine.h"

/* Of the guest's processors and of QEMU's main thread, which is its devices, since they started.
 * The kernel adds to these figures only at a tick or a switch. */
typedef struct {
    int64_t time_us;   /* monotonic */
    int64_t work_us;   /* that they have run, or waited to run */
    int64_t waited_us; /* the waiting alone */
    bool awaits_reply; /* to something that it sent over the network, right now */
    int open_requests; /* on the network, if it awaits a reply to any; else 0 */
} HdActivity;

HdActivity hd_activity_sample(const HdMachine *machine);

/* A sample's `open_requests` alone, which costs next to nothing. */
int hd_activity_open_requests(const HdMachine *machine);

/* Whether any thread of QEMU's runs, waits to run or waits for the disk right now. */
bool hd_activity_is_under_way(const HdMachine *machine);
