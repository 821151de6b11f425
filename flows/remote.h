/* A flow's desktop, through the HTTP API. Every call blocks. */
#pragma once

#include "flows/flow.h"

typedef struct {
    /* Calls the service at the desktop's own path followed by `tail`. `body` may be NULL. A refusal
     * has the service's code, and no answer is HD_ERROR_UNAVAILABLE. */
    json_t *(*call)(void *data, const char *method, const char *tail, const json_t *body,
                    GError **error);

    /* Copies a file of the guest, whole or not at all. */
    bool (*download)(void *data, const char *path, const char *local_path, GError **error);
    void *data;
} HdFlowRemote;

/* Runs one action, and gives its result. `*may_have_run`, if given, is set unless the service
 * refused the request as a whole. */
json_t *hd_flow_act(const HdFlowRemote *remote, const HdFlow *flow, json_t *action,
                    bool *may_have_run, GError **error);

/* Fails unless the service can read every language that the steps name. */
bool hd_flow_try_languages(const HdFlowRemote *remote, const HdFlow *flow, GError **error);

/* The screen as a PNG. */
GBytes *hd_flow_photograph(const HdFlowRemote *remote, GError **error);

/* Whether a step's outcome is known after this failure, which is not so when the desktop was taken
 * away. */
bool hd_flow_is_verdict(const GError *failure);
