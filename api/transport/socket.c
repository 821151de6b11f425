#include "api/transport/socket_events.h"

#include "api/transport/alarm.h"
#include "api/transport/liveness.h"
#include "common/clock.h"

#include <string.h>

#define LAST_PING "end"

enum {
    REASON_MAX_BYTES = 123,
    HEADER_MAX_BYTES = 10,
    /* After a close: how long queued messages may take, and when the connection is cut. */
    FLUSH_MS = 300,
    CLOSE_MS = 800,
    /* So that one fast peer does not keep the loop from the others. */
    BYTES_PER_TURN = 4 * HD_PIECE_BYTES,
};

typedef struct {
    HdMessageKind kind;
    GBytes *bytes;
    size_t written_bytes;
} Message;

struct HdSocket {
    HdConnection *connection;
    const HdSocketHandlers *handlers;
    void *context;
    HdSocketLimits limits;
    bool open;
    bool paused;
    GString *incoming;

    GQueue queue; /* of Message */
    size_t queued_bytes;
    size_t last_piece_bytes;
    bool owes_drained;

    GSource *alarm;
    HdLiveness liveness;
    bool owes_ping;

    bool owes_last_ping;
    int last_code;  /* to close with when that is answered, or 0 */
    int close_code; /* 0 until it is closing */
    char close_reason[REASON_MAX_BYTES + 1];
};

static void free_message(void *data) {
    Message *message = data;
    g_bytes_unref(message->bytes);
    g_free(message);
}

static void drop_queue(HdSocket *socket) {
    g_queue_clear_full(&socket->queue, free_message);
    socket->queued_bytes = 0;
}

/* True while libwebsockets holds the rest of a piece that the kernel took only in part. */
static bool is_choked(const HdSocket *socket) {
    return lws_partial_buffered(socket->connection->wsi);
}

/* libwebsockets writes a frame's header in the LWS_PRE bytes before the data. */
static void write_padded(HdSocket *socket, unsigned char *data, size_t size, int flags) {
    socket->last_piece_bytes = size;
    if (lws_write(socket->connection->wsi, data, size, flags) < 0) {
        socket->open = false;
        hd_connection_cut(socket->connection);
    }
}

static void write_frame(HdSocket *socket, const char *data, size_t size, int flags) {
    g_autofree unsigned char *frame = g_malloc(LWS_PRE + size);
    if (size > 0) {
        memcpy(frame + LWS_PRE, data, size);
    }
    write_padded(socket, frame + LWS_PRE, size, flags);
}

static void write_piece(HdSocket *socket) {
    Message *message = g_queue_peek_head(&socket->queue);
    size_t total = 0;
    const char *data = g_bytes_get_data(message->bytes, &total);
    size_t size = MIN(total - message->written_bytes, HD_PIECE_BYTES);
    bool is_last = message->written_bytes + size == total;
    int kind = message->kind == HD_MESSAGE_TEXT ? LWS_WRITE_TEXT : LWS_WRITE_BINARY;
    write_frame(socket, size ? data + message->written_bytes : NULL, size,
                lws_write_ws_flags(kind, message->written_bytes == 0, is_last));
    message->written_bytes += size;
    socket->queued_bytes -= size;
    if (is_last) {
        free_message(g_queue_pop_head(&socket->queue));
    }
}

static bool fits_batch(const GList *link, size_t batch_bytes) {
    const Message *message = link ? link->data : NULL;
    return message && message->written_bytes == 0 &&
           batch_bytes + HEADER_MAX_BYTES + g_bytes_get_size(message->bytes) <= HD_PIECE_BYTES;
}

/* RFC 6455, 5.2: a final frame without a mask. */
static void append_frame(GByteArray *batch, const Message *message) {
    size_t size = g_bytes_get_size(message->bytes);
    guint length_bytes = size < 126 ? 0 : size <= UINT16_MAX ? 2 : 8;
    uint8_t header[HEADER_MAX_BYTES] = {message->kind == HD_MESSAGE_TEXT ? 0x81 : 0x82,
                                        length_bytes == 0   ? size
                                        : length_bytes == 2 ? 126
                                                            : 127};
    for (guint i = 0; i < length_bytes; i++) {
        header[1 + length_bytes - i] = (uint8_t)((uint64_t)size >> (8 * i));
    }
    g_byte_array_append(batch, header, 2 + length_bytes);
    g_byte_array_append(batch, g_bytes_get_data(message->bytes, NULL), (guint)size);
}

/* libwebsockets makes a system call and a packet for each message, which is most of what one more
 * viewer costs. So a server frames several by itself. */
static void write_batch(HdSocket *socket) {
    g_autoptr(GByteArray) batch =
        g_byte_array_sized_new((guint)MIN(socket->queued_bytes, HD_PIECE_BYTES) + 256);
    g_byte_array_set_size(batch, LWS_PRE);
    while (fits_batch(socket->queue.head, batch->len - LWS_PRE)) {
        Message *message = g_queue_pop_head(&socket->queue);
        append_frame(batch, message);
        socket->queued_bytes -= g_bytes_get_size(message->bytes);
        free_message(message);
    }
    write_padded(socket, batch->data + LWS_PRE, batch->len - LWS_PRE, LWS_WRITE_RAW);
}

static bool has_backlog(const HdSocket *socket) {
    return socket->queue.length > 0 || is_choked(socket);
}

static void flush(HdSocket *socket) {
    if (socket->owes_ping && !is_choked(socket)) {
        socket->owes_ping = false;
        write_frame(socket, NULL, 0, LWS_WRITE_PING);
    }
    size_t written = 0;
    while (socket->open && socket->queue.length > 0 && !is_choked(socket) &&
           written < BYTES_PER_TURN) {
        if (socket->connection->server && socket->queue.length > 1 &&
            fits_batch(socket->queue.head, 0)) {
            write_batch(socket);
        } else {
            write_piece(socket);
        }
        written += socket->last_piece_bytes;
    }
    if (socket->owes_last_ping && socket->open && !has_backlog(socket)) {
        socket->owes_last_ping = false;
        write_frame(socket, LAST_PING, strlen(LAST_PING), LWS_WRITE_PING);
    }
    if (has_backlog(socket)) {
        socket->owes_drained = true;
        lws_callback_on_writable(socket->connection->wsi);
    }
}

static bool on_writable(HdSocket *socket) {
    if (!socket->open) {
        return true;
    }
    flush(socket);
    if (has_backlog(socket)) {
        return true;
    }
    if (socket->close_code) {
        socket->open = false;
        lws_close_reason(socket->connection->wsi, socket->close_code,
                         (unsigned char *)socket->close_reason, strlen(socket->close_reason));
        return false;
    }
    if (socket->owes_drained) {
        socket->owes_drained = false;
        if (socket->handlers->drained) {
            socket->handlers->drained(socket, socket->context);
        }
    }
    return true;
}

void hd_socket_enqueue(HdSocket *socket, HdMessageKind kind, GBytes *message) {
    if (!socket->open || socket->close_code) {
        return;
    }
    size_t size = g_bytes_get_size(message);
    if (socket->queued_bytes + size + socket->queue.length * sizeof(Message) >
        socket->limits.queue_bytes) {
        drop_queue(socket);
        hd_socket_close(socket, LWS_CLOSE_STATUS_POLICY_VIOLATION,
                        "too much is waiting to be sent: read faster, or ask for less");
        return;
    }
    Message *entry = g_new(Message, 1);
    *entry = (Message){kind, g_bytes_ref(message), 0};
    g_queue_push_tail(&socket->queue, entry);
    socket->queued_bytes += size;
}

void hd_socket_send(HdSocket *socket, HdMessageKind kind, GBytes *message) {
    hd_socket_enqueue(socket, kind, message);
    if (socket->open && !socket->close_code) {
        flush(socket);
    }
}

size_t hd_socket_queued_bytes(const HdSocket *socket) {
    bool holds_piece = socket->open && is_choked(socket);
    return socket->queued_bytes + (holds_piece ? MAX(socket->last_piece_bytes, 1) : 0);
}

static void on_receive(HdSocket *socket, const void *data, size_t size) {
    struct lws *wsi = socket->connection->wsi;
    if (!socket->open || socket->close_code) {
        return;
    }
    size_t declared_bytes = socket->incoming->len + size + lws_remaining_packet_payload(wsi);
    if (declared_bytes > socket->limits.message_bytes) {
        g_autofree char *reason =
            g_strdup_printf("a message may have at most %zu bytes", socket->limits.message_bytes);
        hd_socket_close(socket, LWS_CLOSE_STATUS_MESSAGE_TOO_LARGE, reason);
    } else if (socket->handlers->arriving) {
        socket->handlers->arriving(socket, declared_bytes, socket->context);
    }
    if (socket->close_code) {
        return;
    }
    if (size > 0) {
        g_string_append_len(socket->incoming, data, (gssize)size);
    }
    if (!lws_is_final_fragment(wsi)) {
        return;
    }
    g_autoptr(GBytes) message = g_string_free_to_bytes(socket->incoming);
    socket->incoming = g_string_new(NULL);
    if (socket->handlers->message) {
        HdMessageKind kind = lws_frame_is_binary(wsi) ? HD_MESSAGE_BINARY : HD_MESSAGE_TEXT;
        socket->handlers->message(socket, kind, message, socket->context);
    }
}

void hd_socket_pause_reading(HdSocket *socket, bool paused) {
    if (socket->open && !socket->close_code && socket->paused != paused) {
        socket->paused = paused;
        socket->liveness.alive_at_us = g_get_monotonic_time();
        lws_rx_flow_control(socket->connection->wsi, !paused);
    }
}

void hd_socket_close(HdSocket *socket, int code, const char *reason) {
    if (!socket->open || socket->close_code) {
        return;
    }
    hd_socket_pause_reading(socket, false);
    socket->close_code = code;
    g_strlcpy(socket->close_reason, reason, sizeof socket->close_reason);
    const char *valid_end = NULL;
    g_utf8_validate(socket->close_reason, -1, &valid_end);
    socket->close_reason[valid_end - socket->close_reason] = '\0';
    g_source_set_ready_time(socket->alarm, hd_deadline_after_ms(FLUSH_MS));
    hd_connection_cut_at(socket->connection, hd_deadline_after_ms(CLOSE_MS));
    lws_callback_on_writable(socket->connection->wsi);
}

void hd_socket_close_when_read(HdSocket *socket, int code, const char *reason) {
    if (socket->open && !socket->close_code) {
        socket->last_code = code;
        g_strlcpy(socket->close_reason, reason, sizeof socket->close_reason);
        socket->owes_last_ping = true;
        flush(socket);
    }
}

static void on_pong(HdSocket *socket, const void *data, size_t size) {
    if (socket->last_code && size == strlen(LAST_PING) && memcmp(data, LAST_PING, size) == 0) {
        g_autofree char *reason = g_strdup(socket->close_reason);
        hd_socket_close(socket, socket->last_code, reason);
    }
}

static void schedule_check(HdSocket *socket) {
    int64_t silent_at_us = socket->liveness.alive_at_us + socket->limits.silence_ms * 1000;
    int64_t ping_at_us = hd_deadline_after_ms(socket->limits.ping_ms);
    g_source_set_ready_time(socket->alarm, MIN(ping_at_us, silent_at_us));
}

static gboolean on_alarm(void *data) {
    HdSocket *socket = data;
    if (!socket->open || socket->close_code) {
        drop_queue(socket);
        return G_SOURCE_CONTINUE;
    }
    int64_t now_us = g_get_monotonic_time();
    hd_liveness_sample(&socket->liveness, socket->connection->tcp_fd, now_us);
    if (socket->paused) {
        socket->liveness.alive_at_us = now_us;
    }
    if (now_us - socket->liveness.alive_at_us >= socket->limits.silence_ms * 1000) {
        hd_socket_close(socket, LWS_CLOSE_STATUS_GOINGAWAY, "no sign of life: answer pings");
        return G_SOURCE_CONTINUE;
    }
    socket->owes_ping = true;
    lws_callback_on_writable(socket->connection->wsi);
    schedule_check(socket);
    return G_SOURCE_CONTINUE;
}

void hd_socket_set_limits(HdSocket *socket, HdSocketLimits limits) {
    socket->limits = (HdSocketLimits){
        .message_bytes = limits.message_bytes ? limits.message_bytes : 4 << 20,
        .queue_bytes = limits.queue_bytes ? limits.queue_bytes : 64 << 20,
        .ping_ms = limits.ping_ms ? limits.ping_ms : 10000,
        .silence_ms = limits.silence_ms ? limits.silence_ms : 30000,
    };
    if (socket->open && !socket->close_code) {
        schedule_check(socket);
    }
}

HdSocket *hd_socket_new(HdConnection *connection, const HdUpgrade *upgrade) {
    HdSocket *socket = g_new0(HdSocket, 1);
    socket->connection = connection;
    socket->handlers = upgrade->handlers;
    socket->context = upgrade->context;
    socket->incoming = g_string_new(NULL);
    socket->alarm = hd_alarm_new(on_alarm, socket);
    hd_socket_set_limits(socket, upgrade->limits);
    return socket;
}

void hd_socket_on_established(HdSocket *socket) {
    socket->open = true;
    socket->liveness.alive_at_us = g_get_monotonic_time();
    hd_connection_cut_at(socket->connection, HD_NO_DEADLINE);
    schedule_check(socket);
    if (socket->handlers->opened) {
        socket->handlers->opened(socket, socket->context);
    }
}

static void on_closing(HdSocket *socket) {
    if (!socket->close_code) {
        hd_connection_cut_at(socket->connection, hd_deadline_after_ms(CLOSE_MS));
    }
    socket->open = false;
}

static void on_close_frame(const HdSocket *socket, const uint8_t *frame, size_t size) {
    if (socket->handlers->peer_closing && size >= 2) {
        g_autofree char *reason = g_utf8_make_valid((const char *)frame + 2, (gssize)size - 2);
        socket->handlers->peer_closing(frame[0] << 8 | frame[1], reason, socket->context);
    }
}

bool hd_socket_on_event(HdSocket *socket, enum lws_callback_reasons reason, const void *data,
                        size_t size) {
    switch (reason) {
    case LWS_CALLBACK_ESTABLISHED:
        hd_socket_on_established(socket);
        return true;
    case LWS_CALLBACK_RECEIVE:
    case LWS_CALLBACK_CLIENT_RECEIVE:
        on_receive(socket, data, size);
        return true;
    case LWS_CALLBACK_SERVER_WRITEABLE:
    case LWS_CALLBACK_CLIENT_WRITEABLE:
        return on_writable(socket);
    case LWS_CALLBACK_RECEIVE_PONG:
    case LWS_CALLBACK_CLIENT_RECEIVE_PONG:
        on_pong(socket, data, size);
        return true;
    case LWS_CALLBACK_WS_PEER_INITIATED_CLOSE:
        on_close_frame(socket, data, size);
        on_closing(socket);
        return true;
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_CLIENT_CLOSED:
        on_closing(socket);
        return true;
    default:
        return true;
    }
}

void hd_socket_free(HdSocket *socket) {
    socket->open = false;
    if (socket->handlers->closed) {
        socket->handlers->closed(socket->context);
    }
    drop_queue(socket);
    hd_alarm_free(socket->alarm);
    g_string_free(socket->incoming, TRUE);
    g_free(socket);
}
