#include "api/mcp/call.h"

#include "api/mcp/content.h"
#include "api/mcp/fleet.h"
#include "session/request.h"

static bool have_same_key(const HdContext *one, const HdContext *other) {
    return g_str_equal(one->actor.key_id.text, other->actor.key_id.text);
}

bool hd_tool_call_begin(HdToolCall *call, GError **error) {
    GQueue *calls = &call->context->api->tool_calls;
    HdLock *line = NULL;
    unsigned count = 0;
    for (GList *link = calls->head; link; link = link->next) {
        const HdToolCall *other = link->data;
        if (have_same_key(call->context, other->context)) {
            line = other->line;
            count++;
        }
    }
    if (count >= HD_RPC_MAX_CALLS) {
        return hd_fail(error, HD_ERROR_TOO_MANY_REQUESTS, "this key has %d calls under way already",
                       HD_RPC_MAX_CALLS);
    }
    const json_t *arguments = hd_json_get(call->rpc->params, "arguments");
    call->arguments = arguments ? json_copy((json_t *)arguments) : json_object();
    call->result = hd_content_new();
    call->id = hd_id_new("mcp");
    call->line = line ? g_rc_box_acquire(line) : g_rc_box_new0(HdLock);
    g_queue_push_tail(calls, call);
    return true;
}

void hd_tool_call_clear(HdToolCall *call) {
    g_queue_remove(&call->context->api->tool_calls, call);
    g_clear_pointer(&call->arguments, json_decref);
    g_clear_pointer(&call->result, json_decref);
    g_clear_pointer(&call->session, hd_session_unref);
    g_clear_pointer(&call->line, g_rc_box_release);
    g_clear_pointer(&call->desktop_line, g_rc_box_release);
}

/* In a fleet, only a request for a desktop that is here need not go through the router. */
static HD_WAITS GBytes *send_inner(const HdToolCall *call, HdInnerRequest request, int *status) {
    HdApi *api = call->context->api;
    g_autoptr(GString) path = g_string_new(request.path);
    bool is_here = g_string_replace(path, "{desktop}", call->desktop_id.text, 1) &&
                   hd_provisioner_find(api->provisioner, call->desktop_id.text);
    request.path = path->str;
    if (is_here || !api->mcp_fleet) {
        g_autoptr(GBytes) reply = hd_request_send_inner(call->context->request, &request, status);
        if (*status != 421 || !api->mcp_fleet) {
            return g_steal_pointer(&reply);
        }
    }
    request.handle = api->mcp_fleet->handle;
    request.data = api->worker;
    return hd_request_send_inner(call->context->request, &request, status);
}

static void cancel_here(HdToolCall *call) {
    call->is_cancelled = true;
    if (call->session) {
        g_autoptr(json_t) id = json_string(call->id.text);
        hd_session_cancel_request(call->session, id);
    }
}

HD_WAITS void hd_tool_call_cancel(HdToolCall *call) {
    cancel_here(call);
    if (call->desktop_line) {
        char *text = g_strdup_printf("{\"id\":\"%s\"}", call->id.text);
        g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
        HdInnerRequest request = {"POST", HD_MCP_PEER_ROUTE "/cancel", .body = body};
        g_bytes_unref(send_inner(call, request, &(int){0}));
    }
}

void hd_tool_call_cancel_by_id(const HdContext *context, const json_t *id) {
    const char *session = hd_request_header(context->request, "mcp-session-id");
    for (GList *link = context->api->tool_calls.head; link; link = link->next) {
        HdToolCall *call = link->data;
        if (have_same_key(context, call->context) && json_equal(call->rpc->id, id) &&
            g_strcmp0(hd_request_header(call->context->request, "mcp-session-id"), session) == 0) {
            cancel_here(call);
        }
    }
}

HD_WAITS GBytes *hd_tool_call_send(HdToolCall *call, HdInnerRequest request, GError **error) {
    if (call->is_cancelled) {
        hd_error_set(error, HD_ERROR_CANCELLED, "the call was cancelled");
        return NULL;
    }
    int status;
    g_autoptr(GBytes) reply = send_inner(call, request, &status);
    /* The route's own claim has ended, and a list of calls keeps every result until its last. */
    hd_claim_force(&call->context->claim, g_bytes_get_size(reply));
    if (status >= 400) {
        g_autoptr(json_t) refusal = hd_payload_parse_reply(reply, NULL);
        hd_json_to_error(json_object_get(refusal, "error"), error);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

HD_WAITS json_t *hd_tool_call_ask(HdToolCall *call, HdInnerRequest request, const json_t *body,
                                  GError **error) {
    char *text = body ? hd_json_dump(body) : NULL;
    g_autoptr(GBytes) bytes = text ? g_bytes_new_take(text, strlen(text)) : NULL;
    request.body = text ? bytes : request.body;
    g_autoptr(GBytes) reply = hd_tool_call_send(call, request, error);
    return reply ? hd_payload_parse_reply(reply, error) : NULL;
}

static HdId find_own(const HdContext *context, const char *name) {
    const GPtrArray *desktops = hd_provisioner_desktops(context->api->provisioner);
    for (guint i = 0; i < desktops->len; i++) {
        const HdDesktopRecord *record = hd_desktop_record(desktops->pdata[i]);
        if (g_str_equal(record->identity_id.text, context->actor.identity.id.text) &&
            g_str_equal(record->name, name)) {
            return record->id;
        }
    }
    return hd_id_from(NULL);
}

/* Only the default is made, so that a slip in a name does not give a blank desktop. */
static HD_WAITS bool make(HdToolCall *call, const char *name, bool has_default, GError **error) {
    if (call->context->actor.identity.kind != HD_IDENTITY_AGENT) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "this token is a person's, who has no desktop: give an id from "
                       "list_desktops as \"desktop\", or connect with the token that `hotdesk "
                       "identity create NAME` prints");
    }
    if (!has_default || !g_str_equal(name, call->settings->desktop)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "you have no desktop \"%s\": see list_desktops",
                       name);
    }
    g_autoptr(json_t) body = json_pack("{s:s, s:s*}", "name", name, "image", call->settings->image);
    g_autoptr(json_t) made =
        hd_tool_call_ask(call, (HdInnerRequest){"POST", "/v1/desktops"}, body, error);
    if (!made) {
        g_prefix_error(error, "you have no desktop yet, and cannot get one: ");
        return false;
    }
    call->desktop_id = hd_id_from(json_string_value(json_object_get(made, "id")));
    return true;
}

/* Whether the caller may reach the desktop is left to the route. */
HD_WAITS bool hd_tool_call_find_desktop(HdToolCall *call, bool has_default, GError **error) {
    HdApi *api = call->context->api;
    const char *name = "";
    if (!hd_json_read_string(call->arguments, "desktop", HD_NAME_MAX_BYTES, &name, error)) {
        return false;
    }
    name = *name || !has_default ? name : call->settings->desktop;
    g_autoptr(HdLock) held = hd_lock_acquire(call->line);
    call->desktop_id =
        hd_id_is_valid(name, "dsk") ? hd_id_from(name) : find_own(call->context, name);
    if ((!*call->desktop_id.text && api->mcp_fleet &&
         !api->mcp_fleet->find(call->context, name, &call->desktop_id, error)) ||
        (!*call->desktop_id.text && !make(call, name, has_default, error))) {
        return false;
    }
    HdDesktop *desktop = hd_provisioner_find(api->provisioner, call->desktop_id.text);
    call->session = desktop ? hd_session_ref(hd_hub_session(api->hub, desktop)) : NULL;
    json_object_del(call->arguments, "desktop");
    return true;
}

HD_WAITS HdLock *hd_tool_call_line_up(HdToolCall *call) {
    const HdApi *api = call->context->api;
    if (call->session || !api->mcp_fleet) {
        return NULL;
    }
    HdLock *line = NULL;
    for (GList *link = api->tool_calls.head; link && !line; link = link->next) {
        const HdToolCall *other = link->data;
        if (other->line == call->line &&
            g_str_equal(other->desktop_id.text, call->desktop_id.text)) {
            line = other->desktop_line;
        }
    }
    call->desktop_line = line ? g_rc_box_acquire(line) : g_rc_box_new0(HdLock);
    return hd_lock_acquire(call->desktop_line);
}

HD_WAITS HdMcpSize hd_tool_call_screen(HdToolCall *call) {
    HdMcpSize size = {0};
    if (call->session) {
        const HdScreen *screen = hd_desktop_screen(hd_session_desktop(call->session));
        size = (HdMcpSize){hd_screen_width(screen), hd_screen_height(screen)};
    } else if (call->context->api->mcp_fleet) {
        g_autoptr(json_t) screen = hd_tool_call_ask(
            call, (HdInnerRequest){"GET", HD_MCP_PEER_ROUTE "/screen"}, NULL, NULL);
        json_unpack(screen, "{s:i, s:i}", "width", &size.width, "height", &size.height);
    }
    return size;
}
