/* {{Name}} in a step's text. "{{{{" stands for two braces. In a template, each name stands between
 * two MARKs, as the flow first spelt it. */
#include "flows/flow_private.h"
#include "flows/sheet.h"

#include <string.h>

#define MARK "\x1f"

enum {
    MAX_TEXT_BYTES = 16 << 20, /* of all templates */
};

static bool is_same_name(const char *folded, const char *name) {
    g_autofree char *other = hd_sheet_fold_name(name);
    return g_str_equal(folded, other);
}

static HdColumn *find_column(const HdFlow *flow, const char *name, guint *index) {
    g_autofree char *wanted = hd_sheet_fold_name(name);
    for (*index = 0; *index < flow->columns->len; ++*index) {
        HdColumn *column = flow->columns->pdata[*index];
        if (is_same_name(wanted, column->name)) {
            return column;
        }
    }
    return NULL;
}

static const char *find_reading(const HdFlow *flow, const char *name) {
    g_autofree char *wanted = hd_sheet_fold_name(name);
    const char *known;
    json_t *is_of_row;
    json_object_foreach (flow->names, known, is_of_row) {
        if (is_same_name(wanted, known)) {
            return known;
        }
    }
    return NULL;
}

static bool check_name(const HdYaml *node, const char *name, GError **error) {
    return (!hd_sheet_is_blank(name) && !strstr(name, MARK)) ||
           hd_yaml_fail(node, error, "a column's name is missing");
}

bool hd_flow_use_column(HdFlow *flow, const HdYaml *node, const char *name, guint *index,
                        GError **error) {
    if (!check_name(node, name, error)) {
        return false;
    }
    if (find_reading(flow, name)) {
        return hd_yaml_fail(node, error, "a step reads into \"%s\", so it is no column", name);
    }
    if (find_column(flow, name, index)) {
        return true;
    }
    HdColumn *column = g_new0(HdColumn, 1);
    column->name = g_strstrip(g_strdup(name));
    g_ptr_array_add(flow->columns, column);
    return flow->columns->len <= HD_FLOW_MAX_COLUMNS ||
           hd_yaml_fail(node, error, "a flow uses at most %d columns", HD_FLOW_MAX_COLUMNS);
}

char *hd_flow_declare(const HdFlowReader *reader, const HdYaml *node, GError **error) {
    HdFlow *flow = reader->flow;
    guint index = 0;
    if (!hd_yaml_match(node, "[^{}\\p{Cc}]+", "a name, without braces", error) ||
        !check_name(node, node->text, error)) {
        return NULL;
    }
    const char *known = find_reading(flow, node->text);
    if (known && json_is_true(json_object_get(flow->names, known)) == hd_flow_has_row(reader)) {
        return g_strdup(known);
    }
    if (known) {
        hd_yaml_blame(node, error, "\"%s\" is read both for a row and outside the rows", known);
    } else if (find_column(flow, node->text, &index)) {
        hd_yaml_blame(node, error,
                      "\"%s\" is a column, or is used before it is read: read into another name",
                      node->text);
    } else if (json_object_size(flow->names) == HD_FLOW_MAX_COLUMNS) {
        hd_yaml_blame(node, error, "a flow reads into at most %d names", HD_FLOW_MAX_COLUMNS);
    } else {
        json_object_set_new(flow->names, node->text, json_boolean(hd_flow_has_row(reader)));
        return g_strdup(node->text);
    }
    return NULL;
}

static bool append_name(const HdFlowReader *reader, const HdYaml *node, const char *name,
                        GString *template, GError **error) {
    HdFlow *flow = reader->flow;
    g_autofree char *folded = hd_sheet_fold_name(name);
    const char *bound = json_string_value(json_object_get(reader->bindings, folded));
    if (bound) {
        g_string_append(template, bound);
        reader->growth->text_bytes += strlen(bound);
        return reader->growth->text_bytes <= MAX_TEXT_BYTES ||
               hd_yaml_fail(node, error, "with its sub-flows, the flow has over %d MiB of text",
                            MAX_TEXT_BYTES >> 20);
    }
    const char *known = find_reading(flow, name);
    if (!hd_flow_has_row(reader) &&
        !(known && json_is_false(json_object_get(flow->names, known)))) {
        return hd_yaml_fail(node, error, "{{%s}} has a value only in the steps of 'row'%s", name,
                            flow->version > 1 ? " and 'verify'" : "");
    }
    guint index = 0;
    if (!known && !hd_flow_use_column(flow, node, name, &index, error)) {
        return false;
    }
    if (!known) {
        HdColumn *column = flow->columns->pdata[index];
        column->is_of_whole_row |= !reader->is_in_loop;
        known = column->name;
    }
    g_string_append_printf(template, MARK "%s" MARK, known);
    return true;
}

/* Copies plain text to `plain` up to the next placeholder, and gives that one's name. At the end it
 * gives NULL, and leaves `*text` on a placeholder that is not closed. */
static char *next_name(const char **text, GString *plain) {
    const char *at = *text;
    while (*at && (strncmp(at, "{{", 2) != 0 || at[2] == '{')) {
        bool is_escape = strncmp(at, "{{{{", 4) == 0;
        g_string_append_len(plain, at, is_escape ? 2 : 1);
        at += is_escape ? 4 : 1;
    }
    const char *end = strstr(at, "}}");
    *text = end ? end + 2 : at;
    return end ? g_strndup(at + 2, (size_t)(end - at - 2)) : NULL;
}

char *hd_flow_template(const HdFlowReader *reader, const HdYaml *node, GError **error) {
    if (!hd_yaml_expect(node, HD_YAML_TEXT, error)) {
        return NULL;
    }
    if (strstr(node->text, MARK)) {
        hd_yaml_blame(node, error, "this has the control character U+001F");
        return NULL;
    }
    g_autoptr(GString) template = g_string_new(NULL);
    const char *rest = node->text;
    for (;;) {
        g_autofree char *name = next_name(&rest, template);
        if (!name) {
            break;
        }
        if (!append_name(reader, node, name, template, error)) {
            return NULL;
        }
    }
    if (*rest) {
        hd_yaml_blame(node, error,
                      "\"{{\" is never closed; for the braces themselves, write \"{{{{\"");
        return NULL;
    }
    return g_strdup(template->str);
}

char *hd_flow_template_of_name(const HdFlowReader *reader, const HdYaml *node, GError **error) {
    g_autoptr(GString) template = g_string_new(NULL);
    return hd_yaml_match(node, "[^{}]+", "a column's name, without braces", error) &&
                   append_name(reader, node, node->text, template, error)
               ? g_strdup(template->str)
               : NULL;
}

HdOperand hd_flow_operand(const HdFlow *flow, char *template) {
    g_auto(GStrv) parts = g_strsplit(template, MARK, -1);
    guint count = g_strv_length(parts), index = 0;
    HdOperand operand = {template, .decimal = count <= 1 ? '.' : '\0'};
    for (guint i = 1; i < count; i += 2) {
        operand.is_read |= json_object_get(flow->names, parts[i]) != NULL;
    }
    const HdColumn *column =
        count == 3 && !*parts[0] && !*parts[2] ? find_column(flow, parts[1], &index) : NULL;
    if (column && column->type == HD_COLUMN_NUMBER) {
        operand.is_number = true;
        operand.decimal =
            (char)(column->has_number_format ? column->number_format.decimal : column->decimal);
    }
    return operand;
}

const char *hd_scope_look_up(const HdScope *scope, const char *name) {
    const json_t *const places[] = {scope->line, scope->values, scope->read, scope->run_read};
    const json_t *value = NULL;
    for (size_t i = 0; !value && i < G_N_ELEMENTS(places); i++) {
        value = json_object_get(places[i], name);
    }
    if (json_is_array(value)) {
        value = json_array_get(value, scope->line ? scope->line_index : json_array_size(value) - 1);
    }
    return json_is_string(value) ? json_string_value(value) : "";
}

char *hd_flow_fill(const char *template, const HdScope *scope) {
    g_auto(GStrv) parts = g_strsplit(template, MARK, -1);
    GString *filled = g_string_new(NULL);
    for (size_t i = 0; parts[i]; i++) {
        g_string_append(filled, i % 2 == 0 ? parts[i]
                                : scope    ? hd_scope_look_up(scope, parts[i])
                                           : "?");
    }
    return g_string_free(filled, FALSE);
}

bool hd_flow_field_takes_values(const char *action, const char *field) {
    if (!action ||
        g_strv_contains(HD_STRINGS("click_element", "wait_for_element", "read_elements"), action)) {
        return g_strv_contains(HD_STRINGS("name", "label", "window"), field);
    }
    return g_str_equal(field, "text")
               ? g_strv_contains(HD_STRINGS("type", "wait_for_text", "click_text"), action)
               : g_strv_contains(HD_STRINGS("title", "message"), field);
}

/* Of an action, or of the selector in one. */
static json_t *fill_fields(json_t *fields, const HdScope *scope) {
    json_t *filled = json_copy(fields);
    const char *action = json_string_value(json_object_get(fields, "action"));
    const char *field;
    json_t *value;
    json_object_foreach (fields, field, value) {
        if (json_is_object(value)) {
            json_object_set_new(filled, field, fill_fields(value, scope));
        } else if (hd_flow_field_takes_values(action, field)) {
            g_autofree char *text = hd_flow_fill(json_string_value(value), scope);
            json_object_set_new(filled, field, json_string(text));
        }
    }
    return filled;
}

json_t *hd_flow_fill_action(const HdStep *step, const HdScope *scope) {
    return fill_fields(step->action, scope);
}
