/* Tools for commands, and for processes that run on between calls. */
#include "api/mcp/tool.h"

/* Under the minute after which most hosts give up on a call. */
#define EXEC_TIMEOUT_MS 50000
#define READ_WAIT_MS 10000
#define OUTPUT_BYTES 16384
#define PROCESS_ROUTE HD_DESKTOP_ROUTE "/processes/{id}"

static HD_WAITS bool execute(const HdTool *tool, HdToolCall *call, GError **error) {
    json_t *body = call->arguments;
    if (!hd_json_get(body, "timeout_ms")) {
        json_object_set_new(body, "timeout_ms", json_integer(EXEC_TIMEOUT_MS));
    }
    json_object_set_new(body, "max_output_bytes", json_integer(OUTPUT_BYTES));
    g_autoptr(json_t) reply =
        hd_tool_call_ask(call, (HdInnerRequest){tool->method, tool->path}, body, error);
    if (!reply) {
        return false;
    }
    if (json_is_true(json_object_get(reply, "timed_out"))) {
        json_object_set_new(reply, "note",
                            json_string("It was killed at the time-out. Give a longer timeout_ms "
                                        "or, for a program with a window, background."));
    } else if (json_is_true(json_object_get(reply, "truncated"))) {
        json_object_set_new(reply, "note",
                            json_string("Output was cut. Filter it with grep or tail, or send it "
                                        "to a file and use read_file."));
    }
    hd_content_set_data(call->result, reply);
    return true;
}

/* Takes the argument `process` away, and gives the tool's path with it filled in. */
static char *take_path(const HdTool *tool, HdToolCall *call, GError **error) {
    const char *id = json_string_value(json_object_get(call->arguments, "process"));
    if (!id || !hd_name_check(id, "process", NULL)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "\"process\" must be an id from start_process or list_processes");
        return NULL;
    }
    GString *path = g_string_new(tool->path);
    g_string_replace(path, "{id}", id, 1);
    json_object_del(call->arguments, "process");
    return g_string_free(path, FALSE);
}

static HD_WAITS bool read_process(const HdTool *tool, HdToolCall *call, GError **error) {
    const char *cursor = NULL;
    int64_t wait_ms = READ_WAIT_MS;
    g_autofree char *path = take_path(tool, call, error);
    if (!path || !hd_json_read_string(call->arguments, "cursor", 1024, &cursor, error) ||
        !hd_json_read_int(call->arguments, "wait_ms", 0, EXEC_TIMEOUT_MS, &wait_ms, error)) {
        return false;
    }
    g_autofree char *wait = g_strdup_printf("%d", (int)wait_ms);
    const HdField *query = HD_FIELDS({"cursor", cursor}, {"wait_ms", wait},
                                     {"max_output_bytes", G_STRINGIFY(OUTPUT_BYTES)});
    return hd_tool_answer(call, (HdInnerRequest){tool->method, path, query}, NULL, error);
}

static HD_WAITS bool write_process(const HdTool *tool, HdToolCall *call, GError **error) {
    g_autofree char *path = take_path(tool, call, error);
    return path &&
           hd_tool_answer(call, (HdInnerRequest){tool->method, path}, call->arguments, error);
}

static HD_WAITS bool kill_process(const HdTool *tool, HdToolCall *call, GError **error) {
    const char *signal = NULL;
    g_autofree char *path = take_path(tool, call, error);
    return path && hd_json_read_string(call->arguments, "signal", 16, &signal, error) &&
           hd_tool_answer(call, (HdInnerRequest){tool->method, path, HD_FIELDS({"signal", signal})},
                          NULL, error);
}

static HD_WAITS bool share_port(const HdTool *tool, HdToolCall *call, GError **error) {
    json_object_set_new(call->arguments, "scope", json_string("port"));
    return hd_tool_relay(tool, call, error);
}

// clang-format off
#define PROGRAM \
    {"command", HD_SHAPE_TEXT, "A line for sh, or on Windows for cmd."}, \
    {"argv", HD_SHAPE_LIST(HD_SHAPE_TEXT, 1, 4096), \
     "In place of command: a program and its arguments, with no shell."}, \
    {"cwd", HD_SHAPE_TEXT, "The directory to run it in. Default: the home."}, \
    {"env", HD_JSON({"type": "object", "additionalProperties": {"type": "string"}}), \
     "Environment variables to add."}, \
    {"root", HD_SHAPE_SWITCH, "Run it as root, if you may."}
#define PROCESS {"process", HD_SHAPE_TEXT, "Its id from start_process.", true}
#define TERMINAL(about) {"terminal", HD_JSON({"type": "object", "properties": { \
        "rows": {"type": "integer"}, "columns": {"type": "integer"}}, \
        "required": ["rows", "columns"]}), about}

const HdTool hd_command_tools[] = {
    {"exec", "Run a command on the desktop, as its user, and get the exit code and up to 16 KiB "
             "of each output. To open a program with a window, set background.",
        HD_TOOL_ACTS, "POST", HD_DESKTOP_ROUTE "/exec", execute,
        {PROGRAM,
         {"stdin", HD_SHAPE_TEXT, "Its standard input."},
         {"background", HD_SHAPE_SWITCH, "Start it and return at once, without its output."},
         {"timeout_ms", HD_SHAPE_INTEGER(1, 86400000),
          "When to kill it. Default: " G_STRINGIFY(EXEC_TIMEOUT_MS) "."},
         HD_TOOL_RETRY_FIELD}},
    {"start_process", "Start a long or interactive command, such as a server, a build or a shell, "
                      "and get its id at once. Follow it with read_process.",
        HD_TOOL_ACTS, "POST", HD_DESKTOP_ROUTE "/processes", hd_tool_relay,
        {PROGRAM, TERMINAL("Run it in a terminal of this size, for a program that prompts."),
         HD_TOOL_RETRY_FIELD}},
    {"read_process", "Get up to 16 KiB of each output of a process, waiting for some. While "
                     "running is true there may be more: pass next as cursor.",
        HD_TOOL_READS, "GET", PROCESS_ROUTE, read_process,
        {PROCESS, {"cursor", HD_SHAPE_TEXT, "The last read's \"next\". Default: the start."},
         {"wait_ms", HD_SHAPE_INTEGER(0, EXEC_TIMEOUT_MS),
          "How long to wait for output. Default: " G_STRINGIFY(READ_WAIT_MS) "."}}},
    {"write_process", "Send input to a process. End a line with a line break.",
        HD_TOOL_ACTS, "POST", PROCESS_ROUTE "/input", write_process,
        {PROCESS, {"data", HD_SHAPE_TEXT, "Sent exactly."},
         {"close", HD_SHAPE_SWITCH, "Then end its input."}, TERMINAL("A new size for it.")}},
    {"kill_process", "End a process, and all that it started. Its output can still be read.",
        HD_TOOL_DESTROYS, "DELETE", PROCESS_ROUTE, kill_process,
        {PROCESS, {"signal", HD_SHAPE_CHOICE("KILL", "TERM", "INT", "HUP"), "Default: KILL."}}},
    {"list_processes", "List the processes from start_process, running or ended.",
        HD_TOOL_READS, "GET", HD_DESKTOP_ROUTE "/processes", hd_tool_list},
    {"share_port", "Get URLs that reach a port on the desktop's loopback, as to show the user a "
                   "web server that you started. http_url opens in a browser. Anyone who has them "
                   "can use that port, so give them to the user alone.",
        HD_TOOL_CHANGES, "POST", HD_DESKTOP_ROUTE "/urls", share_port,
        {{"port", HD_SHAPE_INTEGER(1, 65535), "Where the program listens.", true},
         {"expires_in", HD_SHAPE_INTEGER(1, 604800), "Seconds that they work. Default: 900."}},
        .operation = HD_OPERATION("exec", EXEC, ANYONE)},
    {NULL},
};
// clang-format on
