/* The device end of input: a keyboard, a tablet and, where it runs, the guest program. */
#pragma once

#include "common/error.h"

#include <stdint.h>

/* A device's queue holds this many events, counting one more for each batch (and two for a move).
 * A batch that does not fit is lost without a word. */
#define HD_SINK_QUEUE_EVENTS 64
#define HD_SINK_TEXT_CHARACTERS 256
#define HD_SINK_PROGRAMS_PATIENCE_MS 5000
#define HD_TABLET_MAX 32767

typedef enum {
    HD_BUTTON_LEFT,
    HD_BUTTON_MIDDLE,
    HD_BUTTON_RIGHT,
    HD_BUTTON_BACK,
    HD_BUTTON_FORWARD,
    HD_BUTTON_WHEEL_UP,
    HD_BUTTON_WHEEL_DOWN,
} HdButton;

typedef enum {
    HD_INPUT_KEY,
    HD_INPUT_BUTTON,
    HD_INPUT_MOVE,
} HdInputType;

typedef struct {
    HdInputType type;
    int code;  /* a key's Linux evdev code (1 to 247), or an HdButton */
    bool down; /* keys and buttons */
    int x, y;  /* moves: 0 to HD_TABLET_MAX */
} HdInputEvent;

typedef struct {
    bool caps_lock;
    bool num_lock;
} HdKeyLocks;

/* Every call may wait. Only `pause` may fail because the request is cancelled: the others are still
 * needed then, to let go of keys. */
typedef struct {
    void *data;

    /* One batch, all for the keyboard or all for the tablet, that reaches the guest together. */
    bool (*send)(void *data, const HdInputEvent *events, size_t count, GError **error);

    /* Fails with HD_ERROR_CANCELLED once the request is cancelled. A pause of 0 only checks. */
    bool (*pause)(void *data, int64_t duration_ms, GError **error);

    /* The rest are all NULL where the guest program is not there. */

    /* Returns when the guest's X server has processed all that was sent. With `focus`, the window
     * manager has too. */
    bool (*sync)(void *data, bool focus, HdKeyLocks *locks, GError **error);

    /* Types up to HD_SINK_TEXT_CHARACTERS that the layout lacks (or see `types_all`), and returns
     * when they are in. A failure may set `typed` to how many went in before it. */
    bool (*type_text)(void *data, const char *utf8, size_t *typed, GError **error);

    /* Positive is to the right. */
    bool (*scroll_sideways)(void *data, int notches, GError **error);

    /* Gives the programs with the focus and under the pointer time to act on what X has had. After
     * HD_SINK_PROGRAMS_PATIENCE_MS it returns, whether they have or not. */
    bool (*await_programs)(void *data, GError **error);

    /* The last three may be NULL where the others are not. */

    /* Whether the focus is in a program of Wine's. */
    bool (*is_wine_focused)(void *data);

    /* Whether the locks are still as the last `sync` gave them. Does not wait. */
    bool (*knows_locks)(void *data);

    /* Whether `type_text` is the quicker way for the layout's characters too, as far as the last
     * `sync` has said. Does not wait. */
    bool (*types_all)(void *data);
} HdSink;
