/* Waiting for changes. */
#include "api/route.h"

#include "api/changes.h"
#include "api/query.h"

static HD_WAITS json_t *await_changes(HdContext *context, GError **error) {
    int64_t wait_ms = 0;
    return hd_context_read_number(context, "wait_ms", "a number of milliseconds", &wait_ms, error)
               ? hd_changes_await(context->api->changes, &context->actor,
                                  hd_context_parameter(context, "cursor"),
                                  MIN(wait_ms, HD_CHANGES_MAX_WAIT_MS), error)
               : NULL;
}

// clang-format off
const HdRoute hd_event_routes[] = {
    {"GET", "/v1/events", HD_OPERATION("events.read", NOTHING, ANYONE), await_changes,
        "getChanges", "Tell which kinds of things have changed, waiting for a change if asked",
        .query = HD_PARAMETERS(
            {"cursor", HD_TYPE_TEXT, .about = "The `next` of the reply before."},
            {"wait_ms", HD_TYPE_INTEGER,
             .about = "How long to wait for a change. More than 25000 counts as that."}),
        .reply = HD_REF("Changes")},
    {NULL},
};
// clang-format on
