/* /mcp: MCP's Streamable HTTP transport (docs/guides/mcp.md). */
#include "api/mcp/headers.h"
#include "api/mcp/methods.h"

/* A call that takes longer turns into a stream of events, and shows a sign of life this often. */
enum {
    QUIET_MS = 5000
};

typedef struct {
    HdMcpExchange exchange;
    bool takes_events;
    bool takes_only_events; /* as `hotdesk mcp` does */
    int64_t next_sign_ms;
} Post;

static bool accepts(const HdRequest *request, const char *type) {
    const char *header = hd_request_header(request, "accept");
    return header && strcasestr(header, type);
}

static HD_WAITS void send_event(HdRequest *request, const json_t *message) {
    if (hd_request_status(request) == 0) {
        hd_request_begin(request, 200,
                         HD_FIELDS({"Content-Type", "text/event-stream"},
                                   {"Cache-Control", "no-store"}, {"X-Accel-Buffering", "no"}),
                         HD_UNKNOWN_LENGTH, NULL);
    }
    g_autofree char *json = message ? hd_json_dump(message) : NULL;
    g_autofree char *event = json ? g_strconcat("data: ", json, "\n\n", NULL) : g_strdup(":\n\n");
    hd_request_write(request, event, strlen(event), NULL);
}

static json_t *progress_of(const HdRpc *rpc, int64_t waited_ms) {
    json_t *token = hd_json_get(rpc->meta, "progressToken");
    if (!json_is_string(token) && !json_is_integer(token)) {
        return NULL;
    }
    return json_pack("{s:s, s:s, s:{s:O, s:I}}", "jsonrpc", "2.0", "method",
                     "notifications/progress", "params", "progressToken", token, "progress",
                     (json_int_t)(waited_ms / 1000));
}

/* Hanging up is how the stateless revision cancels. In the others it must not, but when `hotdesk
 * mcp` hangs up, its host has gone. */
static HD_WAITS bool attend(HdMcpExchange *exchange, const HdRpc *rpc, int64_t waited_ms) {
    Post *post = (Post *)exchange;
    HdRequest *request = exchange->context->request;
    if (post->takes_events && waited_ms >= post->next_sign_ms) {
        g_autoptr(json_t) progress = waited_ms >= QUIET_MS ? progress_of(rpc, waited_ms) : NULL;
        send_event(request, progress);
        post->next_sign_ms = waited_ms + QUIET_MS;
    }
    return !(rpc->version || post->takes_only_events) || hd_request_has_peer(request);
}

static HD_WAITS void send_json(HdContext *context, int status, const json_t *reply,
                               const char *session_id) {
    char *text = hd_json_dump(reply);
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    hd_claim_force(&context->claim, g_bytes_get_size(body));
    hd_request_respond(context->request, status,
                       HD_FIELDS({"Content-Type", "application/json"},
                                 {"Cache-Control", "no-store"},
                                 {session_id ? "Mcp-Session-Id" : NULL, session_id}),
                       body);
}

static json_t *read_message(const HdRequest *request, const json_t *message, HdRpc *rpc) {
    json_t *refusal = hd_rpc_read(message, rpc);
    return refusal ? refusal : hd_mcp_check_headers(request, rpc);
}

static int status_of(const HdRpc *rpc, const json_t *reply) {
    json_int_t code = json_integer_value(json_object_get(json_object_get(reply, "error"), "code"));
    return rpc->version && code == HD_RPC_METHOD_NOT_FOUND ? 404 : 200;
}

static HD_WAITS void serve_one(Post *post, const json_t *message) {
    HdContext *context = post->exchange.context;
    HdRequest *request = context->request;
    HdRpc rpc;
    g_autoptr(json_t) refusal = read_message(request, message, &rpc);
    if (refusal) {
        send_json(context, 400, refusal, NULL);
        return;
    }
    post->exchange.attend = attend;
    g_autoptr(json_t) reply = hd_mcp_answer(&post->exchange, &rpc);
    if (hd_request_status(request) != 0 || (rpc.id && !reply && post->takes_events)) {
        send_event(request, reply);
        hd_request_end(request);
    } else if (reply) {
        /* A session holds nothing, and so outlives the service. Its id only keeps apart the
         * request ids of clients that share a key. */
        HdId session = hd_id_new("mcp");
        bool opens_session = g_str_equal(rpc.method, "initialize") && !rpc.version;
        send_json(context, status_of(&rpc, reply), reply, opens_session ? session.text : NULL);
    } else {
        hd_request_respond(request, 202, NULL, NULL);
    }
}

/* Only the revision 2025-03-26 has these. */
static HD_WAITS void serve_list(Post *post, const json_t *messages) {
    HdContext *context = post->exchange.context;
    g_autoptr(json_t) replies = json_array();
    size_t i;
    const json_t *message;
    json_array_foreach (messages, i, message) {
        HdRpc rpc;
        json_t *reply = read_message(context->request, message, &rpc);
        if (!reply && rpc.version) {
            reply = hd_rpc_error(&rpc, HD_RPC_INVALID_REQUEST, "send each message by itself");
        }
        json_array_append_new(replies, reply ? reply : hd_mcp_answer(&post->exchange, &rpc));
    }
    if (json_array_size(replies) > 0) {
        send_json(context, 200, replies, NULL);
    } else {
        hd_request_respond(context->request, 202, NULL, NULL);
    }
}

static HD_WAITS json_t *serve(HdContext *context, GError **error) {
    HdRequest *request = context->request;
    Post post = {{context}, accepts(request, "text/event-stream")};
    post.takes_only_events = post.takes_events && !accepts(request, "application/json");
    post.next_sign_ms = post.takes_only_events ? 0 : QUIET_MS;
    g_autoptr(GBytes) body = hd_payload_read(request, &context->claim, HD_RPC_MAX_BYTES, error);
    if (!body || !hd_mcp_settings_read(hd_request_query(request), &post.exchange.settings, error)) {
        return NULL;
    }
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) parsed =
        hd_payload_parse(body, hd_rpc_parse, &context->claim, true, &failure);
    if (hd_error_is(failure, HD_ERROR_TOO_MANY_REQUESTS)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    g_autoptr(json_t) refusal =
        parsed ? NULL
               : hd_rpc_refuse(g_bytes_get_data(body, NULL), g_bytes_get_size(body), failure);
    if (json_array_size(parsed) > HD_RPC_MAX_CALLS) {
        refusal = hd_rpc_error(&(HdRpc){0}, HD_RPC_INVALID_REQUEST,
                               "a list may have %d messages at most", HD_RPC_MAX_CALLS);
    }
    if (refusal) {
        send_json(context, 400, refusal, NULL);
    } else if (json_array_size(parsed) > 0) {
        serve_list(&post, parsed);
    } else {
        serve_one(&post, parsed);
    }
    return NULL;
}

// clang-format off
/* Any key may connect. What a tool does is authorised by the route that it uses. */
const HdRoute hd_mcp_routes[] = {
    {"POST", "/mcp", HD_OPERATION("mcp", NOTHING, ANYONE), serve,
        "mcp", "MCP, over Streamable HTTP",
        .query = HD_PARAMETERS(
            {"desktop", HD_TYPE_TEXT, .about = "The one that tools use.",
             .fallback_text = "default"},
            {"image", HD_TYPE_TEXT, .about = "What to make it from.", .fallback_text = "desktop"},
            {"size", HD_TYPE_TEXT, .about = "Pictures are shrunk to fit this.",
             .fallback_text = "1280x800"}),
        .flags = HD_ROUTE_RAW_BODY,
        .openapi = HD_JSON({
            "requestBody": {
                "required": true,
                "content": {"application/json": {"schema": {"$ref": "JsonRpc"}}}},
            "responses": {
                "200": {
                    "description": "The reply; for a long call, as a stream of events.",
                    "content": {
                        "application/json": {"schema": {"$ref": "JsonRpc"}},
                        "text/event-stream": {}}},
                "202": {"description": "A notification was taken."},
                "400": {
                    "description": "A JSON-RPC error, or a Failure for a wrong query.",
                    "content": {"application/json": {"schema": {"$ref": "JsonRpc"}}}},
                "404": {
                    "description": "An unknown method.",
                    "content": {"application/json": {"schema": {"$ref": "JsonRpc"}}}}}}),
        .audit = {.when = HD_RECORD_NEVER}},
    {NULL},
};
// clang-format on
