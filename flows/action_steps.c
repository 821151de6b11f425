/* Reading a step that names an action: a native one, or one of a flow's own. */
#include "flows/flow_private.h"
#include "input/action.h"
#include "input/schema.h"

static bool is_acting(const char *name) {
    HdActionInfo info;
    for (size_t i = 0; hd_action_info(i, &info); i++) {
        if (g_str_equal(info.name, name)) {
            return info.traits & HD_TRAIT_ACTS;
        }
    }
    return false;
}

static bool read_copying(const HdYaml *node, HdStep *step, GError **error) {
    const char *keys = "ctrl+a ctrl+c";
    bool ok = hd_yaml_read_text(node, "keys", ".+", "the keys that copy the field", &keys, error);
    step->action = json_pack("{s:s, s:s}", "action", "key", "text", keys);
    step->acts = true;
    return ok;
}

static bool read_native(const HdFlowReader *reader, const HdYaml *node, const char *name,
                        const char *const *others, HdStep *step, GError **error) {
    step->acts = is_acting(name);
    return (step->action = hd_action_from_yaml(reader, node, name, others, error)) != NULL;
}

static bool read_selecting(const HdFlowReader *reader, const HdYaml *node, const char *native,
                           HdStep *step, GError **error) {
    const char *const *keys =
        HD_STRINGS("action", "into", "pattern", "timeout_ms", HD_SELECTOR_KEYS);
    return hd_yaml_allow(node, keys, error) && hd_yaml_require(node, "into", error) &&
           read_native(reader, node, native, keys, step, error);
}

static bool read_kind(const HdFlowReader *reader, const HdYaml *node, const char *name,
                      HdStep *step, GError **error) {
    if (g_str_equal(name, "check_field")) {
        step->kind = HD_STEP_CHECK_FIELD;
        return hd_yaml_allow(node, HD_STRINGS("action", "text", "keys", "timeout_ms"), error) &&
               read_copying(node, step, error) &&
               hd_field_read_template(reader, node, "text", &step->text, error);
    }
    if (g_str_equal(name, "read_field")) {
        step->kind = HD_STEP_READ_FIELD;
        return hd_yaml_allow(node, HD_STRINGS("action", "into", "pattern", "keys", "timeout_ms"),
                             error) &&
               hd_yaml_require(node, "into", error) && read_copying(node, step, error);
    }
    if (g_str_equal(name, "fetch_file")) {
        step->kind = HD_STEP_FETCH_FILE;
        return hd_yaml_allow(node, HD_STRINGS("action", "path", "to", "into", "timeout_ms"),
                             error) &&
               hd_field_read_template(reader, node, "path", &step->text, error) &&
               hd_flow_allow_new(reader->flow, node, HD_STRINGS("path"), error) &&
               (!hd_yaml_get(node, "to") ||
                hd_field_read_template(reader, node, "to", &step->to, error));
    }
    if (g_str_equal(name, "read_text")) {
        step->kind = HD_STEP_READ_TEXT;
        return read_native(reader, node, name,
                           HD_STRINGS("action", "saves", "into", "pattern", "timeout_ms"), step,
                           error);
    }
    if (g_str_equal(name, "read_element")) {
        step->kind = HD_STEP_READ_ELEMENT;
        return read_selecting(reader, node, "wait_for_element", step, error);
    }
    if (g_str_equal(name, "read_table")) {
        step->kind = HD_STEP_READ_TABLE;
        return read_selecting(reader, node, "read_elements", step, error) &&
               json_object_update_missing_new(step->action, json_pack("{s:s}", "role", "table")) ==
                   0;
    }
    if (g_str_equal(name, "read_elements")) {
        return hd_yaml_fail(node, error, "a flow keeps text: use read_element or read_table");
    }
    if (g_str_equal(name, "ask_human")) {
        step->kind = HD_STEP_ASK_HUMAN;
        return read_native(reader, node, name, HD_STRINGS("action", "saves", "into"), step, error);
    }
    return read_native(reader, node, name, HD_STRINGS("action", "saves"), step, error);
}

bool hd_step_read_action(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                         GError **error) {
    const char *name = "";
    const HdYaml *into = hd_yaml_get(node, "into");
    step->timeout_ms = reader->flow->timeout_ms;
    if (!hd_yaml_read_text(node, "action", ".+", "an action's name", &name, error) ||
        !hd_field_read_switch(node, "saves", &step->saves, error) ||
        !hd_flow_allow_new(reader->flow, node, HD_STRINGS("into", "pattern"), error) ||
        !read_kind(reader, node, name, step, error)) {
        return false;
    }
    if (step->saves && reader->section != HD_SECTION_ROW) {
        return hd_yaml_fail(node, error, "only a step of 'row' can have 'saves'");
    }
    reader->flow->marks_saving |= step->saves;
    return step->kind == HD_STEP_ACTION ||
           (hd_yaml_read_int(node, "timeout_ms", 0, HD_ACTION_TIMEOUT_MAX_MS, &step->timeout_ms,
                             error) &&
            hd_field_read_pattern(node, "pattern", false, &step->pattern, error) &&
            (!into || (step->into = hd_flow_declare(reader, into, error))));
}
