/* A person's own keys, pointer and clipboard, from a browser or a VNC viewer. */
#include "session/private.h"

#include "desktop/guest/x_server.h"
#include "desktop/input/devices.h"
#include "session/audit.h"
#include "session/elements.h"

enum {
    DOUBLE_CLICK_MS = 400,
    SLIP_PIXELS = 4,
};

/* Taps get these for the record. Other viewers do not: a person types passwords. */
static void note(HdClient *client, const HdRawEvent *event, json_t *element) {
    HdSession *session = client->session;
    if (session->is_private || hd_desktop_is_deleted(session->desktop)) {
        return;
    }
    g_autoptr(json_t) json =
        event->keysym ? json_pack("{s:s, s:I, s:b}", "event", "input", "key",
                                  (json_int_t)event->keysym, "down", event->down)
                      : json_pack("{s:s, s:[ii], s:i}", "event", "input", "pointer", event->point.x,
                                  event->point.y, "buttons", (int)event->mask);
    json_object_set_new(json, "actor", hd_actor_to_json(&client->actor));
    if (element) {
        json_object_set(json, "element", element);
    }
    hd_session_tap(session, json);
}

/* The selector of what a press is about to land on, if the desktop records that. To hold the second
 * press of a double click would make two clicks of it. */
static HD_WAITS json_t *find_element(HdTurn *turn, const HdUse *use, const HdRawEvent *event) {
    HdClient *client = turn->client;
    int64_t timeout_ms = hd_desktop_record(turn->session->desktop)->record_elements_s * 1000;
    if (!timeout_ms || turn->session->is_private || event->keysym ||
        !(event->mask & ~client->buttons & (HD_MASK_LEFT | HD_MASK_RIGHT))) {
        return NULL;
    }
    HdRun run = {turn->session, .turn = turn, .use = *use};
    bool is_repeat = g_get_monotonic_time() < client->repeats_until_us &&
                     ABS((int64_t)event->point.x - client->pressed_at.x) <= SLIP_PIXELS &&
                     ABS((int64_t)event->point.y - client->pressed_at.y) <= SLIP_PIXELS;
    json_t *element = is_repeat ? NULL : hd_elements_read_selector(&run, event->point, timeout_ms);
    client->pressed_at = event->point;
    client->repeats_until_us = hd_deadline_after_ms(DOUBLE_CLICK_MS);
    return element;
}

static bool only_moves(const GArray *events, guint index) {
    const HdRawEvent *event = &g_array_index(events, HdRawEvent, index);
    return index > 0 && index + 1 < events->len && !event[-1].keysym && !event->keysym &&
           !event[1].keysym && event[-1].mask == event->mask && event[1].mask == event->mask;
}

/* A click goes by way of the window manager, and a key would overtake it into the wrong window. */
static HD_WAITS bool keep_order(HdClient *client, const HdSink *sink, const HdRawEvent *event,
                                GError **error) {
    bool must_wait = event->keysym && client->has_clicked && sink->sync;
    client->has_clicked = !event->keysym && (client->has_clicked || event->mask);
    HdKeyLocks locks = {0};
    return !must_wait || sink->sync(sink->data, true, &locks, error);
}

/* Each press of a key or a button is an action. */
static HD_WAITS bool keep_rate(HdTurn *turn, const HdRawEvent *event, GError **error) {
    HdClient *client = turn->client;
    bool is_press = event->keysym ? event->down : (event->mask & ~client->buttons) != 0;
    client->buttons = event->keysym ? client->buttons : event->mask;
    return !is_press || hd_turn_await_action(turn, error);
}

static HD_WAITS bool send_events(HdTurn *turn, const GArray *events, GError **error) {
    HdClient *client = turn->client;
    HdDesktop *desktop = turn->session->desktop;
    g_auto(HdUse) use = {0};
    if (!hd_cancel_check(&turn->cancel, error) || !hd_client_may_act(client, error) ||
        !hd_desktop_use(desktop, &use, error) || !hd_x_await(use.machine, &turn->cancel, error) ||
        !hd_audit_raw_input(hd_session_audit_source(client->session, &client->actor), events,
                            &client->audited_buttons, error)) {
        return false;
    }
    HdDevices devices;
    const HdSink *sink = hd_devices_init(&devices, use.machine, &turn->cancel);
    hd_performer_set_screen(hd_desktop_performer(desktop),
                            hd_screen_width(hd_desktop_screen(desktop)),
                            hd_screen_height(hd_desktop_screen(desktop)));
    for (guint i = 0; i < events->len; i++) {
        const HdRawEvent *event = &g_array_index(events, HdRawEvent, i);
        if (only_moves(events, i)) {
            continue;
        }
        g_autoptr(json_t) element = find_element(turn, &use, event);
        if (!keep_rate(turn, event, error) || !keep_order(client, sink, event, error)) {
            return false;
        }
        note(client, event, element);
        bool sent =
            event->keysym
                ? hd_performer_raw_key(hd_desktop_performer(desktop), sink, client->input_source,
                                       event->keysym, event->down, error)
                : hd_performer_raw_pointer(hd_desktop_performer(desktop), sink,
                                           client->input_source, event->point, event->mask, error);
        if (!sent) {
            return false;
        }
        turn->session->unsettled_since_us = g_get_monotonic_time();
    }
    return true;
}

static HD_WAITS bool send_batch(HdClient *client, const HdRawEvent *first, size_t count,
                                GError **error) {
    g_autoptr(HdTurn) turn = hd_turn_new(client->session, client, &client->actor, 0, error);
    if (!turn) {
        return false;
    }
    turn->is_input = true;
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(HdRawEvent));
    client->raw = g_array_append_vals(events, first, (guint)count);
    client->raw_turn = turn;
    client->raw_count += count;
    hd_turn_enter(turn, &turn->session->queue, NULL);
    if (client->raw == events) {
        client->raw = NULL;
    }
    bool ok = send_events(turn, events, error);
    client->raw_count -= events->len;
    return ok;
}

HD_WAITS bool hd_client_send_raw(HdClient *client, const HdRawEvent *events, size_t count,
                                 GError **error) {
    if (!hd_client_may_act(client, error)) {
        return false;
    }
    if (client->raw_count + count > HD_CLIENT_MAX_RAW_EVENTS) {
        return hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS,
                       "%d events are waiting for the guest already", HD_CLIENT_MAX_RAW_EVENTS);
    }
    if (!client->raw || client->raw_turn->cancel.reason) {
        return send_batch(client, events, count, error);
    }
    g_array_append_vals(client->raw, events, (guint)count);
    client->raw_count += count;
    return true;
}

HD_WAITS void hd_client_await_raw_room(HdClient *client, size_t count) {
    while (client->raw_count + count > HD_CLIENT_MAX_RAW_EVENTS) {
        hd_condition_wait(&client->session->changed, HD_NO_DEADLINE);
    }
}

void hd_client_end_raw_batch(HdClient *client) {
    client->raw = NULL;
}

HD_WAITS bool hd_client_set_clipboard(HdClient *client, const char *text, GError **error) {
    HdSession *session = client->session;
    g_autoptr(HdTurn) turn =
        hd_session_authorize(session, &client->actor, HD_OPERATION_CLIPBOARD_WRITE, error) &&
                hd_client_may_act(client, error)
            ? hd_turn_new(session, client, &client->actor, strlen(text), error)
            : NULL;
    if (!turn) {
        return false;
    }
    turn->is_input = true;
    g_auto(HdUse) use = {0};
    if (!hd_turn_enter(turn, &session->queue, error) || !hd_client_may_act(client, error) ||
        !hd_turn_await_action(turn, error) || !hd_desktop_use(session->desktop, &use, error) ||
        !hd_session_audit(session, &client->actor, "clipboard.write",
                          hd_session_clipboard_details(session, text), error)) {
        return false;
    }
    return hd_session_set_clipboard(session, &use, text, error);
}
