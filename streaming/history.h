/* A screen's recent changes, and which of them were only a caret blinking.
 *
 * A blink changes nearly every pixel of a box the shape of a bar, a cell or an underscore, which no
 * digit and hardly any letter does; and it either undoes the last change there or, if upright,
 * leaves plain background and no new glyph. The second rule knows a caret's first blink in a new
 * place. */
#pragma once

#include "streaming/animations.h"
#include "streaming/patch.h"

#define HD_HISTORY_LENGTH 256

typedef struct {
    int64_t time_us;
    uint64_t seq;
    HdRect box;
    bool blink;
    uint64_t hash_before; /* of the box's pixels; 0 unless it may be a caret's */
} HdChange;

/* All zeroes is an empty one. */
typedef struct {
    HdChange ring[HD_HISTORY_LENGTH];
    uint64_t count;
    HdChange forgotten; /* the last one to leave the ring that was no blink */
} HdHistory;

/* Notes that `box` of `frame` is about to change, as of the frame's `seq`, and brings the frame's
 * carets up to date. `patch` has the new pixels, or is NULL if the whole picture is replaced. */
void hd_history_add(HdHistory *history, HdFrame *frame, const HdPatch *patch, HdRect box,
                    int64_t time_us);

/* The last change that touched `region`, and was neither a blink nor covered by `ignored`, which
 * may be NULL. All zeroes if there was none. */
const HdChange *hd_history_last_significant(const HdHistory *history, HdRect region,
                                            const HdAnimations *ignored);

/* As hd_screen_beat_us, of the changes after `after_seq`. */
int64_t hd_history_beat_us(const HdHistory *history, HdRect region, const HdAnimations *ignored,
                           uint64_t after_seq);

/* As hd_screen_animations. */
HdAnimations hd_history_animations(const HdHistory *history, int64_t since_us);
