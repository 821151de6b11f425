/* One desktop's keyboard and pointer: its layout, where the pointer is, and who holds what down.
 *
 * Calls that take a sink must not overlap on one performer. The others may be made at any time on
 * the loop thread. A source of input, such as a connection, is named by any string, which is
 * copied. */
#pragma once

#include "common/task.h"
#include "input/action.h"
#include "input/layout.h"

typedef struct HdPerformer HdPerformer;

/* Takes a reference to `layout`. */
HdPerformer *hd_performer_new(HdLayout *layout, int screen_width, int screen_height);
void hd_performer_free(HdPerformer *performer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdPerformer, hd_performer_free)

/* Not while a call that takes a sink is under way. */
void hd_performer_set_layout(HdPerformer *performer, HdLayout *layout);

void hd_performer_set_screen(HdPerformer *performer, int width, int height);

/* Where the pointer was last put, in the screen's pixels. At first, the middle. */
HdPoint hd_performer_pointer(const HdPerformer *performer);

/* Checks all of a request's actions against the layout, before any runs. An error starts with
 * "actions[N]". */
bool hd_performer_check(const HdPerformer *performer, const GPtrArray *actions,
                        bool has_guest_program, GError **error);

/* The same for one action. Its error does not start with "actions[N]". */
bool hd_performer_check_one(const HdPerformer *performer, const HdAction *action,
                            bool has_guest_program, GError **error);

/* Performs an action that sends input. With the guest program, the guest has processed it on
 * return. However it ends, only what a `_down` action pressed is left down, for `source`.
 * `typed`, unless NULL, gets the number of characters of a `type` action's text that were sent.
 * The click of a `type` that has a point is the caller's to send first, and to wait for. */
HD_WAITS bool hd_performer_run(HdPerformer *performer, const HdSink *sink, const HdAction *action,
                               const char *source, size_t *typed, GError **error);

/* Whether `source`, or anyone for NULL, holds a key or a button. */
bool hd_performer_holds(const HdPerformer *performer, const char *source);

/* Lets go of all that `source` holds, or everyone for NULL. Works when cancelled too. */
HD_WAITS bool hd_performer_release(HdPerformer *performer, const HdSink *sink, const char *source,
                                   GError **error);

/* What is down, as a short line of ASCII to keep with a snapshot. The caller frees it. */
char *hd_performer_export(const HdPerformer *performer);

/* For a guest that was just restored or adopted: forgets all sources, and lets go of every
 * modifier and button, and of the keys in `exported`. If that is NULL or unreadable, of every key.
 */
HD_WAITS bool hd_performer_reset(HdPerformer *performer, const HdSink *sink, const char *exported,
                                 GError **error);

/* A person's key, as an X keysym. Gives that symbol whatever the person's own layout and locks are;
 * one that can't be typed is ignored. Only modifiers stay down. Any other key is pressed and
 * released on each `down`, so the person's side does the repeating and a slow link adds none. */
HD_WAITS bool hd_performer_raw_key(HdPerformer *performer, const HdSink *sink, const char *source,
                                   uint32_t keysym, bool down, GError **error);

/* The bits of a person's button mask. The first seven are RFB's. A wheel turns by one notch each
 * time that its bit goes from 0 to 1. */
enum {
    HD_MASK_LEFT = 1 << 0,
    HD_MASK_MIDDLE = 1 << 1,
    HD_MASK_RIGHT = 1 << 2,
    HD_MASK_WHEEL_UP = 1 << 3,
    HD_MASK_WHEEL_DOWN = 1 << 4,
    HD_MASK_WHEEL_LEFT = 1 << 5,
    HD_MASK_WHEEL_RIGHT = 1 << 6,
    HD_MASK_BACK = 1 << 7,
    HD_MASK_FORWARD = 1 << 8,
};

/* A person's pointer. A point off the screen counts as the nearest on it. */
HD_WAITS bool hd_performer_raw_pointer(HdPerformer *performer, const HdSink *sink,
                                       const char *source, HdPoint point, unsigned mask,
                                       GError **error);
