/* A request while it runs. Private to this folder. */
#pragma once

#include "desktop/machine/settle.h"
#include "session/private.h"
#include "session/request.h"

/* How a picture is wanted. */
typedef struct {
    HdPictureOptions picture;
    bool has_elements, has_marks; /* for hd_run_look */
    bool settle;
    int64_t quiet_ms;
    int64_t timeout_ms;
    bool has_quiet; /* the caller chose it */
    bool has_timeout;
} HdObserveOptions;

/* Which actions first wait for earlier input to settle, by the request's `settle`. */
typedef enum {
    HD_PACING_USUAL, /* pictures, readings, and keys after a click */
    HD_PACING_ALL,
    HD_PACING_NONE,
} HdPacing;

typedef struct {
    HdSession *session;
    HdClaim *claim;
    HdTurn *turn;
    HdUse use;
    HdScale scale;
    GPtrArray *actions;
    bool observes;
    HdObserveOptions look;
    HdFrame *first_frame; /* as the request began */
    HdPacing pacing;
    HdObserveOptions pace; /* only its times count: those of the waits between actions */
    bool asks_to_confirm;
    bool has_sent_input;
    HdOutcome outcome;
    size_t claimed_bytes; /* for its pictures and elements */
    size_t typed;         /* by the latest action */
    json_t *evidence;     /* more fields for the result of an action that failed; may be NULL */
    char *warning;        /* for the latest action's result; may be NULL */
} HdRun;

/* request.c. The first adds a sentence to the action's `warning`. The second runs an action, with
 * its entry in the audit record; `failure` must not be NULL. */
void hd_run_warn(HdRun *run, const char *sentence);
HD_WAITS json_t *hd_run_audited(HdRun *run, const HdAction *action, GError **failure);

/* confirm.c. The first reads `confirm`, and may refuse the request by it. The second says whether a
 * flagged action may run; `error` must not be NULL. */
bool hd_run_read_confirm(HdRun *run, const json_t *message, GError **error);
HD_WAITS bool hd_run_confirm(HdRun *run, const HdAction *action, GError **error);

/* observe.c. Reads `settle` and `observe`, once the actions have been. */
bool hd_run_read_looking(HdRun *run, const json_t *message, GError **error);

/* The options of a `screenshot` or `zoom` action, in the format that the request asks for. */
HdObserveOptions hd_observe_options_for_action(const HdRun *run, const HdAction *action);

/* Adds a picture to the outcome, and gives its `frame`. */
HD_WAITS json_t *hd_run_observe(HdRun *run, const HdObserveOptions *look, GError **error);

/* Gives what the request's `observe` adds to its reply. */
HD_WAITS json_t *hd_run_look(HdRun *run, GError **error);

/* Counts the memory of a picture or of elements against the request's limits. */
bool hd_run_claim(HdRun *run, size_t bytes, GError **error);

static inline HdRect hd_region_to_rect(HdRegion region) {
    return (HdRect){region.x0, region.y0, region.x1 - region.x0, region.y1 - region.y0};
}

/* secret.c. The first refuses a request that names a secret which is missing or not its to type. */
bool hd_run_check_secrets(HdRun *run, GError **error);
HD_WAITS json_t *hd_run_type_secret(HdRun *run, const HdAction *action, GError **error);

/* perform.c. Clicks at the point or the element of a `type` or a `type_secret`, if it has one, and
 * waits until the program has acted on that. */
HD_WAITS bool hd_run_enter_field(HdRun *run, const HdAction *action, GError **error);

/* perform.c. Runs an action that sends input, unchecked and unannounced. */
HD_WAITS json_t *hd_run_input(HdRun *run, const HdAction *action, GError **error);

/* perform.c. Runs one action, and gives what its result has beside `ok`. */
HD_WAITS json_t *hd_run_action(HdRun *run, const HdAction *action, GError **error);

/* element_actions.c. The last also makes sure that the element has taken the keyboard. */
HD_WAITS json_t *hd_run_read_elements(HdRun *run, const HdAction *action, GError **error);
HD_WAITS json_t *hd_run_wait_for_element(HdRun *run, const HdAction *action, GError **error);
HD_WAITS json_t *hd_run_click_element(HdRun *run, const HdAction *action, GError **error);
HD_WAITS bool hd_run_enter_element(HdRun *run, const HdAction *action, GError **error);

/* window_actions.c */
HD_WAITS json_t *hd_run_list_windows(HdRun *run, const HdAction *action, GError **error);
HD_WAITS json_t *hd_run_focus_window(HdRun *run, const HdAction *action, GError **error);
HD_WAITS json_t *hd_run_open(HdRun *run, const HdAction *action, GError **error);

/* The guest answers in order, so a crowd of those who only look would hold up a person's keys. */
static inline HD_WAITS HdLock *hd_run_await_turn_to_ask(HdRun *run) {
    return run->turn->is_input ? NULL : hd_lock_acquire(&run->session->asking);
}

/* text_actions.c. What is on the screen just after a key or a click is not yet the answer to it, so
 * the first lets that input settle in the action's region. The second waits until `area` differs
 * from `seen`, and also ends at the deadline, with no error. */
HD_WAITS bool hd_run_await_effect(HdRun *run, const HdAction *action, int64_t limit_ms,
                                  GError **error);
HD_WAITS bool hd_run_await_change(HdRun *run, const HdFrame *seen, HdRect area, int64_t deadline_us,
                                  GError **error);

/* text_actions.c */
HD_WAITS json_t *hd_run_read_text(HdRun *run, const HdAction *action, GError **error);
HD_WAITS json_t *hd_run_wait_for_text(HdRun *run, const HdAction *action, GError **error);
HD_WAITS json_t *hd_run_click_text(HdRun *run, const HdAction *action, GError **error);
