#include "router/trip.h"

#include "api/sockets/upgrade.h"
#include "api/transport/proxy.h"
#include "api/web.h"
#include "common/log.h"

enum {
    FINISH_PATIENCE_MS = 10000
};

HdRouter *hd_router_new(HdRouterOptions options) {
    HdRouter *router = g_new(HdRouter, 1);
    *router = (HdRouter){options, hd_roster_new(options.fleet),
                         g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    return router;
}

HdRoster *hd_router_roster(const HdRouter *router) {
    return router->roster;
}

HdServer *hd_router_listen(HdRouter *router, HdServerOptions options, GError **error) {
    options.handle = hd_router_handle;
    options.data = router;
    options.forwards = true;
    options.max_for_owner = G_MAXUINT; /* which the workers count */
    return hd_server_new(&options, error);
}

HD_WAITS void hd_router_finish(HdRouter *router) {
    int64_t deadline_us = hd_deadline_after_ms(FINISH_PATIENCE_MS);
    while (router->requests > 0 && hd_condition_wait(&router->request_ended, deadline_us)) {
    }
}

/* It is spelt anew from what the router has read, so that the worker cannot read it otherwise. */
static char *write_target(const HdTrip *trip) {
    GString *target = g_string_new(NULL);
    g_string_append_uri_escaped(target, trip->path, "/", FALSE);
    const char *proxied = hd_request_proxied_target(trip->request);
    g_string_append(target, proxied ? proxied : "");
    const HdField *query = hd_request_query(trip->request);
    for (const HdField *field = query; field->name; field++) {
        g_string_append_c(target, field == query ? '?' : '&');
        g_string_append_c(g_string_append_uri_escaped(target, field->name, NULL, FALSE), '=');
        g_string_append_uri_escaped(target, field->value, NULL, FALSE);
    }
    return g_string_free(target, FALSE);
}

static bool is_for_worker(const char *name) {
    return !g_strv_contains(HD_STRINGS("connection", "content-length", "expect", "http2-settings",
                                       "keep-alive", "te", "trailer", "transfer-encoding",
                                       "upgrade", "x-forwarded-for", HD_ADDRESS_HEADER),
                            name);
}

/* A router cannot tell who asks, so it must not refuse the admin for what others have taken. Past
 * its limits a request goes on, on a connection that may be closed for a newer one. */
static bool admit(const HdRequest *request, GError **error) {
    g_autofree char *network = hd_peer_network(hd_request_peer(request));
    HdClaimant claimant = {network};
    g_strlcpy(claimant.party.name, network, sizeof claimant.party.name);
    bool is_socket = hd_request_offers_websocket(request);
    return hd_request_claim(request, &claimant, is_socket ? error : NULL) || !is_socket;
}

static HD_WAITS bool pass_on(HdRouter *router, HdRequest *request, const char *path,
                             GError **error) {
    HdAddress address;
    g_autofree char *called = hd_address_of(router->options.public_address, request, &address, NULL)
                                  ? hd_address_url(&address, "http", "")
                                  : NULL;
    g_autoptr(GArray) headers =
        hd_upstream_choose_headers(hd_request_headers(request), is_for_worker,
                                   HD_FIELDS({"x-forwarded-for", hd_request_peer(request)},
                                             {called ? HD_ADDRESS_HEADER : NULL, called}));
    g_autoptr(GPtrArray) unreached = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    HdTrip trip = {router,
                   request,
                   path,
                   hd_request_method(request),
                   .headers = headers,
                   .unreached = unreached};
    g_autofree char *target = write_target(&trip);
    trip.target = target;
    bool is_awaited = !hd_request_offers_websocket(request) && !g_str_equal(path, "/v1/events");
    router->requests += is_awaited;
    bool ok =
        hd_body_open(&trip.body, request, &router->kept_bytes, error) && admit(request, error) &&
        (hd_trip_is_for_all(&trip) && !hd_trip_named_worker(&trip) ? hd_trip_gather(&trip, error)
                                                                   : hd_trip_forward(&trip, error));
    hd_body_clear(&trip.body);
    g_clear_error(&trip.why_unreached);
    router->requests -= is_awaited;
    hd_condition_notify(&router->request_ended);
    return ok;
}

/* A router is ready once it knows of a worker, and stays so while the database is down. */
static HD_WAITS bool tell_health(HdRouter *router, HdRequest *request, bool must_be_ready,
                                 GError **error) {
    g_autofree char *worker =
        must_be_ready ? hd_roster_pick(router->roster, "", HD_STRINGS(NULL), error) : NULL;
    if (must_be_ready && !worker) {
        return false;
    }
    static const char text[] = "{\"ok\":true,\"version\":\"" HD_VERSION "\"}";
    g_autoptr(GBytes) body = g_bytes_new_static(text, strlen(text));
    hd_request_respond(request, 200,
                       HD_FIELDS({"Content-Type", "application/json"},
                                 {"Cache-Control", "no-store"},
                                 {"X-Content-Type-Options", "nosniff"}),
                       body);
    return true;
}

/* A signed URL works from any page and under any name. */
static bool is_signed(const HdRequest *request, const char *path) {
    return hd_request_proxied_target(request) || hd_api_names_socket(path);
}

static HD_WAITS bool serve(HdRouter *router, HdRequest *request, const char *path, GError **error) {
    const HdRouterOptions *options = &router->options;
    if (g_str_has_prefix(path, HD_PEER_PATH) && !hd_request_is_from_router(request)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no route %.200s", path);
    }
    if (is_signed(request, path) || hd_request_is_from_router(request)) {
        return pass_on(router, request, path, error);
    }
    if (!hd_edge_screen(options->edge, options->public_address, request)) {
        return true;
    }
    if (g_str_equal(path, "/healthz") || g_str_equal(path, "/readyz")) {
        return tell_health(router, request, g_str_equal(path, "/readyz"), error);
    }
    return hd_web_serve(request, path) || pass_on(router, request, path, error);
}

HD_WAITS void hd_router_handle(HdRequest *request, void *data) {
    HdRouter *router = data;
    const char *path = hd_address_local_path(router->options.public_address, request);
    g_autoptr(GError) failure = NULL;
    if (serve(router, request, path, &failure)) {
        return;
    }
    if (is_signed(request, path)) {
        hd_request_share_with(request, "*");
    }
    hd_log(G_LOG_LEVEL_DEBUG, "router.failure",
           json_pack("{s:s, s:s}", "code", hd_error_name(failure), "address",
                     hd_request_peer(request)),
           "could not pass a request on");
    hd_request_fail(request, failure);
}
