/* An identity's running time and rate of actions, and freezing it. */
#include "api/route.h"

#include "identity/limits.h"
#include "provisioner/limits/enforce.h"

static HdLimits limits_of(const HdContext *context) {
    return hd_limits_get(context->api->identities, context->identity.id.text, hd_clock_now_ms());
}

static json_t *limit_to_json(int64_t limit) {
    return limit ? json_integer(limit) : json_null();
}

static json_t *get_limits(HdContext *context, GError **error) {
    HdLimits limits = limits_of(context);
    int64_t renews_ms = hd_period_around(limits.period, hd_clock_now_ms()).end_ms;
    return json_pack("{s:o, s:s, s:I, s:o, s:o, s:o, s:o, s:o}", "running_time",
                     limit_to_json(limits.running_time_s), "period", hd_period_name(limits.period),
                     "running_time_used", (json_int_t)(limits.used_ms / 1000), "renews_at",
                     hd_json_time(limits.running_time_s ? renews_ms : 0), "actions_per_minute",
                     limit_to_json(limits.actions_per_minute), "action_burst",
                     limit_to_json(limits.action_burst), "frozen_at",
                     hd_json_time(limits.frozen_ms), "frozen_reason",
                     hd_json_text_or_null(limits.frozen_reason));
}

/* Null lifts it as 0 does, since that is how a reply shows none. */
static int64_t read_limit(const HdContext *context, const char *field, int64_t present) {
    return json_is_null(json_object_get(context->body, field))
               ? 0
               : hd_context_integer_or(context, field, present);
}

/* The desktops are paused before the wait for the disk, which can be long. */
static HD_WAITS json_t *apply(HdContext *context, const HdLimits *limits, GError **error) {
    HdApi *api = context->api;
    const char *id = context->identity.id.text;
    if (!hd_limits_set(api->identities, id, limits, hd_clock_now_ms(), error)) {
        return NULL;
    }
    hd_hub_check_actors(api->hub);
    hd_enforce_limits(api->provisioner, id);
    return hd_database_sync(api->database, error) ? get_limits(context, error) : NULL;
}

static HD_WAITS json_t *set_limits(HdContext *context, GError **error) {
    HdLimits before = limits_of(context), limits = before;
    const char *period = hd_context_text(context, "period");
    if (!hd_context_check_field(context, "period", error) ||
        (period && !hd_period_parse(period, &limits.period, error))) {
        return NULL;
    }
    limits.running_time_s = read_limit(context, "running_time", before.running_time_s);
    limits.actions_per_minute =
        read_limit(context, "actions_per_minute", before.actions_per_minute);
    limits.action_burst = read_limit(context, "action_burst", before.action_burst);
    bool resets = hd_context_boolean(context, "reset_used");
    bool same_rate = limits.actions_per_minute == before.actions_per_minute &&
                     limits.action_burst == before.action_burst;
    limits.used_ms = resets || !limits.running_time_s ? 0 : limits.used_ms;
    limits.rested_us = resets || !same_rate ? 0 : limits.rested_us;
    limits.metered_ms = hd_clock_now_ms();
    return apply(context, &limits, error);
}

static HD_WAITS json_t *freeze(HdContext *context, GError **error) {
    HdLimits limits = limits_of(context);
    const char *reason = hd_context_text(context, "reason");
    if (reason) {
        g_strlcpy(limits.frozen_reason, reason, sizeof limits.frozen_reason);
    }
    limits.frozen_ms = limits.frozen_ms ? limits.frozen_ms : hd_clock_now_ms();
    return apply(context, &limits, error);
}

static HD_WAITS json_t *unfreeze(HdContext *context, GError **error) {
    HdLimits limits = limits_of(context);
    limits.frozen_ms = 0;
    limits.frozen_reason[0] = '\0';
    return apply(context, &limits, error);
}

#define IDENTITY "/v1/identities/{identity}"

// clang-format off
const HdRoute hd_limits_routes[] = {
    {"GET", IDENTITY "/limits", HD_OPERATION("limits.get", NOTHING, ANYONE), get_limits,
        "getLimits", "Show an identity's limits on running time and actions",
        .reply = HD_REF("Limits")},
    {"PUT", IDENTITY "/limits", HD_OPERATION("limits.set", NOTHING, ADMIN), set_limits,
        "setLimits", "Change the limits that are given",
        .fields = HD_PARAMETERS(
            {"running_time", HD_TYPE_INTEGER, HD_IS_AUDITED | HD_IS_NULLABLE,
             "Of all its desktops together, in each period. Null or 0 is no limit.",
             .cap = HD_MAX_LIFETIME_S},
            {"period", HD_TYPE_TEXT, HD_IS_AUDITED | HD_IS_DEFERRED, .cap = 64,
             .schema = HD_REF("Period")},
            {"actions_per_minute", HD_TYPE_INTEGER, HD_IS_AUDITED | HD_IS_NULLABLE,
             .max = HD_LIMITS_MAX_ACTIONS},
            {"action_burst", HD_TYPE_INTEGER, HD_IS_AUDITED | HD_IS_NULLABLE,
             "How many may come at once. Null or 0 is a minute's worth.",
             .max = HD_LIMITS_MAX_ACTIONS},
            {"reset_used", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Forget what it has used so far."}),
        .reply = HD_REF("Limits")},
    {"POST", IDENTITY "/freeze", HD_OPERATION("identity.freeze", NOTHING, ADMIN), freeze,
        "freezeIdentity", "Stop all that an identity does, and keep its desktops as they are",
        .fields = HD_PARAMETERS(
            {"reason", HD_TYPE_TEXT, HD_IS_AUDITED, .max = HD_FREEZE_REASON_MAX_BYTES}),
        .reply = HD_REF("Limits"), .audit = {.is_urgent = true}},
    {"POST", IDENTITY "/unfreeze", HD_OPERATION("identity.unfreeze", NOTHING, ADMIN), unfreeze,
        "unfreezeIdentity", "Let a frozen identity go on",
        .fields = HD_NO_PARAMETERS, .reply = HD_REF("Limits")},
    {NULL},
};
// clang-format on
