#include "api/idempotency.h"

/* The caller's key is part of it, because a replay skips what the handler would have checked. */
static HdIdempotency describe(const HdContext *context, const char *key) {
    g_autoptr(json_t) body = json_copy(context->body);
    json_object_del(body, "idempotency_key");
    g_autoptr(json_t) deeds =
        json_pack("[ssO]", context->route->name, context->actor.key_id.text, body);
    const HdDesktop *desktop = context->desktop;
    return desktop ? hd_idempotency_new(hd_desktop_owner_id(desktop), hd_desktop_id(desktop), key,
                                        deeds)
                   : hd_idempotency_new(context->snapshot.identity_id.text,
                                        context->snapshot.id.text, key, deeds);
}

/* An outcome is {reply} or {error}. Its one picture, if any, is the text of the whole reply. */
static HD_WAITS json_t *replay(HdContext *context, const HdIdempotentHandler *handler,
                               const HdOutcome *outcome, GError **error) {
    const json_t *stored = json_object_get(outcome->json, "reply");
    json_t *reply = NULL;
    if (!stored) {
        hd_json_to_error(json_object_get(outcome->json, "error"), error);
    } else if (outcome->pictures->len > 0) {
        context->bulk_bytes = g_bytes_get_size(outcome->pictures->pdata[0]);
        reply = hd_claim_add(&context->claim, context->bulk_bytes, error)
                    ? hd_payload_parse_reply(outcome->pictures->pdata[0], error)
                    : NULL;
    } else {
        reply = handler->expand ? handler->expand(context, stored) : json_deep_copy(stored);
    }
    json_object_set_new(reply, "replayed", json_true());
    return reply;
}

static HD_WAITS HdOutcome outcome_of(const HdContext *context, const HdIdempotentHandler *handler,
                                     json_t *reply, const GError *failure) {
    if (!reply) {
        json_t *error = hd_json_error(failure);
        json_object_del(error, "retry_after_ms");
        return (HdOutcome){json_pack("{s:o}", "error", error), hd_pictures_new()};
    }
    json_t *stored = handler->shorten ? handler->shorten(reply) : json_incref(reply);
    HdOutcome outcome = {json_pack("{s:o}", "reply", stored), hd_pictures_new()};
    if (context->bulk_bytes > 0 && stored != reply) {
        g_ptr_array_add(outcome.pictures, hd_payload_print(reply, context->bulk_bytes));
    }
    return outcome;
}

static HD_WAITS json_t *run_or_replay(HdContext *context, const HdIdempotentHandler *handler,
                                      const HdIdempotency *request, GError **error) {
    HdHub *hub = context->api->hub;
    g_auto(HdOutcome) outcome = {0};
    if (!hd_actor_check(context->api->identities, &context->actor, hd_clock_now_ms(), error) ||
        !hd_idempotency_recall(hub, request, hd_clock_now_ms(), &outcome, error)) {
        return NULL;
    }
    if (outcome.json) {
        return replay(context, handler, &outcome, error);
    }
    if (!hd_idempotency_begin(hub, request, hd_clock_now_ms(), error)) {
        return NULL;
    }
    bool has_acted = false;
    json_t *reply = handler->run(context, &has_acted, error);
    if (reply || has_acted) {
        outcome = outcome_of(context, handler, reply, *error);
        hd_idempotency_finish(hub, request, &outcome, hd_clock_now_ms());
    } else {
        hd_idempotency_abandon(hub, request);
    }
    return reply;
}

HD_WAITS json_t *hd_context_run_once(HdContext *context, const HdIdempotentHandler *handler,
                                     GError **error) {
    const char *key = hd_context_text(context, "idempotency_key");
    if (!key) {
        bool has_acted = false;
        return handler->run(context, &has_acted, error);
    }
    HdIdempotency request = describe(context, key);
    hd_idempotency_lock(context->api->hub, &request);
    json_t *reply = NULL;
    if (context->desktop && hd_desktop_is_deleted(context->desktop)) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "the desktop was deleted");
    } else {
        reply = run_or_replay(context, handler, &request, error);
    }
    hd_idempotency_unlock(context->api->hub, &request);
    return reply;
}
