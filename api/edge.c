#include "api/edge.h"

#include "api/transport/proxy.h"
#include "common/pace.h"
#include "identity/party.h"

#include <string.h>

enum {
    FAILURES_PER_SECOND = 1,
    FAILURE_BURST = 100,
};

/* "Name.Example.:80" gives "name.example", and "[::1]:80" gives "::1". */
static char *name_of(const char *host) {
    bool is_bracketed = host[0] == '[';
    size_t length = strcspn(host + is_bracketed, is_bracketed ? "]" : ":");
    length -= length > 0 && host[is_bracketed + length - 1] == '.';
    return g_ascii_strdown(host + is_bracketed, (gssize)length);
}

static char *parse_host(const char *text, GError **error) {
    if (!g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.-]*$", text, G_REGEX_RAW, 0)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"%s\" is not a host name: give one like desk.example.com, without a port",
                     text);
        return NULL;
    }
    return name_of(text);
}

static char *parse_origin(const char *text, GError **error) {
    HdAddress address;
    if (!hd_address_parse(text, &address, NULL) || *address.prefix) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"%s\" is not an origin: it has the form https://HOST[:PORT]", text);
        return NULL;
    }
    return hd_address_url(&address, "http", "");
}

static GStrv parse_list(const char *list, char *(*parse)(const char *text, GError **error),
                        GError **error) {
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        char *parsed = parse(g_strstrip(*item), error);
        if (!parsed) {
            return NULL;
        }
        g_free(*item);
        *item = parsed;
    }
    return g_steal_pointer(&items);
}

GStrv hd_edge_parse_hosts(const char *list, GError **error) {
    return parse_list(list, parse_host, error);
}

GStrv hd_edge_parse_origins(const char *list, GError **error) {
    return parse_list(list, parse_origin, error);
}

static bool is_listed(GStrv list, const char *text) {
    return list && g_strv_contains((const char *const *)list, text);
}

/* A stranger's page can point a name of its own at this service, and is then of the same origin.
 * It cannot do so with an address, nor with TLS, for which it would need our certificate. */
static bool check_host(const HdEdge *edge, const HdAddress *public_address,
                       const HdRequest *request, GError **error) {
    const char *host = hd_request_header(request, "host");
    if (!host || hd_request_is_secure(request)) {
        return true;
    }
    g_autofree char *name = name_of(host);
    g_autofree char *public_name = public_address ? name_of(public_address->host) : NULL;
    return g_hostname_is_ip_address(name) || g_str_equal(name, "localhost") ||
           g_strcmp0(name, public_name) == 0 || is_listed(edge->hosts, name) ||
           hd_fail(
               error, HD_ERROR_FORBIDDEN,
               "this service does not go by the name \"%.100s\": use its address, or serve with "
               "--public-url or --allow-host",
               name);
}

static bool is_own_origin(const HdAddress *public_address, const HdRequest *request,
                          const char *origin) {
    HdAddress page;
    if (!hd_address_parse(origin, &page, NULL)) {
        return false;
    }
    if (public_address && g_str_equal(page.host, public_address->host)) {
        return page.is_secure == public_address->is_secure;
    }
    /* Behind a proxy the page may have come over TLS, though this request did not. */
    g_autofree char *url = g_strconcat(page.is_secure ? "https://" : "http://",
                                       hd_request_header(request, "host"), NULL);
    HdAddress called;
    return (page.is_secure || !hd_request_is_secure(request)) &&
           hd_address_parse(url, &called, NULL) && g_str_equal(page.host, called.host);
}

static bool check_origin(const HdEdge *edge, const HdAddress *public_address, HdRequest *request,
                         GError **error) {
    const char *origin = hd_request_header(request, "origin");
    if (origin && is_listed(edge->origins, origin)) {
        hd_request_share_with(request, origin);
        return true;
    }
    return !origin || is_own_origin(public_address, request, origin) ||
           hd_fail(error, HD_ERROR_FORBIDDEN,
                   "pages of %.100s may not call this service: serve with --allow-origin", origin);
}

HD_WAITS bool hd_edge_answer_preflight(HdRequest *request) {
    if (!g_str_equal(hd_request_method(request), "OPTIONS") ||
        !hd_request_header(request, "access-control-request-method")) {
        return false;
    }
    const char *headers = hd_request_header(request, "access-control-request-headers");
    hd_request_respond(request, 204,
                       HD_FIELDS({"Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE"},
                                 {"Access-Control-Allow-Headers", headers ? headers : ""},
                                 {"Access-Control-Max-Age", "600"}),
                       NULL);
    return true;
}

HD_WAITS bool hd_edge_screen(const HdEdge *edge, const HdAddress *public_address,
                             HdRequest *request) {
    g_autoptr(GError) refusal = NULL;
    if (!check_host(edge, public_address, request, &refusal) ||
        !check_origin(edge, public_address, request, &refusal)) {
        hd_request_fail(request, refusal);
        return false;
    }
    return !hd_edge_answer_preflight(request);
}

bool hd_edge_admit(const HdRequest *request, const HdActor *actor, unsigned more_descriptors,
                   GError **error) {
    HdClaimant claimant = {actor->identity.id.text, hd_actor_party(actor), more_descriptors};
    return hd_request_claim(request, &claimant, error);
}

void hd_edge_count_failure(HdEdge *edge, const char *peer, int64_t now_ms, GError **failure) {
    if (!hd_error_is(*failure, HD_ERROR_UNAUTHENTICATED) &&
        !hd_error_is(*failure, HD_ERROR_SIGNATURE_MISMATCH) &&
        !hd_error_is(*failure, HD_ERROR_UNKNOWN_ACCESS_KEY)) {
        return;
    }
    g_autofree char *network = hd_peer_network(peer);
    int64_t *forgiven_at_us = &edge->forgiven_at_us[g_str_hash(network) % HD_EDGE_PEER_SLOTS];
    HdPace pace = {FAILURES_PER_SECOND, FAILURE_BURST, *forgiven_at_us};
    int64_t wait_us = hd_pace_take(&pace, now_ms * 1000);
    *forgiven_at_us = pace.used_until_us;
    if (wait_us == 0) {
        return;
    }
    g_autoptr(GError) cause = g_steal_pointer(failure);
    hd_error_set(failure, HD_ERROR_TOO_MANY_REQUESTS, "too many sign-ins from %s have failed; %s",
                 network, cause->message);
    hd_error_set_retry_ms(failure, wait_us / 1000);
}
