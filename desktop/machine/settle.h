/* Waiting until the guest has finished. A quiet screen is not a finished one: a program may work
 * for seconds before it draws. So the guest has settled when, for one stretch of time, no pixel has
 * changed (a blinking caret aside), its processors have been all but idle, and it has awaited no
 * reply from the network. An animation's pauses between frames do not count. */
#pragma once

#include "desktop/machine/background.h"

#define HD_SETTLE_DEFAULT_QUIET_MS 40
#define HD_SETTLE_DEFAULT_TIMEOUT_MS 10000

/* The rule alone, fed with samples. */
typedef struct {
    int64_t quiet_us;
    int64_t allowed_us; /* for which it may run in one stretch */
    HdActivity began;   /* when the present stretch did */
} HdSettler;

/* `idle_ppm` is the guest's idle level (idle.h). */
HdSettler hd_settler_new(int64_t quiet_ms, int idle_ppm, HdActivity now);

/* `changed_us` and `beat_us` are the screen's. True once the guest has rested for long enough. */
bool hd_settler_feed(HdSettler *settler, HdActivity now, int64_t changed_us, int64_t beat_us);

typedef struct {
    int64_t quiet_ms;
    int64_t timeout_ms;
    const HdRect *region; /* the pixels that count; NULL for all */
    /* What does not count; may be NULL. If that hides work, a longer quiet time stands in. */
    const HdBackground *background;
} HdSettle;

/* Running out of time is no failure: `settled` tells. `screen` is the machine's. */
HD_WAITS bool hd_settle(HdMachine *machine, HdScreen *screen, const HdSettle *options,
                        HdCancel *cancel, bool *settled, GError **error);
