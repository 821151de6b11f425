#include "api/transport/upgrade.h"

#include "api/transport/socket_events.h"

#include <string.h>

enum {
    RECEIVE_BYTES = 32 * 1024,
    /* For the time-outs of libwebsockets, which cannot be turned off. Ours come first. */
    NEVER_S = 7 * 24 * 3600,
};

struct HdUpgrader {
    GMainLoop *loop;
    struct lws_context *context;
    struct lws_vhost *vhost;
    struct lws_protocols protocols[3];
    char subprotocol[60];
    HdConnection *arriving; /* until libwebsockets has named its side of it */
};

static HdConnection *find_connection(struct lws *wsi, enum lws_callback_reasons reason) {
    HdUpgrader *upgrader = lws_context_user(lws_get_context(wsi));
    if (reason == LWS_CALLBACK_SERVER_NEW_CLIENT_INSTANTIATED && upgrader->arriving) {
        upgrader->arriving->wsi = wsi;
        lws_set_opaque_user_data(wsi, g_steal_pointer(&upgrader->arriving));
    }
    return lws_get_opaque_user_data(wsi);
}

/* Anything but 0 closes the connection. */
static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *unused, void *data,
                    size_t size) {
    HdConnection *connection = wsi ? find_connection(wsi, reason) : NULL;
    if (!connection) {
        return 0;
    }
    if (reason == LWS_CALLBACK_WSI_DESTROY) {
        connection->forget(connection);
        return 0;
    }
    return hd_socket_on_event(connection->socket, reason, data, size) ? 0 : -1;
}

static bool check_handshake(const HdRequest *request, GError **error) {
    const char *key = hd_request_header(request, "sec-websocket-key");
    if (strcmp(hd_request_method(request), "GET") != 0) {
        return hd_fail(error, HD_ERROR_METHOD_NOT_ALLOWED, "open a WebSocket with GET");
    }
    if (!key || !g_regex_match_simple("^[A-Za-z0-9+/]{22}==$", key, G_REGEX_RAW, 0) ||
        g_strcmp0(hd_request_header(request, "sec-websocket-version"), "13") != 0) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "a WebSocket needs Sec-WebSocket-Version 13 and a Sec-WebSocket-Key of 16 "
                       "bytes: a proxy must pass both on");
    }
    return hd_request_body_bytes(request) == 0 ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "the request for a WebSocket has no body");
}

/* libwebsockets sees only what it needs for its answer, and so nothing that we have not checked.
 * It refuses a subprotocol that it does not know by name. So its second protocol is renamed for
 * each upgrade, which it finishes before it starts another. */
static GString *write_head(HdUpgrader *upgrader, const HdRequest *request) {
    GString *head = g_string_new(NULL);
    g_string_printf(
        head,
        "GET / HTTP/1.1\r\nHost: hotdesk\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n",
        hd_request_header(request, "sec-websocket-key"));
    const char *offer = hd_request_header(request, "sec-websocket-protocol");
    size_t length = offer ? strcspn(offer, ", \t") : 0;
    if (length > 0 && length < sizeof upgrader->subprotocol) {
        g_strlcpy(upgrader->subprotocol, offer, length + 1);
        g_string_append_printf(head, "Sec-WebSocket-Protocol: %s\r\n", upgrader->subprotocol);
    }
    return g_string_append(head, "\r\n");
}

bool hd_upgrader_take(HdUpgrader *upgrader, HdConnection *connection, const HdRequest *request,
                      GError **error) {
    const HdServerOptions *options = connection->options;
    HdUpgrade upgrade = {0};
    if (!check_handshake(request, error) ||
        !options->accept(request, &upgrade, options->data, error)) {
        return false;
    }
    g_assert(connection->seat);
    connection->spent = true;
    connection->socket = hd_socket_new(connection, &upgrade);
    g_autoptr(GString) input = write_head(upgrader, request);
    g_string_append_len(input, connection->input->str, (gssize)connection->input->len);
    upgrader->arriving = connection;
    lws_adopt_socket_vhost_readbuf(upgrader->vhost, connection->fd, input->str, input->len);
    if (g_steal_pointer(&upgrader->arriving)) {
        connection->fd = -1; /* libwebsockets has closed it */
        connection->forget(connection);
    }
    return true;
}

HdUpgrader *hd_upgrader_new(unsigned max_sockets, GError **error) {
    static const lws_retry_bo_t no_pings_of_its_own = {0};
    HdUpgrader *upgrader = g_new(HdUpgrader, 1);
    *upgrader = (HdUpgrader){g_main_loop_new(NULL, FALSE), .subprotocol = "binary"};
    for (int i = 0; i < 2; i++) {
        upgrader->protocols[i] = (struct lws_protocols){
            .name = i == 0 ? "http" : upgrader->subprotocol,
            .callback = on_event,
            .rx_buffer_size = RECEIVE_BYTES,
            .tx_packet_size = HD_PIECE_BYTES,
        };
    }
    void *loops[] = {upgrader->loop};
    const struct lws_context_creation_info info = {
        .options = LWS_SERVER_OPTION_GLIB | LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                   LWS_SERVER_OPTION_VALIDATE_UTF8,
        .user = upgrader,
        .foreign_loops = loops,
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .protocols = upgrader->protocols,
        .uid = -1,
        .gid = -1,
        .fd_limit_per_thread = max_sockets,
        .pt_serv_buf_size = HD_PIECE_BYTES,
        .timeout_secs = NEVER_S,
        .timeout_secs_ah_idle = NEVER_S,
        .retry_and_idle_policy = &no_pings_of_its_own,
    };
    lws_set_log_level(0, NULL);
    upgrader->context = lws_create_context(&info);
    upgrader->vhost = upgrader->context ? lws_create_vhost(upgrader->context, &info) : NULL;
    if (!upgrader->vhost) {
        hd_error_set(error, HD_ERROR_UNSUPPORTED,
                     "libwebsockets cannot run on a GLib loop: install libwebsockets-evlib-glib");
        g_clear_pointer(&upgrader, hd_upgrader_free);
    }
    return upgrader;
}

void hd_upgrader_free(HdUpgrader *upgrader) {
    g_clear_pointer(&upgrader->context, lws_context_destroy);
    g_main_loop_unref(upgrader->loop);
    g_free(upgrader);
}
