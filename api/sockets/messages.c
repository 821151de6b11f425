/* The kinds of message on a socket, each known by one field. */
#include "api/sockets/peer.h"

#include "desktop/guest/guest.h"
#include "session/audit.h"
#include "session/help.h"

enum {
    MAX_RAW_EVENTS = 256, /* in one message */
    MAX_KEYSYM = 0x1fffffff,
    MAX_BUTTON_MASK = 0x1ff,
};

static json_t *ping(HdPeer *peer, const json_t *message, GError **error) {
    return json_pack("{s:O}", "pong", json_object_get(message, "ping"));
}

static HD_WAITS json_t *cancel(HdPeer *peer, const json_t *message, GError **error) {
    return hd_client_cancel(peer->client, json_object_get(message, "cancel"), error);
}

static HD_WAITS json_t *control(HdPeer *peer, const json_t *message, GError **error) {
    const char *verb = "";
    bool private = false, exclusive = false;
    if (!hd_json_read_string(message, "control", 64, &verb, error) ||
        !hd_json_read_bool(message, "private", &private, error) ||
        !hd_json_read_bool(message, "exclusive", &exclusive, error)) {
        return NULL;
    }
    bool ok = g_str_equal(verb, "take")
                  ? hd_client_take_control(peer->client, private, exclusive, error)
              : g_str_equal(verb, "release")
                  ? hd_client_release_control(peer->client, hd_json_get(message, "answers"), error)
                  : hd_fail(error, HD_ERROR_INVALID_REQUEST,
                            "\"control\" must be \"take\" or \"release\"");
    return ok ? json_object() : NULL;
}

static json_t *holder(HdPeer *peer, const json_t *message, GError **error) {
    const char *name = "";
    return hd_json_read_string(message, "holder", HD_HOLDER_MAX_BYTES, &name, error) &&
                   hd_client_set_holder(peer->client, name, error)
               ? json_object()
               : NULL;
}

static bool can_take(void *data) {
    const HdPeer *peer = data;
    return peer->socket && hd_socket_queued_bytes(peer->socket) == 0;
}

/* This runs for every viewer, so it is printed without a JSON tree, and an update is one write. */
static void take_rect(const HdStreamRect *rect, void *data) {
    const HdPeer *peer = data;
    if (!peer->socket) {
        return;
    }
    char text[256];
    int size = g_snprintf(
        text, sizeof text,
        "{\"event\":\"frame\",\"frame\":{\"seq\":%" G_GUINT64_FORMAT ",\"x\":%d,\"y\":%d,"
        "\"width\":%d,\"height\":%d,\"format\":\"%s\",\"screen\":{\"width\":%d,\"height\":%d},"
        "\"last\":%s}}",
        rect->seq, rect->box.x, rect->box.y, rect->box.width, rect->box.height,
        hd_picture_format_name(rect->format), rect->screen_width, rect->screen_height,
        rect->last ? "true" : "false");
    g_autoptr(GBytes) event = g_bytes_new(text, (size_t)size);
    hd_socket_enqueue(peer->socket, HD_MESSAGE_TEXT, event);
    (rect->last ? hd_socket_send : hd_socket_enqueue)(peer->socket, HD_MESSAGE_BINARY, rect->bytes);
}

static json_t *stream(HdPeer *peer, const json_t *message, GError **error) {
    const json_t *wish = json_object_get(message, "stream");
    const json_t *size = hd_json_get(message, "size");
    HdStreamOptions options = {.picture.cursor = true};
    HdScale scale;
    int64_t fps = 30;
    if (!(json_is_object(wish) || hd_fail(error, HD_ERROR_INVALID_REQUEST,
                                          "\"stream\" must be an object, as in {\"fps\":30}")) ||
        !hd_json_allow(wish, HD_STRINGS("fps", "format", "quality", "cursor"), error) ||
        !hd_json_read_int(wish, "fps", 0, HD_STREAM_MAX_FPS, &fps, error) ||
        !hd_picture_options_read(wish, &options.picture, error) ||
        !hd_scale_init(&scale, 0, 0, size, error)) {
        return NULL;
    }
    options.fps = (int)fps;
    options.picture.width = scale.picture_width;
    options.picture.height = scale.picture_height;
    return hd_client_stream(peer->client, fps ? &options : NULL,
                            (HdViewerCallbacks){can_take, take_rect}, error)
               ? json_object()
               : NULL;
}

static bool read_raw_event(const json_t *item, HdRawEvent *event, GError **error) {
    int64_t keysym = 0, mask = 0;
    *event = (HdRawEvent){0};
    if (!hd_json_read_int(item, "key", 1, MAX_KEYSYM, &keysym, error) ||
        !hd_json_read_bool(item, "down", &event->down, error) ||
        !hd_json_read_int(item, "buttons", 0, MAX_BUTTON_MASK, &mask, error)) {
        return false;
    }
    event->keysym = (uint32_t)keysym;
    event->mask = (unsigned)mask;
    return keysym ||
           json_unpack((json_t *)item, "{s:[ii]}", "pointer", &event->point.x, &event->point.y) ==
               0 ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "an event is {\"key\":KEYSYM,\"down\":true} or "
                   "{\"pointer\":[X,Y],\"buttons\":MASK}");
}

static HD_WAITS json_t *input(HdPeer *peer, const json_t *message, GError **error) {
    const json_t *items = json_object_get(message, "input");
    size_t count = json_array_size(items);
    if (!json_is_array(items) || count > MAX_RAW_EVENTS) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"input\" must be a list of at most %d events", MAX_RAW_EVENTS);
        return NULL;
    }
    HdRawEvent events[MAX_RAW_EVENTS];
    for (size_t i = 0; i < count; i++) {
        if (!read_raw_event(json_array_get(items, i), &events[i], error)) {
            return NULL;
        }
    }
    return hd_client_send_raw(peer->client, events, count, error) ? json_object() : NULL;
}

static HD_WAITS json_t *clipboard(HdPeer *peer, const json_t *message, GError **error) {
    const char *text = "";
    return hd_json_read_string(message, "clipboard", HD_CLIPBOARD_MAX_BYTES, &text, error) &&
                   hd_client_set_clipboard(peer->client, text, error)
               ? json_object()
               : NULL;
}

static json_t *answer_help(HdPeer *peer, const json_t *message, GError **error) {
    const HdActor *actor = hd_client_actor(peer->client);
    const char *id = "", *text = "";
    return hd_session_authorize(peer->session, actor, HD_OPERATION_HELP_ANSWER, error) &&
                   hd_json_read_string(message, "help", 64, &id, error) &&
                   hd_json_read_string(message, "answer", HD_HELP_ANSWER_MAX_BYTES, &text, error) &&
                   hd_session_audit(peer->session, actor, "help.answer",
                                    json_pack("{s:s}", "id", id), error) &&
                   hd_help_answer(peer->session, actor, id, text, error)
               ? json_object()
               : NULL;
}

/* Each gives what its answer has beside `ok`. A message with none of these fields is a request. */
static const struct {
    const char *field;
    json_t *(*handle)(HdPeer *peer, const json_t *message, GError **error);
    const char *event;         /* in the audit record, if it is refused */
    const char *companions[3]; /* further fields that it may have */
} kinds[] = {
    {"ping", ping, "ping"},
    {"cancel", cancel, "cancel"},
    {"control", control, "control.take", {"private", "exclusive", "answers"}},
    {"holder", holder, "connect"},
    {"stream", stream, "stream", {"size"}},
    {"input", input, "input"},
    {"clipboard", clipboard, "clipboard.write"},
    {"help", answer_help, "help.answer", {"answer"}},
};

HD_WAITS bool hd_peer_answer(HdPeer *peer, const json_t *message, size_t message_bytes,
                             HdClaim *claim, HdOutcome *outcome, GError **error) {
    bool is_input = json_object_get(message, "input") != NULL;
    if (!is_input) {
        hd_client_end_raw_batch(peer->client);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!json_object_get(message, kinds[i].field)) {
            continue;
        }
        const char *const *more = kinds[i].companions;
        g_autoptr(json_t) fields =
            hd_json_allow(message, HD_STRINGS("id", kinds[i].field, more[0], more[1], more[2]),
                          error)
                ? kinds[i].handle(peer, message, error)
                : NULL;
        /* A pointer sends many events a second, and wants to hear only of failures. */
        if (fields && (!is_input || hd_json_get(message, "id"))) {
            outcome->json = json_pack("{s:b}", "ok", true);
            json_object_update(outcome->json, fields);
        }
        return fields != NULL;
    }
    return hd_session_run(peer->session,
                          &(HdSessionRequest){hd_client_actor(peer->client), peer->client, message,
                                              message_bytes, claim},
                          outcome, error);
}

void hd_peer_audit_refusal(HdPeer *peer, const json_t *message, const GError *failure) {
    const HdActor *actor = hd_client_actor(peer->client);
    const char *event = json_object_get(message, "actions") ? "act" : "observe";
    for (size_t i = G_N_ELEMENTS(kinds); i-- > 0;) {
        event = json_object_get(message, kinds[i].field) ? kinds[i].event : event;
    }
    if (g_strcmp0(json_string_value(json_object_get(message, "control")), "release") == 0) {
        event = "control.release";
    }
    if (g_str_equal(event, "input")) {
        hd_session_audit_refused_input(peer->session, actor, failure);
    } else {
        hd_session_audit_refusal(peer->session, actor, event, failure);
    }
}
