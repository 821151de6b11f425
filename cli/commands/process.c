/* Processes inside a desktop. */
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "cli/commands/guest.h"
#include "cli/output.h"

enum {
    FOLLOW_WAIT_MS = 30000
};

/* The option is WxH, as every size on the command line is. */
static void name_terminal_sides(json_t *fields) {
    const json_t *size = json_object_get(fields, "terminal");
    if (size) {
        json_object_set_new(fields, "terminal",
                            json_pack("{s:O, s:O}", "rows", json_object_get(size, "height"),
                                      "columns", json_object_get(size, "width")));
    }
}

static bool start(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_guest_command_fields(call, error);
    name_terminal_sides(fields);
    return fields && hd_remote_print(call, hd_remote_send(call, fields, NULL, NULL, error));
}

static bool print_output(HdCall *call, GError **error) {
    bool follows = hd_call_has(call, "follow"), as_json = hd_call_has(call, "json");
    g_autoptr(json_t) fields = json_pack("{s:s, s:i}", "base64", as_json ? "false" : "true",
                                         "wait_ms", follows ? FOLLOW_WAIT_MS : 0);
    if (!hd_remote_set_text(call, fields, "cursor", hd_call_option(call, "cursor", "0"), error)) {
        return false;
    }
    for (;;) {
        g_autoptr(json_t) reply = hd_remote_send(call, fields, NULL, NULL, error);
        if (!reply) {
            return false;
        }
        json_int_t dropped_bytes = json_integer_value(json_object_get(reply, "dropped_bytes"));
        if (as_json) {
            hd_output_reply(call, reply, NULL);
            fflush(stdout);
        } else {
            if (dropped_bytes > 0) {
                fprintf(stderr, "hotdesk: %lld bytes of older output are no longer kept\n",
                        dropped_bytes);
            }
            hd_guest_pass_output(reply);
        }
        if (!follows || !json_is_true(json_object_get(reply, "running"))) {
            hd_guest_set_exit_code(
                call, follows ? json_integer_value(json_object_get(reply, "exit_code")) : 0);
            return true;
        }
        json_object_set(fields, "cursor", json_object_get(reply, "next"));
    }
}

static bool send_input(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    const char *text = hd_call_argument(call, 2);
    bool is_piped = g_strcmp0(text, "-") == 0;
    name_terminal_sides(fields);
    if (fields && json_object_size(fields) == 0 && !text) {
        return hd_call_misuse(call, error, "give TEXT, or - for standard input, or an option");
    }
    json_object_set_new(fields, "base64", json_boolean(is_piped));
    return fields &&
           (!text || (is_piped ? hd_guest_add_input(call, fields, "data", true, error)
                               : hd_remote_set_text(call, fields, "data", text, error))) &&
           hd_remote_print(call, hd_remote_send(call, fields, NULL, NULL, error));
}

const HdCommand hd_commands_process[] = {
    {
        .name = "process start",
        .summary = "Start a command in a desktop, to follow it as it runs",
        .arguments = "DESKTOP COMMAND...",
        .verbatim_after = 1,
        .details = "No shell reads it. Options go before DESKTOP.",
        .options = HD_OPTIONS(HD_GUEST_COMMAND_OPTIONS,
                              {"terminal", "WxH", "Give it a terminal of these columns and rows"}),
        .examples = HD_STRINGS("hotdesk process start demo python3 -m http.server",
                               "hotdesk process start --terminal 80x24 demo bash"),
        HD_REMOTE_WITH(start, "POST", "/v1/desktops/{0}/processes"),
    },
    {
        .name = "process list",
        .summary = "List the processes that were started so",
        .arguments = "DESKTOP",
        .examples = HD_STRINGS("hotdesk process list demo"),
        HD_REMOTE("GET", "/v1/desktops/{0}/processes",
                  HD_STRINGS("id", "pid", "running", "exit_code", "command")),
    },
    {
        .name = "process output",
        .summary = "Print a process's output",
        .arguments = "DESKTOP PROCESS",
        .options = HD_OPTIONS({"follow", NULL, "Go on until it ends, and exit with its code"},
                              {"cursor", "CURSOR", "Begin at the `next` that --json gave"}),
        .examples = HD_STRINGS("hotdesk process output --follow demo prc_5rk2m4xq7w3zzt6hbd2a"),
        HD_REMOTE_WITH(print_output, "GET", "/v1/desktops/{0}/processes/{1}"),
    },
    {
        .name = "process input",
        .summary = "Give a process input",
        .arguments = "DESKTOP PROCESS [TEXT]",
        .details = "No newline is added. If TEXT is -, standard input is sent, up to 4 MiB.",
        .options = HD_OPTIONS({"close", NULL, "End its input afterwards"},
                              {"terminal", "WxH", "Resize its terminal"}),
        .examples = HD_STRINGS("echo yes | hotdesk process input demo prc_5rk2m4xq7w3zzt6hbd2a -"),
        HD_REMOTE_WITH(send_input, "POST", "/v1/desktops/{0}/processes/{1}/input"),
    },
    {
        .name = "process kill",
        .summary = "End a process and its process group",
        .arguments = "DESKTOP PROCESS",
        .options = HD_OPTIONS({"signal", "NAME", "TERM, INT or HUP, in place of KILL"}),
        .examples = HD_STRINGS("hotdesk process kill demo prc_5rk2m4xq7w3zzt6hbd2a"),
        HD_REMOTE("DELETE", "/v1/desktops/{0}/processes/{1}"),
    },
    {NULL},
};
