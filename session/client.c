#include "session/private.h"

#include "identity/url_claims.h"
#include "session/audit.h"

#include <inttypes.h>

enum {
    CONTROLLER_SILENCE_MS = 30000,
    SILENCE_MS = 120000,
};

static HD_WAITS void wake_desktop(void *data) {
    g_autoptr(HdClient) client = data;
    g_autoptr(GError) failure = NULL;
    g_auto(HdUse) use = {0};
    if (!hd_desktop_watch(client->session->desktop, &use, &failure) && client->is_connected) {
        g_autoptr(json_t) event =
            json_pack("{s:s, s:o}", "event", "error", "error", hd_json_error(failure));
        client->callbacks.event(event, client->data);
    }
}

HdClient *hd_client_new(HdSession *session, const HdActor *actor, bool resumes,
                        HdClientCallbacks callbacks, void *data, GError **error) {
    if (hd_desktop_is_deleted(session->desktop)) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "the desktop was deleted");
        return NULL;
    }
    HdParty party = hd_actor_party(actor);
    if (!hd_reserve_admits(HD_SESSION_MAX_CLIENTS, session->clients->len, party.rank,
                           hd_tally_get(&session->client_parties, party.name))) {
        hd_error_set(error, HD_ERROR_TOO_MANY_REQUESTS, "the desktop already has %d connections",
                     HD_SESSION_MAX_CLIENTS);
        return NULL;
    }
    HdClient *client = g_rc_box_new(HdClient);
    *client = (HdClient){hd_session_ref(session), *actor,       party,
                         .callbacks = callbacks,  .data = data, .is_connected = true};
    client->actor.url.connection = ++session->hub->clients_made;
    g_snprintf(client->input_source, sizeof client->input_source, "client %" PRIu64,
               client->actor.url.connection);
    g_ptr_array_add(session->clients, client);
    hd_tally_add(&session->client_parties, party.name, 1);
    if (resumes && hd_desktop_state(session->desktop) == HD_DESKTOP_SUSPENDED) {
        hd_task_start(wake_desktop, hd_client_ref(client));
    }
    return client;
}

const HdActor *hd_client_actor(const HdClient *client) {
    return &client->actor;
}

bool hd_client_set_holder(HdClient *client, const char *holder, GError **error) {
    HdActor *actor = &client->actor;
    if (actor->scope != HD_SCOPE_ASSIST || !g_str_equal(actor->url.holder, actor->identity.name)) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "a name can be given once, and only on an assist URL without a holder");
    }
    if (hd_session_is_controller(client->session, actor)) {
        return hd_fail(error, HD_ERROR_CONFLICT, "give the name before taking control");
    }
    if (!*holder || g_str_equal(holder, actor->identity.name)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "give a name, and another than that of whoever made the link");
    }
    if (!hd_url_holder_check(holder, HD_ERROR_INVALID_REQUEST, error)) {
        return false;
    }
    g_strlcpy(actor->url.holder, holder, sizeof actor->url.holder);
    return true;
}

static bool has_input_queued(const HdClient *client) {
    for (GList *link = client->session->turns.head; link; link = link->next) {
        const HdTurn *turn = link->data;
        if (turn->client == client && turn->is_input) {
            return true;
        }
    }
    return false;
}

static void detach(HdClient *client) {
    HdSession *session = client->session;
    if (!client->is_connected) {
        return;
    }
    client->is_connected = false;
    hd_session_audit_past(session, &client->actor, "disconnect", NULL);
    g_ptr_array_remove(session->clients, client);
    hd_tally_add(&session->client_parties, client->party.name, -1);
    g_clear_pointer(&client->viewer, hd_viewer_free);
    /* Only if need be: clients that come and go behind a long request would fill the queue. */
    if (hd_performer_holds(hd_desktop_performer(session->desktop), client->input_source) ||
        has_input_queued(client)) {
        hd_session_release_soon(session, client->input_source);
    }
    if (session->controller == client) {
        hd_session_drop_control(session);
    }
}

void hd_client_end(HdClient *client, HdCloseCode code, const GError *reason) {
    detach(client);
    client->callbacks.end(code, reason->message, client->data);
}

void hd_client_disconnect(HdClient *client) {
    detach(client);
    hd_client_unref(client);
}

HdClient *hd_client_ref(HdClient *client) {
    return g_rc_box_acquire(client);
}

static void client_clear(void *data) {
    hd_session_unref(((HdClient *)data)->session);
}

void hd_client_unref(HdClient *client) {
    g_rc_box_release_full(client, client_clear);
}

int64_t hd_client_silence_ms(const HdClient *client) {
    const HdSession *session = client->session;
    return session->controller == client ||
                   hd_performer_holds(hd_desktop_performer(session->desktop), client->input_source)
               ? CONTROLLER_SILENCE_MS
               : SILENCE_MS;
}

json_t *hd_client_hello(const HdClient *client) {
    g_autoptr(json_t) desktop = hd_session_describe(client->session);
    json_t *hello = json_pack("{s:s, s:s, s:o, s:b}", "event", "hello", "scope",
                              hd_scope_name(client->actor.scope), "holder",
                              hd_json_text_or_null(client->actor.url.holder), "display",
                              hd_screen_is_on(hd_desktop_screen(client->session->desktop)));
    json_object_set_new(hello, "time", hd_json_time(hd_clock_now_ms()));
    json_object_set(hello, "desktop", json_object_get(desktop, "id"));
    const char *const *shown = HD_STRINGS("identity", "name", "state", "cause", "reason", "screen",
                                          "keyboard", "control", "help");
    for (const char *const *field = shown; *field; field++) {
        json_object_set(hello, *field, json_object_get(desktop, *field));
    }
    return hello;
}

bool hd_client_stream(HdClient *client, const HdStreamOptions *options, HdViewerCallbacks callbacks,
                      GError **error) {
    HdSession *session = client->session;
    HdViewer *viewer = NULL;
    if (options && client->is_connected) {
        if (!hd_session_authorize(session, &client->actor, HD_OPERATION_STREAM, error) ||
            !(viewer =
                  hd_stream_subscribe(session->stream, options, callbacks, client->data, error))) {
            return false;
        }
        hd_viewer_set_paused(viewer, !hd_session_may_see(session, &client->actor, NULL));
    }
    g_clear_pointer(&client->viewer, hd_viewer_free);
    client->viewer = viewer;
    return true;
}

void hd_client_stream_ready(HdClient *client) {
    if (client->viewer) {
        hd_viewer_ready(client->viewer);
    }
}
