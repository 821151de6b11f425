/* Replies go straight to the descriptor, so the peer sets their pace. */
#include "api/transport/exchange.h"

#include "common/json.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

static const struct {
    int status;
    const char *phrase;
} phrases[] = {
    {101, "Switching Protocols"},
    {200, "OK"},
    {201, "Created"},
    {202, "Accepted"},
    {204, "No Content"},
    {304, "Not Modified"},
    {400, "Bad Request"},
    {401, "Unauthorized"},
    {403, "Forbidden"},
    {404, "Not Found"},
    {405, "Method Not Allowed"},
    {409, "Conflict"},
    {413, "Content Too Large"},
    {422, "Unprocessable Content"},
    {426, "Upgrade Required"},
    {429, "Too Many Requests"},
    {500, "Internal Server Error"},
    {501, "Not Implemented"},
    {502, "Bad Gateway"},
    {503, "Service Unavailable"},
    {504, "Gateway Timeout"},
    {507, "Insufficient Storage"},
};

static const char *phrase_for(int status) {
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        if (phrases[i].status == status) {
            return phrases[i].phrase;
        }
    }
    return "";
}

static HD_WAITS bool send_all(HdRequest *request, struct iovec *parts, size_t count,
                              GError **error) {
    while (count > 0) {
        if (!request->connection) {
            return hd_request_lose_peer(request, error);
        }
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
        ssize_t sent = sendmsg(request->connection->fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && (errno != EAGAIN || !hd_request_await(request, G_IO_OUT))) {
            return hd_request_lose_peer(request, error);
        }
        size_t done = MAX(sent, 0);
        for (; count > 0 && done >= parts->iov_len; parts++, count--) {
            done -= parts->iov_len;
        }
        if (count > 0) {
            *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
        }
    }
    return true;
}

static HD_WAITS bool send_text(HdRequest *request, const char *text, GError **error) {
    return send_all(request, &(struct iovec){(char *)text, strlen(text)}, 1, error);
}

HD_WAITS bool hd_request_send_continue(HdRequest *request, GError **error) {
    request->owes_continue = false;
    return send_text(request, "HTTP/1.1 100 Continue\r\n\r\n", error);
}

static void append_header_text(GString *head, const char *text) {
    for (; *text; text++) {
        g_string_append_c(head, g_ascii_iscntrl(*text) ? ' ' : *text);
    }
}

/* Settles how the reply is framed, and gives its head. */
static GString *open_reply(HdRequest *request, int status, const HdField *headers,
                           int64_t length_bytes) {
    bool has_no_length = status == 204 || status == 304;
    request->status = status;
    request->bodiless = has_no_length || strcmp(request->method, "HEAD") == 0;
    request->chunked = length_bytes == HD_UNKNOWN_LENGTH && request->is_http_1_1 && status != 101;
    request->unwritten_bytes = request->bodiless ? 0 : length_bytes;
    if (request->connection && request->awaited_bytes != 0 && !request->fault) {
        hd_request_receive(request); /* a small body that nobody read need not end the connection */
    }
    request->keep_alive = request->keep_alive && request->awaited_bytes == 0 && status != 101;

    GString *head = g_string_new(NULL);
    g_string_printf(head, "HTTP/1.1 %d %s\r\n", status, phrase_for(status));
    for (; headers && headers->name; headers++) {
        append_header_text(head, headers->name);
        g_string_append(head, ": ");
        append_header_text(head, headers->value);
        g_string_append(head, "\r\n");
    }
    if (request->shared_with) {
        g_string_append(head, "Access-Control-Allow-Origin: ");
        append_header_text(head, request->shared_with);
        g_string_append(head, "\r\nAccess-Control-Expose-Headers: *\r\nVary: Origin\r\n");
    }
    if (request->methods) {
        g_string_append_printf(head, "Allow: %s\r\n", request->methods);
    }
    if (request->retry_after_s) {
        g_string_append_printf(head, "Retry-After: %lld\r\n", (long long)request->retry_after_s);
    }
    if (!has_no_length && request->chunked) {
        g_string_append(head, "Transfer-Encoding: chunked\r\n");
    } else if (!has_no_length && length_bytes != HD_UNKNOWN_LENGTH) {
        g_string_append_printf(head, "Content-Length: %" G_GINT64_FORMAT "\r\n", length_bytes);
    }
    if (request->keep_alive) {
        g_string_append_printf(head, "Keep-Alive: timeout=%" G_GINT64_FORMAT "\r\n\r\n",
                               request->silence_ms / 1000);
    } else if (status == 101) {
        g_string_append(head, "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
    } else {
        g_string_append(head, "Connection: close\r\n\r\n");
    }
    return head;
}

static HD_WAITS bool send_head(HdRequest *request, int status, const HdField *headers,
                               int64_t length_bytes, const void *whole_body, GError **error) {
    if (request->kept_reply) {
        request->status = status;
        g_byte_array_set_size(request->kept_reply, 0);
        return hd_request_write(request, whole_body, whole_body ? length_bytes : 0, error);
    }
    if (request->status != 0) {
        hd_request_abort(request);
        return hd_fail(error, HD_ERROR_INTERNAL, "the request has had its reply");
    }
    g_autoptr(GString) head = open_reply(request, status, headers, length_bytes);
    struct iovec parts[] = {{head->str, head->len}, {(void *)whole_body, 0}};
    if (whole_body) {
        parts[1].iov_len = request->unwritten_bytes;
        request->unwritten_bytes = 0;
    }
    return send_all(request, parts, whole_body ? 2 : 1, error);
}

HD_WAITS bool hd_request_begin(HdRequest *request, int status, const HdField *headers,
                               int64_t length_bytes, GError **error) {
    return send_head(request, status, headers, length_bytes, NULL, error);
}

HD_WAITS bool hd_request_write(HdRequest *request, const void *data, size_t size, GError **error) {
    if (request->kept_reply) {
        if (size > request->max_kept_bytes - request->kept_reply->len) {
            request->has_kept_too_much = true;
            return hd_fail(error, HD_ERROR_TOO_LARGE, "the reply is too large to keep");
        }
        g_byte_array_append(request->kept_reply, data, (guint)size);
        return true;
    }
    if (size == 0 || request->bodiless) {
        return request->connection || hd_request_lose_peer(request, error);
    }
    if (request->unwritten_bytes != HD_UNKNOWN_LENGTH) {
        if (size > (size_t)request->unwritten_bytes) {
            hd_request_abort(request);
            return hd_fail(error, HD_ERROR_INTERNAL, "the reply is longer than it declared");
        }
        request->unwritten_bytes -= (int64_t)size;
    }
    /* A peer that never makes us wait must not keep the loop from everyone else. */
    hd_task_sleep_ms(0);
    char prefix[24];
    struct iovec parts[] = {
        {prefix, g_snprintf(prefix, sizeof prefix, "%zx\r\n", size)},
        {(void *)data, size},
        {"\r\n", 2},
    };
    return request->chunked ? send_all(request, parts, 3, error)
                            : send_all(request, &parts[1], 1, error);
}

HD_WAITS void hd_request_end(HdRequest *request) {
    if (request->status == 0 || request->unwritten_bytes > 0) {
        hd_request_abort(request);
    } else if (request->chunked && !request->bodiless) {
        send_text(request, "0\r\n\r\n", NULL);
    }
    HdConnection *connection = request->connection;
    if (connection) {
        hd_request_detach(request);
        connection->finish_reply(connection, request->keep_alive);
    }
}

HD_WAITS void hd_request_respond(HdRequest *request, int status, const HdField *headers,
                                 GBytes *body) {
    size_t size = 0;
    const void *data = body ? g_bytes_get_data(body, &size) : NULL;
    if (send_head(request, status, headers, (int64_t)size, data, NULL)) {
        hd_request_end(request);
    }
}

static char *error_body(const GError *failure) {
    g_autoptr(json_t) body = json_pack("{s:o}", "error", hd_json_error(failure));
    return hd_json_dump(body);
}

static const HdField *error_headers(const GError *failure) {
    static const HdField headers[] = {
        {"WWW-Authenticate", "Bearer"},
        {"Content-Type", "application/json"},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {NULL, NULL},
    };
    return hd_error_status(failure) == 401 ? headers : headers + 1;
}

HD_WAITS void hd_request_fail(HdRequest *request, const GError *failure) {
    request->retry_after_s = (hd_error_retry_ms(failure) + 999) / 1000;
    char *text = error_body(failure);
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    hd_request_respond(request, hd_error_status(failure), error_headers(failure), body);
}

void hd_request_share_with(HdRequest *request, const char *origin) {
    request->shared_with = g_string_chunk_insert(request->strings, origin);
}

void hd_request_allow(HdRequest *request, const char *methods) {
    request->methods = g_string_chunk_insert(request->strings, methods);
}

int hd_request_status(const HdRequest *request) {
    return request->status;
}
