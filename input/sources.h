/* The inside of a performer: who holds what down. Private to this folder. */
#pragma once

#include "input/performer.h"
#include "input/peripherals.h"

typedef struct {
    HdPressed pressed;
    unsigned wheel_mask; /* the wheel's bits in a person's last button mask */
} HdSourceState;

/* The last click of an action's. */
typedef struct {
    HdButton button;
    HdPoint point;
    int64_t time_us; /* when the guest had it at the latest; 0 if there was none */
} HdLastClick;

struct HdPerformer {
    HdPeripherals devices;
    GHashTable *states; /* of HdSourceState, by source; only those that hold something down */
    HdLastClick last_click;
};

/* What `source` holds, to be changed. Valid until the next `hd_performer_finish`. */
HdSourceState *hd_performer_source_state(HdPerformer *performer, const char *source);

/* Takes a key or a button from all who hold it. */
void hd_performer_disown(HdPerformer *performer, HdInputType type, int code);

/* Ends every call that sent input, whether that went well (`ok`) or set `error`: lets go of all
 * that no one holds, without the guest program if that has failed. Gives the outcome of the whole.
 * `error` must not be NULL. */
HD_WAITS bool hd_performer_finish(HdPerformer *performer, const HdSink *sink, bool ok,
                                  GError **error);
