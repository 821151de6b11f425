/* How a tool is defined. There is one for each native action, and a table of the others. */
#pragma once

#include "api/mcp/call.h"
#include "api/mcp/content.h"
#include "input/schema.h"

/* What a host is told, so that it can decide whether to ask its user first. */
typedef enum {
    HD_TOOL_READS,
    HD_TOOL_CHANGES, /* and nothing is lost */
    HD_TOOL_DESTROYS,
    HD_TOOL_ACTS, /* does whatever the desktop's programs can */
} HdToolEffect;

typedef struct {
    const char *name;
    const char *shape;
    const char *about;
    bool is_required;
} HdToolField;

#define HD_TOOL_FIELDS 9
#define HD_TOOL_RETRY_FIELD                                                                        \
    { "idempotency_key", HD_SHAPE_TEXT, "A retry with the same one runs nothing twice." }
#define HD_TOOL_CURSOR_FIELD                                                                       \
    { "cursor", HD_SHAPE_TEXT, "For a further page: the last one's \"next\"." }
#define HD_DESKTOP_ROUTE "/v1/desktops/{desktop}"

typedef struct HdTool HdTool;

struct HdTool {
    const char *name;
    const char *about;
    HdToolEffect effect;

    /* The route. If it has "{desktop}", the tool takes `desktop`, which is found before `run`. */
    const char *method;
    const char *path;

    /* Fills in the call's result. The names of its arguments have been checked. */
    bool (*run)(const HdTool *tool, HdToolCall *call, GError **error);

    HdToolField fields[HD_TOOL_FIELDS];
    json_t *(*schema)(const HdTool *tool); /* in place of `fields` */
    size_t action;                         /* its index, if it is one of the native actions */

    /* A key that could never ask for this is not shown the tool. By default, its route's. */
    HdOperation operation;
};

/* Each ends with a tool that has no name. */
extern const HdTool hd_command_tools[];
extern const HdTool hd_guest_tools[];
extern const HdTool hd_desktop_tools[];

/* Appends HdTool: one for each native action, then `batch`. */
void hd_action_tools_add(GArray *tools);

/* The description of `batch` for a model that is shown no tool for each action. */
json_t *hd_action_tools_summary(void);

/* Sends a request, and makes the route's reply the call's result. `body` may be NULL. */
HD_WAITS bool hd_tool_answer(HdToolCall *call, HdInnerRequest request, const json_t *body,
                             GError **error);

/* A `run` that gives one page of a list. It passes on `cursor`, `label` and `path`. */
HD_WAITS bool hd_tool_list(const HdTool *tool, HdToolCall *call, GError **error);

/* A `run` that sends the arguments as they are, and gives the route's reply as it is. */
HD_WAITS bool hd_tool_relay(const HdTool *tool, HdToolCall *call, GError **error);

/* The `tools` of tools/list, for this caller. */
json_t *hd_tools_list(const HdContext *context, const HdMcpSettings *settings);

bool hd_tool_find(const char *name, HdTool *tool);

/* Whatever goes wrong is in the call's result. */
HD_WAITS void hd_tool_run(const HdTool *tool, HdToolCall *call);
