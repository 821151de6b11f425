/* Reading a list of steps, and the steps that hold or end such lists. */
#include "flows/flow_private.h"
#include "flows/sheet.h"
#include "input/action.h"

#include <string.h>

enum {
    MAX_STEPS = 100000,
    MAX_INCLUDES = 256,
    MAX_INCLUDE_DEPTH = 8,
};

static void free_step(void *data) {
    HdStep *step = data;
    g_free(step->place);
    json_decref(step->action);
    g_free(step->text);
    g_free(step->to);
    g_free(step->into);
    g_clear_pointer(&step->pattern, g_regex_unref);
    g_clear_pointer(&step->test, hd_test_free);
    g_clear_pointer(&step->then, g_ptr_array_unref);
    g_clear_pointer(&step->otherwise, g_ptr_array_unref);
    g_free(step);
}

static bool read_branches(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                          GError **error) {
    const HdYaml *then = hd_yaml_get(node, "then");
    const HdYaml *otherwise = hd_yaml_get(node, "else");
    return (then || otherwise || hd_yaml_fail(node, error, "a condition needs 'then' or 'else'")) &&
           (step->then = hd_steps_parse(reader, then, error)) &&
           (step->otherwise = hd_steps_parse(reader, otherwise, error));
}

static bool read_if_text(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                         GError **error) {
    const char *const *keys =
        HD_STRINGS("if_text", "then", "else", "region", "language", "exact", "timeout_ms");
    if (!hd_yaml_allow(node, keys, error) ||
        !hd_field_read_template(reader, node, "if_text", &step->text, error) ||
        !(step->action = hd_action_from_yaml(reader, node, "wait_for_text", keys, error))) {
        return false;
    }
    json_object_set_new(step->action, "text", json_string(step->text));
    if (!hd_yaml_get(node, "timeout_ms")) {
        json_object_set_new(step->action, "timeout_ms", json_integer(0));
    }
    return read_branches(reader, node, step, error);
}

static bool read_if_element(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                            GError **error) {
    const HdYaml *selector = hd_yaml_get(node, "if_element");
    if (!hd_yaml_allow(node, HD_STRINGS("if_element", "then", "else", "timeout_ms"), error) ||
        !hd_yaml_allow(selector, HD_STRINGS(HD_SELECTOR_KEYS), error) ||
        !hd_yaml_read_int(node, "timeout_ms", 0, HD_ACTION_TIMEOUT_MAX_MS, &step->timeout_ms,
                          error) ||
        !(step->action = hd_action_from_yaml(reader, selector, "wait_for_element",
                                             HD_STRINGS(HD_SELECTOR_KEYS), error))) {
        return false;
    }
    json_object_set_new(step->action, "timeout_ms", json_integer(step->timeout_ms));
    return read_branches(reader, node, step, error);
}

static bool read_if_value(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                          GError **error) {
    char *subject = NULL;
    return hd_yaml_allow(node, HD_STRINGS("if_value", "then", "else", HD_TEST_KEYS), error) &&
           hd_flow_allow_new(reader->flow, node, HD_STRINGS(HD_TEST_KEYS), error) &&
           (subject = hd_flow_template_of_name(reader, hd_yaml_get(node, "if_value"), error)) &&
           (step->test = hd_test_parse(reader, node, subject, error)) &&
           read_branches(reader, node, step, error);
}

static bool read_for_each(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                          GError **error) {
    if (!hd_flow_has_row(reader) || reader->is_in_loop) {
        return hd_yaml_fail(node, error,
                            "only 'row' and 'verify' can have 'for_each', and not inside another");
    }
    HdFlowReader inner = *reader;
    inner.is_in_loop = true;
    reader->flow->has_lines = true;
    return hd_yaml_allow(node, HD_STRINGS("for_each", "steps", "between"), error) &&
           hd_yaml_match(hd_yaml_get(node, "for_each"), "line", "line", error) &&
           hd_yaml_require(node, "steps", error) &&
           (step->then = hd_steps_parse(&inner, hd_yaml_get(node, "steps"), error)) &&
           (step->otherwise = hd_steps_parse(&inner, hd_yaml_get(node, "between"), error));
}

static bool read_bindings(const HdFlowReader *reader, const HdYaml *map, json_t *bindings,
                          GError **error) {
    if (map && !hd_yaml_expect(map, HD_YAML_MAP, error)) {
        return false;
    }
    for (guint i = 0; map && i < map->children->len; i++) {
        const HdYaml *value = map->children->pdata[i];
        g_autofree char *name = hd_sheet_fold_name(value->key);
        g_autofree char *template = hd_flow_template(reader, value, error);
        if (!template) {
            return false;
        }
        json_object_set_new(bindings, name, json_string(template));
    }
    return true;
}

static GPtrArray *read_subflow(const HdFlowReader *reader, GBytes *bytes, GError **error) {
    g_autoptr(HdYaml) root = hd_flow_parse_yaml(reader->file_name, bytes, error);
    GPtrArray *steps = root && hd_yaml_allow(root, HD_STRINGS("version", "steps"), error) &&
                               hd_yaml_require(root, "version", error) &&
                               hd_yaml_require(root, "steps", error) &&
                               hd_yaml_match(hd_yaml_get(root, "version"), "2", "2", error)
                           ? hd_steps_parse(reader, hd_yaml_get(root, "steps"), error)
                           : NULL;
    if (!steps) {
        hd_flow_explain(reader->file_name, bytes, error);
    }
    return steps;
}

static char *path_beside(const char *file_name, const char *path) {
    const char *slash = g_path_is_absolute(path) ? NULL : strrchr(file_name, '/');
    return g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - file_name) : 0, file_name, path);
}

static bool read_include(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                         GError **error) {
    const char *name = "";
    g_autoptr(json_t) bindings = json_object();
    if (!hd_yaml_allow(node, HD_STRINGS("include", "with"), error) ||
        !hd_yaml_read_text(node, "include", ".+", "a file's name", &name, error) ||
        !read_bindings(reader, hd_yaml_get(node, "with"), bindings, error)) {
        return false;
    }
    if (reader->depth == MAX_INCLUDE_DEPTH || ++reader->growth->includes > MAX_INCLUDES) {
        return hd_yaml_fail(node, error,
                            "a flow includes at most %d sub-flows, %d deep: does %s include "
                            "itself?",
                            MAX_INCLUDES, MAX_INCLUDE_DEPTH, name);
    }
    g_autofree char *path = path_beside(reader->file_name, name);
    g_autoptr(GBytes) bytes = reader->load(path, HD_FLOW_MAX_BYTES, error);
    if (!bytes) {
        g_prefix_error(error, "%s: ", node->place);
        return false;
    }
    HdFlowReader inner = *reader;
    inner.file_name = path;
    inner.bindings = bindings;
    inner.depth++;
    return (step->then = read_subflow(&inner, bytes, error)) != NULL;
}

static bool read_reject(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                        GError **error) {
    return (reader->section == HD_SECTION_ROW ||
            hd_yaml_fail(node, error, "only 'row' can have 'reject'")) &&
           hd_yaml_allow(node, HD_STRINGS("reject"), error) &&
           hd_field_read_template(reader, node, "reject", &step->text, error);
}

static bool read_settle(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                        GError **error) {
    const char *outcome = "";
    bool ok = (reader->section == HD_SECTION_VERIFY ||
               hd_yaml_fail(node, error, "only 'verify' can have 'settle'")) &&
              hd_yaml_allow(node, HD_STRINGS("settle"), error) &&
              hd_yaml_read_text(node, "settle", "done|retry", "done or retry", &outcome, error);
    step->finds_row = g_str_equal(outcome, "done");
    return ok;
}

static bool read_step(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                      GError **error) {
    static const struct {
        const char *key;
        HdStepKind kind;
        bool (*read)(const HdFlowReader *, const HdYaml *, HdStep *, GError **);
    } kinds[] = {
        {"action", HD_STEP_ACTION, hd_step_read_action},
        {"if_text", HD_STEP_IF_SHOWN, read_if_text},
        {"if_element", HD_STEP_IF_SHOWN, read_if_element},
        {"if_value", HD_STEP_IF_VALUE, read_if_value},
        {"for_each", HD_STEP_FOR_EACH, read_for_each},
        {"include", HD_STEP_INCLUDE, read_include},
        {"reject", HD_STEP_REJECT, read_reject},
        {"settle", HD_STEP_SETTLE, read_settle},
    };
    if (++reader->growth->steps > MAX_STEPS) {
        return hd_yaml_fail(node, error, "a flow has at most %d steps", MAX_STEPS);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (hd_yaml_get(node, kinds[i].key)) {
            step->kind = kinds[i].kind;
            return hd_flow_allow_new(reader->flow, node,
                                     HD_STRINGS("if_element", "for_each", "include", "reject"),
                                     error) &&
                   kinds[i].read(reader, node, step, error);
        }
    }
    return hd_yaml_fail(node, error,
                        "a step needs 'action', 'if_text', 'if_element', 'if_value', 'for_each', "
                        "'include', 'reject' or 'settle', as in {action: key, text: Return}");
}

GPtrArray *hd_steps_parse(const HdFlowReader *reader, const HdYaml *list, GError **error) {
    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(free_step);
    if (list && !hd_yaml_expect(list, HD_YAML_LIST, error)) {
        return NULL;
    }
    for (guint i = 0; list && i < list->children->len; i++) {
        const HdYaml *node = list->children->pdata[i];
        HdStep *step = g_new0(HdStep, 1);
        step->place = g_strdup(node->place);
        g_ptr_array_add(steps, step);
        if (!read_step(reader, node, step, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&steps);
}

static void collect(const GPtrArray *steps, const char *action, const char *field, json_t *places) {
    for (guint i = 0; steps && i < steps->len; i++) {
        const HdStep *step = steps->pdata[i];
        const char *name = json_string_value(json_object_get(step->action, "action"));
        const char *value = json_string_value(json_object_get(step->action, field));
        if (value && (!action || g_str_equal(name, action)) && !json_object_get(places, value)) {
            json_object_set_new(places, value, hd_json_text(step->place, -1));
        }
        collect(step->then, action, field, places);
        collect(step->otherwise, action, field, places);
    }
}

json_t *hd_flow_collect(const HdFlow *flow, const char *action, const char *field) {
    json_t *places = json_object();
    for (HdSection section = 0; section < HD_SECTIONS; section++) {
        collect(flow->steps[section], action, field, places);
    }
    return places;
}
