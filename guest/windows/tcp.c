/* Connections to ports of the guest's loopback. */
#include "guest/windows/operations.h"
#include "guest/windows/port.h"

#include <winsock2.h>

#define MAX_CONNECTIONS 256
#define MAX_TCP_PIECE_BYTES (64 << 10)
#define TCP_WAIT_MS 10000
#define LEASE_MS 30000 /* a snapshot keeps connections that no host knows of any more */
#define RECHECK_US 250000

typedef struct {
    int64_t id; /* 0 for a free place */
    SOCKET socket;
    ULONGLONG lease_ms;
} Connection;

/* Fills in the reply. Gives 0, WSAEWOULDBLOCK if it must wait, or another error. */
typedef int Attempt(SOCKET socket, const HdRequest *request, HdReply *reply);

static SRWLOCK connections_lock = SRWLOCK_INIT;
static Connection connections[MAX_CONNECTIONS];
static bool is_sweeping;

static Connection *find_connection(int64_t id) {
    for (Connection *item = connections; item < connections + MAX_CONNECTIONS; item++) {
        if (item->id == id) {
            return item;
        }
    }
    return NULL;
}

/* Closes those whose lease ends before that time. Gives whether any is left. */
static bool close_before(ULONGLONG time_ms) {
    bool any = false;
    for (Connection *item = connections; item < connections + MAX_CONNECTIONS; item++) {
        if (item->id && item->lease_ms < time_ms) {
            closesocket(item->socket);
            item->id = 0;
        }
        any |= item->id != 0;
    }
    return any;
}

static DWORD WINAPI sweep_connections(void *unused) {
    for (bool any = true; any;) {
        Sleep(1000);
        AcquireSRWLockExclusive(&connections_lock);
        any = is_sweeping = close_before(GetTickCount64());
        ReleaseSRWLockExclusive(&connections_lock);
    }
    return 0;
}

static bool await_socket(SOCKET socket, bool writes, long patience_us) {
    fd_set ready = {1, {socket}}, failed = ready;
    return select(0, writes ? NULL : &ready, writes ? &ready : NULL, &failed,
                  &(struct timeval){0, patience_us}) > 0;
}

/* Gives the last attempt's result. Another request may close the connection during a wait. */
static int keep_trying(Attempt *attempt, bool writes, const HdRequest *request, HdReply *reply) {
    const HdJson *id = hd_field(request, "connection");
    for (ULONGLONG deadline_ms = GetTickCount64() + TCP_WAIT_MS;;) {
        AcquireSRWLockExclusive(&connections_lock);
        Connection *connection = id && id->integer ? find_connection(id->integer) : NULL;
        SOCKET socket = connection ? connection->socket : INVALID_SOCKET;
        int code = connection ? attempt(socket, request, reply) : WSAENOTCONN;
        if (connection) {
            connection->lease_ms = deadline_ms - TCP_WAIT_MS + LEASE_MS;
        }
        ReleaseSRWLockExclusive(&connections_lock);
        if (code != WSAEWOULDBLOCK || GetTickCount64() >= deadline_ms) {
            return code;
        }
        await_socket(socket, writes, RECHECK_US);
    }
}

static bool report_attempt(int code, const char *verb, HdReply *reply) {
    SetLastError(code);
    return code == 0 || code == WSAEWOULDBLOCK ||
           (code == WSAENOTCONN ? hd_fail(reply, NULL, "the connection is closed")
                                : hd_fail_system(reply, verb, "the port"));
}

static int finish_connecting(SOCKET socket, const HdRequest *request, HdReply *reply) {
    int code = WSAEWOULDBLOCK;
    if (await_socket(socket, true, 0)) {
        getsockopt(socket, SOL_SOCKET, SO_ERROR, (char *)&code, &(int){sizeof code});
    }
    return code;
}

static bool begin_connecting(int64_t id, int port, HdReply *reply) {
    Connection *place = find_connection(0);
    if (find_connection(id)) {
        return hd_fail(reply, NULL, "that connection is open already");
    }
    if (!place) {
        return hd_fail(reply, NULL, "%d connections are open already", MAX_CONNECTIONS);
    }
    struct sockaddr_in address = {AF_INET, htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    SOCKET made = socket(AF_INET, SOCK_STREAM, 0);
    if (made == INVALID_SOCKET || ioctlsocket(made, FIONBIO, &(u_long){1}) != 0 ||
        (connect(made, (struct sockaddr *)&address, sizeof address) != 0 &&
         WSAGetLastError() != WSAEWOULDBLOCK)) {
        hd_fail_system(reply, "connect to", "the port");
        closesocket(made);
        return false;
    }
    setsockopt(made, IPPROTO_TCP, TCP_NODELAY, (char *)&(int){1}, sizeof(int));
    *place = (Connection){id, made, GetTickCount64() + LEASE_MS};
    is_sweeping = is_sweeping || hd_thread_start(sweep_connections, NULL);
    return true;
}

bool hd_op_connect(const HdRequest *request, HdReply *reply) {
    int64_t id = 0, port = 0;
    if (!hd_need_integer(request, "connection", 1, INT32_MAX, &id, reply) ||
        !hd_need_integer(request, "port", 1, UINT16_MAX, &port, reply)) {
        return false;
    }
    AcquireSRWLockExclusive(&connections_lock);
    close_before(hd_field_is_true(request, "alone") ? UINT64_MAX : 0);
    bool has_begun = begin_connecting(id, port, reply);
    ReleaseSRWLockExclusive(&connections_lock);
    int code = has_begun ? keep_trying(finish_connecting, true, request, reply) : 0;
    return has_begun &&
           report_attempt(code == WSAEWOULDBLOCK ? WSAETIMEDOUT : code, "connect to", reply);
}

static int try_sending(SOCKET socket, const HdRequest *request, HdReply *reply) {
    const HdBuffer *payload = &request->payload;
    int count =
        payload->size ? send(socket, payload->data, payload->size, 0) : shutdown(socket, SD_SEND);
    int code = count < 0 ? WSAGetLastError() : 0;
    hd_buffer_clear(&reply->fields);
    hd_put_integer(&reply->fields, "count", count < 0 ? 0 : count);
    return code;
}

bool hd_op_send(const HdRequest *request, HdReply *reply) {
    return report_attempt(keep_trying(try_sending, true, request, reply), "send to", reply);
}

static int try_receiving(SOCKET socket, const HdRequest *request, HdReply *reply) {
    int wanted = (int)hd_field(request, "count")->integer;
    hd_autofree char *piece = hd_allocate(wanted);
    int count = wanted ? recv(socket, piece, wanted, 0) : 0;
    if (count > 0) {
        hd_buffer_add(&reply->payload, piece, count);
    } else if (count == 0 && wanted) {
        hd_put_boolean(&reply->fields, "ended", true);
    }
    return count < 0 ? WSAGetLastError() : 0;
}

bool hd_op_receive(const HdRequest *request, HdReply *reply) {
    return hd_need_integer(request, "count", 0, MAX_TCP_PIECE_BYTES, &(int64_t){0}, reply) &&
           report_attempt(keep_trying(try_receiving, false, request, reply), "receive from", reply);
}

bool hd_op_disconnect(const HdRequest *request, HdReply *reply) {
    const HdJson *id = hd_field(request, "connection");
    AcquireSRWLockExclusive(&connections_lock);
    Connection *connection = id && id->integer ? find_connection(id->integer) : NULL;
    if (connection) {
        closesocket(connection->socket);
        connection->id = 0;
    }
    ReleaseSRWLockExclusive(&connections_lock);
    return connection || hd_fail(reply, NULL, "the connection is closed");
}
