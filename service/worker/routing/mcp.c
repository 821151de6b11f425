/* An MCP request stays on the worker that it came to, and its tools go through that worker's
 * router.
 */
#include "service/worker/routing/private.h"

#include "session/request.h"

static HD_WAITS void route(HdRequest *request, void *data) {
    const HdWorker *worker = data;
    hd_router_handle(request, worker->routing->router);
}

static HD_WAITS bool find(HdContext *context, const char *name, HdId *desktop_id, GError **error) {
    g_autoptr(json_t) rows = hd_postgres_query(
        context->api->worker->fleet->postgres, error,
        "SELECT id FROM items WHERE kind = 'desktop' AND identity_id = $1 AND name = $2", "ss",
        context->actor.identity.id.text, name);
    *desktop_id = hd_id_from(json_string_value(json_object_get(json_array_get(rows, 0), "id")));
    return rows != NULL;
}

const HdMcpFleet hd_routing_mcp = {route, find};

static json_t *get_screen(HdContext *context, GError **error) {
    const HdScreen *screen = hd_desktop_screen(context->desktop);
    return json_pack("{s:i, s:i}", "width", hd_screen_width(screen), "height",
                     hd_screen_height(screen));
}

static json_t *cancel(HdContext *context, GError **error) {
    hd_session_cancel_request(context->session, json_object_get(context->body, "id"));
    return json_object();
}

// clang-format off
const HdRoute hd_routing_routes[] = {
    {"GET", HD_MCP_PEER_ROUTE "/screen", HD_OPERATION("mcp", NOTHING, ANYONE), get_screen,
        "getToolScreen"},
    {"POST", HD_MCP_PEER_ROUTE "/cancel", HD_OPERATION("mcp", NOTHING, ANYONE), cancel,
        "cancelTool", .audit = {.when = HD_RECORD_NEVER}},
    {NULL},
};
// clang-format on
