/* `desktop forward`: a port of this computer that leads to one of the guest's. */
#include "cli/commands.h"

#include "api/transport/dialer.h"
#include "api/transport/listener.h"
#include "api/transport/local_peer.h"
#include "api/transport/relay.h"
#include "cli/client/client.h"
#include "cli/client/trust.h"
#include "cli/output.h"
#include "common/file.h"

#include <glib-unix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

enum {
    MAX_CONNECTIONS = 256,
    URL_LIFETIME_S = 600,
    SILENCE_MS = 120000,
    CLOSE_NORMAL = 1000,
};

typedef struct {
    HdCaller *caller;
    HdDialer *dialer;
    const char *urls_path;
    const json_t *wish; /* for a URL */
    char *url;
    unsigned connections;
} Forwarder;

typedef struct {
    Forwarder *forwarder;
    int fd; /* the relay's, once there is one */
    HdSocket *socket;
    HdRelay *relay;
    guint reset_watch;
    bool is_whole; /* the guest has closed its end, and nothing was lost */
} Connection;

static void free_connection(void *context) {
    g_autofree Connection *connection = context;
    if (!connection->is_whole) { /* a reset, so that a part cannot pass for the whole */
        setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
    }
    g_clear_handle_id(&connection->reset_watch, g_source_remove);
    if (connection->relay) {
        hd_relay_free(connection->relay);
    } else {
        hd_fd_close(&connection->fd);
    }
    connection->forwarder->connections--;
}

static gboolean on_reset(int fd, GIOCondition condition, void *data) {
    Connection *connection = data;
    connection->reset_watch = 0;
    hd_socket_close_when_read(connection->socket, CLOSE_NORMAL, "");
    return G_SOURCE_REMOVE;
}

/* The program may have closed only its sending half, and still want an answer. */
static void on_input_ended(void *data) {
    Connection *connection = data;
    g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);
    hd_socket_send(connection->socket, HD_MESSAGE_TEXT, nothing);
    connection->reset_watch = g_unix_fd_add(connection->fd, G_IO_HUP, on_reset, connection);
}

static void on_opened(HdSocket *socket, void *context) {
    Connection *connection = context;
    connection->socket = socket;
    connection->relay = hd_relay_new(socket, connection->fd, on_input_ended, connection);
}

static void on_message(HdSocket *socket, HdMessageKind kind, GBytes *message, void *context) {
    hd_relay_on_message(((Connection *)context)->relay, message);
}

static void on_drained(HdSocket *socket, void *context) {
    hd_relay_on_drained(((Connection *)context)->relay);
}

static void on_peer_closing(int code, const char *reason, void *context) {
    ((Connection *)context)->is_whole = code == CLOSE_NORMAL;
    if (code != CLOSE_NORMAL) {
        g_autoptr(GError) failure = g_error_new_literal(HD_ERROR, HD_ERROR_UNAVAILABLE, reason);
        hd_output_error(failure);
    }
}

static bool sign_url(Forwarder *forwarder, GError **error) {
    g_autoptr(json_t) reply =
        hd_caller_send(forwarder->caller,
                       &(HdTransfer){"POST", forwarder->urls_path, .body = forwarder->wish}, error);
    const char *url = "";
    if (!reply || !hd_json_read_string(reply, "ws_url", HD_URL_MAX_BYTES, &url, error)) {
        return false;
    }
    g_free(forwarder->url);
    forwarder->url = g_strdup(url);
    return true;
}

/* A refused upgrade gives no reason, and a plain request for the same URL does. */
static GError *explain_refusal(const Forwarder *forwarder) {
    GError *refusal = NULL;
    const char *path = g_strrstr(forwarder->url, "/v1/desktops/");
    json_decref(hd_caller_send(forwarder->caller, &(HdTransfer){"GET", path}, &refusal));
    if (hd_error_is(refusal, HD_ERROR_UPGRADE_REQUIRED)) {
        g_clear_error(&refusal);
    }
    return refusal;
}

static HD_WAITS bool dial(Connection *connection, GError **error) {
    static const HdSocketHandlers handlers = {on_opened, on_message, on_drained, free_connection,
                                              .peer_closing = on_peer_closing};
    g_autofree char *url = g_strdup(connection->forwarder->url);
    return hd_dialer_open(connection->forwarder->dialer, url,
                          &(HdUpgrade){&handlers, connection, {.silence_ms = SILENCE_MS}}, error);
}

static HD_WAITS bool open_connection(Connection *connection, GError **error) {
    Forwarder *forwarder = connection->forwarder;
    if (!hd_local_peer_is_same_user(connection->fd)) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "refused a connection that is not from a program of this user's");
    }
    if (forwarder->connections > MAX_CONNECTIONS) {
        return hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                       "refused a connection: there are %d already", MAX_CONNECTIONS);
    }
    if (dial(connection, NULL)) {
        return true;
    }
    g_autoptr(GError) refusal = explain_refusal(forwarder);
    if (refusal && !hd_error_is(refusal, HD_ERROR_URL_EXPIRED) &&
        !hd_error_is(refusal, HD_ERROR_URL_REVOKED)) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    return (!refusal || sign_url(forwarder, error)) && dial(connection, error);
}

static HD_WAITS void run_connection(void *data) {
    Connection *connection = data;
    g_autoptr(GError) failure = NULL;
    connection->forwarder->connections++;
    if (!open_connection(connection, &failure)) {
        hd_output_error(failure);
        free_connection(connection);
    }
}

static void on_accepted(int fd, void *forwarder) {
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    hd_task_start(run_connection, g_memdup2(&(Connection){forwarder, fd}, sizeof(Connection)));
}

static bool forward(HdCall *call, GError **error) {
    guint64 guest_port = 0;
    int64_t own_port = 0;
    if (!g_ascii_string_to_unsigned(hd_call_argument(call, 1), 10, 1, UINT16_MAX, &guest_port,
                                    NULL)) {
        return hd_call_misuse(call, error, "PORT must be a number from 1 to 65535");
    }
    g_autoptr(HdCaller) caller = hd_call_int(call, "port", 0, UINT16_MAX, &own_port, error)
                                     ? hd_caller_new(call, error)
                                     : NULL;
    g_autofree char *id =
        caller ? hd_caller_find_desktop(caller, hd_call_argument(call, 0), error) : NULL;
    if (!id) {
        return false;
    }
    g_autofree char *urls_path = g_strdup_printf("/v1/desktops/%s/urls", id);
    g_autoptr(json_t) wish =
        json_pack("{s:s, s:i, s:i, s:o}", "scope", "port", "port", (int)guest_port, "expires_in",
                  URL_LIFETIME_S, "holder", hd_json_text(g_get_user_name(), -1));
    Forwarder forwarder = {caller, .urls_path = urls_path, .wish = wish};
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", (int)own_port);
    HdListener *listener = hd_listener_new(address, on_accepted, &forwarder, error);
    if (!listener || !sign_url(&forwarder, error) ||
        !(forwarder.dialer = hd_dialer_new(hd_trust_authorities(call), error))) {
        g_clear_pointer(&listener, hd_listener_free);
        g_free(forwarder.url);
        return false;
    }
    printf("listening on %s\n", hd_listener_authority(listener));
    fflush(stdout);
    for (;;) {
        g_main_context_iteration(NULL, TRUE);
    }
}

const HdCommand hd_commands_forward[] = {
    {
        .name = "desktop forward",
        .summary = "Open a port of the guest to programs on this computer",
        .arguments = "DESKTOP PORT",
        .details = "Listens on 127.0.0.1 until Ctrl-C, and leads each connection to PORT of the "
                   "guest's loopback. Programs of your own user may connect, and those of other "
                   "users are refused. It needs the permission exec, and no network in the guest.",
        .options = HD_OPTIONS({"port", "N", "Where to listen; a free one by default"}),
        .uses = HD_USES_HOME | HD_USES_ADDRESS,
        .examples = HD_STRINGS("hotdesk desktop forward demo 9222",
                               "hotdesk desktop forward demo 80 --port 8080"),
        .run = forward,
    },
    {NULL},
};
