#include "desktop/guest/tcp.h"

#include "desktop/guest/data.h"
#include "desktop/machine/private.h"

#include <errno.h>
#include <sodium.h>
#include <sys/socket.h>

enum {
    CALL_TIMEOUT_MS = 60000,
    KEEP_ALIVE_MS = 10000, /* the guest closes a connection that goes unmentioned for 30 s */
};

typedef struct {
    HdMachine *machine;
    HdTcpLink *link;
    json_int_t id;
    bool is_receiving;
    HdCondition stopped_receiving;
} Carrier;

static HD_WAITS json_t *ask(const Carrier *carrier, const char *operation, json_t *fields,
                            GError **error) {
    json_object_set_new(fields, "connection", json_integer(carrier->id));
    return hd_data_ask(carrier->machine, operation, fields, CALL_TIMEOUT_MS, error);
}

void hd_tcp_link_fail(HdTcpLink *link, const GError *failure) {
    if (link->failed) {
        link->failed(failure, link->data);
        link->failed = NULL;
    }
    shutdown(link->fd, SHUT_RDWR);
}

static void fail(const Carrier *carrier, const GError *failure) {
    g_autoptr(GError) refusal = NULL;
    if (hd_error_is(failure, HD_ERROR_GUEST_REFUSED)) {
        hd_error_set(&refusal, HD_ERROR_PORT_UNREACHABLE, "port %d: %s", carrier->link->port,
                     failure->message);
    }
    hd_tcp_link_fail(carrier->link, refusal ? refusal : failure);
}

/* False if the socket takes no more, which is no error. */
static HD_WAITS bool deliver(const Carrier *carrier, const json_t *payload, GError **error) {
    size_t size = json_string_length(payload);
    if (size > HD_TCP_PIECE_BYTES) {
        return hd_fail(error, HD_ERROR_GUEST_UNAVAILABLE, "the guest sent more than was asked for");
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = send(carrier->link->fd, json_string_value(payload) + done, size - done,
                             MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno != EAGAIN) {
            return false;
        } else if (!hd_task_wait_fd(carrier->link->fd, G_IO_OUT,
                                    hd_deadline_after_ms(KEEP_ALIVE_MS))) {
            g_autoptr(json_t) reply =
                ask(carrier, "receive", json_pack("{s:i}", "count", 0), error);
            if (!reply) {
                return false;
            }
        }
    }
    return true;
}

static HD_WAITS void receive_all(void *data) {
    Carrier *carrier = data;
    g_autoptr(GError) failure = NULL;
    for (bool goes_on = true; goes_on && carrier->link->failed;) {
        g_autoptr(json_t) reply =
            ask(carrier, "receive", json_pack("{s:i}", "count", (int)HD_TCP_PIECE_BYTES), &failure);
        goes_on = reply && deliver(carrier, json_object_get(reply, "payload"), &failure) &&
                  !json_is_true(json_object_get(reply, "ended"));
    }
    if (failure) {
        fail(carrier, failure);
    }
    shutdown(carrier->link->fd, SHUT_WR);
    carrier->is_receiving = false;
    hd_condition_notify(&carrier->stopped_receiving);
}

static HD_WAITS bool await_hang_up(const Carrier *carrier, int64_t deadline_us) {
    return hd_task_wait_fd(carrier->link->fd, G_IO_HUP, deadline_us);
}

/* A `size` of 0 ends the sending half. Once the socket has hung up, nobody waits for a server that
 * does not read. */
static HD_WAITS bool send_piece(const Carrier *carrier, const char *piece, size_t size,
                                GError **error) {
    size_t done = 0;
    do {
        json_t *fields =
            json_pack("{s:o}", "payload", json_stringn_nocheck(piece + done, size - done));
        g_autoptr(json_t) reply = ask(carrier, "send", fields, error);
        json_int_t count = json_integer_value(json_object_get(reply, "count"));
        if (!reply || !carrier->link->failed || (count <= 0 && await_hang_up(carrier, 0))) {
            return false;
        }
        done += (size_t)CLAMP(count, 0, (json_int_t)size);
    } while (done < size);
    return true;
}

/* A server may answer and close without reading all. Its answer still counts, so what it no longer
 * takes is dropped. */
static HD_WAITS void send_all(const Carrier *carrier) {
    g_autofree char *piece = g_malloc(HD_TCP_PIECE_BYTES);
    bool is_taken = true;
    for (ssize_t count = 1; count > 0 && carrier->link->failed;) {
        hd_task_wait_fd(carrier->link->fd, G_IO_IN, HD_NO_DEADLINE);
        count = recv(carrier->link->fd, piece, HD_TCP_PIECE_BYTES, MSG_DONTWAIT);
        g_autoptr(GError) failure = NULL;
        is_taken = is_taken && carrier->link->failed &&
                   send_piece(carrier, piece, (size_t)MAX(count, 0), &failure);
        if (failure && !hd_error_is(failure, HD_ERROR_GUEST_REFUSED)) {
            fail(carrier, failure);
        }
    }
}

static HD_WAITS bool open_connection(const Carrier *carrier, GError **error) {
    unsigned others = carrier->machine->tcp_connections - 1;
    if (others >= HD_TCP_MAX_CONNECTIONS) {
        return hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                       "the desktop's ports have %d connections already", HD_TCP_MAX_CONNECTIONS);
    }
    json_t *fields = json_pack("{s:i, s:b}", "port", carrier->link->port, "alone", others == 0);
    g_autoptr(json_t) reply = ask(carrier, "connect", fields, error);
    return reply != NULL;
}

HD_WAITS void hd_tcp_link_carry(HdTcpLink *link, HdMachine *machine) {
    Carrier carrier = {machine, link, 1 + randombytes_uniform(G_MAXINT32)};
    g_autoptr(GError) failure = NULL;
    machine->tcp_connections++;
    if (open_connection(&carrier, &failure)) {
        carrier.is_receiving = true;
        hd_task_start(receive_all, &carrier);
        send_all(&carrier);
        await_hang_up(&carrier, HD_NO_DEADLINE);
    } else {
        fail(&carrier, failure);
    }
    link->failed = NULL;
    machine->tcp_connections--;
    if (!hd_error_is(failure, HD_ERROR_TOO_MANY_REQUESTS)) {
        json_decref(ask(&carrier, "disconnect", json_object(), NULL));
    }
    while (carrier.is_receiving) {
        hd_condition_wait(&carrier.stopped_receiving, HD_NO_DEADLINE);
    }
}
