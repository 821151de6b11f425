#include "api/transport/upstream.h"

#include "api/transport/exchange.h"
#include "api/transport/inner.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 64 * 1024,
    PATIENCE_MS = 10 * 60 * 1000, /* for the server to take a piece, or to begin its reply */
    CHECK_PEER_MS = 1000,
    MAX_INTERIM_REPLIES = 8,
};

struct HdUpstream {
    HdRequest *request;
    int fd;
    GString *input;
    bool is_own;
    bool has_sent_all;
    HdUpstreamHead head;
    int64_t awaited_bytes; /* of the reply's body, or HD_UNKNOWN_LENGTH */
    HdChunked chunks;
    bool is_splicing;
    HdCondition spliced;
};

HdUpstream *hd_upstream_new(HdRequest *request, int fd) {
    return g_memdup2(&(HdUpstream){request, fd, g_string_new(NULL)}, sizeof(HdUpstream));
}

void hd_upstream_free(HdUpstream *upstream) {
    close(upstream->fd);
    g_string_free(upstream->input, TRUE);
    hd_upstream_head_clear(&upstream->head);
    g_free(upstream);
}

static bool fault(GError **error, const char *words) {
    return hd_fail(error, HD_ERROR_PORT_UNREACHABLE, "the port %s", words);
}

static int64_t patience_deadline(const HdUpstream *upstream) {
    return upstream->is_own ? HD_NO_DEADLINE : hd_deadline_after_ms(PATIENCE_MS);
}

static HD_WAITS bool await(const HdUpstream *upstream, GIOCondition events, int64_t deadline_us,
                           GError **error) {
    while (!hd_task_wait_fd(upstream->fd, events, hd_deadline_after_ms(CHECK_PEER_MS))) {
        HdRequest *request = upstream->request;
        if (request && !request->kept_reply && !hd_request_has_peer(request)) {
            return hd_request_lose_peer(request, error);
        }
        if (g_get_monotonic_time() > deadline_us) {
            return hd_fail(error, HD_ERROR_TIMEOUT, "the port has not answered for 10 minutes");
        }
    }
    return true;
}

static HD_WAITS bool send_bytes(const HdUpstream *upstream, const void *bytes, size_t size,
                                GError **error) {
    for (size_t done = 0; done < size;) {
        ssize_t count = send(upstream->fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN) {
            return fault(error, "closed the connection before it had the request");
        }
        if (count < 0 && !await(upstream, G_IO_OUT, patience_deadline(upstream), error)) {
            return false;
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}

/* Adds to `input`, and gives how much; 0 at the end, and -1 on failure. */
static HD_WAITS ssize_t receive(HdUpstream *upstream, int64_t deadline_us, GError **error) {
    if (!await(upstream, G_IO_IN, deadline_us, error)) {
        return -1;
    }
    GString *input = upstream->input;
    size_t before = input->len;
    ssize_t count = recv(upstream->fd, g_string_set_size(input, before + READ_BYTES)->str + before,
                         READ_BYTES, 0);
    g_string_set_size(input, before + MAX(count, 0));
    return MAX(count, 0);
}

GArray *hd_upstream_choose_headers(const HdField *offered, bool (*may_pass)(const char *name),
                                   const HdField *added) {
    GArray *headers = g_array_new(TRUE, TRUE, sizeof(HdField));
    for (; added->name; added++) {
        g_array_append_vals(headers, added, 1);
    }
    for (; offered->name; offered++) {
        if (may_pass(offered->name)) {
            g_array_append_vals(headers, offered, 1);
        }
    }
    return headers;
}

static void append_headers(GString *head, const HdField *headers) {
    for (; headers->name; headers++) {
        g_string_append_printf(head, "%s: %s\r\n", headers->name, headers->value);
    }
}

static GString *write_head(const HdUpstreamMessage *message) {
    GString *head = g_string_new(NULL);
    g_string_printf(head, "%s %s HTTP/1.1\r\n", message->method, message->target);
    append_headers(head, message->headers);
    if (message->body_bytes == HD_UNKNOWN_LENGTH) {
        g_string_append(head, "Transfer-Encoding: chunked\r\n");
    } else if (message->body_bytes > 0 || message->method[0] == 'P') { /* POST, PUT and PATCH */
        g_string_append_printf(head, "Content-Length: %" G_GINT64_FORMAT "\r\n",
                               message->body_bytes);
    }
    g_string_append(head, message->awaits_continue ? "Expect: 100-continue\r\n" : "");
    return g_string_append(head, message->offers_websocket
                                     ? "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                                 : message->is_own ? "\r\n"
                                                   : "Connection: close\r\n\r\n");
}

static bool has_news(const HdUpstream *upstream) {
    return upstream->input->len > 0 || poll(&(struct pollfd){upstream->fd, POLLIN}, 1, 0) != 0;
}

/* What `text` holds goes out with the first piece. A server may refuse a body before it has it all,
 * so it is no failure that the server does not take it. */
static HD_WAITS bool send_body(HdUpstream *upstream, const HdUpstreamMessage *message,
                               GString *text, GError **error) {
    bool is_chunked = message->body_bytes == HD_UNKNOWN_LENGTH;
    for (int64_t sent_bytes = 0; !upstream->has_sent_all; g_string_truncate(text, 0)) {
        if (message->awaits_continue && has_news(upstream)) {
            return true;
        }
        g_autoptr(GBytes) piece = message->read(message->data, error);
        if (!piece) {
            return false;
        }
        size_t size;
        const char *bytes = g_bytes_get_data(piece, &size);
        if (is_chunked) {
            g_string_append_printf(text, "%zx\r\n", size);
        }
        g_string_append(g_string_append_len(text, bytes, (gssize)size), is_chunked ? "\r\n" : "");
        g_autoptr(GError) failure = NULL;
        if (!send_bytes(upstream, text->str, text->len, &failure)) {
            if (hd_error_is(failure, HD_ERROR_PORT_UNREACHABLE)) {
                return true;
            }
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        sent_bytes += (int64_t)size;
        upstream->has_sent_all = size == 0 || sent_bytes == message->body_bytes;
    }
    return true;
}

/* A server of another protocol may never send a blank line. */
static size_t measure_head(const GString *input) {
    bool may_be_http = strncmp(input->str, "HTTP/", MIN(input->len, strlen("HTTP/"))) == 0;
    return may_be_http ? hd_head_measure(input->str, input->len) : input->len;
}

static HD_WAITS bool read_head(HdUpstream *upstream, int64_t deadline_us, GError **error) {
    GString *input = upstream->input;
    size_t size;
    while ((size = measure_head(input)) == 0) {
        ssize_t count = receive(upstream, deadline_us, error);
        if (count <= 0) {
            return count == 0 && fault(error, "closed the connection without an HTTP reply");
        }
    }
    hd_upstream_head_clear(&upstream->head);
    bool ok = hd_upstream_head_parse(&upstream->head, input->str, size, error);
    g_string_erase(input, 0, (gssize)size);
    return ok;
}

HD_WAITS const HdUpstreamHead *hd_upstream_send(HdUpstream *upstream,
                                                const HdUpstreamMessage *message, GError **error) {
    const HdUpstreamHead *head = &upstream->head;
    upstream->is_own = message->is_own;
    upstream->has_sent_all = false;
    upstream->awaited_bytes = HD_UNKNOWN_LENGTH;
    upstream->chunks = (HdChunked){0};
    g_autoptr(GString) text = write_head(message);
    if (message->awaits_continue ? !send_bytes(upstream, text->str, text->len, error)
                                 : !send_body(upstream, message, text, error)) {
        return NULL;
    }
    int64_t deadline_us = patience_deadline(upstream);
    for (int i = 0; i <= MAX_INTERIM_REPLIES; i++) {
        if (!read_head(upstream, deadline_us, error)) {
            return NULL;
        }
        if (head->status >= 200 || (head->status == 101 && message->offers_websocket)) {
            bool has_no_body =
                head->status == 204 || head->status == 304 || g_str_equal(message->method, "HEAD");
            upstream->awaited_bytes = has_no_body ? 0 : head->length_bytes;
            return head;
        }
        if (message->awaits_continue &&
            !send_body(upstream, message, g_string_truncate(text, 0), error)) {
            return NULL;
        }
    }
    fault(error, "sends only interim replies");
    return NULL;
}

static HD_WAITS GBytes *read_request(void *request, GError **error) {
    return hd_request_read(request, error);
}

HD_WAITS const HdUpstreamHead *hd_upstream_ask(HdUpstream *upstream, const char *target,
                                               const HdField *headers, GError **error) {
    HdRequest *request = upstream->request;
    HdUpstreamMessage message = {
        request->method,     target,       headers, hd_request_offers_websocket(request),
        request->body_bytes, read_request, request};
    return hd_upstream_send(upstream, &message, error);
}

bool hd_upstream_is_idle(const HdUpstream *upstream) {
    return upstream->has_sent_all && upstream->awaited_bytes == 0 &&
           hd_upstream_head_find(&upstream->head, "keep-alive") && !has_news(upstream);
}

void hd_upstream_reuse(HdUpstream *upstream, HdRequest *request) {
    upstream->request = request;
}

/* Moves what belongs to the body from `input` to `piece`. */
static bool take_input(HdUpstream *upstream, GByteArray *piece, GError **error) {
    GString *input = upstream->input;
    if (upstream->head.is_chunked) {
        bool ok = hd_chunked_decode(&upstream->chunks, input, piece, NULL);
        upstream->awaited_bytes = hd_chunked_is_done(&upstream->chunks) ? 0 : HD_UNKNOWN_LENGTH;
        return ok || fault(error, "sent a body whose chunks are broken");
    }
    size_t size = MIN(input->len, (uint64_t)upstream->awaited_bytes);
    g_byte_array_append(piece, (guint8 *)input->str, (guint)size);
    g_string_truncate(input, 0);
    upstream->awaited_bytes -= upstream->awaited_bytes == HD_UNKNOWN_LENGTH ? 0 : (int64_t)size;
    return true;
}

HD_WAITS GBytes *hd_upstream_read(HdUpstream *upstream, GError **error) {
    g_autoptr(GByteArray) piece = g_byte_array_new();
    while (piece->len == 0 && upstream->awaited_bytes != 0) {
        ssize_t count = upstream->input->len ? 1 : receive(upstream, HD_NO_DEADLINE, error);
        if (count == 0 && upstream->awaited_bytes == HD_UNKNOWN_LENGTH &&
            !upstream->head.is_chunked) {
            break;
        }
        if (count == 0) {
            fault(error, "closed the connection in the middle of its reply");
        }
        if (count <= 0 || !take_input(upstream, piece, error)) {
            return NULL;
        }
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&piece));
}

HD_WAITS GBytes *hd_upstream_read_all(HdUpstream *upstream, size_t max_bytes, GError **error) {
    g_autoptr(GString) body = g_string_new(NULL);
    for (size_t size = 1; size > 0;) {
        g_autoptr(GBytes) piece = hd_upstream_read(upstream, error);
        if (!piece) {
            return NULL;
        }
        const char *bytes = g_bytes_get_data(piece, &size);
        if (g_string_append_len(body, bytes, (gssize)size)->len > max_bytes) {
            hd_error_set(error, HD_ERROR_TOO_LARGE, "the reply has more than %zu bytes", max_bytes);
            return NULL;
        }
    }
    return g_string_free_to_bytes(g_steal_pointer(&body));
}

HD_WAITS bool hd_upstream_pass_body(HdUpstream *upstream, const HdField *headers, GError **error) {
    HdRequest *request = upstream->request;
    const HdUpstreamHead *head = &upstream->head;
    if (!hd_request_begin(request, head->status, headers, head->length_bytes, error)) {
        return false;
    }
    for (size_t size = 1; size > 0;) {
        g_autoptr(GBytes) piece = hd_upstream_read(upstream, error);
        const void *bytes = piece ? g_bytes_get_data(piece, &size) : NULL;
        if (!piece || !hd_request_write(request, bytes, size, error)) {
            return false;
        }
    }
    return true;
}

static GIOStream *open_stream(int fd) {
    g_autoptr(GSocket) socket = g_socket_new_from_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL);
    return socket ? G_IO_STREAM(g_socket_connection_factory_create_connection(socket)) : NULL;
}

static void on_spliced(GObject *source, GAsyncResult *result, void *data) {
    HdUpstream *upstream = data;
    upstream->is_splicing = false;
    hd_condition_notify(&upstream->spliced);
}

HD_WAITS void hd_upstream_splice(HdUpstream *upstream, const HdField *headers) {
    HdRequest *request = upstream->request;
    if (!hd_request_begin(request, 101, headers, HD_UNKNOWN_LENGTH, NULL) ||
        !hd_request_write(request, upstream->input->str, upstream->input->len, NULL)) {
        return;
    }
    g_autoptr(GString) early = request->connection->input;
    request->connection->input = g_string_new(NULL);
    /* The pings are the two ends' own, so only TCP can find that the peer has vanished. */
    setsockopt(request->connection->tcp_fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    g_autoptr(GIOStream) peer = open_stream(request->connection->fd);
    g_autoptr(GIOStream) server = open_stream(upstream->fd);
    upstream->is_splicing = peer && server && send_bytes(upstream, early->str, early->len, NULL);
    if (upstream->is_splicing) {
        g_io_stream_splice_async(peer, server, G_IO_STREAM_SPLICE_NONE, G_PRIORITY_DEFAULT, NULL,
                                 on_spliced, upstream);
    }
    while (upstream->is_splicing) {
        hd_condition_wait(&upstream->spliced, HD_NO_DEADLINE);
    }
    hd_request_end(request);
}
