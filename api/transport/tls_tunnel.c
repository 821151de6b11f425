/* Moves one connection's bytes between TLS and a pair of sockets. Each direction holds at most one
 * record, so a side that does not read holds the other back. */
#include "api/transport/tls.h"

#include "common/file.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#define NOT_TLS_REPLY                                                                              \
    "HTTP/1.1 400 Bad Request\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n"      \
    "{\"error\":{\"code\":\"invalid_request\",\"message\":\"this port speaks TLS: use https\"}}"

enum {
    RECORD_BYTES = 16 * 1024,
    RECORDS_PER_TURN = 64,
};

typedef struct {
    char bytes[RECORD_BYTES];
    size_t start;
    size_t end;
    bool has_ended;
    GIOCondition tcp_wish; /* what it waits for, on either socket */
    GIOCondition plain_wish;
} Direction;

struct HdTlsTunnel {
    GSource source;
    SSL *ssl;
    int tcp_fd;
    int plain_fd;
    void *tcp_tag;
    void *plain_tag;
    bool is_broken;
    Direction inward;
    Direction outward;
};

static void refuse_plain_http(const HdTlsTunnel *tunnel) {
    recv(tunnel->tcp_fd, NULL, RECORD_BYTES, MSG_DONTWAIT | MSG_TRUNC); /* else closing resets */
    send(tunnel->tcp_fd, NOT_TLS_REPLY, strlen(NOT_TLS_REPLY), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void note_tls_wait(HdTlsTunnel *tunnel, Direction *direction, int result) {
    int reason = SSL_get_error(tunnel->ssl, result);
    if (reason == SSL_ERROR_WANT_READ || reason == SSL_ERROR_WANT_WRITE) {
        direction->tcp_wish = reason == SSL_ERROR_WANT_READ ? G_IO_IN : G_IO_OUT;
    } else if (reason == SSL_ERROR_ZERO_RETURN && direction == &tunnel->inward) {
        direction->has_ended = true;
        shutdown(tunnel->plain_fd, SHUT_WR);
    } else {
        if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST) {
            refuse_plain_http(tunnel);
        }
        tunnel->is_broken = true;
    }
    ERR_clear_error();
}

/* These two give true if they may be able to move more. */
static bool move_inward(HdTlsTunnel *tunnel) {
    Direction *in = &tunnel->inward;
    if (in->start == in->end) {
        int count = SSL_read(tunnel->ssl, in->bytes, sizeof in->bytes);
        if (count <= 0) {
            note_tls_wait(tunnel, in, count);
            return false;
        }
        in->start = 0;
        in->end = (size_t)count;
    }
    ssize_t sent = send(tunnel->plain_fd, in->bytes + in->start, in->end - in->start, MSG_NOSIGNAL);
    if (sent < 0) {
        in->has_ended = errno != EAGAIN;
        in->plain_wish = in->has_ended ? 0 : G_IO_OUT;
        return false;
    }
    in->start += (size_t)sent;
    return true;
}

static bool move_outward(HdTlsTunnel *tunnel) {
    Direction *out = &tunnel->outward;
    ssize_t count =
        out->end ? (ssize_t)out->end : recv(tunnel->plain_fd, out->bytes, sizeof out->bytes, 0);
    if (count < 0 && errno == EAGAIN) {
        out->plain_wish = G_IO_IN;
        return false;
    }
    out->end = (size_t)MAX(count, 0);
    if (count <= 0 && !SSL_is_init_finished(tunnel->ssl)) {
        tunnel->is_broken = true;
        return false;
    }
    int result = count > 0                        ? SSL_write(tunnel->ssl, out->bytes, (int)count)
                 : SSL_shutdown(tunnel->ssl) >= 0 ? 1
                                                  : -1;
    if (result <= 0) {
        note_tls_wait(tunnel, out, result);
        return false;
    }
    out->end = 0;
    out->has_ended = count <= 0;
    if (out->has_ended) {
        shutdown(tunnel->tcp_fd, SHUT_WR);
    }
    return !out->has_ended;
}

/* True if it stopped only to let others have their turn. */
static bool run(HdTlsTunnel *tunnel, Direction *direction, bool (*move)(HdTlsTunnel *tunnel)) {
    direction->tcp_wish = direction->plain_wish = 0;
    ERR_clear_error();
    int records = 0;
    while (records < RECORDS_PER_TURN && !tunnel->is_broken && !direction->has_ended &&
           move(tunnel)) {
        records++;
    }
    return records == RECORDS_PER_TURN;
}

/* Closing, unlike shutting, also wakes a writer at the other end that waits for room. */
static void finish(HdTlsTunnel *tunnel) {
    const int any_backlog = INT_MAX;
    setsockopt(tunnel->tcp_fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &any_backlog, sizeof any_backlog);
    run(tunnel, &tunnel->outward, move_outward);
    g_source_destroy(&tunnel->source);
    hd_fd_close(&tunnel->plain_fd);
}

static gboolean dispatch(GSource *source, GSourceFunc unused, void *data) {
    HdTlsTunnel *tunnel = (HdTlsTunnel *)source;
    Direction *in = &tunnel->inward, *out = &tunnel->outward;
    GIOCondition events = g_source_query_unix_fd(source, tunnel->tcp_tag) |
                          g_source_query_unix_fd(source, tunnel->plain_tag);
    bool has_more = run(tunnel, in, move_inward);
    has_more |= run(tunnel, out, move_outward);
    if (tunnel->is_broken || (events & (G_IO_HUP | G_IO_ERR))) {
        finish(tunnel);
        return G_SOURCE_REMOVE;
    }
    g_source_modify_unix_fd(source, tunnel->tcp_tag, in->tcp_wish | out->tcp_wish);
    g_source_modify_unix_fd(source, tunnel->plain_tag, in->plain_wish | out->plain_wish);
    g_source_set_ready_time(source, has_more ? 0 : -1);
    return G_SOURCE_CONTINUE;
}

static HdTlsTunnel *start(SSL *ssl, int *fd) {
    static const GSourceFuncs funcs = {.dispatch = dispatch};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0) {
        SSL_free(ssl);
        return NULL;
    }
    HdTlsTunnel *tunnel = (HdTlsTunnel *)g_source_new((GSourceFuncs *)&funcs, sizeof *tunnel);
    tunnel->ssl = ssl;
    tunnel->tcp_fd = *fd;
    tunnel->plain_fd = ends[0];
    tunnel->tcp_tag = g_source_add_unix_fd(&tunnel->source, tunnel->tcp_fd, G_IO_IN);
    tunnel->plain_tag = g_source_add_unix_fd(&tunnel->source, tunnel->plain_fd, G_IO_IN);
    g_source_attach(&tunnel->source, NULL);
    *fd = ends[1];
    return tunnel;
}

static SSL *attach(HdTls *tls, int fd) {
    SSL *ssl = SSL_new(hd_tls_current(tls));
    if (ssl && SSL_set_fd(ssl, fd) != 1) {
        g_clear_pointer(&ssl, SSL_free);
    }
    return ssl;
}

HdTlsTunnel *hd_tls_tunnel_new(HdTls *tls, int *fd) {
    SSL *ssl = attach(tls, *fd);
    if (ssl) {
        SSL_set_accept_state(ssl);
    }
    return ssl ? start(ssl, fd) : NULL;
}

HD_WAITS HdTlsTunnel *hd_tls_tunnel_dial(HdTls *tls, int *fd, int64_t deadline_us) {
    SSL *ssl = attach(tls, *fd);
    if (ssl) {
        SSL_set_verify(ssl, SSL_VERIFY_PEER, NULL);
    }
    while (ssl) {
        ERR_clear_error();
        int reason = SSL_get_error(ssl, SSL_connect(ssl));
        if (reason == SSL_ERROR_NONE) {
            return start(ssl, fd);
        }
        if ((reason != SSL_ERROR_WANT_READ && reason != SSL_ERROR_WANT_WRITE) ||
            !hd_task_wait_fd(*fd, reason == SSL_ERROR_WANT_READ ? G_IO_IN : G_IO_OUT,
                             deadline_us)) {
            g_clear_pointer(&ssl, SSL_free);
        }
    }
    return NULL;
}

void hd_tls_tunnel_free(HdTlsTunnel *tunnel) {
    if (tunnel->plain_fd >= 0) {
        finish(tunnel);
    }
    SSL_free(tunnel->ssl);
    close(tunnel->tcp_fd);
    g_source_unref(&tunnel->source);
}
