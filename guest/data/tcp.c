#include "guest/data/tcp.h"

#include "guest/data/reply.h"

#include <errno.h>
#include <glib-unix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define MAX_CONNECTIONS 256
#define MAX_PIECE_BYTES (64 << 10)
#define WAIT_MS 10000
/* A snapshot keeps connections that no host knows of any more. */
#define LEASE_MS 30000

typedef struct Call Call;

/* Runs once the socket is ready, and fills in the reply. Returns 0 or an errno value. */
typedef int (*Attempt)(int fd, const Call *call);

/* A request that waits for its socket. All zeroes is none. */
struct Call {
    json_t *request;
    json_t *reply;
    Attempt attempt;
    guint watch;
    guint timer;
};

typedef struct {
    json_int_t id; /* 0 for a free place */
    int fd;
    guint lease;
    Call sending; /* or connecting */
    Call receiving;
} Connection;

static Connection connections[MAX_CONNECTIONS];

static Connection *find(json_int_t id) {
    for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
        if (connections[i].id == id) {
            return &connections[i];
        }
    }
    return NULL;
}

static void finish(Call *call, int code) {
    if (!call->reply) {
        return;
    }
    g_autoptr(GError) error = NULL;
    if (code != 0 && code != EAGAIN) {
        hd_fail(&error, "%s", g_strerror(code));
    }
    hd_reply_send(call->reply, error);
    g_source_remove(call->watch);
    g_source_remove(call->timer);
    json_decref(call->request);
    json_decref(call->reply);
    *call = (Call){0};
}

static gboolean close_connection(void *data) {
    Connection *connection = data;
    if (connection->id) {
        finish(&connection->sending, ECONNABORTED);
        finish(&connection->receiving, ECONNABORTED);
        g_clear_handle_id(&connection->lease, g_source_remove);
        close(connection->fd);
        connection->id = 0;
    }
    return G_SOURCE_REMOVE;
}

/* Finds the request's connection, and renews its lease. */
static Connection *use(const json_t *request, GError **error) {
    json_int_t id = json_integer_value(json_object_get(request, "connection"));
    Connection *connection = id ? find(id) : NULL;
    if (!connection) {
        hd_fail(error, "the connection is closed");
        return NULL;
    }
    g_clear_handle_id(&connection->lease, g_source_remove);
    connection->lease = g_timeout_add(LEASE_MS, close_connection, connection);
    return connection;
}

static int check_connected(int fd, const Call *call) {
    int code = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    return code;
}

static gboolean on_ready(int fd, GIOCondition condition, void *data) {
    Call *call = data;
    finish(call, call->attempt(fd, call));
    return G_SOURCE_REMOVE;
}

static gboolean on_waited(void *data) {
    Call *call = data;
    finish(call, call->attempt == check_connected ? ETIMEDOUT : 0);
    return G_SOURCE_REMOVE;
}

static bool await(Connection *connection, GIOCondition event, Call wanted, GError **error) {
    Call *call = event == G_IO_IN ? &connection->receiving : &connection->sending;
    if (call->reply) {
        return hd_fail(error, "another request of this kind waits for the connection");
    }
    *call = (Call){json_incref(wanted.request), json_incref(wanted.reply), wanted.attempt,
                   g_unix_fd_add(connection->fd, event, on_ready, call),
                   g_timeout_add(WAIT_MS, on_waited, call)};
    return true;
}

bool hd_tcp_connect(const json_t *request, json_t *reply, GError **error) {
    int64_t id = 0, port = 0;
    if (!hd_request_integer(request, "connection", 1, INT32_MAX, &id, error) ||
        !hd_request_integer(request, "port", 1, UINT16_MAX, &port, error)) {
        return false;
    }
    bool is_alone = json_is_true(json_object_get(request, "alone"));
    for (size_t i = 0; is_alone && i < MAX_CONNECTIONS; i++) {
        close_connection(&connections[i]);
    }
    Connection *connection = find(0);
    if (find(id)) {
        return hd_fail(error, "that connection is open already");
    }
    if (!connection) {
        return hd_fail(error, "%d connections are open already", MAX_CONNECTIONS);
    }
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 ||
        (connect(fd, (struct sockaddr *)&address, sizeof address) != 0 && errno != EINPROGRESS)) {
        hd_fail(error, "%s", g_strerror(errno));
        close(fd);
        return false;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *connection = (Connection){id, fd, g_timeout_add(LEASE_MS, close_connection, connection)};
    return await(connection, G_IO_OUT, (Call){NULL, reply, check_connected}, error);
}

static int send_payload(int fd, const Call *call) {
    const json_t *payload = json_object_get(call->request, "payload");
    ssize_t count = send(fd, json_string_value(payload), json_string_length(payload), MSG_NOSIGNAL);
    if (count < 0) {
        return errno;
    }
    json_object_set_new(call->reply, "count", json_integer(count));
    return 0;
}

bool hd_tcp_send(const json_t *request, json_t *reply, GError **error) {
    Connection *connection = use(request, error);
    json_object_set_new(reply, "count", json_integer(0));
    if (connection && !json_object_get(request, "payload")) {
        shutdown(connection->fd, SHUT_WR);
        hd_reply_send(reply, NULL);
        return true;
    }
    return connection &&
           await(connection, G_IO_OUT, (Call){(json_t *)request, reply, send_payload}, error);
}

static int receive_payload(int fd, const Call *call) {
    char piece[MAX_PIECE_BYTES];
    ssize_t count = recv(fd, piece, json_integer_value(json_object_get(call->request, "count")), 0);
    if (count < 0) {
        return errno;
    }
    json_object_set_new(call->reply, count ? "payload" : "ended",
                        count ? json_stringn_nocheck(piece, count) : json_true());
    return 0;
}

bool hd_tcp_receive(const json_t *request, json_t *reply, GError **error) {
    int64_t count = 0;
    Connection *connection = hd_request_integer(request, "count", 0, MAX_PIECE_BYTES, &count, error)
                                 ? use(request, error)
                                 : NULL;
    if (connection && count == 0) {
        hd_reply_send(reply, NULL);
        return true;
    }
    return connection &&
           await(connection, G_IO_IN, (Call){(json_t *)request, reply, receive_payload}, error);
}

bool hd_tcp_disconnect(const json_t *request, json_t *reply, GError **error) {
    Connection *connection = use(request, error);
    if (connection) {
        close_connection(connection);
    }
    return connection != NULL;
}
