#include "api/ports/proxy.h"

#include "api/ports/headers.h"
#include "api/sockets/upgrade.h"
#include "api/transport/upstream.h"
#include "session/tunnel.h"

enum {
    MAX_TARGET_LIST_BYTES = 1024 * 1024,
    MAX_TARGETS = 1000,
};

typedef struct {
    HdRequest *request;
    HdAddress address;
    const char *path; /* of the `http_url`, with its last slash */
    char host[24];    /* as the guest's server is called */
    HdUpstream *upstream;
    GError *failure; /* the tunnel's */
} Exchange;

static void on_failed(const GError *failure, void *data) {
    Exchange *exchange = data;
    exchange->failure = g_error_copy(failure);
    if (hd_request_status(exchange->request) && !hd_error_is(failure, HD_ERROR_PORT_UNREACHABLE)) {
        hd_request_abort(exchange->request);
    }
}

/* Leads a redirect to the guest's own server back through the URL. */
static char *relocate(const Exchange *exchange, const char *location) {
    g_autofree char *origin = g_strconcat("http://", exchange->host, NULL);
    const char *path = location + (g_str_has_prefix(location, origin) ? strlen(origin) : 0);
    return path[0] == '/' && path[1] != '/'
               ? g_strconcat(exchange->address.prefix, exchange->path, path + 1, NULL)
               : g_strdup(location);
}

/* A client of Chromium's debugging port goes wherever these lists say that the WebSockets are. */
static bool lists_debugging_targets(const char *target, const HdUpstreamHead *head) {
    return head->length_bytes > 0 && head->length_bytes <= MAX_TARGET_LIST_BYTES &&
           g_regex_match_simple("^/json(/(list|new|version))?/?(\\?|$)", target, G_REGEX_RAW, 0);
}

static HD_WAITS bool send_target_list(const Exchange *exchange, int status, const HdField *headers,
                                      GError **error) {
    g_autoptr(GBytes) text = hd_upstream_read_all(exchange->upstream, MAX_TARGET_LIST_BYTES, error);
    if (!text) {
        return false;
    }
    g_autoptr(GString) list =
        g_string_new_len(g_bytes_get_data(text, NULL), (gssize)g_bytes_get_size(text));
    g_autofree char *inside = g_strconcat("ws://", exchange->host, "/", NULL);
    g_autofree char *outside = hd_address_url(&exchange->address, "ws", exchange->path);
    g_string_replace(list, inside, outside, MAX_TARGETS);
    g_autoptr(GBytes) body = g_string_free_to_bytes(g_steal_pointer(&list));
    hd_request_respond(exchange->request, status, headers, body);
    return true;
}

static HD_WAITS bool send_body(const Exchange *exchange, const HdUpstreamHead *head,
                               const HdField *headers, GError **error) {
    HdRequest *request = exchange->request;
    if (!hd_upstream_pass_body(exchange->upstream, headers, error)) {
        return false;
    }
    /* Where only the connection's end marks the body's, a reset must not pass for that. */
    if (exchange->failure && head->length_bytes == HD_UNKNOWN_LENGTH && !head->is_chunked) {
        hd_request_abort(request);
    }
    hd_request_end(request);
    return true;
}

static HD_WAITS bool pass_on(Exchange *exchange, GError **error) {
    HdRequest *request = exchange->request;
    const char *target = hd_request_proxied_target(request);
    g_autoptr(GArray) asked =
        hd_upstream_choose_headers(hd_request_headers(request), hd_header_may_reach_guest,
                                   HD_FIELDS({"Host", exchange->host}));
    const HdUpstreamHead *head =
        hd_upstream_ask(exchange->upstream, target, (HdField *)asked->data, error);
    if (!head ||
        (exchange->failure && !hd_error_is(exchange->failure, HD_ERROR_PORT_UNREACHABLE))) {
        return false;
    }
    g_autoptr(GArray) answered = hd_upstream_choose_headers(
        (HdField *)head->headers->data, hd_header_may_leave_guest, hd_guest_reply_headers);
    HdField *headers = (HdField *)answered->data;
    g_autoptr(GPtrArray) locations = g_ptr_array_new_with_free_func(g_free);
    for (HdField *header = headers; header->name; header++) {
        if (g_str_equal(header->name, "location")) {
            header->value = relocate(exchange, header->value);
            g_ptr_array_add(locations, (char *)header->value);
        }
    }
    if (head->status == 101) {
        hd_upstream_splice(exchange->upstream, headers);
        return true;
    }
    return lists_debugging_targets(target, head) && g_strcmp0(hd_request_method(request), "HEAD")
               ? send_target_list(exchange, head->status, headers, error)
               : send_body(exchange, head, headers, error);
}

/* The console may load scripts from its own origin, and a guest's must never count as those. */
static bool check_not_for_console(const HdRequest *request, GError **error) {
    return g_strcmp0(hd_request_header(request, "sec-fetch-site"), "same-origin") != 0 ||
           g_strcmp0(hd_request_header(request, "sec-fetch-mode"), "navigate") == 0 ||
           hd_fail(error, HD_ERROR_FORBIDDEN,
                   "this service's own pages may not load what a guest serves");
}

static HD_WAITS bool serve(HdApi *api, Exchange *exchange, GError **error) {
    HdRequest *request = exchange->request;
    HdActor actor;
    int fd = -1;
    HdSession *session =
        check_not_for_console(request, error) &&
                hd_address_of(api->public_address, request, &exchange->address, error)
            ? hd_api_admit_to_port(api, request, exchange->address.host, &actor, error)
            : NULL;
    g_autoptr(HdTunnel) tunnel =
        session ? hd_tunnel_open(session, &actor, on_failed, exchange, &fd, error) : NULL;
    if (!tunnel) {
        return false;
    }
    g_autoptr(HdUpstream) upstream = hd_upstream_new(request, fd);
    exchange->upstream = upstream;
    g_snprintf(exchange->host, sizeof exchange->host, "localhost:%d", actor.url.port);
    return pass_on(exchange, error);
}

HD_WAITS void hd_port_proxy_serve(HdApi *api, HdRequest *request) {
    Exchange exchange = {request, .path = hd_address_local_path(api->public_address, request)};
    g_autoptr(GError) failure = NULL;
    hd_request_share_with(request, "*");
    if (!hd_edge_answer_preflight(request) && !serve(api, &exchange, &failure)) {
        hd_request_fail(request, exchange.failure ? exchange.failure : failure);
    }
    g_clear_error(&exchange.failure);
}
