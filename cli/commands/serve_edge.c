#include "cli/commands/serve_edge.h"

#include "api/transport/proxy.h"

enum {
    HIGHEST_LIMIT = 100000
};

static bool read_limit(HdCall *call, const char *name, unsigned *limit, GError **error) {
    int64_t value = 0;
    bool ok = hd_call_int(call, name, 1, HIGHEST_LIMIT, &value, error);
    *limit = (unsigned)value;
    return ok;
}

bool hd_serve_read_edge(HdCall *call, HdServerOptions *server, HdEdge *edge, GError **error) {
    *server = (HdServerOptions){
        .listen = hd_call_option(call, "listen", "127.0.0.1:7480"),
        .tls_certificate = hd_call_option(call, "tls-cert", NULL),
        .tls_key = hd_call_option(call, "tls-key", NULL),
        .allows_plain_http = hd_call_has(call, "allow-plain-http"),
    };
    if (!server->tls_certificate != !server->tls_key) {
        return hd_call_misuse(call, error, "--tls-cert and --tls-key go together");
    }
    return read_limit(call, "max-connections", &server->max_connections, error) &&
           read_limit(call, "max-peer-connections", &server->max_for_peer, error) &&
           read_limit(call, "max-identity-connections", &server->max_for_owner, error) &&
           (edge->hosts = hd_edge_parse_hosts(hd_call_option(call, "allow-host", ""), error)) &&
           (edge->origins =
                hd_edge_parse_origins(hd_call_option(call, "allow-origin", ""), error)) &&
           (server->trusted_proxies =
                hd_proxy_parse_list(hd_call_option(call, "trusted-proxy", ""), error));
}

bool hd_serve_read_log(HdCall *call, HdLogOptions *log, GError **error) {
    const char *format = hd_call_option(call, "log-format", "text");
    const char *level = hd_call_option(call, "log-level", "info");
    log->is_json = g_str_equal(format, "json");
    if (!log->is_json && !g_str_equal(format, "text")) {
        return hd_call_misuse(call, error, "--log-format takes text or json, not \"%s\"", format);
    }
    return hd_log_level_parse(level, &log->level) ||
           hd_call_misuse(call, error,
                          "--log-level takes debug, info, warning or error, not \"%s\"", level);
}
