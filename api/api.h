/* The service's face: HTTP routes and sockets (docs/reference/api.md,
 * docs/reference/protocol.md). */
#pragma once

#include "api/edge.h"
#include "api/transport/server.h"
#include "recording/recorder.h"

typedef struct HdChanges HdChanges;
typedef struct HdContext HdContext;
typedef struct HdEraser HdEraser;
typedef struct HdJobs HdJobs;
typedef struct HdMcpFleet HdMcpFleet;
typedef struct HdRouteList HdRouteList;
typedef struct HdSignOn HdSignOn;
typedef struct HdWorker HdWorker;

/* All of it must outlive the server. */
typedef struct {
    const HdRouteList *routes; /* ends with one that has no tag */
    HdDatabase *database;
    HdIdentityStore *identities;
    HdAudit *audit;
    HdProvisioner *provisioner;
    HdHub *hub;
    HdRecorder *recorder;
    HdEraser *eraser;
    HdChanges *changes;
    HdJobs *jobs;
    const HdAddress *public_address; /* NULL: wherever each request says that it was sent */
    HdEdge *edge;
    HdSignOn *sign_on; /* NULL without single sign-on */
    GQueue tool_calls; /* of HdToolCall: MCP's, while they are under way */
    json_t *openapi;   /* made on first use */

    /* NULL on one host. In a fleet, `wrap` runs in place of each route's handler. */
    HdWorker *worker;
    const HdMcpFleet *mcp_fleet;
    json_t *(*wrap)(HdContext *context, GError **error);
} HdApi;

/* An HdServer's `handle` and `accept`, whose data is the HdApi. */
HD_WAITS void hd_api_handle(HdRequest *request, void *api);
bool hd_api_accept(const HdRequest *request, HdUpgrade *upgrade, void *api, GError **error);

/* Whether the path is one that a pre-signed URL opens. */
bool hd_api_is_socket_path(const HdApi *api, const HdRequest *request);

/* Gives the error that answers a plain request for such a path: why it would be refused, or else
 * that it needs an upgrade. */
GError *hd_api_explain_socket(HdApi *api, const HdRequest *request);
