/* The socket's requests over HTTP, and answers to an agent that asks for help. */
#include "api/route.h"

#include "session/help.h"
#include "session/request.h"

static void embed(json_t *frame, const HdOutcome *outcome, guint *next) {
    if (frame) {
        GBytes *picture = outcome->pictures->pdata[(*next)++];
        g_autofree char *text =
            g_base64_encode(g_bytes_get_data(picture, NULL), g_bytes_get_size(picture));
        json_object_set_new(frame, "data", json_string_nocheck(text));
    }
}

static HD_WAITS json_t *act(HdContext *context, GError **error) {
    size_t size = (size_t)hd_request_body_bytes(context->request);
    g_auto(HdOutcome) outcome = {0};
    if (!hd_session_run(
            context->session,
            &(HdSessionRequest){&context->actor, NULL, context->body, size, &context->claim},
            &outcome, error)) {
        return NULL;
    }
    for (guint i = 0; i < outcome.pictures->len; i++) {
        context->bulk_bytes += g_bytes_get_size(outcome.pictures->pdata[i]);
    }
    guint next = 0;
    size_t i;
    json_t *result;
    json_array_foreach (json_object_get(outcome.json, "results"), i, result) {
        embed(json_object_get(result, "frame"), &outcome, &next);
    }
    embed(json_object_get(outcome.json, "frame"), &outcome, &next);
    json_t *reply = json_pack("{s:O*}", "id", hd_json_get(context->body, "id"));
    json_object_update(reply, outcome.json);
    return reply;
}

/* 12, true and 1,2,3,4 (with or without brackets) are JSON; anything else is a string. */
static json_t *parameter_to_json(const char *text) {
    bool is_bare_list = strchr(text, ',') && text[0] != '[';
    g_autofree char *bracketed = g_strconcat("[", text, "]", NULL);
    json_t *value = json_loads(is_bare_list ? bracketed : text, JSON_DECODE_ANY, NULL);
    return value ? value : json_string(text);
}

static HD_WAITS json_t *screenshot(HdContext *context, GError **error) {
    json_t *observe = json_object();
    g_autoptr(json_t) message = json_pack("{s:o}", "observe", observe);
    for (const HdField *field = hd_request_query(context->request); field->name; field++) {
        json_object_set_new(g_str_equal(field->name, "size") ? message : observe, field->name,
                            parameter_to_json(field->value));
    }
    g_auto(HdOutcome) outcome = {0};
    if (!hd_session_run(context->session,
                        &(HdSessionRequest){&context->actor, .message = message,
                                            .claim = &context->claim, .skips_queue = true},
                        &outcome, error)) {
        return NULL;
    }
    const json_t *frame = json_object_get(outcome.json, "frame");
    if (!frame) {
        hd_json_to_error(json_object_get(outcome.json, "error"), error);
        return NULL;
    }
    g_autofree char *type =
        g_strconcat("image/", json_string_value(json_object_get(frame, "format")), NULL);
    g_autofree char *description = hd_json_dump(frame);
    hd_request_respond(context->request, 200,
                       HD_FIELDS({"Content-Type", type}, {"Cache-Control", "no-store"},
                                 {"Hotdesk-Frame", description}),
                       outcome.pictures->pdata[0]);
    return NULL;
}

static json_t *answer_help(HdContext *context, GError **error) {
    const char *answer = hd_context_text(context, "answer");
    return hd_help_answer(context->session, &context->actor, context->id, answer ? answer : "",
                          error)
               ? json_pack("{s:s, s:s}", "id", context->id, "status", "answered")
               : NULL;
}

// clang-format off
/* A request that acts is authorised for that once it has been read. */
const HdRoute hd_action_routes[] = {
    {"POST", "/v1/desktops/{desktop}/actions", HD_OPERATION_OBSERVE, act,
        "act", "Act, look, or both",
        "All actions are checked before the first runs, and a refusal then is a 4xx. A failure "
        "while running is a 200 with `ok` false. Input also needs the permission `act`.",
        .body_name = "ActionRequest", .max_body_bytes = HD_REQUEST_MAX_BYTES,
        .reply = HD_JSON({
            "$ref": "ActionReply",
            "description": "It ran, whether or not it succeeded."}),
        .audit = {.when = HD_RECORD_NEVER, .event = "act"}},
    {"GET", "/v1/desktops/{desktop}/screenshot", HD_OPERATION_OBSERVE, screenshot,
        "screenshot", "Get a picture of the screen, without waiting in the queue",
        .query_name = "Observe",
        .query = HD_PARAMETERS(
            {"size", HD_TYPE_OTHER,
             .about = "The [width, height] that the caller works in. Pictures are scaled to it,"
                      " and coordinates are scaled back.",
             .schema = HD_JSON({"type": "array", "items": {"type": "integer"},
                                "minItems": 2, "maxItems": 2})}),
        .openapi = HD_JSON({
            "responses": {
                "200": {
                    "description": "The picture.",
                    "headers": {
                        "Hotdesk-Frame": {
                            "description": "Its Frame as JSON.",
                            "schema": {"type": "string"}}},
                    "content": {"image/jpeg": {}, "image/png": {}}}}}),
        .audit = {.when = HD_RECORD_NEVER}},
    {"POST", "/v1/desktops/{desktop}/help/{id}", HD_OPERATION_HELP_ANSWER, answer_help,
        "answerHelp", "Answer an agent's `ask_human`",
        .fields = HD_PARAMETERS({"answer", HD_TYPE_TEXT, .max = HD_HELP_ANSWER_MAX_BYTES}),
        .reply = HD_JSON({
            "required": {
                "id": {"type": "string"},
                "status": {"type": "string", "const": "answered"}}}),
        .published_path = "/v1/desktops/{id}/help/{help}"},
    {NULL},
};
// clang-format on
