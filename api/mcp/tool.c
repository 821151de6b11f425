#include "api/mcp/tool.h"

#include "api/mcp/arguments.h"

#define PAGE_ITEMS "25"

/* `batch` stands in for the other actions. A tool that is not listed can still be called. */
static const char *const compact_tools[] = {
    "screenshot", "batch", "exec", "read_file", "write_file", "snapshot", "restore", NULL,
};

static GArray *all_tools(void) {
    GArray *tools = g_array_new(FALSE, FALSE, sizeof(HdTool));
    hd_action_tools_add(tools);
    const HdTool *const tables[] = {hd_command_tools, hd_guest_tools, hd_desktop_tools};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const HdTool *tool = tables[i]; tool->name; tool++) {
            g_array_append_vals(tools, tool, 1);
        }
    }
    return tools;
}

static bool takes_desktop(const HdTool *tool) {
    return g_str_has_prefix(tool->path, HD_DESKTOP_ROUTE);
}

/* A tool that must not fall back on the default desktop lists `desktop` itself. */
static bool has_default_desktop(const HdTool *tool) {
    return takes_desktop(tool) && g_strcmp0(tool->fields[0].name, "desktop") != 0;
}

static json_t *schema_of(const HdTool *tool) {
    json_t *schema = tool->schema ? tool->schema(tool) : hd_schema_new();
    for (size_t i = 0; i < HD_TOOL_FIELDS && tool->fields[i].name; i++) {
        const HdToolField *field = &tool->fields[i];
        hd_schema_add(schema, field->name, field->shape, field->about, field->is_required);
    }
    if (has_default_desktop(tool)) {
        hd_schema_add(schema, "desktop", HD_SHAPE_TEXT, "Only for another of your desktops.",
                      false);
    }
    json_object_set_new(schema, "additionalProperties", json_false());
    return schema;
}

static json_t *tool_to_json(const HdTool *tool) {
    g_autofree char *title = g_strdelimit(g_strdup(tool->name), "_", ' ');
    title[0] = g_ascii_toupper(title[0]);
    json_t *hints =
        json_pack("{s:b, s:b, s:b, s:b}", "readOnlyHint", tool->effect == HD_TOOL_READS,
                  "destructiveHint", tool->effect >= HD_TOOL_DESTROYS, "idempotentHint",
                  tool->effect == HD_TOOL_READS, "openWorldHint", tool->effect == HD_TOOL_ACTS);
    return json_pack("{s:s, s:s, s:s, s:o, s:o}", "name", tool->name, "title", title, "description",
                     tool->about ? tool->about : title, "inputSchema", schema_of(tool),
                     "annotations", hints);
}

static HdOperation operation_of(const HdTool *tool, const HdApi *api) {
    return tool->operation.name ? tool->operation
                                : hd_routes_find(api->routes, tool->method, tool->path)->operation;
}

/* Bounds are a good part of a schema, and the error for a value that breaks one tells it. */
static void drop_bounds(json_t *schema) {
    for (const char *const *bound = HD_STRINGS("minimum", "maximum", "minItems", "maxItems");
         *bound; bound++) {
        json_object_del(schema, *bound);
    }
    const char *key;
    json_t *part;
    json_object_foreach (schema, key, part) {
        drop_bounds(part);
    }
}

static void make_compact(const HdTool *tool, json_t *json) {
    json_object_del(json, "title");
    drop_bounds(json_object_get(json, "inputSchema"));
    if (g_str_equal(tool->name, "batch")) {
        json_object_set_new(json, "description", hd_action_tools_summary());
    }
}

/* A key that only looks has no `batch`, and so keeps the tool of each action that it may use. */
static bool is_in_compact_set(const HdTool *tool, const HdContext *context) {
    return g_strv_contains(compact_tools, tool->name) ||
           (tool->schema && !hd_actor_holds_permission_for(&context->actor, HD_OPERATION_ACT));
}

json_t *hd_tools_list(const HdContext *context, const HdMcpSettings *settings) {
    g_autoptr(GArray) tools = all_tools();
    json_t *shown = json_array();
    for (guint i = 0; i < tools->len; i++) {
        const HdTool *tool = &g_array_index(tools, HdTool, i);
        if (!hd_actor_holds_permission_for(&context->actor, operation_of(tool, context->api)) ||
            (settings->is_compact && !is_in_compact_set(tool, context))) {
            continue;
        }
        json_t *json = tool_to_json(tool);
        if (settings->is_compact) {
            make_compact(tool, json);
        }
        json_array_append_new(shown, json);
    }
    return shown;
}

bool hd_tool_find(const char *name, HdTool *tool) {
    g_autoptr(GArray) tools = all_tools();
    for (guint i = 0; i < tools->len; i++) {
        *tool = g_array_index(tools, HdTool, i);
        if (g_str_equal(tool->name, name)) {
            return true;
        }
    }
    return false;
}

/* A NUL would silently cut a name or a path short. Only a file's content may have one. */
static bool refuse_nul(json_t *arguments, GError **error) {
    const char *key;
    const json_t *value;
    json_object_foreach (arguments, key, value) {
        if (json_is_string(value) && !g_str_equal(key, "content") &&
            strlen(json_string_value(value)) != json_string_length(value)) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" may not hold \\u0000", key);
        }
    }
    return true;
}

/* Their values are left to the route. */
static bool check_arguments(const HdTool *tool, json_t *arguments, GError **error) {
    g_autoptr(json_t) schema = schema_of(tool);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const char *key;
    const json_t *value;
    json_object_foreach (json_object_get(schema, "properties"), key, value) {
        g_ptr_array_add(names, (char *)key);
    }
    g_ptr_array_add(names, NULL);
    if (!hd_json_allow(arguments, (const char *const *)names->pdata, error)) {
        return false;
    }
    size_t i;
    json_array_foreach (json_object_get(schema, "required"), i, value) {
        if (!hd_json_require(arguments, json_string_value(value), error)) {
            return false;
        }
    }
    if (!refuse_nul(arguments, error)) {
        return false;
    }
    hd_arguments_mend(arguments, schema);
    return true;
}

HD_WAITS void hd_tool_run(const HdTool *tool, HdToolCall *call) {
    g_autoptr(GError) failure = NULL;
    if (!check_arguments(tool, call->arguments, &failure) ||
        (takes_desktop(tool) &&
         !hd_tool_call_find_desktop(call, has_default_desktop(tool), &failure)) ||
        !tool->run(tool, call, &failure)) {
        hd_content_add_failure(call->result, failure);
    }
}

HD_WAITS bool hd_tool_answer(HdToolCall *call, HdInnerRequest request, const json_t *body,
                             GError **error) {
    g_autoptr(json_t) reply = hd_tool_call_ask(call, request, body, error);
    if (reply) {
        hd_content_set_data(call->result, reply);
    }
    return reply != NULL;
}

HD_WAITS bool hd_tool_list(const HdTool *tool, HdToolCall *call, GError **error) {
    const char *cursor = NULL, *label = NULL, *path = NULL;
    if (!hd_json_read_string(call->arguments, "cursor", 4096, &cursor, error) ||
        !hd_json_read_string(call->arguments, "label", 4096, &label, error) ||
        !hd_json_read_string(call->arguments, "path", SIZE_MAX, &path, error)) {
        return false;
    }
    const HdField *query =
        HD_FIELDS({"limit", PAGE_ITEMS}, {"cursor", cursor}, {"label", label}, {"path", path});
    return hd_tool_answer(call, (HdInnerRequest){tool->method, tool->path, query}, NULL, error);
}

HD_WAITS bool hd_tool_relay(const HdTool *tool, HdToolCall *call, GError **error) {
    return hd_tool_answer(call, (HdInnerRequest){tool->method, tool->path}, call->arguments, error);
}
