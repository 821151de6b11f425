/* Actions that their model flagged for a person's confirmation. */
#include "session/run.h"

enum {
    ASK_TIMEOUT_MS = 300000,
    QUOTED_CHARACTERS = 300,
};

bool hd_run_read_confirm(HdRun *run, const json_t *message, GError **error) {
    const char *policy = NULL;
    if (!hd_json_read_string(message, "confirm", 64, &policy, error)) {
        return false;
    }
    run->asks_to_confirm = g_strcmp0(policy, "ask") == 0;
    if (!policy || run->asks_to_confirm) {
        return true;
    }
    if (!g_str_equal(policy, "refuse")) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"confirm\" must be refuse or ask");
    }
    for (guint i = 0; i < run->actions->len; i++) {
        const HdAction *action = run->actions->pdata[i];
        if (action->caution) {
            return hd_fail(error, HD_ERROR_CONFIRMATION_REQUIRED,
                           "actions[%u] (%s): its model wants a person to confirm it: %s", i,
                           hd_action_name(action), action->caution);
        }
    }
    return true;
}

static char *question_about(const HdAction *action) {
    g_autoptr(json_t) json = hd_action_to_json(action);
    g_autofree char *whole = hd_json_dump(json);
    long length = g_utf8_strlen(whole, -1);
    g_autofree char *start = g_utf8_substring(whole, 0, MIN(length, QUOTED_CHARACTERS));
    return g_strdup_printf("May the agent do this? Answer \"yes\" to allow it; anything else "
                           "refuses it.\nIts reason for asking: %s\nThe action: %s%s",
                           action->caution, start, length > QUOTED_CHARACTERS ? "..." : "");
}

/* One who took over and handed back may have done it themselves, so that is no consent. */
static bool read_consent(const json_t *help, GError **error) {
    const char *answer = json_string_value(json_object_get(help, "answer"));
    if (!answer || json_is_true(json_object_get(help, "took_control"))) {
        return hd_fail(error, HD_ERROR_CONFIRMATION_REQUIRED,
                       "a person took over instead of confirming it, so it did not run");
    }
    return g_regex_match_simple("^\\s*(y|yes|ok|okay)[.!]?\\s*$", answer, G_REGEX_CASELESS, 0) ||
           hd_fail(error, HD_ERROR_CONFIRMATION_REQUIRED,
                   "it did not run, as the person did not answer \"yes\" but: %s", answer);
}

HD_WAITS bool hd_run_confirm(HdRun *run, const HdAction *action, GError **error) {
    if (!run->asks_to_confirm) {
        hd_run_warn(run, "Its model wanted a person to confirm it, and nobody was asked: set "
                         "\"confirm\" to ask or refuse.");
        return true;
    }
    g_autofree char *question = question_about(action);
    HdAction ask = {HD_ACTION_ASK_HUMAN, .text = question, .timeout_ms = ASK_TIMEOUT_MS};
    g_autoptr(json_t) help = hd_run_audited(run, &ask, error);
    if (hd_error_is(*error, HD_ERROR_TIMEOUT)) {
        g_clear_error(error);
        return hd_fail(error, HD_ERROR_CONFIRMATION_REQUIRED,
                       "it did not run, as nobody confirmed it within %d s", ASK_TIMEOUT_MS / 1000);
    }
    return help && read_consent(help, error);
}
