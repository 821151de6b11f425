#include "session/run.h"

#include "desktop/guest/guest.h"
#include "desktop/guest/x_server.h"
#include "session/audit.h"
#include "session/elements.h"
#include "session/idempotency.h"

GPtrArray *hd_pictures_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

void hd_outcome_clear(HdOutcome *outcome) {
    g_clear_pointer(&outcome->json, json_decref);
    g_clear_pointer(&outcome->pictures, g_ptr_array_unref);
}

static void run_clear(HdRun *run) {
    hd_outcome_clear(&run->outcome);
    g_clear_pointer(&run->first_frame, hd_frame_unref);
    g_clear_pointer(&run->actions, g_ptr_array_unref);
    hd_use_clear(&run->use);
    g_clear_pointer(&run->turn, hd_turn_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdRun, run_clear)

/* Coordinates depend on the screen's size, so this waits for the request's turn. */
static bool parse(HdRun *run, const json_t *message, GError **error) {
    const HdScreen *screen = hd_desktop_screen(run->session->desktop);
    const json_t *observe = hd_json_get(message, "observe");
    const char *dialect = NULL;
    g_clear_pointer(&run->actions, g_ptr_array_unref);
    run->observes = observe && !json_is_false(observe);
    return hd_json_read_string(message, "dialect", 64, &dialect, error) &&
           hd_scale_init(&run->scale, hd_screen_width(screen), hd_screen_height(screen),
                         hd_json_get(message, "size"), error) &&
           (run->actions =
                hd_actions_parse(hd_json_get(message, "actions"), dialect, &run->scale, error)) &&
           hd_run_read_looking(run, message, error) && hd_run_read_confirm(run, message, error);
}

/* How many of its actions do more than look. */
static unsigned acts(const HdRun *run) {
    unsigned count = 0;
    for (guint i = 0; i < run->actions->len; i++) {
        count += hd_action_acts(run->actions->pdata[i]);
    }
    return count;
}

static bool only_looks(const HdAction *action) {
    return hd_action_has(action, HD_TRAIT_SEES) && !hd_action_acts(action);
}

static bool authorize(HdRun *run, GError **error) {
    HdSession *session = run->session;
    const HdActor *actor = &run->turn->actor;
    if (acts(run) && !hd_session_may_act(session, actor, error)) {
        return false;
    }
    if (acts(run) && !run->turn->is_input) {
        return hd_fail(error, HD_ERROR_CONTROL_HELD,
                       "control changed hands while this request waited: send it again");
    }
    bool sees = run->observes || !acts(run);
    for (guint i = 0; i < run->actions->len; i++) {
        sees |= only_looks(run->actions->pdata[i]);
    }
    return !sees || (hd_session_authorize(session, actor, HD_OPERATION_OBSERVE, error) &&
                     (!run->observes || hd_session_may_see(session, actor, error)) &&
                     hd_session_audit_look(session, actor, error));
}

/* A person can be asked for help while X is down. */
static HD_WAITS bool await_x(HdRun *run, GError **error) {
    for (guint i = 0; i < run->actions->len; i++) {
        const HdAction *action = run->actions->pdata[i];
        if (hd_action_acts(action) && action->kind != HD_ACTION_ASK_HUMAN) {
            return hd_x_await(run->use.machine, &run->turn->cancel, error);
        }
    }
    return true;
}

static HD_WAITS bool acquire_desktop(HdRun *run, const json_t *message, GError **error) {
    HdDesktop *desktop = run->session->desktop;
    if (!(acts(run) ? hd_desktop_use : hd_desktop_watch)(desktop, &run->use, error) ||
        !await_x(run, error) || (run->look.has_elements && !hd_elements_require(run, error))) {
        return false;
    }
    int width = hd_screen_width(hd_desktop_screen(desktop)),
        height = hd_screen_height(hd_desktop_screen(desktop));
    if ((width != run->scale.screen_width || height != run->scale.screen_height) &&
        !parse(run, message, error)) {
        return false;
    }
    hd_performer_set_screen(hd_desktop_performer(desktop), width, height);
    run->first_frame = hd_screen_frame(hd_desktop_screen(desktop));
    run->outcome.pictures = hd_pictures_new();
    return hd_performer_check(hd_desktop_performer(desktop), run->actions,
                              hd_guest_is_present(run->use.machine), error);
}

/* What a request is cancelled for says more than how its action then failed. */
static json_t *failure_to_json(const HdRun *run, const GError *failure) {
    return hd_json_error(run->turn->cancel.reason ? run->turn->cancel.reason : failure);
}

void hd_run_warn(HdRun *run, const char *sentence) {
    g_autofree char *earlier = run->warning;
    run->warning = earlier && strstr(earlier, sentence)
                       ? g_steal_pointer(&earlier)
                       : g_strconcat(sentence, earlier ? " " : NULL, earlier, NULL);
}

/* An action that cannot be recorded is not run. */
HD_WAITS json_t *hd_run_audited(HdRun *run, const HdAction *action, GError **failure) {
    if (!hd_action_acts(action)) {
        return hd_run_action(run, action, failure);
    }
    const HdTurn *turn = run->turn;
    run->typed = 0;
    int64_t seq =
        hd_audit_action(hd_session_audit_source(run->session, &turn->actor), action, failure);
    json_t *fields = seq ? hd_run_action(run, action, failure) : NULL;
    if (seq) {
        const GError *cause = !fields && turn->cancel.reason ? turn->cancel.reason : *failure;
        hd_audit_action_result(hd_session_audit_source(run->session, &turn->actor), seq, cause,
                               action->kind == HD_ACTION_TYPE ? run->typed : 0);
    }
    return fields;
}

/* Nothing of a private interval is told, and nothing of those who only watch. */
static HD_WAITS json_t *run_and_emit(HdRun *run, const HdAction *action) {
    HdSession *session = run->session;
    HdTurn *turn = run->turn;
    bool is_told = turn->is_input && !session->is_private;
    json_int_t number = is_told ? (json_int_t)++session->actions_run : 0;
    if (is_told) {
        hd_session_emit(session,
                        json_pack("{s:s, s:I, s:o, s:o, s:o}", "event", "action", "number", number,
                                  "time", hd_json_time(hd_clock_now_ms()), "actor",
                                  hd_actor_to_json(&turn->actor), "action",
                                  hd_action_to_json(action)),
                        turn->client);
    }
    g_autoptr(GError) failure = NULL;
    int64_t started_us = g_get_monotonic_time();
    g_autoptr(json_t) fields = !action->caution || hd_run_confirm(run, action, &failure)
                                   ? hd_run_audited(run, action, &failure)
                                   : NULL;
    hd_hub_measure(session->hub, HD_MEASURE_ACTION, HD_STRINGS("action", hd_action_name(action)),
                   hd_outcome_name(failure), started_us);
    json_t *result =
        fields
            ? json_pack("{s:b}", "ok", true)
            : json_pack(
                  "{s:b, s:o, s:o*}", "ok", false, "error", failure_to_json(run, failure), "typed",
                  action->kind == HD_ACTION_TYPE ? json_integer((json_int_t)run->typed) : NULL);
    if (is_told) {
        json_t *event = json_pack("{s:s, s:I}", "event", "action_result", "number", number);
        json_object_update(event, result);
        hd_session_emit(session, event, turn->client);
    }
    json_object_update(result, fields);
    json_object_update_new(result, g_steal_pointer(&run->evidence));
    g_autofree char *warning = g_steal_pointer(&run->warning);
    if (warning && fields) {
        json_object_set_new(result, "warning", json_string(warning));
    }
    return result;
}

static HD_WAITS void perform(HdRun *run) {
    json_t *results = json_array();
    json_t *failure = NULL;
    json_int_t completed = 0;
    for (guint i = 0; i < run->actions->len; i++) {
        json_t *result =
            failure ? json_pack("{s:b, s:{s:s, s:s}}", "ok", false, "error", "code", "not_run",
                                "message", "an earlier action of the request failed")
                    : run_and_emit(run, run->actions->pdata[i]);
        failure = failure ? failure : json_object_get(result, "error");
        completed += !failure;
        json_array_append_new(results, result);
    }
    json_t *json =
        json_pack("{s:b, s:o, s:O*}", "ok", !failure, "results", results, "error", failure);
    run->outcome.json = json;
    if (run->observes && !(failure && run->turn->cancel.reason)) {
        g_autoptr(GError) blind = NULL;
        json_t *seen = hd_run_look(run, &blind);
        if (seen) {
            json_object_update_new(json, seen);
        } else if (!failure) {
            json_object_set_new(json, "ok", json_false());
            json_object_set_new(json, "error", failure_to_json(run, blind));
        }
    }
    if (run->turn->progress) {
        json_object_set_new(run->turn->progress, "completed", json_integer(completed));
        json_object_set_new(run->turn->progress, "typed",
                            json_integer(failure ? (json_int_t)run->typed : 0));
    }
}

typedef struct {
    const HdSession *session;
    const char *key;
} Duplicate;

/* The first request with a key is normally over before the second has its turn, but not if it waits
 * for a person, or only looks. */
static bool original_is_over(void *data) {
    const Duplicate *duplicate = data;
    for (GList *link = duplicate->session->turns.head; link; link = link->next) {
        if (g_strcmp0(((const HdTurn *)link->data)->idempotency_key, duplicate->key) == 0) {
            return false;
        }
    }
    return true;
}

static HD_WAITS bool recall(HdRun *run, const HdIdempotency *identity, GError **error) {
    HdSession *session = run->session;
    Duplicate duplicate = {session, identity->key};
    if (!hd_session_authorize(session, &run->turn->actor, HD_OPERATION_ACT, error)) {
        g_prefix_error(error, "idempotency_key: ");
        return false;
    }
    if ((!original_is_over(&duplicate) &&
         !hd_turn_yield_until(run->turn, original_is_over, &duplicate, HD_NO_DEADLINE, error)) ||
        !hd_idempotency_recall(session->hub, identity, run->turn->asked_ms, &run->outcome, error)) {
        return false;
    }
    run->turn->asked_ms = 0;
    if (run->outcome.json) {
        json_object_set_new(run->outcome.json, "replayed", json_true());
    } else {
        run->turn->idempotency_key = identity->key;
    }
    return true;
}

/* Whoever repeats the key gets what is kept, so that must hold nothing of a private screen. */
static void remember(const HdRun *run, const HdIdempotency *identity) {
    HdSession *session = run->session;
    bool is_private = session->is_private && hd_session_may_see(session, &run->turn->actor, NULL);
    (is_private ? hd_idempotency_finish_bare
                : hd_idempotency_finish)(session->hub, identity, &run->outcome, hd_clock_now_ms());
}

/* Those who cannot act just now only look, and must not hold up whoever can. */
static HD_WAITS bool enter(HdRun *run, const HdSessionRequest *request, GError **error) {
    HdSession *session = run->session;
    run->turn =
        hd_turn_new(session, request->client, request->actor, request->message_bytes, error);
    if (!run->turn) {
        return false;
    }
    run->turn->id = json_incref(hd_json_get(request->message, "id"));
    run->turn->asked_ms = hd_json_get(request->message, "idempotency_key") ? hd_clock_now_ms() : 0;
    run->turn->is_input =
        !request->skips_queue && hd_session_may_act(session, request->actor, NULL);
    HdLock *own = request->client ? &request->client->own_queue : NULL;
    return hd_turn_enter(run->turn, run->turn->is_input ? &session->queue : own, error);
}

static HD_WAITS bool run_request(HdSession *session, const HdSessionRequest *request,
                                 HdOutcome *outcome, GError **error) {
    g_auto(HdRun) run = {session, request->claim};
    const json_t *message = request->message;
    const char *key = NULL;
    if (!hd_json_allow(message,
                       HD_STRINGS("id", "actions", "observe", "dialect", "size", "idempotency_key",
                                  "settle", "confirm"),
                       error) ||
        !hd_json_read_string(message, "idempotency_key", HD_IDEMPOTENCY_KEY_MAX_BYTES, &key,
                             error) ||
        !enter(&run, request, error)) {
        return false;
    }
    HdIdempotency identity =
        key ? hd_idempotency_of(session->desktop, key, message) : (HdIdempotency){0};
    if (key && !recall(&run, &identity, error)) {
        return false;
    }
    if (!run.outcome.json) {
        if (!parse(&run, message, error) || !authorize(&run, error) ||
            !hd_run_check_secrets(&run, error) || !acquire_desktop(&run, message, error) ||
            !hd_session_take_actions(session, request->actor, acts(&run), error) ||
            (key && !hd_idempotency_begin(session->hub, &identity, hd_clock_now_ms(), error))) {
            return false;
        }
        perform(&run);
        if (key) {
            remember(&run, &identity);
        }
        if (!request->client && run.turn->is_input) {
            hd_session_renew_press_lease(session, request->actor->key_id.text);
        }
    }
    *outcome =
        (HdOutcome){g_steal_pointer(&run.outcome.json), g_steal_pointer(&run.outcome.pictures)};
    return true;
}

HD_WAITS bool hd_session_run(HdSession *session, const HdSessionRequest *request,
                             HdOutcome *outcome, GError **error) {
    HdHub *hub = session->hub;
    int64_t started_us = g_get_monotonic_time();
    GError *failure = NULL;
    bool ok = run_request(session, request, outcome, &failure);
    if (request->client) {
        const json_t *code =
            json_object_get(ok ? json_object_get(outcome->json, "error") : NULL, "code");
        hd_hub_measure(hub, HD_MEASURE_SOCKET_REQUEST, NULL,
                       code ? json_string_value(code) : hd_outcome_name(failure), started_us);
    }
    if (failure) {
        g_propagate_error(error, failure);
    }
    return ok;
}

static HdTurn *find_request(const HdClient *client, const json_t *id) {
    HdTurn *by_same_key = NULL;
    for (GList *link = client->session->turns.head; link; link = link->next) {
        HdTurn *turn = link->data;
        if (!turn->id || !json_equal(turn->id, id)) {
            continue;
        }
        if (turn->client == client) {
            return turn;
        }
        if (!by_same_key && turn->actor.scope == client->actor.scope &&
            g_str_equal(turn->actor.key_id.text, client->actor.key_id.text)) {
            by_same_key = turn;
        }
    }
    return by_same_key;
}

void hd_session_cancel_request(HdSession *session, const json_t *id) {
    g_autoptr(GError) reason = g_error_new(HD_ERROR, HD_ERROR_CANCELLED, "the call was cancelled");
    for (GList *link = session->turns.head; link; link = link->next) {
        HdTurn *turn = link->data;
        if (json_equal(turn->id, id)) {
            hd_cancel(&turn->cancel, reason);
        }
    }
}

static bool is_under_way(const HdSession *session, const json_t *progress) {
    for (GList *link = session->turns.head; link; link = link->next) {
        if (((const HdTurn *)link->data)->progress == progress) {
            return true;
        }
    }
    return false;
}

HD_WAITS json_t *hd_client_cancel(HdClient *client, const json_t *id, GError **error) {
    HdSession *session = client->session;
    HdTurn *turn = find_request(client, id);
    if (turn && turn->client != client &&
        !hd_session_authorize(session, &client->actor, HD_OPERATION_CANCEL, error)) {
        return NULL;
    }
    if (!turn) {
        return json_pack("{s:b}", "cancelled", false);
    }
    g_autoptr(GError) reason =
        g_error_new(HD_ERROR, HD_ERROR_CANCELLED, "the request was cancelled");
    hd_cancel(&turn->cancel, reason);
    if (!turn->progress) {
        turn->progress =
            json_pack("{s:b, s:i, s:i}", "cancelled", true, "completed", 0, "typed", 0);
    }
    json_t *progress = json_incref(turn->progress);
    bool has_begun = turn->has_lock || turn->awaits_human;
    while (has_begun && is_under_way(session, progress)) {
        hd_condition_wait(&session->changed, HD_NO_DEADLINE);
    }
    return progress;
}
