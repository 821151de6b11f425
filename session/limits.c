#include "session/limits.h"

#include "identity/limits.h"
#include "provisioner/limits/enforce.h"
#include "session/private.h"

enum {
    /* The admin may raise the rate meanwhile. */
    LONGEST_WAIT_MS = 1000
};

bool hd_session_take_actions(HdSession *session, const HdActor *actor, unsigned count,
                             GError **error) {
    bool is_person = actor->scope == HD_SCOPE_NONE ? actor->identity.kind != HD_IDENTITY_AGENT
                                                   : actor->scope == HD_SCOPE_ASSIST;
    return is_person || hd_limits_take_actions(session->hub->options.identities,
                                               hd_desktop_owner_id(session->desktop), count,
                                               hd_clock_now_ms(), error);
}

HD_WAITS bool hd_turn_await_action(HdTurn *turn, GError **error) {
    for (;;) {
        g_autoptr(GError) refusal = NULL;
        if (hd_session_take_actions(turn->session, &turn->actor, 1, &refusal)) {
            return true;
        }
        if (!hd_error_is(refusal, HD_ERROR_RATE_LIMITED)) {
            g_propagate_error(error, g_steal_pointer(&refusal));
            return false;
        }
        if (!hd_cancel_sleep_ms(&turn->cancel, MIN(hd_error_retry_ms(refusal), LONGEST_WAIT_MS),
                                error)) {
            return false;
        }
    }
}

void hd_session_enforce_limits(HdSession *session) {
    g_autoptr(GError) bar = NULL;
    bool is_quiet = session->turns.length == 0 && session->clients->len == 0;
    if (is_quiet || hd_desktop_may_run(session->desktop, &bar)) {
        return;
    }
    /* What is neither is the admin's own stopping or suspending of it, or a screenshot. */
    for (GList *link = session->turns.head; link; link = link->next) {
        HdTurn *turn = link->data;
        if (turn->is_input || turn->client) {
            hd_cancel(&turn->cancel, bar);
        }
    }
    while (hd_error_is(bar, HD_ERROR_FROZEN) && session->clients->len > 0) {
        hd_client_end(session->clients->pdata[0], HD_CLOSE_REVOKED, bar);
    }
}
