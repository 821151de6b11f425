#include "session/help.h"

#include "session/audit.h"
#include "session/private.h"

typedef struct {
    HdSession *session;
    HdId id;
    const char *message;
    int64_t asked_ms;
    int64_t expires_ms;
    const char *outcome; /* NULL while it is open */
    char *answer;
    char *person;
    bool took_control; /* somebody had control when it was answered */
} Help;

static json_t *help_to_json(const Help *help) {
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:s?}", "id", help->id.text, "message",
                     help->message, "status", help->outcome ? help->outcome : "open", "asked_at",
                     hd_json_time(help->asked_ms), "expires_at", hd_json_time(help->expires_ms),
                     "by", help->person);
}

/* The answer is for the agent alone: it may be a one-time code. */
static void announce(const Help *help) {
    HdSession *session = help->session;
    json_t *event = json_pack("{s:s, s:o}", "event", "help", "help", help_to_json(help));
    if (session->hub->help_webhook) {
        g_autoptr(json_t) body = json_copy(event);
        json_object_set_new(body, "desktop", hd_desktop_to_json(session->desktop));
        hd_webhook_post(session->hub->help_webhook,
                        hd_desktop_record(session->desktop)->identity_id, body);
    }
    hd_session_emit(session, event, NULL);
}

static void close_help(Help *help, const char *outcome, const HdActor *person) {
    help->outcome = outcome;
    help->took_control = help->took_control || (help->answer && help->session->controller);
    if (person) {
        help->person = g_strdup(*person->url.holder ? person->url.holder : person->identity.name);
    }
    g_queue_remove(&help->session->help, help);
    hd_condition_notify(&help->session->changed);
    announce(help);
}

json_t *hd_help_list(const HdSession *session) {
    json_t *items = json_array();
    for (GList *link = session->help.head; link; link = link->next) {
        json_array_append_new(items, help_to_json(link->data));
    }
    return items;
}

static Help *find_open(const HdSession *session, const char *id, GError **error) {
    for (GList *link = session->help.head; link; link = link->next) {
        Help *help = link->data;
        if (g_str_equal(help->id.text, id)) {
            return help;
        }
    }
    hd_error_set(
        error, HD_ERROR_NOT_FOUND,
        "no request for help %.40s is open: it was answered, or the agent has stopped waiting", id);
    return NULL;
}

bool hd_help_answer(HdSession *session, const HdActor *actor, const char *id, const char *answer,
                    GError **error) {
    Help *help = find_open(session, id, error);
    if (help) {
        help->answer = g_strdup(answer);
        close_help(help, "answered", actor);
    }
    return help != NULL;
}

bool hd_help_check_answers(const HdSession *session, const json_t *answers, GError **error) {
    if (answers && !json_is_object(answers)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"answers\" must be an object, with a text for each request's id");
    }
    const char *id, *text;
    json_t *answer;
    json_object_foreach ((json_t *)answers, id, answer) {
        if (!find_open(session, id, error) ||
            !hd_json_read_string(answers, id, HD_HELP_ANSWER_MAX_BYTES, &text, error)) {
            return false;
        }
    }
    return true;
}

void hd_help_hand_back(HdSession *session, const HdActor *person, const json_t *answers) {
    while (session->help.head) {
        Help *help = session->help.head->data;
        help->answer = g_strdup(json_string_value(json_object_get(answers, help->id.text)));
        if (help->answer) {
            help->took_control = true;
            hd_session_audit_past(session, person, "help.answer",
                                  json_pack("{s:s}", "id", help->id.text));
        }
        close_help(help, help->answer ? "answered" : "handed_back", person);
    }
}

static bool is_closed(void *data) {
    return ((const Help *)data)->outcome != NULL;
}

static bool is_closed_or_unattended(void *data) {
    const Help *help = data;
    return help->outcome || !help->session->controller;
}

HD_WAITS json_t *hd_help_ask(HdTurn *turn, const char *message, int64_t timeout_ms,
                             GError **error) {
    HdSession *session = turn->session;
    if (session->help.length >= HD_HELP_MAX_OPEN) {
        hd_error_set(error, HD_ERROR_TOO_MANY_REQUESTS,
                     "the desktop has %d requests for help open already", HD_HELP_MAX_OPEN);
        return NULL;
    }
    int64_t now_ms = hd_clock_now_ms();
    Help help = {session, hd_id_new("hlp"), message, now_ms, now_ms + timeout_ms};
    g_queue_push_tail(&session->help, &help);
    announce(&help);
    turn->awaits_human = true;
    /* Time does not run out on a person who has come and taken control. */
    bool ok =
        hd_turn_yield_until(turn, is_closed, &help, hd_deadline_after_ms(timeout_ms), error) &&
        hd_turn_yield_until(turn, is_closed_or_unattended, &help, HD_NO_DEADLINE, error);
    turn->awaits_human = false;
    /* The person may answer and keep control, and the rest of the request must not hold them up. */
    if (!hd_session_may_act(session, &turn->actor, NULL)) {
        hd_turn_leave_queue(turn);
    }
    if (!help.outcome) {
        close_help(&help, ok ? "timed_out" : "cancelled", NULL);
        ok = ok && hd_fail(error, HD_ERROR_TIMEOUT,
                           "nobody answered within %g s: ask again, with a longer \"timeout_ms\"",
                           (double)timeout_ms / 1000);
    }
    g_autofree char *answer = help.answer;
    g_autofree char *person = help.person;
    return ok ? json_pack("{s:s, s:s?, s:s?, s:o*}", "status", help.outcome, "answer", answer, "by",
                          person, "took_control", help.took_control ? json_true() : NULL)
              : NULL;
}
