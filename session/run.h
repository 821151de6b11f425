/* A request while it runs. Private to this folder. */
#pragma once

#include "desktop/machine/settle.h"
#include "session/private.h"
#include "session/request.h"

/* How a picture is wanted. */
typedef struct {
    HdPictureOptions picture;
    bool settle;
    int64_t quiet_ms;
    int64_t timeout_ms;
} HdObserveOptions;

typedef struct {
    HdSession *session;
    HdClaim *claim;
    HdTurn *turn;
    HdUse use;
    HdScale scale;
    GPtrArray *actions;
    bool observes;
    HdObserveOptions look;
    HdFrame *first_frame;  /* as the request began */
    HdFrame *before_input; /* just before its latest input; NULL if it has sent none */
    HdOutcome outcome;
    size_t picture_bytes;
    size_t typed;     /* by the latest action */
    json_t *evidence; /* more fields for the result of an action that failed; may be NULL */
} HdRun;

/* observe.c. `observe` may be NULL, for the defaults. */
bool hd_observe_options_parse(const json_t *observe, const HdScale *scale, bool after_actions,
                              HdObserveOptions *look, GError **error);

/* The options of a `screenshot` or `zoom` action, in the format that the request asks for. */
HdObserveOptions hd_observe_options_for_action(const HdRun *run, const HdAction *action);

/* Adds a picture to the outcome, and gives its `frame`. */
HD_WAITS json_t *hd_run_observe(HdRun *run, const HdObserveOptions *look, GError **error);

static inline HdRect hd_region_to_rect(HdRegion region) {
    return (HdRect){region.x0, region.y0, region.x1 - region.x0, region.y1 - region.y0};
}

/* secret.c. The first refuses a request that names a secret which is missing or not its to type. */
bool hd_run_check_secrets(HdRun *run, GError **error);
HD_WAITS json_t *hd_run_type_secret(HdRun *run, const HdAction *action, GError **error);

/* perform.c. Runs an action that sends input, unchecked and unannounced. */
HD_WAITS json_t *hd_run_input(HdRun *run, const HdAction *action, GError **error);

/* perform.c. Runs one action, and gives what its result has beside `ok`. */
HD_WAITS json_t *hd_run_action(HdRun *run, const HdAction *action, GError **error);

/* text_actions.c */
HD_WAITS json_t *hd_run_read_text(HdRun *run, const HdAction *action, GError **error);
HD_WAITS json_t *hd_run_wait_for_text(HdRun *run, const HdAction *action, GError **error);
HD_WAITS json_t *hd_run_click_text(HdRun *run, const HdAction *action, GError **error);
