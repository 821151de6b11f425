/* A request's task, and the reading of its body. */
#include "api/transport/admission.h"
#include "api/transport/exchange.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>

static HD_WAITS void run_handler(void *data) {
    HdRequest *request = data;
    if (request->fault) {
        hd_request_fail(request, request->fault);
    } else {
        request->handle(request, request->handle_data);
    }
    if (request->connection) {
        g_autoptr(GError) error = NULL;
        hd_error_set(&error, HD_ERROR_INTERNAL, "the request was handled without a reply");
        hd_request_fail(request, error);
    }
    hd_request_free(request);
}

/* Moves what belongs to the body from the connection's input to `arrived`. */
static void take_input(HdRequest *request) {
    GString *input = request->connection->input;
    guint before = request->arrived->len;
    if (request->awaited_bytes != HD_UNKNOWN_LENGTH) {
        size_t size = MIN(input->len, (uint64_t)request->awaited_bytes);
        g_byte_array_append(request->arrived, (guint8 *)input->str, (guint)size);
        g_string_erase(input, 0, (gssize)size);
        request->awaited_bytes -= (int64_t)size;
    } else if (!request->fault) {
        hd_chunked_decode(&request->chunks, input, request->arrived, &request->fault);
    }
    request->received_bytes += request->arrived->len - before;
    if (!request->fault && hd_chunked_is_done(&request->chunks)) {
        request->body_bytes = request->received_bytes;
        request->awaited_bytes = 0;
    }
}

void hd_request_start(HdRequest *request) {
    HdConnection *connection = request->connection;
    connection->request = request;
    request->handle = connection->options->handle;
    request->handle_data = connection->options->data;
    request->silence_ms = connection->options->silence_ms;
    take_input(request);
    request->keep_alive = request->keep_alive && !request->fault;
    hd_connection_cut_at(connection, HD_NO_DEADLINE);
    hd_task_start(run_handler, request);
}

static gboolean on_ready(int fd, GIOCondition events, void *data) {
    HdRequest *request = data;
    request->connection->reader = 0;
    hd_condition_notify(&request->ready);
    return G_SOURCE_REMOVE;
}

/* The watch is the connection's, because that may be freed during the wait. */
HD_WAITS bool hd_request_await(HdRequest *request, GIOCondition events) {
    request->connection->reader =
        g_unix_fd_add(request->connection->fd, events | G_IO_HUP | G_IO_ERR, on_ready, request);
    bool is_ready = hd_condition_wait(&request->ready, hd_deadline_after_ms(request->silence_ms));
    if (request->connection) {
        g_clear_handle_id(&request->connection->reader, g_source_remove);
    }
    return is_ready;
}

void hd_request_detach(HdRequest *request) {
    hd_condition_notify(&request->ready);
    request->connection->request = NULL;
    request->connection = NULL;
}

void hd_request_abort(HdRequest *request) {
    if (request->connection) {
        hd_connection_cut(request->connection);
        hd_request_detach(request);
    }
}

bool hd_request_lose_peer(HdRequest *request, GError **error) {
    hd_request_abort(request);
    return hd_fail(error, HD_ERROR_CANCELLED, "the client has gone, or has stalled");
}

ssize_t hd_request_receive(HdRequest *request) {
    GString *input = request->connection->input; /* empty, as the body is not over */
    g_string_set_size(input, MIN((uint64_t)request->awaited_bytes, HD_PIECE_BYTES));
    ssize_t count = recv(request->connection->fd, input->str, input->len, MSG_DONTWAIT);
    int cause = errno;
    g_string_set_size(input, MAX(count, 0));
    take_input(request);
    /* An idle connection keeps no more memory than the start of its next request needs. */
    request->connection->input = g_string_new_len(input->str, (gssize)input->len);
    g_string_free(input, TRUE);
    errno = cause;
    return count;
}

static HD_WAITS bool await_piece(HdRequest *request, GError **error) {
    if (request->status != 0) {
        return hd_fail(error, HD_ERROR_INTERNAL, "a body cannot be read once the reply has begun");
    }
    if (request->owes_continue && request->awaited_bytes != 0 &&
        !hd_request_send_continue(request, error)) {
        return false;
    }
    bool has_read = request->received_bytes > 0;
    while (!request->fault && request->arrived->len == 0 && request->awaited_bytes != 0) {
        if (has_read) {
            hd_task_sleep_ms(0); /* a peer that never makes us wait must not keep the loop */
        }
        ssize_t count = request->connection ? hd_request_receive(request) : 0;
        if (count == 0 || (count < 0 && (errno != EAGAIN || !hd_request_await(request, G_IO_IN)))) {
            return hd_request_lose_peer(request, error);
        }
        has_read = count > 0;
    }
    if (request->fault) {
        g_propagate_error(error, g_error_copy(request->fault));
    }
    return !request->fault;
}

HD_WAITS GBytes *hd_request_read(HdRequest *request, GError **error) {
    if (!await_piece(request, error)) {
        return NULL;
    }
    GBytes *piece = g_byte_array_free_to_bytes(request->arrived);
    request->arrived = g_byte_array_new();
    return piece;
}

HD_WAITS ssize_t hd_request_read_into(HdRequest *request, GString *body, size_t max_bytes,
                                      GError **error) {
    if (request->body_bytes > (int64_t)max_bytes) {
        hd_error_set(error, HD_ERROR_TOO_LARGE,
                     "the body has %" G_GINT64_FORMAT " bytes, and the limit here is %zu",
                     request->body_bytes, max_bytes);
        return -1;
    }
    g_autoptr(GBytes) piece = hd_request_read(request, error);
    if (!piece) {
        return -1;
    }
    size_t size = g_bytes_get_size(piece);
    if (body->len + size > max_bytes) {
        hd_error_set(error, HD_ERROR_TOO_LARGE, "the body is longer than the limit here, %zu bytes",
                     max_bytes);
        return -1;
    }
    g_string_append_len(body, g_bytes_get_data(piece, NULL), (gssize)size);
    return (ssize_t)size;
}

HD_WAITS GBytes *hd_request_read_all(HdRequest *request, size_t max_bytes, GError **error) {
    g_autoptr(GString) body = g_string_new(NULL);
    ssize_t count;
    while ((count = hd_request_read_into(request, body, max_bytes, error)) > 0) {
    }
    return count == 0 ? g_string_free_to_bytes(g_steal_pointer(&body)) : NULL;
}

bool hd_request_claim(const HdRequest *request, const HdClaimant *claimant, GError **error) {
    HdConnection *connection = request->connection;
    if (!connection) { /* an inner request is counted with its outer one */
        return request->kept_reply || hd_fail(error, HD_ERROR_CANCELLED, "the client has gone");
    }
    return hd_admission_claim(connection->admission, connection, request->peer, claimant, error);
}
