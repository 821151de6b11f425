/* A socket's life, and the way of each message through it. */
#include "api/sockets/protocol.h"

#include "api/payload.h"
#include "api/sockets/peer.h"

enum {
    PROTOCOL_VERSION = 1,
    MAX_ID_BYTES = 256,
    /* Past this, a socket is not read until some of its messages are answered. */
    MAX_RUNNING = 512,
    MAX_INBOX_BYTES = 16 * 1024,
    /* What a socket may hold each way outside its identity's share, so that it can always be told
     * that the share is full, and cancel. */
    FREE_BYTES = 2 * MAX_INBOX_BYTES,
    CLOSE_TOO_SLOW = 1008,
};

static void peer_clear(void *data) {
    HdPeer *peer = data;
    g_clear_pointer(&peer->client, hd_client_unref);
    hd_claim_clear(&peer->unread);
    hd_claim_clear(&peer->unsent);
    hd_session_unref(peer->session);
}

/* Closes the socket if `bytes` do not fit. */
static void claim_bytes(HdPeer *peer, HdClaim *claim, size_t bytes, int close_code) {
    g_autoptr(GError) failure = NULL;
    if (!hd_claim_resize(claim, bytes - MIN(bytes, FREE_BYTES), &failure)) {
        hd_socket_close(peer->socket, close_code, failure->message);
    }
}

static void hold_unsent(HdPeer *peer) {
    if (peer->socket) {
        claim_bytes(peer, &peer->unsent, hd_socket_queued_bytes(peer->socket), CLOSE_TOO_SLOW);
    }
}

static void send_json(HdPeer *peer, const json_t *message) {
    if (peer->socket) {
        char *text = hd_json_dump(message);
        g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
        hd_socket_send(peer->socket, HD_MESSAGE_TEXT, bytes);
    }
}

static void send_picture(HdPeer *peer, GBytes *picture) {
    if (peer->socket) {
        hd_socket_send(peer->socket, HD_MESSAGE_BINARY, picture);
    }
}

static HdSocketLimits limits_of(const HdPeer *peer) {
    return (HdSocketLimits){.message_bytes = HD_REQUEST_MAX_BYTES,
                            .silence_ms = peer->client ? hd_client_silence_ms(peer->client) : 0};
}

static void update_flow(HdPeer *peer) {
    if (peer->socket) {
        hd_socket_pause_reading(peer->socket, peer->running >= MAX_RUNNING ||
                                                  peer->inbox_bytes >= MAX_INBOX_BYTES);
    }
}

typedef struct {
    HdMessageKind kind;
    GBytes *bytes; /* NULL stands for the end of the connection */
} Message;

static bool is_id(const json_t *id) {
    return json_is_number(id) || (json_is_string(id) && json_string_length(id) <= MAX_ID_BYTES);
}

static HD_WAITS json_t *parse(const Message *message, HdClaim *claim, GError **error) {
    if (message->kind == HD_MESSAGE_BINARY) {
        hd_error_set(error, HD_ERROR_INVALID_JSON,
                     "requests are JSON in text messages, not binary ones");
        return NULL;
    }
    claim->is_urgent = true;
    g_autoptr(json_t) json = hd_payload_parse(message->bytes, hd_json_parse, claim, false, error);
    if (hd_json_get(json, "id") && !is_id(hd_json_get(json, "id"))) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"id\" must be a number, or a string of at most %d bytes", MAX_ID_BYTES);
        return NULL;
    }
    claim->is_urgent = json_object_get(json, "cancel") || json_object_get(json, "ping");
    return json && hd_claim_add(claim, HD_CLAIM_REQUEST_BYTES, error) ? g_steal_pointer(&json)
                                                                      : NULL;
}

static json_t *find_id(const Message *message, const json_t *request) {
    GBytes *text = message->bytes;
    g_autoptr(json_t) id =
        request ? json_incref(hd_json_get(request, "id"))
                : hd_json_find_id(g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    return is_id(id) ? g_steal_pointer(&id) : NULL;
}

static void send_outcome(HdPeer *peer, json_t *id, const HdOutcome *outcome) {
    if (outcome->json) {
        g_autoptr(json_t) reply = json_pack("{s:O?}", "id", id);
        json_object_update(reply, outcome->json);
        send_json(peer, reply);
    }
    for (guint i = 0; outcome->pictures && i < outcome->pictures->len; i++) {
        send_picture(peer, outcome->pictures->pdata[i]);
    }
}

static HD_WAITS void take_first(void *data);

/* The next message's task starts once this one waits, and a request takes its place in the queue
 * before it first does. So requests run in the order that they came. */
static void drop_first(HdPeer *peer) {
    g_autofree Message *message = g_queue_pop_head(&peer->inbox);
    size_t size = g_bytes_get_size(message->bytes);
    g_bytes_unref(message->bytes);
    peer->inbox_bytes -= size;
    hd_claim_resize(&peer->unread, peer->unread.bytes - MIN(peer->unread.bytes, size), NULL);
    if (peer->inbox.length > 0) {
        hd_task_start(take_first, peer);
    }
    update_flow(peer);
}

static HD_WAITS void answer(HdPeer *peer, const Message *message) {
    g_auto(HdClaim) claim = hd_claim_begin(hd_session_shares(peer->session), &peer->actor);
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) request = parse(message, &claim, &failure);
    g_autoptr(json_t) id = find_id(message, request);
    size_t size = g_bytes_get_size(message->bytes);
    drop_first(peer);
    g_auto(HdOutcome) outcome = {0};
    if (!request || !hd_peer_answer(peer, request, size, &claim, &outcome, &failure)) {
        hd_peer_audit_refusal(peer, request, failure);
        outcome.json = json_pack("{s:b, s:o}", "ok", false, "error", hd_json_error(failure));
    }
    send_outcome(peer, id, &outcome);
    hd_claim_clear(&claim);
    hold_unsent(peer);
    peer->running--;
    update_flow(peer);
    if (peer->socket) {
        hd_socket_set_limits(peer->socket, limits_of(peer));
    }
}

/* One message of a socket in each turn of the loop, so a flood has no more tasks than its share. */
static HD_WAITS void take_first(void *data) {
    HdPeer *peer = data;
    const Message *message = g_queue_peek_head(&peer->inbox);
    if (message->bytes) {
        answer(peer, message);
    } else {
        g_queue_clear_full(&peer->inbox, g_free);
        if (peer->client) {
            hd_client_disconnect(peer->client);
        }
    }
    g_rc_box_release_full(peer, peer_clear);
}

/* Takes a reference to the peer. */
static void add_to_inbox(HdPeer *peer, Message message) {
    g_queue_push_tail(&peer->inbox, g_memdup2(&message, sizeof message));
    if (peer->inbox.length == 1) {
        hd_task_start(take_first, peer);
    }
}

static void on_arriving(HdSocket *socket, size_t bytes, void *context) {
    HdPeer *peer = context;
    if (peer->socket) {
        claim_bytes(peer, &peer->unread, peer->inbox_bytes + bytes, HD_CLOSE_TRY_AGAIN);
    }
}

static void on_message(HdSocket *socket, HdMessageKind kind, GBytes *bytes, void *context) {
    HdPeer *peer = context;
    if (peer->socket) {
        peer->running++;
        peer->inbox_bytes += g_bytes_get_size(bytes);
        add_to_inbox(g_rc_box_acquire(peer), (Message){kind, g_bytes_ref(bytes)});
        update_flow(peer);
    }
}

static void on_event(const json_t *event, void *data) {
    send_json(data, event);
    hold_unsent(data);
}

static void on_end(HdCloseCode code, const char *reason, void *data) {
    HdPeer *peer = data;
    if (peer->socket) {
        hd_socket_close(g_steal_pointer(&peer->socket), (int)code, reason);
    }
}

static void on_opened(HdSocket *socket, void *context) {
    HdPeer *peer = context;
    g_autoptr(GError) failure = NULL;
    HdClient *client = hd_client_new(peer->session, &peer->actor, peer->resumes,
                                     (HdClientCallbacks){on_event, on_end}, peer, &failure);
    if (!client) {
        hd_socket_close(socket, HD_CLOSE_TRY_AGAIN, failure->message);
        return;
    }
    peer->client = hd_client_ref(client);
    peer->socket = socket;
    hd_socket_set_limits(socket, limits_of(peer));
    g_autoptr(json_t) hello = hd_client_hello(client);
    json_object_set_new(hello, "version", json_integer(PROTOCOL_VERSION));
    json_object_set_new(hello, "limits",
                        json_pack("{s:I, s:i, s:i, s:i, s:i}", "message_bytes",
                                  (json_int_t)HD_REQUEST_MAX_BYTES, "actions", HD_ACTIONS_MAX,
                                  "text_characters", HD_ACTION_TEXT_MAX, "queue",
                                  HD_QUEUE_MAX_TURNS, "fps", HD_STREAM_MAX_FPS));
    send_json(peer, hello);
}

static void on_drained(HdSocket *socket, void *context) {
    HdPeer *peer = context;
    hold_unsent(peer);
    if (peer->client) {
        hd_client_stream_ready(peer->client);
    }
}

/* By way of the inbox, so that it follows the messages that have come and not yet started. */
static void on_closed(void *context) {
    HdPeer *peer = context;
    peer->socket = NULL;
    hd_claim_resize(&peer->unsent, 0, NULL);
    hd_claim_resize(&peer->unread, MIN(peer->unread.bytes, peer->inbox_bytes), NULL);
    add_to_inbox(peer, (Message){0});
}

bool hd_protocol_accept(HdSession *session, const HdActor *actor, bool resumes, HdUpgrade *upgrade,
                        GError **error) {
    static const HdSocketHandlers handlers = {on_opened, on_message, on_drained, on_closed,
                                              on_arriving};
    HdPeer *peer = g_rc_box_new(HdPeer);
    HdShares *shares = hd_session_shares(session);
    *peer =
        (HdPeer){hd_session_ref(session), *actor, resumes, .unread = hd_claim_begin(shares, actor),
                 .unsent = hd_claim_begin(shares, actor)};
    *upgrade = (HdUpgrade){&handlers, peer, limits_of(peer)};
    return true;
}
