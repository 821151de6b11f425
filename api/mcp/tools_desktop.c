/* Tools for what an identity owns: snapshots, desktops and secrets. */
#include "api/mcp/tool.h"

static HD_WAITS bool list_own(const HdTool *tool, HdToolCall *call, GError **error) {
    g_autoptr(GString) path = g_string_new(tool->path);
    g_string_replace(path, "{identity}", call->context->actor.identity.name, 1);
    return hd_tool_list(&(HdTool){.method = tool->method, .path = path->str}, call, error);
}

/* For a route that has the snapshot in its path. */
static HD_WAITS bool relay_to_snapshot(const HdTool *tool, HdToolCall *call, GError **error) {
    const char *id = json_string_value(json_object_get(call->arguments, "snapshot"));
    if (!id || !hd_id_is_valid(id, "snp")) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"snapshot\" must be an id from snapshot or list_snapshots");
    }
    g_autoptr(GString) path = g_string_new(tool->path);
    g_string_replace(path, "{snapshot}", id, 1);
    json_object_del(call->arguments, "snapshot");
    return hd_tool_relay(&(HdTool){.method = tool->method, .path = path->str}, call, error);
}

static HD_WAITS bool share_view(const HdTool *tool, HdToolCall *call, GError **error) {
    json_object_set_new(call->arguments, "scope", json_string("view"));
    g_autoptr(json_t) url =
        hd_tool_call_ask(call, (HdInnerRequest){tool->method, tool->path}, call->arguments, error);
    if (url) {
        json_object_del(url, "ws_url");
        json_object_del(url, "vnc_url");
        hd_content_set_data(call->result, url);
    }
    return url != NULL;
}

// clang-format off
#define SNAPSHOT {"snapshot", HD_SHAPE_TEXT, "Its id, which starts with snp_.", true}

const HdTool hd_desktop_tools[] = {
    {"snapshot", "Save the desktop's whole state, open programs and disk included, in a moment. "
                 "Take one before a risky step, and keep its id for restore.",
        HD_TOOL_CHANGES, "POST", HD_DESKTOP_ROUTE "/snapshots",
        hd_tool_relay, {{"label", HD_SHAPE_TEXT, "A few words to know it by."},
                        {"replicated", HD_SHAPE_SWITCH,
                         "In a fleet: slower, but it survives the loss of its host."},
                        HD_TOOL_RETRY_FIELD}},
    {"restore", "Put the desktop back to a snapshot. All that has happened on it since is lost, "
                "but what it sent to other machines is not undone.",
        HD_TOOL_DESTROYS, "POST", HD_DESKTOP_ROUTE "/restore",
        hd_tool_relay, {SNAPSHOT, HD_TOOL_RETRY_FIELD}},
    {"fork", "Make new desktops from a snapshot, to try several things side by side. Pass a "
             "fork's name as \"desktop\" to other tools, and call delete_desktop when it is done.",
        HD_TOOL_CHANGES, "POST", "/v1/snapshots/{snapshot}/fork",
        relay_to_snapshot,
        {SNAPSHOT, {"count", "{\"type\":\"integer\",\"minimum\":1}", "How many. Default: 1."},
         {"labels", HD_JSON({"type": "object", "additionalProperties": {"type": "string"}}),
          "Names and texts to find them by."},
         HD_TOOL_RETRY_FIELD}},
    {"list_snapshots", "List your snapshots, oldest first, with their ids and labels.",
        HD_TOOL_READS, "GET", "/v1/snapshots", hd_tool_list,
        {{"label", HD_SHAPE_TEXT, "Only those with this label."}, HD_TOOL_CURSOR_FIELD}},
    {"delete_snapshot", "Delete a snapshot for good. What was made from it is not harmed.",
        HD_TOOL_DESTROYS, "DELETE", "/v1/snapshots/{snapshot}",
        relay_to_snapshot, {SNAPSHOT}},
    {"list_desktops", "List your desktops, with each one's name and state, who has control, and "
                      "its capabilities: which of exec, files, clipboard, windows, elements, ports "
                      "and unicode (typing what the keyboard lacks) work in it.",
        HD_TOOL_READS, "GET", "/v1/desktops", hd_tool_list,
        {{"label", HD_SHAPE_TEXT, "Only those with this label, as NAME=VALUE."},
         HD_TOOL_CURSOR_FIELD}},
    {"start_desktop", "Boot a desktop that was shut down or has failed. It may take a minute.",
        HD_TOOL_CHANGES, "POST", HD_DESKTOP_ROUTE "/start",
        hd_tool_relay},
    {"delete_desktop", "Delete a desktop and its disk for good. Its snapshots stay.",
        HD_TOOL_DESTROYS, "DELETE", HD_DESKTOP_ROUTE, hd_tool_relay,
        {{"desktop", HD_SHAPE_TEXT, "Its name or id.", true}}},
    {"share_view", "Get a link with which the user can watch the desktop live in a browser. Anyone "
                   "who has it can watch, so give it to the user alone.",
        HD_TOOL_CHANGES, "POST", HD_DESKTOP_ROUTE "/urls", share_view,
        {{"expires_in", HD_SHAPE_INTEGER(1, 604800), "Seconds to open it in. Default: 900."}}},
    {"list_urls", "List the desktop's links that still open or are in use, and who holds each.",
        HD_TOOL_READS, "GET", HD_DESKTOP_ROUTE "/urls", hd_tool_list, {HD_TOOL_CURSOR_FIELD}},
    {"list_secrets", "List the names of your stored passwords and one-time codes, for type_secret, "
                     "and the window that each may be typed into.",
        HD_TOOL_READS, "GET", "/v1/identities/{identity}/secrets",
        list_own, {HD_TOOL_CURSOR_FIELD}},
    {NULL},
};
// clang-format on
