/* Who may reach the API at all: the checks of Host and Origin, and the limits on identities and on
 * failed sign-ins (docs/guides/remote-access.md). Loop thread only. */
#pragma once

#include "api/address.h"
#include "identity/actor.h"

enum {
    HD_EDGE_PEER_SLOTS = 4096
};

/* All zeroes is a valid one. */
typedef struct {
    GStrv hosts;   /* beyond IP addresses, localhost and the public URL's; may be NULL */
    GStrv origins; /* whose pages may call the API; may be NULL */
    /* When each peer's failures will all be forgiven. Peers that share a slot share that. */
    int64_t forgiven_at_us[HD_EDGE_PEER_SLOTS];
} HdEdge;

/* These read lists with commas, as the admin gives them, into the form that is compared. */
GStrv hd_edge_parse_hosts(const char *list, GError **error);
GStrv hd_edge_parse_origins(const char *list, GError **error);

/* False if it has answered the request itself, with a refusal or to a CORS preflight.
 * `public_address` may be NULL. */
HD_WAITS bool hd_edge_screen(const HdEdge *edge, const HdAddress *public_address,
                             HdRequest *request);

/* False unless the request is a CORS preflight. */
HD_WAITS bool hd_edge_answer_preflight(HdRequest *request);

/* Counts the request against the limits on connections; see HdClaimant. */
bool hd_edge_admit(const HdRequest *request, const HdActor *actor, unsigned more_descriptors,
                   GError **error);

/* If `*failure` is of a wrong token or signature, counts it, and past the peer's limit replaces it
 * with one that asks for a pause. Right credentials never come here, so nobody is locked out. */
void hd_edge_count_failure(HdEdge *edge, const char *peer, int64_t now_ms, GError **failure);
