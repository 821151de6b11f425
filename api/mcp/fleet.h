/* How a tool reaches what is on another worker of a fleet. */
#pragma once

#include "api/route.h"

/* Below this, a desktop's worker has `/screen` and `/cancel`, for the tools of other workers. */
#define HD_MCP_PEER_ROUTE "/fleet/desktops/{desktop}"

struct HdMcpFleet {
    /* An HdServer's `handle`, whose data is the HdWorker. It finds the right worker. */
    void (*handle)(HdRequest *request, void *worker);

    /* The caller's desktop of that name. The id is empty if there is none. */
    bool (*find)(HdContext *context, const char *name, HdId *desktop_id, GError **error);
};
