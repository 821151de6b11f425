/* MCP's methods, apart from how their messages travel. */
#pragma once

#include "api/mcp/call.h"

/* One POST to the endpoint. */
typedef struct HdMcpExchange HdMcpExchange;

struct HdMcpExchange {
    HdContext *context;
    HdMcpSettings settings;

    /* May be NULL. Called again and again while a tool runs, and first once it has taken its place
     * among its key's calls. False cancels the call. */
    bool (*attend)(HdMcpExchange *exchange, const HdRpc *rpc, int64_t waited_ms);
};

/* Gives the reply, or NULL for a message that gets none: a notification, or a call that was
 * cancelled. */
HD_WAITS json_t *hd_mcp_answer(HdMcpExchange *exchange, const HdRpc *rpc);
