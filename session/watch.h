/* Following the guest's reaction to input, from one request to the next: whether it is still owed a
 * wait, what the guest does by itself, and what each caller saw last. Private to this folder. */
#pragma once

#include "session/run.h"

typedef struct HdWatch HdWatch;

HdWatch *hd_watch_new(void);
void hd_watch_free(HdWatch *watch);

/* Lets go of the frames that it keeps. */
void hd_watch_forget_frames(HdWatch *watch);

/* Waits for earlier input to take effect, if `action` needs that. It may leave a warning. */
HD_WAITS bool hd_watch_await_input(HdRun *run, const HdAction *action, GError **error);

/* Call these before and after an action that the guest may react to. */
HD_WAITS bool hd_watch_before_input(HdRun *run, GError **error);
void hd_watch_after_input(HdRun *run, HdActionKind kind);

/* Sets `settle` in a look that has not asked for it, if there is input that has not yet settled. */
void hd_watch_plan_look(const HdRun *run, HdObserveOptions *look);

/* Waits as `look` says, for the pixels in `region` (NULL: all). */
HD_WAITS bool hd_watch_settle(HdRun *run, const HdObserveOptions *look, const HdRect *region,
                              bool *settled, GError **error);

/* Notes how the wait for a picture ended. */
void hd_watch_conclude(HdRun *run, bool settled);

/* The screen as the caller knows it: at its last picture, or just before its last input. The getter
 * gives a new reference, and the present frame if there is none. */
void hd_watch_note_seen(HdRun *run, HdFrame *frame);
HdFrame *hd_watch_last_seen(const HdRun *run);
