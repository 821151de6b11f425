/* One request that acts, looks, or both: the same on a socket and over HTTP
 * (docs/reference/protocol.md). */
#pragma once

#include "session/client.h"

#define HD_REQUEST_MAX_BYTES ((size_t)4 * 1024 * 1024)
#define HD_REQUEST_MAX_PICTURE_BYTES ((size_t)32 * 1024 * 1024)

typedef struct {
    json_t *json;        /* {ok, results, frame?, error?} */
    GPtrArray *pictures; /* of GBytes: one for each frame in it, the results' first */
} HdOutcome;

GPtrArray *hd_pictures_new(void);
void hd_outcome_clear(HdOutcome *outcome);

typedef struct {
    const HdActor *actor;
    HdClient *client; /* NULL over HTTP */
    const json_t *message;
    size_t message_bytes;
    HdClaim *claim;   /* which its pictures are added to */
    bool skips_queue; /* for one that has no actions */
} HdSessionRequest;

/* Takes its place in the queue before it first waits. False means that it was refused and nothing
 * ran; whatever fails after that is in the outcome. */
HD_WAITS bool hd_session_run(HdSession *session, const HdSessionRequest *request,
                             HdOutcome *outcome, GError **error);

/* Stops the request with this id from the same connection, or else from the same key, and says how
 * far it got: {cancelled, completed?, typed?}. */
HD_WAITS json_t *hd_client_cancel(HdClient *client, const json_t *id, GError **error);

/* Stops whichever request has this id, without waiting. For an id that no caller could choose. */
void hd_session_cancel_request(HdSession *session, const json_t *id);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdOutcome, hd_outcome_clear)
