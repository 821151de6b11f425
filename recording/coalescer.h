/* Coalesces a person's raw keys and pointer into the actions that a reader expects: typed text,
 * chords, clicks, drags and scrolls. Moves alone make none. */
#pragma once

#include "input/action.h"

#define HD_COALESCER_MAX_TEXT_BYTES 1024

/* All zeroes is an empty one; the fields are private. */
typedef struct {
    unsigned modifiers;
    unsigned buttons;
    bool is_open;
    HdAction action;
    HdPoint points[2];
    char text[HD_COALESCER_MAX_TEXT_BYTES + 8];
    char keys[128];
    int64_t pressed_ms;
} HdCoalescer;

/* True if the event begins an action; the one before it, if any, is then given in `finished`. */
bool hd_coalescer_feed(HdCoalescer *coalescer, const HdRawEvent *event, int64_t now_ms,
                       json_t **finished);

/* Ends the open action, and gives its native form; NULL if there is none. */
json_t *hd_coalescer_finish(HdCoalescer *coalescer);
