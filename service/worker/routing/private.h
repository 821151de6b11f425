/* Private to this folder. */
#pragma once

#include "router/router.h"
#include "service/worker/routing/peer.h"

struct HdRouting {
    HdRouter *router;
    HdServer *server; /* the router's, on loopback */
    HdCipherKey key;  /* of the worker's own server */
};
