/* The HTTP/1.1 and WebSocket server, on the default GLib main context. Loop thread only. */
#pragma once

#include "api/transport/request.h"
#include "api/transport/socket.h"
#include "common/cipher_key.h"

enum {
    HD_MAX_CONNECTIONS = 4096,
    HD_MAX_FOR_ONE = 2048, /* peer, or owner */
};

typedef struct HdServer HdServer;

/* What accepting an upgrade decides. It starts as all zeroes. */
typedef struct {
    const HdSocketHandlers *handlers; /* must outlive the socket */
    void *context;
    HdSocketLimits limits;
} HdUpgrade;

typedef struct {
    /* "HOST:PORT" or "[IPV6]:PORT", where HOST is an IP address or "localhost". Port 0 picks. */
    const char *listen;

    /* Runs as a task, for each request that does not ask for a WebSocket. */
    void (*handle)(HdRequest *request, void *data);

    /* Runs before a WebSocket upgrade. Not a task: it must not wait, read a body or reply, and
     * `request` ends with the call. Claims the request and fills in `upgrade`, or fails with
     * the error to send. */
    bool (*accept)(const HdRequest *request, HdUpgrade *upgrade, void *data, GError **error);

    void *data;

    /* `handle` passes requests on over TLS. It then gets those for a WebSocket too. */
    bool forwards;

    /* Paths of PEM files; both or neither. Without them, `listen` must be on loopback unless
     * `allows_plain_http`. */
    const char *tls_certificate;
    const char *tls_key;
    bool allows_plain_http;

    /* Unless NULL, TLS with this key admits only those who have it, and they are trusted as
     * proxies. It must outlive the server. */
    const HdCipherKey *shared_key;

    /* Limits on claimed connections (hd_request_claim); 0 takes the default. Past the first they
     * get 503, past the others 429, unless the reserve admits them. The first is lowered if the
     * process may not have enough descriptors. */
    unsigned max_connections;
    unsigned max_for_peer;
    unsigned max_for_owner;

    /* From hd_proxy_parse_list, or NULL. It must outlive the server. */
    GPtrArray *trusted_proxies;

    /* How long a peer may stay idle between requests, or stall in a body or a reply. 0 means 60 s.
     * A head may take as long, but no more than 20 s. */
    int64_t silence_ms;
} HdServerOptions;

/* Raises the process's limit as far as it may, to fit this many connections and its other needs. */
void hd_server_raise_descriptor_limit(unsigned max_connections);

/* Listens at once, and serves while the loop runs. The options are copied. */
HdServer *hd_server_new(const HdServerOptions *options, GError **error);

/* Cuts every connection; each socket's `closed` runs before this returns. Handlers that still run
 * find their peer gone. Not from inside `accept` or a socket's handler. */
void hd_server_free(HdServer *server);

/* "http://HOST:PORT" or "https://HOST:PORT", with the port that was picked. */
const char *hd_server_url(const HdServer *server);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdServer, hd_server_free)
