/* Private to this folder. */
#pragma once

#include "api/mcp/fleet.h"
#include "router/router.h"
#include "service/worker/routing/peer.h"

struct HdRouting {
    HdRouter *router;
    HdServer *server; /* the router's, on loopback */
    HdCipherKey key;  /* of the worker's own server */
};

extern const HdMcpFleet hd_routing_mcp;
extern const HdRoute hd_routing_routes[];

void hd_routing_share_changes(HdWorker *worker);
