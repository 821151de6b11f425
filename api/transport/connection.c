#include "api/transport/connection.h"

#include "api/transport/alarm.h"
#include "api/transport/proxy.h"
#include "common/clock.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

static gboolean on_deadline(void *data) {
    HdConnection *connection = data;
    hd_connection_cut(connection);
    if (!connection->wsi) {
        connection->forget(connection);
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
