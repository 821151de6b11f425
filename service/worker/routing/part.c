/* A worker admits only the fleet's routers and workers. It has a router of its own on loopback, for
 * its job runners and for commands on its host. */
#include "service/worker/routing/private.h"

enum {
    MAX_LOCAL_CONNECTIONS = 1024
};

static bool make_router(HdWorker *worker, GError **error) {
    HdServiceOptions *options = worker->options;
    if (options->server.tls_certificate || options->public_address) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "only routers reach a worker, with the fleet key: give --tls-cert and "
                       "--public-url to `hotdesk router`");
    }
    HdRouter *router =
        hd_router_new((HdRouterOptions){worker->fleet, &options->edge, .own_worker = worker->name});
    worker->routing = g_new(HdRouting, 1);
    *worker->routing = (HdRouting){router, .key = hd_link_key(worker->fleet)};
    options->server.shared_key = &worker->routing->key;
    return true;
}

static bool wire(HdWorker *worker, GError **error) {
    HdRouting *routing = worker->routing;
    worker->api->mcp_fleet = &hd_routing_mcp;
    hd_routing_share_changes(worker);
    routing->server = hd_router_listen(
        routing->router, (HdServerOptions){"127.0.0.1:0", .max_connections = MAX_LOCAL_CONNECTIONS},
        error);
    worker->local_url = routing->server ? hd_server_url(routing->server) : NULL;
    return routing->server != NULL;
}

static void close_routing(HdWorker *worker) {
    g_clear_pointer(&worker->routing->server, hd_server_free);
}

const HdWorkerPart hd_routing_part = {
    "routing",
    .at = {[HD_WORKER_DATABASE_OPEN] = make_router, [HD_WORKER_WIRED] = wire},
    .close = close_routing,
    .peer_routes = hd_routing_routes,
};
