/* What a guest does by itself and without end, such as turning a spinner or holding a long poll
 * open. It is measured before input, so that waiting for the input's effect can leave it out. */
#pragma once

#include "common/cancel.h"
#include "desktop/machine/activity.h"

/* All zeroes is a guest at rest. */
typedef struct {
    HdAnimations animations;
    int use_ppm;       /* of a host processor; 0 unless it is more than idling takes */
    int open_requests; /* on the network */
} HdBackground;

bool hd_background_is_empty(const HdBackground *background);

/* Whether it takes so much of the processor that no other work would show. */
bool hd_background_hides_work(const HdBackground *background);

/* Whether the screen's latest changes came as an animation's do, and the next is not overdue. */
bool hd_background_animates(const HdScreen *screen);

/* Watches the guest for 0.3 s, or up to 1 s on a crowded host. Work that draws nothing may be a job
 * that is about to end, so it counts only if the guest is known to be `restless`. */
HD_WAITS bool hd_background_measure(HdMachine *machine, const HdScreen *screen, bool restless,
                                    HdCancel *cancel, HdBackground *background, GError **error);
