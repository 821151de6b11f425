#include "api/transport/server.h"

#include "api/transport/admission.h"
#include "api/transport/exchange.h"
#include "api/transport/intake.h"
#include "api/transport/listener.h"
#include "api/transport/socket_events.h"
#include "api/transport/upgrade.h"

#include <sys/resource.h>

enum {
    DEFAULT_SILENCE_MS = 60000,
    WANTED_DESCRIPTORS = 128 * 1024,
    /* With TLS, the reserve, and as much again for desktops. */
    DESCRIPTORS_FOR_A_CONNECTION = 9,
};

struct HdServer {
    HdServerOptions options;
    HdTls *tls;
    HdListener *listener;
    char *url;
    HdUpgrader *upgrader;
    GHashTable *connections;
    HdAdmission admission;
};

static void forget(HdConnection *connection) {
    if (connection->wsi) {
        lws_set_opaque_user_data(connection->wsi, NULL);
    }
    g_hash_table_remove(connection->server->connections, connection);
    hd_admission_remove(connection->admission, connection);
    if (connection->request) {
        hd_request_detach(connection->request);
    }
    if (connection->socket) {
        hd_socket_free(connection->socket);
    }
    hd_connection_free(connection);
}

static void on_accepted(int fd, void *data) {
    HdServer *server = data;
    HdConnection *connection = hd_connection_new(fd);
    connection->server = server;
    connection->options = &server->options;
    connection->admission = &server->admission;
    connection->upgrader = server->upgrader;
    connection->forget = forget;
    g_hash_table_add(server->connections, connection);
    HdConnection *victim = hd_admission_add(&server->admission, connection);
    if (victim) {
        forget(victim);
    }
    if (server->tls && !(connection->tunnel = hd_tls_tunnel_new(server->tls, &connection->fd))) {
        forget(connection);
        return;
    }
    hd_intake_start(connection);
}

static bool secure(HdServer *server, GError **error) {
    const HdServerOptions *options = &server->options;
    if (options->shared_key) {
        server->tls = hd_tls_new_shared(options->shared_key);
        return true;
    }
    if (options->tls_certificate) {
        server->tls = hd_tls_new(options->tls_certificate, options->tls_key, error);
        return server->tls != NULL;
    }
    return options->allows_plain_http || !hd_listener_is_beyond_loopback(options->listen) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "on %s, tokens and screens would cross the network unencrypted: give --tls-cert "
                   "and --tls-key, or --allow-plain-http if something else protects that network",
                   options->listen);
}

void hd_server_raise_descriptor_limit(unsigned max_connections) {
    rlim_t wanted = MAX(WANTED_DESCRIPTORS, DESCRIPTORS_FOR_A_CONNECTION * max_connections);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, wanted));
    setrlimit(RLIMIT_NOFILE, &limit);
}

HdServer *hd_server_new(const HdServerOptions *options, GError **error) {
    g_autoptr(HdServer) server = g_new0(HdServer, 1);
    server->options = *options;
    server->connections = g_hash_table_new(NULL, NULL);
    server->options.silence_ms = options->silence_ms ? options->silence_ms : DEFAULT_SILENCE_MS;
    hd_admission_init(&server->admission, &server->options);
    if (!secure(server, error) ||
        !(server->listener = hd_listener_new(options->listen, on_accepted, server, error)) ||
        !(server->upgrader = hd_upgrader_new(hd_admission_most(&server->admission), error))) {
        return NULL;
    }
    server->url = g_strconcat(server->tls ? "https://" : "http://",
                              hd_listener_authority(server->listener), NULL);
    return g_steal_pointer(&server);
}

void hd_server_free(HdServer *server) {
    g_clear_pointer(&server->listener, hd_listener_free);
    g_autoptr(GList) connections = g_hash_table_get_keys(server->connections);
    for (GList *link = connections; link; link = link->next) {
        hd_connection_cut(link->data);
        forget(link->data);
    }
    g_clear_pointer(&server->upgrader, hd_upgrader_free);
    g_clear_pointer(&server->tls, hd_tls_free);
    g_hash_table_unref(server->connections);
    g_free(server->url);
    g_free(server);
}

const char *hd_server_url(const HdServer *server) {
    return server->url;
}
