/* The guest's X server may end and start again, with its image's keyboard layout and screen size.
 * This notices that, puts the desktop's own back, and keeps input out until then.
 *
 * The guest program sends an event when X ends or a lock key changes, if a `sync` has asked it to
 * watch. The watch is set only on an X that has the desktop's settings, and it ends with that X.
 * So it is also a mark that outlasts a snapshot and a restart of the service. */
#pragma once

#include "common/cancel.h"
#include "desktop/machine/machine.h"
#include "input/layout.h"
#include "input/sink.h"

/* What a desktop has set, and what X starts with. */
typedef struct {
    HdLayout *layout; /* NULL where it is the image's */
    int width, height;
    int image_width, image_height;
} HdXSettings;

/* Part of a machine. All zeroes is an X of which nothing is known. */
typedef struct {
    HdXSettings settings;
    uint64_t doubts;     /* rises with whatever may have ended the watch */
    uint64_t watched_at; /* one more than `doubts` was when the watch was last seen; 0 for never */
    json_int_t pid;      /* of the X that was watched; 0 if the guest program does not say */
    uint64_t losses;     /* how often X was found gone or starting */
    bool is_lost;        /* from then until it has its settings again */
    bool lacks_layout;   /* or may */
    bool lacks_size;
    bool is_windows;   /* which has no X, and whose program stands in for one that never ends */
    bool types_layout; /* as the last `sync` said; false if it was refused */
    bool is_followed;  /* by a task in the background */
    HdLock setting_up;
} HdXServer;

/* Remembers what to put back. Takes a reference to the layout. */
void hd_x_keep(HdMachine *machine, HdXSettings settings);

/* Loads the layout that is kept. An X that is restarting gets it when it is ready. */
HD_WAITS bool hd_x_set_keyboard(HdMachine *machine, const HdLayout *layout, GError **error);

/* Sets the watch in the background, if a restart of X would lose any setting. */
void hd_x_watch_soon(HdMachine *machine);

/* Returns once X takes input and has its settings. `cancel` may be NULL. */
HD_WAITS bool hd_x_await(HdMachine *machine, HdCancel *cancel, GError **error);

/* The rest is for this folder. */

/* In the background, waits for X, puts its settings back and sets the watch. */
void hd_x_follow_soon(HdMachine *machine);

/* The guest program has sent its event, or has come or gone. */
void hd_x_doubt(HdMachine *machine);

/* An HdSink's `sync`. It leaves the watch as it is, and takes note of it. */
HD_WAITS bool hd_x_sync(HdMachine *machine, bool focus, HdKeyLocks *locks, GError **error);

/* Gives the guest program's `hello`, and takes note of it. */
HD_WAITS json_t *hd_x_greet(HdMachine *machine, GError **error);

/* Asks the guest whether X is still there, unless the watch would have told. Its event comes only
 * after the refusal of a request that X's end cut short. */
HD_WAITS bool hd_x_probe(HdMachine *machine, bool was_refused, GError **error);

/* Fails if X is known to have been lost since `losses` had this value, or is lost still. */
bool hd_x_check(const HdMachine *machine, uint64_t losses, GError **error);
