/* QMP, for machine.c. The commands that others use are in machine.h. */
#pragma once

#include "desktop/machine/machine.h"

/* An HdChannelEvent whose data is the machine. */
void hd_monitor_on_event(const json_t *message, void *data);

/* Opens the conversation, and learns the machine's threads, ports and disk nodes. */
HD_WAITS bool hd_monitor_greet(HdMachine *machine, GError **error);
