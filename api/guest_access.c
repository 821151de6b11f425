#include "api/guest_access.h"

#include "session/limits.h"

enum {
    TRANSFER_BYTES = 1024 * 1024
};

bool hd_context_may_go_on(HdContext *context, GError **error) {
    return hd_actor_check(context->api->identities, &context->actor, hd_clock_now_ms(), error) &&
           hd_session_permit(context->session, &context->actor, error);
}

HD_WAITS bool hd_context_reach_guest(HdContext *context, HdUse *use, GError **error) {
    return hd_context_may_go_on(context, error) &&
           hd_session_take_actions(context->session, &context->actor, 1, error) &&
           hd_desktop_use(context->desktop, use, error);
}

HD_WAITS bool hd_context_begin_transfer(HdContext *context, HdUse *use, GError **error) {
    return hd_claim_add(&context->claim, TRANSFER_BYTES, error) &&
           hd_context_reach_guest(context, use, error);
}
