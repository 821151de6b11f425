#include "api/transport/intake.h"

#include "api/transport/admission.h"
#include "api/transport/exchange.h"
#include "api/transport/proxy.h"
#include "api/transport/upgrade.h"
#include "common/clock.h"

#include <glib-unix.h>
#include <sys/socket.h>

enum {
    HEAD_PATIENCE_MS = 20000
};

static int64_t head_patience_ms(const HdConnection *connection) {
    return MIN(connection->options->silence_ms, HEAD_PATIENCE_MS);
}

/* The connection may be gone afterwards. */
static void take_request(HdConnection *connection, size_t head_bytes) {
    HdRequest *request = hd_request_parse(connection->input->str, head_bytes);
    g_string_erase(connection->input, 0, (gssize)head_bytes);
    request->connection = connection;
    const HdServerOptions *options = connection->options;
    const char *forwarded_for = hd_request_header(request, "x-forwarded-for");
    request->is_from_router = options->shared_key != NULL;
    g_autofree char *client =
        request->is_from_router && forwarded_for
            ? g_strdup(forwarded_for)
            : hd_proxy_find_client(options->trusted_proxies, connection->peer, forwarded_for);
    request->peer = g_string_chunk_insert(request->strings, client);
    request->is_secure = connection->tunnel != NULL;
    if (!request->fault && hd_request_offers_websocket(request) && !request->proxied_target &&
        !options->forwards &&
        hd_upgrader_take(connection->upgrader, connection, request, &request->fault)) {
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
        int64_t deadline_us = hd_deadline_after_ms(head_patience_ms(connection));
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

static void await_request(HdConnection *connection) {
    connection->reader = measure_head(connection) > 0
                             ? g_timeout_add(0, take_early_request, connection)
                             : g_unix_fd_add(connection->fd, G_IO_IN, read_head, connection);
}

static gboolean drop_input(int fd, GIOCondition condition, void *data) {
    HdConnection *connection = data;
    g_string_truncate(connection->input, 0);
    return receive(connection);
}

/* Waits for the next request, or else winds the connection down. */
static void finish_reply(HdConnection *connection, bool keep_alive) {
    hd_admission_release(connection->admission, connection);
    if (connection->spent) {
        return;
    }
    if (keep_alive) {
        hd_connection_cut_at(connection, hd_deadline_after_ms(connection->options->silence_ms));
        await_request(connection);
        return;
    }
    /* Closing with input unread would reset the connection, and the reply could be lost. So input
     * is dropped until the peer closes. */
    connection->spent = true;
    shutdown(connection->fd, SHUT_WR);
    hd_connection_cut_at(connection, hd_deadline_after_ms(connection->options->silence_ms));
    connection->reader = g_unix_fd_add(connection->fd, G_IO_IN, drop_input, connection);
}

void hd_intake_start(HdConnection *connection) {
    connection->finish_reply = finish_reply;
    hd_connection_cut_at(connection, hd_deadline_after_ms(head_patience_ms(connection)));
    await_request(connection);
}
