/* Processes in the guest, whose output is read while they run. */
#include "api/route.h"

#include "api/command.h"
#include "api/guest_access.h"
#include "api/idempotency.h"
#include "api/query.h"
#include "desktop/guest/processes.h"

enum {
    MAX_TERMINAL_SIDE = 1000,
    MIN_OUTPUT_BYTES = 4, /* the longest character */
};

static json_t *process_to_json(const HdGuestProcess *process) {
    return json_pack("{s:s, s:i, s:o, s:b, s:b, s:b, s:o?, s:b}", "id", process->id.text, "pid",
                     process->pid, "command", hd_json_text(process->command, -1), "root",
                     process->is_root, "terminal", process->has_terminal, "running",
                     process->is_running, "exit_code",
                     process->is_running ? NULL : json_integer(process->exit_code), "timed_out",
                     process->timed_out);
}

static HdProcessRef refer(const HdContext *context, const HdUse *use) {
    return (HdProcessRef){use->machine, context->id,
                          hd_actor_may_see(&context->actor, hd_desktop_owner_id(context->desktop),
                                           HD_PERMISSION_ROOT)};
}

static bool read_terminal(const HdContext *context, HdTerminalSize *size, GError **error) {
    const json_t *terminal = hd_json_get(context->body, "terminal");
    int64_t rows = 0, columns = 0;
    if (terminal && (!json_is_object(terminal) ||
                     !hd_json_allow(terminal, HD_STRINGS("rows", "columns"), NULL) ||
                     !hd_json_read_int(terminal, "rows", 1, MAX_TERMINAL_SIDE, &rows, NULL) ||
                     !hd_json_read_int(terminal, "columns", 1, MAX_TERMINAL_SIDE, &columns, NULL) ||
                     !rows || !columns)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"terminal\" must give rows and columns from 1 to %d, as in "
                       "{\"rows\": 24, \"columns\": 80}",
                       MAX_TERMINAL_SIDE);
    }
    *size = (HdTerminalSize){(int)rows, (int)columns};
    return true;
}

static HD_WAITS json_t *start_once(HdContext *context, bool *has_acted, GError **error) {
    g_auto(HdAskedCommand) command = {0};
    g_auto(HdUse) use = {0};
    HdTerminalSize terminal;
    if (!hd_command_read(context, &command, error) || !read_terminal(context, &terminal, error) ||
        !hd_context_reach_guest(context, &use, error)) {
        return NULL;
    }
    *has_acted = true;
    HdGuestProcess process;
    return hd_guest_process_start(use.machine, &command, terminal, &process, error)
               ? process_to_json(&process)
               : NULL;
}

static HD_WAITS json_t *start(HdContext *context, GError **error) {
    return hd_context_run_once(context, &(HdIdempotentHandler){start_once}, error);
}

/* Following a process takes many requests, so they do not count as actions. */
static HD_WAITS bool look_into_guest(HdContext *context, HdUse *use, GError **error) {
    return hd_context_may_go_on(context, error) && hd_desktop_use(context->desktop, use, error);
}

static HD_WAITS json_t *list(HdContext *context, GError **error) {
    g_auto(HdUse) use = {0};
    g_autoptr(GArray) processes =
        look_into_guest(context, &use, error) ? hd_guest_processes(use.machine, error) : NULL;
    if (!processes) {
        return NULL;
    }
    json_t *items = json_array();
    for (unsigned i = 0; i < processes->len; i++) {
        json_array_append_new(items, process_to_json(&g_array_index(processes, HdGuestProcess, i)));
    }
    return json_pack("{s:o, s:n}", "items", items, "next");
}

static bool read_bounded(const HdContext *context, const char *name, int64_t min, int64_t max,
                         int64_t *number, GError **error) {
    return (hd_context_read_number(context, name, "", number, NULL) && *number >= min &&
            *number <= max) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "\"%s\" must be a whole number from %lld to %lld", name, (long long)min,
                   (long long)max);
}

/* A cursor is the offsets into the two streams, as in "120-7". "0" is the beginning too. */
static bool read_cursor(const HdContext *context, int64_t offsets[2], GError **error) {
    const char *cursor = hd_context_parameter(context, "cursor");
    g_auto(GStrv) parts = g_strsplit(cursor && !g_str_equal(cursor, "0") ? cursor : "0-0", "-", 2);
    return (parts[1] && g_ascii_string_to_signed(parts[0], 10, 0, G_MAXINT64, &offsets[0], NULL) &&
            g_ascii_string_to_signed(parts[1], 10, 0, G_MAXINT64, &offsets[1], NULL)) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "\"cursor\" must be the \"next\" of an earlier reply");
}

static HD_WAITS json_t *read_output(HdContext *context, GError **error) {
    HdOutputQuery query = {.max_bytes = (int64_t)HD_PROCESS_OUTPUT_MAX_BYTES};
    bool base64 = false;
    if (!read_cursor(context, query.offsets, error) ||
        !read_bounded(context, "wait_ms", 0, HD_PROCESS_WAIT_MAX_MS, &query.wait_ms, error) ||
        !read_bounded(context, "max_output_bytes", MIN_OUTPUT_BYTES, query.max_bytes,
                      &query.max_bytes, error) ||
        !hd_context_read_choice(context, "base64", "false", "true", &base64, error)) {
        return NULL;
    }
    query.is_text = !base64;
    g_auto(HdUse) use = {0};
    g_auto(HdProcessOutput) output = {0};
    if (!hd_claim_add(&context->claim, 2 * (size_t)query.max_bytes, error) ||
        !look_into_guest(context, &use, error) ||
        !hd_guest_process_read(refer(context, &use), &query, &output, error) ||
        !hd_context_may_go_on(context, error)) {
        return NULL;
    }
    context->bulk_bytes = g_bytes_get_size(output.outputs[0]) + g_bytes_get_size(output.outputs[1]);
    json_t *reply = process_to_json(&output.process);
    json_object_update_new(reply,
                           json_pack("{s:o, s:o, s:o, s:I}", "stdout",
                                     hd_command_output_to_json(output.outputs[0], base64), "stderr",
                                     hd_command_output_to_json(output.outputs[1], base64), "next",
                                     json_sprintf("%lld-%lld", (long long)output.next_offsets[0],
                                                  (long long)output.next_offsets[1]),
                                     "dropped_bytes", (json_int_t)output.dropped_bytes));
    return reply;
}

static HD_WAITS json_t *write_input(HdContext *context, GError **error) {
    g_autoptr(GBytes) input = NULL;
    g_auto(HdUse) use = {0};
    HdTerminalSize size;
    return hd_command_read_input(context, "data", &input, error) &&
                   read_terminal(context, &size, error) &&
                   hd_context_reach_guest(context, &use, error) &&
                   hd_guest_process_write(refer(context, &use), input,
                                          hd_context_boolean(context, "close"), size, error)
               ? json_pack("{s:I}", "bytes", (json_int_t)(input ? g_bytes_get_size(input) : 0))
               : NULL;
}

static HD_WAITS json_t *send_signal(HdContext *context, GError **error) {
    const char *name = hd_context_parameter(context, "signal");
    if (name && !g_strv_contains(HD_STRINGS("KILL", "TERM", "INT", "HUP"), name)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "\"signal\" must be KILL, TERM, INT or HUP");
        return NULL;
    }
    g_auto(HdUse) use = {0};
    HdGuestProcess process;
    return hd_context_reach_guest(context, &use, error) &&
                   hd_guest_process_signal(refer(context, &use), name ? name : "KILL", &process,
                                           error)
               ? process_to_json(&process)
               : NULL;
}

#define PROCESSES "/v1/desktops/{desktop}/processes"
#define PUBLISHED "/v1/desktops/{id}/processes/{process}"

// clang-format off
const HdRoute hd_process_routes[] = {
    {"POST", PROCESSES, HD_OPERATION("process.start", EXEC, ANYONE), start,
        "startProcess", "Start a command, to read its output while it runs",
        "It lives in the guest, so it outlives a restart of the service and goes with snapshots. "
        "Its input stays open, unless it is given `stdin` and no terminal.",
        .fields = HD_PARAMETERS(
            HD_COMMAND_FIELDS,
            {"terminal", HD_TYPE_OTHER, HD_IS_AUDITED, .schema = HD_REF("TerminalSize")},
            {"timeout_ms", HD_TYPE_INTEGER, HD_IS_AUDITED, "When to kill it; by default never.",
             .min = 1, .max = HD_COMMAND_MAX_TIMEOUT_MS},
            {"base64", HD_TYPE_BOOLEAN, .about = "`stdin` is in base64."},
            HD_IDEMPOTENCY_FIELD),
        .status = 201, .body_name = "NewProcess", .reply = HD_REF("Process"),
        .audit = {.answered = HD_STRINGS("id", "pid", "replayed"), .on_start = hd_command_audit}},
    {"GET", PROCESSES, HD_OPERATION("process.list", EXEC, ANYONE), list,
        "listProcesses", "List the processes that were started so, oldest first",
        .reply = HD_REF("ProcessList"), .audit = {.when = HD_RECORD_SPARINGLY}},
    {"GET", PROCESSES "/{id}", HD_OPERATION("process.read", EXEC, ANYONE), read_output,
        "readProcess", "Read a process's output and state",
        "`running` is true until a reply holds the last of the output.",
        .query = HD_PARAMETERS(
            {"cursor", HD_TYPE_TEXT, .about = "The `next` of an earlier reply."},
            {"wait_ms", HD_TYPE_INTEGER, .about = "How long to wait for output or the end.",
             .max = HD_PROCESS_WAIT_MAX_MS},
            {"max_output_bytes", HD_TYPE_INTEGER, .about = "Of each stream.",
             .min = MIN_OUTPUT_BYTES, .max = (int64_t)HD_PROCESS_OUTPUT_MAX_BYTES,
             .fallback = (int64_t)HD_PROCESS_OUTPUT_MAX_BYTES},
            {"base64", HD_TYPE_BOOLEAN, .about = "Give both outputs in base64."}),
        .reply = HD_REF("ProcessOutput"), .published_path = PUBLISHED,
        .audit = {.when = HD_RECORD_SPARINGLY}},
    {"POST", PROCESSES "/{id}/input", HD_OPERATION("process.input", EXEC, ANYONE), write_input,
        "writeProcess", "Give a process input, end its input, or resize its terminal",
        .fields = HD_PARAMETERS(
            {"data", HD_TYPE_TEXT, .about = "Up to 4 MiB may wait to be read.",
             .cap = (int64_t)HD_BODY_MAX_BYTES},
            {"base64", HD_TYPE_BOOLEAN, .about = "`data` is in base64."},
            {"close", HD_TYPE_BOOLEAN, HD_IS_AUDITED,
             "End the input after `data`. A terminal gets Ctrl+D."},
            {"terminal", HD_TYPE_OTHER, .schema = HD_REF("TerminalSize")}),
        .body_name = "ProcessInput", .published_path = PUBLISHED "/input",
        .reply = HD_JSON({"required": {"bytes": {"type": "integer"}}}),
        .audit = {.answered = HD_STRINGS("bytes")}},
    {"DELETE", PROCESSES "/{id}", HD_OPERATION("process.kill", EXEC, ANYONE), send_signal,
        "killProcess", "End a process and its process group",
        "Its output can still be read.",
        .query = HD_PARAMETERS(
            {"signal", HD_TYPE_TEXT, HD_IS_AUDITED, "Only after KILL does the reply wait for the end.",
             .fallback_text = "KILL", .schema = HD_JSON({"enum": ["KILL", "TERM", "INT", "HUP"]})}),
        .reply = HD_REF("Process"), .published_path = PUBLISHED,
        .audit = {.answered = HD_STRINGS("exit_code")}},
    {NULL},
};
// clang-format on
