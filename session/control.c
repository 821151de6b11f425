/* Who has control, and what that bars everyone else from. */
#include "session/private.h"

#include "desktop/guest/guest.h"
#include "desktop/machine/settle.h"
#include "session/audit.h"

enum {
    PRIVATE_SETTLE_TIMEOUT_MS = 2000
};

/* A person's VNC viewer and the socket that took control are two connections with one URL. */
bool hd_session_is_controller(const HdSession *session, const HdActor *actor) {
    const HdActor *controller = session->controller ? &session->controller->actor : NULL;
    return controller && actor && actor->scope == HD_SCOPE_ASSIST &&
           g_str_equal(actor->key_id.text, controller->key_id.text) &&
           g_str_equal(actor->url.id.text, controller->url.id.text) &&
           g_str_equal(actor->url.holder, controller->url.holder) &&
           (!session->is_exclusive || actor->url.connection == controller->url.connection);
}

static const char *controller_name(const HdSession *session) {
    const HdActor *actor = &session->controller->actor;
    return *actor->url.holder ? actor->url.holder : actor->identity.name;
}

static bool fail_controlled(const HdSession *session, GError **error) {
    return hd_fail(error, HD_ERROR_CONTROL_HELD,
                   "%s has taken control of the desktop: a \"control\" event says when it returns",
                   controller_name(session));
}

static bool is_controllers_own_token(const HdSession *session, const HdActor *actor) {
    return actor && actor->scope == HD_SCOPE_NONE &&
           g_str_equal(actor->key_id.text, session->controller->actor.key_id.text);
}

bool hd_session_permit(const HdSession *session, const HdActor *actor, GError **error) {
    if (!session->controller || hd_session_is_controller(session, actor)) {
        return true;
    }
    bool is_person = actor->scope == HD_SCOPE_NONE && actor->identity.kind != HD_IDENTITY_AGENT;
    return (session->is_private ? is_controllers_own_token(session, actor) : is_person) ||
           fail_controlled(session, error);
}

bool hd_session_permit_revoking(const HdSession *session, const HdActor *actor, const char *url_id,
                                GError **error) {
    bool ends_control = session->controller &&
                        (!url_id || g_str_equal(url_id, session->controller->actor.url.id.text));
    return !ends_control || actor->identity.kind != HD_IDENTITY_AGENT ||
           fail_controlled(session, error);
}

bool hd_session_may_see(const HdSession *session, const HdActor *actor, GError **error) {
    return !session->is_private || hd_session_is_controller(session, actor) ||
           hd_fail(error, HD_ERROR_SCREEN_PRIVATE,
                   "%s has the screen in private: a \"control\" event says when that ends",
                   controller_name(session));
}

bool hd_session_may_act(HdSession *session, const HdActor *actor, GError **error) {
    if (!hd_session_authorize(session, actor, HD_OPERATION_ACT, error)) {
        return false;
    }
    if (session->controller) {
        return hd_session_is_controller(session, actor) || fail_controlled(session, error);
    }
    return actor->scope != HD_SCOPE_ASSIST ||
           hd_fail(error, HD_ERROR_CONTROL_REQUIRED,
                   "take control first, with {\"control\":\"take\"}");
}

json_t *hd_session_control_to_json(const HdSession *session) {
    if (!session->controller) {
        return json_null();
    }
    return json_pack("{s:s, s:b, s:o, s:o}", "holder", controller_name(session), "private",
                     session->is_private, "since", hd_json_time(session->control_since_ms), "actor",
                     hd_actor_to_json(&session->controller->actor));
}

static void announce(HdSession *session) {
    for (guint i = 0; i < session->clients->len; i++) {
        const HdClient *client = session->clients->pdata[i];
        if (client->viewer) {
            hd_viewer_set_paused(client->viewer,
                                 !hd_session_may_see(session, &client->actor, NULL));
        }
    }
    hd_condition_notify(&session->changed);
    hd_session_emit(session,
                    json_pack("{s:s, s:s?, s:b, s:o}", "event", "control", "holder",
                              session->controller ? controller_name(session) : NULL, "private",
                              session->is_private, "control", hd_session_control_to_json(session)),
                    NULL);
}

/* Call it with the queue. The last key may be what takes a secret off the screen. */
static HD_WAITS void cover_tracks(HdSession *session) {
    g_auto(HdUse) use = {0};
    hd_desktop_let_clipboard_clear(session->desktop);
    if (!session->is_private || hd_desktop_state(session->desktop) != HD_DESKTOP_RUNNING ||
        !hd_desktop_use(session->desktop, &use, NULL)) {
        return;
    }
    bool settled = false;
    hd_settle(use.machine, hd_desktop_screen(session->desktop),
              &(HdSettle){HD_SETTLE_DEFAULT_QUIET_MS, PRIVATE_SETTLE_TIMEOUT_MS}, &(HdCancel){0},
              &settled, NULL);
}

HD_WAITS bool hd_session_set_clipboard(HdSession *session, const HdUse *use, const char *text,
                                       GError **error) {
    return (!session->is_private || hd_desktop_clear_clipboard_later(session->desktop, error)) &&
           hd_guest_set_clipboard(use->machine, text, error);
}

static HD_WAITS void take_over(HdClient *client, bool private) {
    HdSession *session = client->session;
    session->controller = client;
    session->is_private = private;
    session->control_since_ms = hd_clock_now_ms();
    g_autoptr(GError) reason = NULL;
    fail_controlled(session, &reason);
    for (GList *link = session->turns.head; link; link = link->next) {
        HdTurn *turn = link->data;
        if (turn->is_input && !turn->awaits_human) {
            hd_cancel(&turn->cancel, reason);
        }
    }
    announce(session);
    hd_lock_acquire(&session->queue);
    hd_session_release_keys(session, NULL);
    hd_lock_release(&session->queue);
}

/* What was sent in private must arrive in private. */
static HD_WAITS void set_private(HdSession *session, bool private) {
    uint64_t generation = session->control_generation;
    g_autoptr(HdLock) held = NULL;
    if (session->is_private && !private) {
        held = hd_lock_acquire(&session->queue);
        cover_tracks(session);
    }
    if (generation == session->control_generation) {
        session->is_private = private;
        announce(session);
    }
}

HD_WAITS bool hd_client_take_control(HdClient *client, bool private, bool exclusive,
                                     GError **error) {
    HdSession *session = client->session;
    if (!hd_session_authorize(session, &client->actor, HD_OPERATION_CONTROL_TAKE, error)) {
        return false;
    }
    if (!client->is_connected) {
        return hd_fail(error, HD_ERROR_CANCELLED, "the connection has ended");
    }
    if (session->controller && session->controller != client &&
        (exclusive || !hd_session_is_controller(session, &client->actor))) {
        return fail_controlled(session, error);
    }
    if (!hd_session_audit(session, &client->actor, "control.take",
                          json_pack("{s:b}", "private", private), error)) {
        return false;
    }
    session->control_generation++;
    session->is_exclusive = exclusive;
    if (session->controller) {
        session->controller = client;
        set_private(session, private);
    } else {
        take_over(client, private);
    }
    return true;
}

/* What the person has sent still arrives. False if they have taken control again. */
static HD_WAITS bool give_up(HdSession *session, uint64_t generation) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&session->queue);
    if (generation == session->control_generation) {
        hd_session_release_keys(session, NULL);
        cover_tracks(session);
    }
    if (generation != session->control_generation) {
        return false;
    }
    hd_session_audit_past(session, &session->controller->actor, "control.release", NULL);
    session->control_generation++;
    session->controller = NULL;
    session->is_private = false;
    announce(session);
    return true;
}

/* A lost connection is no hand-back: a request for help stays open for the person's return. */
static HD_WAITS void drop(void *data) {
    g_autoptr(HdSession) session = data;
    while (session->controller == session->lost_controller) {
        give_up(session, session->control_generation);
    }
    g_clear_pointer(&session->lost_controller, hd_client_unref);
}

/* One task serves for all who take control and leave while it waits for the queue. */
void hd_session_drop_control(HdSession *session) {
    g_autoptr(HdClient) earlier = session->lost_controller;
    session->lost_controller = hd_client_ref(session->controller);
    if (!earlier) {
        hd_task_start(drop, hd_session_ref(session));
    }
}

HD_WAITS bool hd_client_release_control(HdClient *client, const json_t *answers, GError **error) {
    HdSession *session = client->session;
    if (!hd_session_authorize(session, &client->actor, HD_OPERATION_CONTROL_RELEASE, error)) {
        return false;
    }
    if (!hd_session_is_controller(session, &client->actor)) {
        return !answers || hd_fail(error, HD_ERROR_CONTROL_REQUIRED,
                                   "only whoever has control can hand back with answers");
    }
    if (!hd_help_check_answers(session, answers, error)) {
        return false;
    }
    g_autoptr(HdClient) controller = hd_client_ref(session->controller);
    if (give_up(session, ++session->control_generation)) {
        hd_help_hand_back(session, &controller->actor, answers);
    }
    return true;
}

bool hd_client_may_act(const HdClient *client, GError **error) {
    return hd_session_may_act(client->session, &client->actor, error);
}
