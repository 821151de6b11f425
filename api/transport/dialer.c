#include "api/transport/dialer.h"

#include "api/transport/socket_events.h"
#include "common/task.h"

enum {
    TIMEOUT_S = 30,
    MAX_DESCRIPTORS = 1024,
};

struct HdDialer {
    GMainLoop *loop;
    struct lws_context *context;
};

/* Held by the caller while it waits, and by libwebsockets until that is done with it. */
typedef struct {
    const HdUpgrade *upgrade; /* NULL once the caller has stopped waiting */
    HdConnection *connection;
    bool has_opened;
    char failure[128];
    HdCondition decided;
} Attempt;

static bool on_established(Attempt *attempt, struct lws *wsi) {
    if (!attempt->upgrade) {
        return false;
    }
    attempt->has_opened = true;
    attempt->connection = hd_connection_new(lws_get_socket_fd(wsi));
    attempt->connection->wsi = wsi;
    attempt->connection->socket = hd_socket_new(attempt->connection, attempt->upgrade);
    hd_socket_on_established(attempt->connection->socket);
    hd_condition_notify(&attempt->decided);
    return true;
}

static void finish(Attempt *attempt, struct lws *wsi, const char *failure) {
    lws_set_opaque_user_data(wsi, NULL);
    g_strlcpy(attempt->failure, failure ? failure : "the connection failed",
              sizeof attempt->failure);
    if (attempt->connection) {
        hd_socket_free(attempt->connection->socket);
    }
    g_clear_pointer(&attempt->connection, hd_connection_free);
    hd_condition_notify(&attempt->decided);
    g_rc_box_release(attempt);
}

/* Anything but 0 closes the connection. */
static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *unused, void *data,
                    size_t size) {
    Attempt *attempt = wsi ? lws_get_opaque_user_data(wsi) : NULL;
    if (!attempt) {
        return 0;
    }
    switch (reason) {
    case LWS_CALLBACK_CLIENT_ESTABLISHED:
        return on_established(attempt, wsi) ? 0 : -1;
    case LWS_CALLBACK_CLIENT_CONNECTION_ERROR:
        finish(attempt, wsi, data);
        return 0;
    case LWS_CALLBACK_WSI_DESTROY:
        finish(attempt, wsi, NULL);
        return 0;
    default:
        return !attempt->connection ||
                       hd_socket_on_event(attempt->connection->socket, reason, data, size)
                   ? 0
                   : -1;
    }
}

HdDialer *hd_dialer_new(const char *ca_path, GError **error) {
    static const lws_retry_bo_t no_pings_of_its_own = {0};
    static const struct lws_protocols protocols[] = {
        {"dialer", on_event, .rx_buffer_size = HD_PIECE_BYTES, .tx_packet_size = HD_PIECE_BYTES},
        {NULL},
    };
    HdDialer *dialer = g_new(HdDialer, 1);
    dialer->loop = g_main_loop_new(NULL, FALSE);
    void *loops[] = {dialer->loop};
    lws_set_log_level(0, NULL);
    dialer->context = lws_create_context(&(struct lws_context_creation_info){
        .options = LWS_SERVER_OPTION_GLIB | LWS_SERVER_OPTION_DO_SSL_GLOBAL_INIT,
        .foreign_loops = loops,
        .port = CONTEXT_PORT_NO_LISTEN,
        .protocols = protocols,
        .client_ssl_ca_filepath = ca_path,
        .uid = -1,
        .gid = -1,
        .http_proxy_address = "", /* else $http_proxy would get even loopback connections */
        .fd_limit_per_thread = MAX_DESCRIPTORS,
        .pt_serv_buf_size = HD_PIECE_BYTES,
        .timeout_secs = TIMEOUT_S,
        .retry_and_idle_policy = &no_pings_of_its_own,
    });
    if (!dialer->context) {
        g_main_loop_unref(dialer->loop);
        g_free(dialer);
        hd_error_set(error, HD_ERROR_UNSUPPORTED,
                     "libwebsockets cannot run on a GLib loop: install libwebsockets-evlib-glib");
        return NULL;
    }
    return dialer;
}

HD_WAITS bool hd_dialer_open(HdDialer *dialer, const char *url, const HdUpgrade *upgrade,
                             GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !g_uri_get_host(uri)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "a WebSocket's URL is ws://HOST/PATH");
    }
    bool is_secure = g_str_equal(g_uri_get_scheme(uri), "wss");
    const char *authority = strstr(url, "//") + 2;
    g_autofree char *host = g_strndup(authority, strcspn(authority, "/"));
    int port = g_uri_get_port(uri);
    Attempt *attempt = g_rc_box_new0(Attempt);
    attempt->upgrade = upgrade;
    bool has_begun = lws_client_connect_via_info(&(struct lws_client_connect_info){
        .context = dialer->context,
        .address = g_uri_get_host(uri),
        .port = port > 0 ? port : (is_secure ? 443 : 80),
        .ssl_connection = (is_secure ? LCCSCF_USE_SSL : 0) | LCCSCF_HTTP_NO_FOLLOW_REDIRECT,
        .alpn = "http/1.1",
        .host = host,
        .path = authority + strlen(host),
        .opaque_user_data = g_rc_box_acquire(attempt),
    });
    int64_t deadline_us = hd_deadline_after_ms((int64_t)TIMEOUT_S * 1000);
    while (has_begun && !attempt->has_opened && !*attempt->failure &&
           hd_condition_wait(&attempt->decided, deadline_us)) {
    }
    bool ok = attempt->has_opened ||
              hd_fail(error, HD_ERROR_UNAVAILABLE, "cannot open a WebSocket to %s: %s", host,
                      *attempt->failure ? attempt->failure : "it does not answer");
    attempt->upgrade = NULL;
    g_rc_box_release(attempt);
    return ok;
}
