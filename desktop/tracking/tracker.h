/* Finds and reads the pages that a capture must compare with its parent state.
 *
 * A page that the machine has never written equals the parent's, since a load writes every page in
 * which its state differs from the base. So a machine's first capture reads every page that the
 * machine has written. It also starts the kernel's write tracking, and each later capture reads
 * only the pages written since the one before. The kernel forgets a write once it has reported it,
 * so a capture that does not finish makes the next one a first capture again.
 *
 * Pages that went back to the host are read too (discards.h).
 *
 * The kernel sees only writes that go through QEMU's page tables. QEMU must therefore never open a
 * disk with O_DIRECT, where the device writes into the guest's memory by itself. */
#pragma once

#include "desktop/machine/machine.h"
#include "desktop/machine/memory.h"

/* The most that is read in the pause, where a capture can avoid more. */
#define HD_TRACKER_PAUSE_MAX_BYTES ((int64_t)256 * 1024 * 1024)

typedef struct HdTracker HdTracker;

/* For one capture. NULL where the host does not let us read the machine's memory. */
HD_WAITS HdTracker *hd_tracker_new(HdMachine *machine, HdId parent_id);
void hd_tracker_free(HdTracker *tracker);

const HdMemory *hd_tracker_memory(const HdTracker *tracker);

/* Whether the pause would read more than HD_TRACKER_PAUSE_MAX_BYTES, for want of write tracking. */
bool hd_tracker_needs_long_pause(const HdTracker *tracker);

/* The steps of a capture. `visit` runs on a worker thread, and may see a page more than once. */

/* While the guest runs, reads as much as it takes to keep the pause short. Blocks, and may run on
 * any thread. */
bool hd_tracker_read_ahead(HdTracker *tracker, HdPageVisitor visit, void *data, GError **error);

/* Just before the pause. If the first gives true, the second is due once the guest is paused, and
 * before QEMU is asked anything else. */
bool hd_tracker_expect_pause(HdTracker *tracker);
HD_WAITS bool hd_tracker_note_pause(HdTracker *tracker, GError **error);

/* While QEMU stops, starts to track if need be, and reads what has been found so far. Blocks, and
 * may run on any thread. */
bool hd_tracker_read_known(HdTracker *tracker, HdPageVisitor visit, void *data, GError **error);

/* Once it has stopped, reads the rest. Blocks, and may run on any thread. */
bool hd_tracker_read_rest(HdTracker *tracker, HdPageVisitor visit, void *data, GError **error);

/* A port whose socket was full goes on sending in the pause, which changes the memory and the
 * devices' state. False if one may have done so since hd_tracker_expect_pause or the last call:
 * both must then be saved again, the memory by hd_tracker_read_rest. */
bool hd_tracker_was_still(HdTracker *tracker);

/* In place of those steps, before a migration: makes sure that writes are tracked from here on. */
HD_WAITS bool hd_tracker_start(HdTracker *tracker, GError **error);

/* The capture has made this state, on which the next can build. */
void hd_tracker_finish(const HdTracker *tracker, HdId state_id);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdTracker, hd_tracker_free)
