/* The options that `serve` and `router` share: where to listen, whom to let in, and the log. */
#pragma once

#include "api/edge.h"
#include "api/transport/server.h"
#include "cli/command.h"
#include "common/log.h"

/* For HD_OPTIONS. */
// clang-format off
#define HD_EDGE_OPTIONS                                                                            \
    {"listen", "HOST:PORT", "Where to listen; 127.0.0.1:7480. Port 0 picks a free one"},           \
    {"public-url", "URL", "Where clients reach it, if that is through a proxy"},                   \
    {"tls-cert", "FILE", "Serve https and wss with this certificate and its chain, as PEM"},       \
    {"tls-key", "FILE", "The certificate's key, as PEM"},                                          \
    {"allow-plain-http", NULL, "Listen beyond loopback without TLS"},                              \
    {"allow-host", "NAMES", "More names that it goes by without TLS, with commas"},                \
    {"allow-origin", "URLS", "Web pages that may call it, as https://app.example.com"},            \
    {"trusted-proxy", "ADDRESSES", "Proxies whose X-Forwarded-For counts, as ::1,10.0.0.0/8"},     \
    {"max-connections", "N", "In all; 4096"},                                                      \
    {"max-peer-connections", "N", "From one address; 2048"}
#define HD_LOG_OPTIONS                                                                             \
    {"log-format", "NAME", "text or json, one line each on standard error; text"},                 \
    {"log-level", "NAME", "debug, info, warning or error; info. debug shows each request"}
// clang-format on

/* Fills in all but the server's handlers. The caller frees the edge's two lists. */
bool hd_serve_read_edge(HdCall *call, HdServerOptions *server, HdEdge *edge, GError **error);

bool hd_serve_read_log(HdCall *call, HdLogOptions *log, GError **error);
