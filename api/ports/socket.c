#include "api/ports/socket.h"

#include "api/transport/relay.h"
#include "common/file.h"
#include "session/client.h"
#include "session/tunnel.h"

enum {
    SILENCE_MS = 120000,
    CLOSE_NORMAL = 1000,
    CLOSE_FOR_STATUS = 4000, /* plus an error's HTTP status */
};

typedef struct {
    HdTunnel *tunnel;
    int fd;           /* until the relay takes it */
    HdSocket *socket; /* NULL until it opens */
    HdRelay *relay;
    HdClaim unread;
    GError *failure;
} Stream;

static void on_guest_ended(void *data) {
    const Stream *stream = data;
    const GError *failure = stream->failure;
    hd_socket_close_when_read(stream->socket,
                              failure ? CLOSE_FOR_STATUS + hd_error_status(failure) : CLOSE_NORMAL,
                              failure ? failure->message : "");
}

static void on_failed(const GError *failure, void *data) {
    Stream *stream = data;
    stream->failure = g_error_copy(failure);
    if (stream->socket && !hd_error_is(failure, HD_ERROR_PORT_UNREACHABLE)) {
        hd_socket_close(stream->socket, CLOSE_FOR_STATUS + hd_error_status(failure),
                        failure->message);
    }
}

static void on_opened(HdSocket *socket, void *context) {
    Stream *stream = context;
    stream->socket = socket;
    stream->relay = hd_relay_new(socket, g_steal_fd(&stream->fd), on_guest_ended, stream);
}

/* The relay's buffer stays as large as the largest message. */
static void on_arriving(HdSocket *socket, size_t bytes, void *context) {
    Stream *stream = context;
    g_autoptr(GError) refusal = NULL;
    if (!hd_claim_resize(&stream->unread, MAX(bytes, stream->unread.bytes), &refusal)) {
        hd_socket_close(socket, HD_CLOSE_TRY_AGAIN, refusal->message);
    }
}

static void on_message(HdSocket *socket, HdMessageKind kind, GBytes *message, void *context) {
    const Stream *stream = context;
    if (kind == HD_MESSAGE_TEXT && g_bytes_get_size(message) == 0) {
        hd_relay_end_writing(stream->relay);
    } else {
        hd_relay_on_message(stream->relay, message);
    }
}

static void on_drained(HdSocket *socket, void *context) {
    hd_relay_on_drained(((Stream *)context)->relay);
}

static void on_closed(void *context) {
    g_autofree Stream *stream = context;
    g_clear_pointer(&stream->tunnel, hd_tunnel_close);
    g_clear_pointer(&stream->relay, hd_relay_free);
    hd_fd_close(&stream->fd);
    hd_claim_clear(&stream->unread);
    g_clear_error(&stream->failure);
}

bool hd_port_socket_accept(HdSession *session, const HdActor *actor, bool resumes,
                           HdUpgrade *upgrade, GError **error) {
    static const HdSocketHandlers handlers = {on_opened, on_message, on_drained, on_closed,
                                              on_arriving};
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){.fd = -1, .unread = hd_claim_begin(hd_session_shares(session), actor)};
    stream->tunnel = hd_tunnel_open(session, actor, on_failed, stream, &stream->fd, error);
    if (!stream->tunnel) {
        on_closed(stream);
        return false;
    }
    *upgrade = (HdUpgrade){&handlers, stream, {.silence_ms = SILENCE_MS}};
    return true;
}
