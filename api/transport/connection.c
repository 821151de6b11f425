#include "api/transport/connection.h"

#include "api/transport/exchange.h"
#include "api/transport/proxy.h"
#include "api/transport/socket_events.h"
#include "common/clock.h"

#include <gio/gio.h>
#include <glib-unix.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HEAD_PATIENCE_MS = 20000
};

static gboolean ring(GSource *source, GSourceFunc func, void *data) {
    g_source_set_ready_time(source, -1);
    return func(data);
}

GSource *hd_alarm_new(GSourceFunc func, void *data) {
    static const GSourceFuncs funcs = {.dispatch = ring};
    GSource *alarm = g_source_new((GSourceFuncs *)&funcs, sizeof(GSource));
    g_source_set_callback(alarm, func, data, NULL);
    g_source_attach(alarm, NULL);
    return alarm;
}

void hd_alarm_free(GSource *alarm) {
    g_source_destroy(alarm);
    g_source_unref(alarm);
}

static gboolean on_deadline(void *data) {
    HdConnection *connection = data;
    hd_connection_cut(connection);
    if (!connection->wsi) {
        hd_server_forget(connection);
    }
    return G_SOURCE_CONTINUE;
}

static void tune(int fd) {
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* A backlog is of more use in our queue, where senders see it, than in the kernel's. */
    const int unsent_bytes = HD_PIECE_BYTES;
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_bytes, sizeof unsent_bytes);
}

static void name_peer(HdConnection *connection) {
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (getpeername(connection->fd, (struct sockaddr *)&address, &size) == 0) {
        getnameinfo((struct sockaddr *)&address, size, connection->peer, sizeof connection->peer,
                    NULL, 0, NI_NUMERICHOST);
    }
}

char *hd_peer_network(const char *peer) {
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(peer);
    if (!address || g_inet_address_get_family(address) != G_SOCKET_FAMILY_IPV6) {
        return g_strdup(peer);
    }
    guint8 bytes[16] = {0};
    memcpy(bytes, g_inet_address_to_bytes(address), 8);
    g_autoptr(GInetAddress) network = g_inet_address_new_from_bytes(bytes, G_SOCKET_FAMILY_IPV6);
    g_autofree char *text = g_inet_address_to_string(network);
    return g_strconcat(text, "/64", NULL);
}

HdConnection *hd_connection_new(int fd) {
    HdConnection *connection = g_new(HdConnection, 1);
    *connection = (HdConnection){.fd = fd, .tcp_fd = fd, .input = g_string_new(NULL)};
    connection->deadline = hd_alarm_new(on_deadline, connection);
    tune(fd);
    name_peer(connection);
    connection->network = hd_peer_network(connection->peer);
    return connection;
}

void hd_connection_free(HdConnection *connection) {
    if (connection->request) {
        hd_request_detach(connection->request);
    }
    if (connection->socket) {
        hd_socket_free(connection->socket);
    }
    g_clear_handle_id(&connection->reader, g_source_remove);
    if (!connection->wsi) {
        close(connection->fd);
    }
    g_clear_pointer(&connection->tunnel, hd_tls_tunnel_free);
    g_free(connection->network);
    g_string_free(connection->input, TRUE);
    hd_alarm_free(connection->deadline);
    g_free(connection);
}

void hd_connection_cut(HdConnection *connection) {
    connection->spent = true;
    shutdown(connection->fd, SHUT_RDWR);
    if (!connection->wsi) {
        g_clear_handle_id(&connection->reader, g_source_remove);
        hd_connection_cut_at(connection, 0);
    }
}

void hd_connection_cut_at(HdConnection *connection, int64_t deadline_us) {
    g_source_set_ready_time(connection->deadline, deadline_us == HD_NO_DEADLINE ? -1 : deadline_us);
}

int64_t hd_head_patience_ms(const HdConnection *connection) {
    return MIN(connection->options->silence_ms, HEAD_PATIENCE_MS);
}

/* The connection may be gone afterwards. */
static void take_request(HdConnection *connection, size_t head_bytes) {
    HdRequest *request = hd_request_parse(connection->input->str, head_bytes);
    g_string_erase(connection->input, 0, (gssize)head_bytes);
    request->connection = connection;
    g_autofree char *client =
        hd_proxy_find_client(connection->options->trusted_proxies, connection->peer,
                             hd_request_header(request, "x-forwarded-for"));
    request->peer = g_string_chunk_insert(request->strings, client);
    request->is_secure = connection->tunnel != NULL;
    /* Any other offer, such as of HTTP/2, is passed over. */
    const char *offer = hd_request_header(request, "upgrade");
    if (!request->fault && offer && g_ascii_strcasecmp(offer, "websocket") == 0 &&
        hd_server_upgrade(connection, request, &request->fault)) {
        hd_request_free(request);
    } else {
        hd_request_start(request);
    }
}

/* Adds what has come to the input. At its end, cuts the connection and gives false. */
static bool receive(HdConnection *connection) {
    char piece[HD_HEAD_MAX_BYTES];
    ssize_t count = recv(connection->fd, piece, sizeof piece, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        hd_connection_cut(connection);
        return false;
    }
    g_string_append_len(connection->input, piece, MAX(count, 0));
    return true;
}

static size_t measure_head(HdConnection *connection) {
    GString *input = connection->input;
    g_string_erase(input, 0, (gssize)strspn(input->str, "\r\n"));
    return hd_head_measure(input->str, input->len);
}

static gboolean read_head(int fd, GIOCondition condition, void *data) {
    HdConnection *connection = data;
    if (!receive(connection)) {
        return G_SOURCE_REMOVE;
    }
    size_t head_bytes = measure_head(connection);
    if (head_bytes == 0) {
        int64_t deadline_us = hd_deadline_after_ms(hd_head_patience_ms(connection));
        hd_connection_cut_at(connection,
                             MIN(deadline_us, g_source_get_ready_time(connection->deadline)));
        return G_SOURCE_CONTINUE;
    }
    connection->reader = 0;
    take_request(connection, head_bytes);
    return G_SOURCE_REMOVE;
}

static gboolean take_early_request(void *data) {
    HdConnection *connection = data;
    connection->reader = 0;
    take_request(connection, measure_head(connection));
    return G_SOURCE_REMOVE;
}

void hd_connection_await_request(HdConnection *connection) {
    connection->reader = measure_head(connection) > 0
                             ? g_timeout_add(0, take_early_request, connection)
                             : g_unix_fd_add(connection->fd, G_IO_IN, read_head, connection);
}

static gboolean drop_input(int fd, GIOCondition condition, void *data) {
    HdConnection *connection = data;
    g_string_truncate(connection->input, 0);
    return receive(connection);
}

void hd_connection_finish_reply(HdConnection *connection, bool keep_alive) {
    hd_admission_release(connection->admission, connection);
    if (connection->spent) {
        return;
    }
    if (keep_alive) {
        hd_connection_cut_at(connection, hd_deadline_after_ms(connection->options->silence_ms));
        hd_connection_await_request(connection);
        return;
    }
    /* Closing with input unread would reset the connection, and the reply could be lost. So input
     * is dropped until the peer closes. */
    connection->spent = true;
    shutdown(connection->fd, SHUT_WR);
    hd_connection_cut_at(connection, hd_deadline_after_ms(connection->options->silence_ms));
    connection->reader = g_unix_fd_add(connection->fd, G_IO_IN, drop_input, connection);
}
