/* Moving a machine's state through a socket of ours. */
#pragma once

#include "desktop/machine/machine.h"

/* Whether the guest may run while its memory is sent. */
bool hd_migration_is_live(const HdMachine *machine);

/* Starts a migration into `fd`, after pausing a guest that may not run meanwhile. */
HD_WAITS bool hd_migration_start_out(HdMachine *machine, int fd, GError **error);

/* Returns when the guest is paused and its disk flushed, with only the last of its state to send.
 * A guest that changes its memory faster than it is sent is paused early. `paused_at_us` gets the
 * monotonic time of the pause. */
HD_WAITS bool hd_migration_await_pause(HdMachine *machine, int64_t *paused_at_us, GError **error);

/* Sends the rest. The guest stays paused. */
HD_WAITS bool hd_migration_finish_out(HdMachine *machine, GError **error);

/* Ends an outgoing migration, if there is one. */
HD_WAITS void hd_migration_cancel(HdMachine *machine);

/* Makes a waiting machine listen for its state; gives away the socket to write that to; and waits
 * until it is loaded. The machine stays paused. */
HD_WAITS bool hd_migration_start_in(HdMachine *machine, GError **error);
int hd_migration_take_socket(HdMachine *machine);
HD_WAITS bool hd_migration_finish_in(HdMachine *machine, GError **error);
