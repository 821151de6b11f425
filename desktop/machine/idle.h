/* Telling rest from work on a host of any speed. A guest's idle level is the share of a host
 * processor that it uses at rest, in parts per million. It is measured once, when the template is
 * made, because only then is the guest known to have no work. No later work can raise it. */
#pragma once

#include "desktop/machine/activity.h"

/* What an emulated guest of ours uses. It stands in where no level was measured. */
#define HD_IDLE_USUAL_PPM 5000

/* The share above which a guest of this idle level is at work. */
int hd_idle_threshold_ppm(int idle_ppm);

/* The level of the machine's template. */
int hd_idle_level_ppm(const HdMachine *machine);

/* Makes this the level that the machine's states are saved with. */
void hd_idle_set_level(HdMachine *machine, int idle_ppm);

/* Waits for a booting guest, whose level is not yet known, to rest. */
typedef struct {
    int64_t needed_us;
    HdActivity window_began;

    /* Of the present stretch of even use. */
    int64_t length_us;
    int64_t ran_us;
    int lowest_ppm; /* its idle level, once it has rested */
    int highest_ppm;
} HdRest;

HdRest hd_rest_new(int64_t needed_ms, HdActivity now);

/* Takes a sample at least once a second. True once the guest's use has been low and even for
 * `needed_ms`. An even use above 15 % is either work or a slow host's idling, and must last up to
 * four minutes longer. A use above 75 % is always work. */
bool hd_rest_feed(HdRest *rest, HdActivity now);
