/* One call of a tool. It does nothing by itself: it sends the routes the requests that its caller
 * could have sent, and so is authorised, limited and recorded as they are. Loop thread only. */
#pragma once

#include "api/mcp/rpc.h"
#include "api/mcp/settings.h"
#include "api/route.h"
#include "api/transport/inner.h"

typedef struct {
    HdContext *context; /* of the request to /mcp */
    const HdMcpSettings *settings;
    const HdRpc *rpc;
    json_t *arguments; /* the call's own copy */
    json_t *result;

    HdId id;              /* of its request in a desktop's queue */
    HdId desktop_id;      /* once it has been found */
    HdSession *session;   /* of that desktop, if it exists and is on this host */
    HdLock *line;         /* shared by the calls of one key */
    HdLock *desktop_line; /* shared by those of them for a desktop on another worker, or NULL */
    bool is_cancelled;
} HdToolCall;

/* Adds it to the calls under way; fails if its key has too many. Clear it either way. */
bool hd_tool_call_begin(HdToolCall *call, GError **error);
void hd_tool_call_clear(HdToolCall *call);

/* Stops its actions, and whatever it has not begun. Other work goes on to its end. */
HD_WAITS void hd_tool_call_cancel(HdToolCall *call);

/* Sets `is_cancelled` of the call with this JSON-RPC id, from the same key and MCP session, if any,
 * and stops its actions on this host. */
void hd_tool_call_cancel_by_id(const HdContext *context, const json_t *id);

/* Finds the desktop that the argument `desktop` names, and takes that argument away. With
 * `has_default`, none means the default one, which is made if it is missing. Calls return from here
 * in the order that they came. */
HD_WAITS bool hd_tool_call_find_desktop(HdToolCall *call, bool has_default, GError **error);

/* For a call that sends actions. It gives a lock to release afterwards, or NULL: to another worker,
 * a call's actions would not otherwise get in the order that the calls came. */
HD_WAITS HdLock *hd_tool_call_line_up(HdToolCall *call);

/* The size of the desktop's screen; zeroes if the caller has no such desktop. */
HD_WAITS HdMcpSize hd_tool_call_screen(HdToolCall *call);

/* These give the body of a route's reply, or its error. "{desktop}" in the path stands for the one
 * that was found. `body` may be NULL. */
HD_WAITS GBytes *hd_tool_call_send(HdToolCall *call, HdInnerRequest request, GError **error);
HD_WAITS json_t *hd_tool_call_ask(HdToolCall *call, HdInnerRequest request, const json_t *body,
                                  GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdToolCall, hd_tool_call_clear)
