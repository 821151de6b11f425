/* A router: the fleet's public face, which passes each request to the worker that can answer it
 * (docs/internals/fleet/routing.md). It signs nobody in. Loop thread only. */
#pragma once

#include "api/edge.h"
#include "api/transport/server.h"
#include "router/roster.h"

#define HD_PEER_PATH "/fleet/" /* a router passes on no client's request below it */

typedef struct HdRouter HdRouter;

/* What it points to must outlive the router. */
typedef struct {
    HdFleet *fleet; /* which is open */
    const HdEdge *edge;
    const HdAddress *public_address; /* may be NULL */
    const char *own_worker;          /* that it is a part of, and prefers; or NULL */
} HdRouterOptions;

/* It lasts until the process exits. */
HdRouter *hd_router_new(HdRouterOptions options);

HdRoster *hd_router_roster(const HdRouter *router);

/* `options` has all but the handlers. */
HdServer *hd_router_listen(HdRouter *router, HdServerOptions options, GError **error);

/* Waits, for 10 s at most, until no request is under way but sockets and waits for changes. */
HD_WAITS void hd_router_finish(HdRouter *router);

/* An HdServer's `handle`, whose data is the router. */
HD_WAITS void hd_router_handle(HdRequest *request, void *router);
