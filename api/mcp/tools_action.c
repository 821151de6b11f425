/* A tool for each row of the native actions' table, and `batch` for several at once. */
#include "api/mcp/tool.h"

#include "api/mcp/arguments.h"
#include "session/request.h"

/* The boxes of a full screen's words would take more of a model's context than its text. */
#define MAX_WORD_BOXES 300

typedef struct {
    json_t *result;
    bool ends_with_picture;
    unsigned pictures;
} Report;

static void report_picture(Report *report, const json_t *frame, const char *remark) {
    if (++report->pictures > HD_CONTENT_MAX_PICTURES) {
        hd_content_add_text(report->result, "No picture: a result has %d at most.",
                            HD_CONTENT_MAX_PICTURES);
        return;
    }
    g_autofree char *type =
        g_strconcat("image/", json_string_value(json_object_get(frame, "format")), NULL);
    hd_content_add_text(report->result,
                        "%s (%" JSON_INTEGER_FORMAT "x%" JSON_INTEGER_FORMAT "):", remark,
                        json_integer_value(json_object_get(frame, "width")),
                        json_integer_value(json_object_get(frame, "height")));
    hd_content_add_picture(report->result, type, json_object_get(frame, "data"));
}

static const char still_busy[] = "The screen, still busy, so look again before you rely on it";

static const char *remark_on(const json_t *frame) {
    if (json_is_true(json_object_get(frame, "busy"))) {
        return still_busy;
    }
    if (!json_is_true(json_object_get(frame, "settled"))) {
        return "The screen, taken without waiting";
    }
    return json_is_true(json_object_get(frame, "changed")) ? "The screen afterwards"
                                                           : "The screen, which has not changed";
}

/* What an action found, if anything. `label` says which one it was. */
static void report_findings(Report *report, const char *label, json_t *outcome) {
    const json_t *frame = json_object_get(outcome, "frame");
    if (frame && !(report->ends_with_picture && hd_json_get(outcome, "error"))) {
        g_autofree char *remark = g_strconcat(
            label, json_is_true(json_object_get(frame, "busy")) ? still_busy : "The picture", NULL);
        report_picture(report, frame, remark);
    }
    if (json_array_size(json_object_get(outcome, "words")) > MAX_WORD_BOXES) {
        json_object_set_new(outcome, "words", json_string("too many to list: give a region"));
    }
    json_object_del(outcome, "frame");
    json_object_del(outcome, "ok");
    json_object_del(outcome, "error");
    if (json_object_size(outcome) > 0) {
        g_autofree char *text = hd_json_dump(outcome);
        hd_content_add_text(report->result, "%s%s", label, text);
    }
}

static void report_reply(json_t *result, const json_t *reply, bool is_batch) {
    const json_t *outcomes = json_object_get(reply, "results");
    const json_t *frame = json_object_get(reply, "frame");
    Report report = {result, frame != NULL,
                     .pictures = frame != NULL}; /* the last picture keeps its place */
    size_t done = 0, i;
    json_t *outcome;
    json_array_foreach (outcomes, i, outcome) {
        g_autofree char *label = is_batch ? g_strdup_printf("actions[%zu]: ", i) : g_strdup("");
        done += json_is_true(json_object_get(outcome, "ok"));
        report_findings(&report, label, outcome);
    }
    g_autoptr(GError) failure = NULL;
    if (hd_json_get(reply, "error")) {
        hd_json_to_error(json_object_get(reply, "error"), &failure);
        if (done == json_array_size(outcomes)) {
            g_prefix_error(&failure, "it was done, so do not repeat it, but there is no picture: ");
        } else if (is_batch) {
            g_prefix_error(&failure,
                           "actions[%zu] failed; those before it ran, and none after: ", done);
        }
        hd_content_add_failure(result, failure);
    }
    if (frame) {
        report_picture(&(Report){result}, frame, remark_on(frame));
    } else if (json_array_size(json_object_get(result, "content")) == 0) {
        hd_content_add_text(result, "Done.");
    }
}

static HD_WAITS json_t *picture_size(HdToolCall *call) {
    HdMcpSize screen = hd_tool_call_screen(call);
    if (screen.width == 0) {
        return NULL;
    }
    HdMcpSize size = hd_mcp_picture_size(call->settings, screen);
    return json_pack("[ii]", size.width, size.height);
}

static HD_WAITS json_t *send_actions(const HdTool *tool, HdToolCall *call, json_t *actions,
                                     GError **error) {
    bool looks = g_strcmp0(tool->fields[0].name, "screenshot") == 0;
    json_t *settle = hd_json_get(call->arguments, "settle");
    if (!hd_json_read_bool(call->arguments, "screenshot", &looks, error)) {
        return NULL;
    }
    g_autoptr(HdLock) held = hd_tool_call_line_up(call);
    g_autoptr(json_t) request = json_pack(
        "{s:s, s:O, s:b, s:o*, s:O, s:O*}", "id", call->id.text, "actions", actions, "observe",
        looks, "size", picture_size(call), "settle", settle ? settle : json_true(), "confirm",
        hd_json_get(call->arguments, "confirm"));
    return hd_tool_call_ask(call, (HdInnerRequest){tool->method, tool->path}, request, error);
}

/* The model sent no list of actions, and must not be told of one. */
static void drop_position(GError *failure) {
    const char *rest = strstr(failure->message, ": ");
    if (g_str_has_prefix(failure->message, "actions[0]") && rest) {
        memmove(failure->message, rest + 2, strlen(rest + 2) + 1);
    }
}

static HD_WAITS bool run_one(const HdTool *tool, HdToolCall *call, GError **error) {
    json_object_set_new(call->arguments, "action", json_string(tool->name));
    g_autoptr(json_t) actions = json_pack("[O]", call->arguments);
    g_autoptr(GError) refusal = NULL;
    g_autoptr(json_t) reply = send_actions(tool, call, actions, &refusal);
    if (!reply) {
        drop_position(refusal);
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    report_reply(call->result, reply, false);
    return true;
}

static void mend_step(json_t *step) {
    const char *name = json_string_value(json_object_get(step, "action"));
    HdActionInfo info;
    for (size_t i = 0; hd_action_info(i, &info); i++) {
        if (g_strcmp0(info.name, name) == 0) {
            g_autoptr(json_t) schema = hd_action_schema(i);
            hd_arguments_mend(step, schema);
        }
    }
}

static HD_WAITS bool run_batch(const HdTool *tool, HdToolCall *call, GError **error) {
    json_t *actions = json_object_get(call->arguments, "actions");
    if (json_array_size(actions) == 0) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"actions\" must list at least one");
    }
    for (size_t i = 0; i < MIN(json_array_size(actions), HD_ACTIONS_MAX); i++) {
        mend_step(json_array_get(actions, i));
    }
    g_autoptr(json_t) reply = send_actions(tool, call, actions, error);
    if (!reply) {
        g_prefix_error(error, "nothing ran: ");
        return false;
    }
    report_reply(call->result, reply, true);
    return true;
}

static json_t *action_schema(const HdTool *tool) {
    return hd_action_schema(tool->action);
}

/* An item lists the fields of every action side by side, as several models' APIs take neither
 * `oneOf` nor an object whose fields are not listed. */
static json_t *batch_schema(const HdTool *tool) {
    json_t *names = json_array();
    json_t *fields = json_pack("{s:{s:s, s:o}}", "action", "type", "string", "enum", names);
    HdActionInfo info;
    for (size_t i = 0; hd_action_info(i, &info); i++) {
        g_autoptr(json_t) own = hd_action_schema(i);
        const char *name;
        json_t *field;
        json_object_foreach (json_object_get(own, "properties"), name, field) {
            json_object_del(field, "description");
        }
        json_object_update_missing(fields, json_object_get(own, "properties"));
        json_array_append_new(names, json_string(info.name));
    }
    json_t *item = json_pack("{s:s, s:o, s:[s]}", "type", "object", "properties", fields,
                             "required", "action");
    json_t *actions = json_pack("{s:s, s:s, s:o, s:i}", "type", "array", "description",
                                "Each has its name as \"action\", beside its own arguments.",
                                "items", item, "maxItems", HD_ACTIONS_MAX);
    return json_pack("{s:s, s:{s:o}, s:[s]}", "type", "object", "properties", "actions", actions,
                     "required", "actions");
}

static HdOperation operation_of(unsigned traits) {
    if (traits & HD_TRAIT_SECRET) {
        return HD_OPERATION_SECRET_TYPE;
    }
    return traits & HD_TRAIT_ACTS ? HD_OPERATION_ACT : HD_OPERATION_OBSERVE;
}

static HdToolEffect effect_of(unsigned traits) {
    if (!(traits & HD_TRAIT_ACTS)) {
        return HD_TOOL_READS;
    }
    return traits & HD_TRAIT_HARMLESS ? HD_TOOL_CHANGES : HD_TOOL_ACTS;
}

// clang-format off
#define SCREENSHOT {"screenshot", HD_SHAPE_SWITCH, "False skips the picture that follows."}
#define SETTLE {"settle", HD_JSON({"type": "object", "properties": { \
        "quiet_ms": {"type": "integer"}, "timeout_ms": {"type": "integer"}}}), \
    "Wait for quiet_ms (40) of rest, up to timeout_ms (10000; 0 for no wait)."}
// clang-format on

static const HdTool batch = {
    "batch",
    "Run several actions in order, with one picture at the end: much faster than a call for each. "
    "Each waits until the programs have finished with the last. "
    "Use it when you need not see the screen in between, as to fill in a form: "
    "[{\"action\":\"left_click\",\"coordinate\":[200,90]},{\"action\":\"type\",\"text\":\"4711\"},"
    "{\"action\":\"key\",\"text\":\"Tab\"}]. All are checked first, and it stops at a failure.",
    HD_TOOL_ACTS,
    "POST",
    HD_DESKTOP_ROUTE "/actions",
    run_batch,
    {SCREENSHOT,
     SETTLE,
     {"confirm", HD_SHAPE_CHOICE("refuse", "ask"),
      "For an action whose safety_decision requires a person's confirmation."}},
    batch_schema,
    .operation = HD_OPERATION_ACT,
};

void hd_action_tools_add(GArray *tools) {
    HdActionInfo info;
    for (size_t i = 0; hd_action_info(i, &info); i++) {
        HdTool tool = {
            .name = info.name,
            .about = info.description,
            .operation = operation_of(info.traits),
            .effect = effect_of(info.traits),
            .method = batch.method,
            .path = batch.path,
            .run = run_one,
            .schema = action_schema,
            .action = i,
        };
        /* After these, a model's next step would be a screenshot anyway. */
        if (info.traits & (HD_TRAIT_ACTS | HD_TRAIT_WAITS)) {
            tool.fields[0] = (HdToolField)SCREENSHOT;
            tool.fields[1] = (HdToolField)SETTLE;
        } else if (!g_str_equal(info.name, "cursor_position")) {
            tool.fields[0] = (HdToolField)SETTLE;
        }
        g_array_append_val(tools, tool);
    }
    g_array_append_vals(tools, &batch, 1);
}

static void append_signature(GString *text, const char *name, size_t index) {
    g_autoptr(json_t) schema = hd_action_schema(index);
    const char *field, *separator = "";
    const json_t *property;
    g_string_append_printf(text, " %s(", name);
    json_object_foreach (json_object_get(schema, "properties"), field, property) {
        g_string_append_printf(text, "%s%s%s", separator, field,
                               hd_schema_requires(schema, field) ? "" : "?");
        separator = ",";
    }
    g_string_append_c(text, ')');
}

json_t *hd_action_tools_summary(void) {
    g_autoptr(GString) text = g_string_new(
        "Use the mouse and keyboard: run one action or several in order, and get a picture of the "
        "end. Each waits for the last to take effect, and a failure stops the rest. Example: "
        "[{\"action\":\"left_click\",\"coordinate\":[200,90]},{\"action\":\"key\",\"text\":"
        "\"ctrl+s\"}]. A coordinate is [x,y] and a region [x0,y0,x1,y1], in pixels of the "
        "screenshot. With the mouse, text names keys to hold. A duration is in seconds, and "
        "scrolling in notches. The _element actions and type's element select a control by role, "
        "name, label or window, or by its id from read_elements; prefer them to coordinates. open "
        "takes a URL, file or program. The _text actions use OCR, and type_secret types a stored "
        "password "
        "by its name. The actions, with ? for optional:");
    HdActionInfo info;
    for (size_t i = 0; hd_action_info(i, &info); i++) {
        append_signature(text, info.name, i);
    }
    return json_string(text->str);
}
