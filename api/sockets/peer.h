/* One socket that speaks Hotdesk's own protocol: what protocol.c and messages.c share. */
#pragma once

#include "api/transport/socket.h"
#include "session/request.h"

typedef struct {
    HdSession *session;
    HdActor actor; /* as it was admitted; messages act as the client's */
    bool resumes;
    HdSocket *socket; /* NULL until it opens, and once it is closing */
    HdClient *client; /* NULL until it opens */
    unsigned running; /* messages that are not yet answered */

    GQueue inbox; /* messages that are not yet parsed; the first has a task */
    size_t inbox_bytes;
    HdClaim unread; /* for those, and for the one that is arriving */
    HdClaim unsent; /* for what the client has not taken */
} HdPeer;

/* Acts on a message. False refuses it; a NULL `outcome.json` needs no answer. */
HD_WAITS bool hd_peer_answer(HdPeer *peer, const json_t *message, size_t message_bytes,
                             HdClaim *claim, HdOutcome *outcome, GError **error);

/* Records why that refused `message`, which may be NULL. */
void hd_peer_audit_refusal(HdPeer *peer, const json_t *message, const GError *failure);
