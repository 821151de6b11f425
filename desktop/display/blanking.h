/* Noticing that the guest has turned its output off. QEMU has no message for that. It puts up a
 * picture of its own, which 7.2 does not even send. */
#pragma once

#include "desktop/machine/machine.h"

bool hd_blanking_is_placeholder(const HdPixels *pixels);

/* All zeroes is a new one. */
typedef struct {
    json_int_t commands; /* that the guest had given its GPU at the last poll */
    json_int_t commands_checked;
    unsigned unused_ticks;
} HdBlanking;

/* Call it each second: it says whether to poll. Polling is nearly all that an idle desktop costs
 * the service, so a screen that has not been drawn on or waited for is polled seldom. */
bool hd_blanking_tick(HdBlanking *blanking);

static inline void hd_blanking_note_use(HdBlanking *blanking) {
    blanking->unused_ticks = 0;
}

/* Whether the screen, of this size, has gone blank. Looking takes some milliseconds, so it looks
 * only once after the guest has drawn and then stopped. */
HD_WAITS bool hd_blanking_poll(HdBlanking *blanking, HdMachine *machine, int width, int height);

/* The last answer may be out of date, so look again. */
static inline void hd_blanking_doubt(HdBlanking *blanking) {
    blanking->commands_checked = -1;
}
