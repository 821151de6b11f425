/* Seeing a desktop's screen, and working its keyboard and pointer. */
#include "cli/client/local_file.h"
#include "cli/client/remote.h"
#include "cli/commands.h"
#include "cli/output.h"

#include <string.h>

#define ACTIONS "POST", "/v1/desktops/{0}/actions"

static bool screenshot(HdCall *call, GError **error) {
    g_autoptr(json_t) fields = hd_remote_options(call, error);
    if (!fields) {
        return false;
    }
    bool wants_jpeg = strcmp(hd_call_option(call, "format", ""), "jpeg") == 0;
    const char *file = hd_call_argument(call, 1);
    if (!file) {
        file = wants_jpeg ? "screenshot.jpg" : "screenshot.png";
    }
    if (!hd_call_has(call, "format")) {
        bool is_jpeg = g_regex_match_simple("\\.jpe?g$", file, G_REGEX_CASELESS | G_REGEX_RAW, 0);
        json_object_set_new(fields, "format", json_string(is_jpeg ? "jpeg" : "png"));
    }
    return hd_remote_download(call, fields, file, error);
}

static void print_elements(const json_t *result) {
    g_autofree char *text = hd_output_format_table(
        json_object_get(result, "elements"),
        HD_STRINGS("id", "parent", "role", "name", "value", "box", "states"));
    fputs(text, stdout);
    if (json_is_true(json_object_get(result, "truncated"))) {
        fputs("Not all was read: a program hangs, or shows too many elements.\n", stderr);
    }
}

/* What a result says beyond its success. A picture's data is of use only with --json. */
static void print_findings(json_t *result) {
    if (json_object_get(result, "words")) {
        hd_output_lines(json_string_value(json_object_get(result, "text")));
        return;
    }
    if (json_object_get(result, "elements")) {
        print_elements(result);
        return;
    }
    const json_t *windows = json_object_get(result, "windows");
    json_object_del(result, "ok");
    json_object_del(result, "error");
    json_object_del(json_object_get(result, "frame"), "data");
    g_autofree char *text =
        windows ? hd_output_format_table(windows, NULL) : hd_output_format_record(result);
    fputs(text, stdout);
}

static bool save_marks(const HdCall *call, json_t *result, GError **error) {
    const char *data = NULL;
    json_unpack(result, "{s:{s:s}}", "frame", "data", &data);
    const char *file = hd_call_option(call, "marks", NULL);
    if (!file || !data) {
        return true;
    }
    size_t size = 0;
    g_autofree guchar *picture = g_base64_decode(data, &size);
    g_autoptr(HdDownload) download = hd_download_new(file, error);
    return download && hd_download_write(download, picture, size, error) &&
           hd_download_finish(download, error);
}

static bool send_request(HdCall *call, const json_t *request, GError **error) {
    g_autoptr(json_t) reply = hd_remote_send(call, request, NULL, NULL, error);
    if (!reply) {
        return false;
    }
    const json_t *results = json_object_get(reply, "results");
    if (!save_marks(call, json_array_get(results, 0), error)) {
        return false;
    }
    if (hd_call_has(call, "json")) {
        hd_output_reply(call, reply, NULL);
    } else {
        for (size_t i = 0; i < json_array_size(results); i++) {
            print_findings(json_array_get(results, i));
        }
    }
    const char *message = "an action failed";
    json_unpack(reply, "{s:{s:s}}", "error", "message", &message);
    return json_is_true(json_object_get(reply, "ok")) ||
           hd_fail(error, HD_ERROR_INTERNAL, "%s", message);
}

static bool send_action(HdCall *call, json_t *action, GError **error) {
    g_autoptr(json_t) request = json_pack("{s:[O]}", "actions", action);
    return send_request(call, request, error);
}

/* The argument, or standard input if there is none. */
static GString *read_text(const HdCall *call, GError **error) {
    const char *given = hd_call_argument(call, 1);
    return given ? g_string_new(given) : hd_standard_input_read(error);
}

static bool act(HdCall *call, GError **error) {
    g_autoptr(json_t) options = hd_remote_options(call, error);
    if (!options) {
        return false;
    }
    g_autoptr(GString) text = g_strcmp0(hd_call_argument(call, 1), "-") == 0
                                  ? hd_standard_input_read(error)
                                  : read_text(call, error);
    if (!text) {
        return false;
    }
    json_error_t fault;
    g_autoptr(json_t) given = json_loadb(text->str, text->len, 0, &fault);
    if (!given) {
        return hd_call_misuse(call, error, "the actions are not JSON: %s, at line %d, column %d",
                              fault.text, fault.line, fault.column);
    }
    bool is_request = json_object_get(given, "actions") || json_object_get(given, "observe");
    g_autoptr(json_t) request =
        is_request ? json_incref(given)
                   : json_pack(json_is_array(given) ? "{s:O}" : "{s:[O]}", "actions", given);
    json_object_update(request, options);
    return send_request(call, request, error);
}

static bool type(HdCall *call, GError **error) {
    g_autoptr(json_t) element = hd_remote_options(call, error);
    g_autoptr(GString) text = element ? read_text(call, error) : NULL;
    g_autoptr(json_t) action = json_pack("{s:s, s:O*}", "action", "type", "element",
                                         json_object_size(element) > 0 ? element : NULL);
    return text && hd_remote_set_text(call, action, "text", text->str, error) &&
           send_action(call, action, error);
}

static bool press_keys(HdCall *call, GError **error) {
    g_autoptr(json_t) request = json_pack("{s:[]}", "actions");
    for (unsigned i = 1; hd_call_argument(call, i); i++) {
        json_t *action = json_pack("{s:s}", "action", "key");
        json_array_append_new(json_object_get(request, "actions"), action);
        if (!hd_remote_set_text(call, action, "text", hd_call_argument(call, i), error)) {
            return false;
        }
    }
    return send_request(call, request, error);
}

static bool click(HdCall *call, GError **error) {
    int64_t point[2];
    for (unsigned i = 0; i < 2; i++) {
        const char *text = hd_call_argument(call, 1 + i);
        if (!g_ascii_string_to_signed(text, 10, INT32_MIN, INT32_MAX, &point[i], NULL)) {
            return hd_call_misuse(call, error, "X and Y are whole pixels, not \"%s\"", text);
        }
    }
    const char *kind = hd_call_option(call, "kind", "left");
    if (!g_strv_contains(HD_STRINGS("left", "right", "middle", "double", "triple"), kind)) {
        return hd_call_misuse(call, error, "--kind is left, right, middle, double or triple");
    }
    g_autoptr(json_t) action = json_pack("{s:s+, s:[II]}", "action", kind, "_click", "coordinate",
                                         (json_int_t)point[0], (json_int_t)point[1]);
    return send_action(call, action, error);
}

static bool list_windows(HdCall *call, GError **error) {
    g_autoptr(json_t) action = json_pack("{s:s}", "action", "list_windows");
    return send_action(call, action, error);
}

/* The command's defaults name the action, and its options and its target are the fields. */
static bool run_action(HdCall *call, GError **error) {
    g_autoptr(json_t) action = hd_remote_options(call, error);
    if (!action) {
        return false;
    }
    const char *region = hd_call_option(call, "region", NULL);
    g_autofree char *list = g_strdup_printf("[%s]", region ? region : "");
    if (region && json_object_set_new(action, "region", json_loads(list, 0, NULL)) < 0) {
        return hd_call_misuse(call, error, "--region takes four numbers, as in 0,0,640,200");
    }
    if (json_object_get(action, "marks")) {
        json_object_set_new(action, "marks", json_true());
    }
    const char *target = hd_call_argument(call, 1);
    return (!target || hd_remote_set_text(call, action, "target", target, error)) &&
           send_action(call, action, error);
}

// clang-format off
#define RUNS(name) HD_REMOTE_WITH(run_action, ACTIONS, .defaults = "{\"action\":\"" name "\"}")
#define REGION {"region", "X0,Y0,X1,Y1", "Only this part, ends excluded"}
#define TIMEOUT {"timeout-ms", "N", "When to give up; 30000 if not given"}
#define SELECTOR {"role", "ROLE", "The element's role, such as button, textbox or row"}, \
    {"name", "TEXT", "The element's name"}, {"label", "TEXT", "The text that labels the field"}, \
    {"window", "TEXT", "A part of its window's title"}, \
    {"occurrence", "N", "Which of several, from 1"}, {"id", "N", "Its id, from desktop elements"}
// clang-format on

const HdCommand hd_commands_action[] = {
    {
        .name = "desktop screenshot",
        .summary = "Save a picture of the screen",
        .arguments = "DESKTOP [FILE]",
        .details = "FILE is screenshot.png if not given, and standard output if it is -.",
        .options = HD_OPTIONS({"format", "FORMAT", "png or jpeg; by FILE's ending if not given"},
                              {"quality", "N", "For jpeg, from 1 to 100"}, REGION,
                              {"settle", NULL, "Wait until the guest has finished drawing"},
                              {"no-cursor", NULL, "Leave the pointer out"}),
        .examples = HD_STRINGS("hotdesk desktop screenshot demo",
                               "hotdesk desktop screenshot demo top.jpg --region 0,0,640,200"),
        HD_REMOTE_WITH(screenshot, "GET", "/v1/desktops/{0}/screenshot"),
    },
    {
        .name = "desktop act",
        .summary = "Run actions that are given as JSON",
        .arguments = "DESKTOP [JSON]",
        .details = "JSON is one action, a list of them, or a whole request. It is read from\n"
                   "standard input if not given. Pictures are printed only with --json.",
        .options =
            HD_OPTIONS({"dialect", "DIALECT", "anthropic, openai, gemini or osworld"},
                       {"settle", NULL, "Let the guest finish with each action first"},
                       {"confirm", "POLICY", "refuse or ask, for actions that a model flagged"},
                       {"idempotency-key", "KEY", "Makes a retry run nothing twice"}),
        .examples = HD_STRINGS(
            "hotdesk desktop act demo '{\"action\":\"left_click\",\"coordinate\":[640,400]}'",
            "hotdesk desktop act demo --dialect openai < actions.json"),
        HD_REMOTE_WITH(act, ACTIONS),
    },
    {
        .name = "desktop type",
        .summary = "Type text",
        .arguments = "DESKTOP [TEXT]",
        .verbatim_after = 1,
        .details =
            "TEXT is typed as it is, even if it looks like an option, so options go before\n"
            "DESKTOP. It is read from standard input if not given. With a selector, that field\n"
            "is clicked first.",
        .options = HD_OPTIONS(SELECTOR),
        .examples = HD_STRINGS("hotdesk desktop type demo -125.00",
                               "hotdesk desktop type --label Amount demo 12.50",
                               "echo 'ls -l' | hotdesk desktop type demo"),
        HD_REMOTE_WITH(type, ACTIONS),
    },
    {
        .name = "desktop key",
        .summary = "Press keys or chords, one after another",
        .arguments = "DESKTOP KEY...",
        .examples =
            HD_STRINGS("hotdesk desktop key demo Return", "hotdesk desktop key demo ctrl+a ctrl+c"),
        HD_REMOTE_WITH(press_keys, ACTIONS),
    },
    {
        .name = "desktop click",
        .summary = "Click at a point",
        .arguments = "DESKTOP X Y",
        .options = HD_OPTIONS({"kind", "KIND", "left, right, middle, double or triple"}),
        .examples = HD_STRINGS("hotdesk desktop click demo 640 400",
                               "hotdesk desktop click demo 640 400 --kind right"),
        HD_REMOTE_WITH(click, ACTIONS),
    },
    {
        .name = "desktop read",
        .summary = "Read the text on the screen",
        .arguments = "DESKTOP",
        .options = HD_OPTIONS(REGION,
                              {"language", "NAME", "Tesseract's, such as deu; Latin if not given"}),
        .examples = HD_STRINGS("hotdesk desktop read demo",
                               "hotdesk desktop read demo --region 0,0,640,200 --json"),
        RUNS("read_text"),
    },
    {
        .name = "desktop elements",
        .summary = "List the buttons, fields, tables and text on the screen",
        .arguments = "DESKTOP",
        .options = HD_OPTIONS(SELECTOR, REGION, TIMEOUT,
                              {"marks", "FILE", "Also save a JPEG with the ids drawn in"}),
        .examples = HD_STRINGS("hotdesk desktop elements demo --marks marks.jpg",
                               "hotdesk desktop elements demo --role table --json"),
        RUNS("read_elements"),
    },
    {
        .name = "desktop click-on",
        .summary = "Wait for an element, and click it",
        .arguments = "DESKTOP",
        .options =
            HD_OPTIONS(SELECTOR, REGION, TIMEOUT, {"button", "BUTTON", "left, middle or right"},
                       {"count", "N", "2 for a double click"}),
        .examples = HD_STRINGS("hotdesk desktop click-on demo --role button --name Save"),
        RUNS("click_element"),
    },
    {
        .name = "desktop wait-for",
        .summary = "Wait until an element is on the screen",
        .arguments = "DESKTOP",
        .options = HD_OPTIONS(SELECTOR, REGION, TIMEOUT,
                              {"vanish", NULL, "Wait until it is gone instead"}),
        .examples = HD_STRINGS("hotdesk desktop wait-for demo --role dialog --vanish"),
        RUNS("wait_for_element"),
    },
    {
        .name = "desktop open",
        .summary = "Open a URL, a file or a program, and wait for its window",
        .arguments = "DESKTOP TARGET",
        .options = HD_OPTIONS(TIMEOUT),
        .examples = HD_STRINGS("hotdesk desktop open demo l3afpad",
                               "hotdesk desktop open demo https://example.com"),
        RUNS("open"),
    },
    {
        .name = "desktop windows",
        .summary = "List the open windows",
        .arguments = "DESKTOP",
        .examples = HD_STRINGS("hotdesk desktop windows demo"),
        HD_REMOTE_WITH(list_windows, ACTIONS),
    },
    {NULL},
};
