/* Reading a flow's rules for its columns and rows. */
#include "flows/flow_private.h"

void hd_column_free(void *data) {
    HdColumn *column = data;
    g_free(column->name);
    g_clear_pointer(&column->pattern, g_regex_unref);
    json_decref(column->choices);
    g_free(column->date_format);
    g_free(column->date_order);
    g_free(column);
}

void hd_row_pattern_free(void *data) {
    HdRowPattern *pattern = data;
    g_clear_pointer(&pattern->test, hd_test_free);
    g_free(pattern);
}

static bool read_choices(HdColumn *column, const HdYaml *node, GError **error) {
    if (node->children->len == 0) {
        return hd_yaml_fail(node, error,
                            "'choices' must be a list of values, or a map from each value to what "
                            "is typed for it");
    }
    column->choices = json_object();
    for (guint i = 0; i < node->children->len; i++) {
        const HdYaml *choice = node->children->pdata[i];
        if (!hd_yaml_expect(choice, HD_YAML_TEXT, error)) {
            return false;
        }
        json_object_set_new(column->choices, choice->key ? choice->key : choice->text,
                            json_string(choice->text));
    }
    return true;
}

static bool read_text_rules(HdColumn *column, const HdYaml *node, GError **error) {
    const HdYaml *choices = hd_yaml_get(node, "choices");
    return hd_yaml_allow(node, HD_STRINGS("type", "required", "pattern", "choices", "line_breaks"),
                         error) &&
           hd_field_read_switch(node, "line_breaks", &column->has_line_breaks, error) &&
           (!choices || read_choices(column, choices, error));
}

static bool read_number_rules(HdColumn *column, const HdYaml *node, GError **error) {
    const char *decimal = "", *format = NULL;
    if (!hd_yaml_allow(node, HD_STRINGS("type", "required", "pattern", "decimal", "format"),
                       error) ||
        !hd_yaml_read_text(node, "decimal", "[.,]", "\".\" or \",\"", &decimal, error) ||
        !hd_yaml_read_text(node, "format", ".*", "text", &format, error)) {
        return false;
    }
    column->type = HD_COLUMN_NUMBER;
    column->decimal = *decimal;
    column->has_number_format = format != NULL;
    return !format || hd_number_format_parse(format, &column->number_format) ||
           hd_yaml_fail(hd_yaml_get(node, "format"), error,
                        "'format' must be like \"0.00\", \"0,0##\" or \"#,##0.00\", not '%s'",
                        format);
}

static bool read_date_rules(HdColumn *column, const HdYaml *node, GError **error) {
    const char *order = NULL, *format = "%Y-%m-%d";
    if (!hd_yaml_allow(node, HD_STRINGS("type", "required", "pattern", "order", "format"), error) ||
        !hd_yaml_read_text(node, "order", "dmy|mdy|ymd", "dmy, mdy or ymd", &order, error) ||
        !hd_yaml_read_text(node, "format", "([^%\\p{Cc}]{0,20}%-?[YymdbBjHIMSp]){1,12}[^%\\p{Cc}]*",
                           "like \"%d.%m.%Y\"", &format, error)) {
        return false;
    }
    column->type = HD_COLUMN_DATE;
    column->date_order = g_strdup(order);
    column->date_format = g_strdup(format);
    return true;
}

static bool read_column(HdFlow *flow, const HdYaml *node, GError **error) {
    guint index = 0, count = flow->columns->len;
    const char *type = "text";
    if (!hd_yaml_expect(node, HD_YAML_MAP, error) ||
        !hd_flow_use_column(flow, node, node->key, &index, error) ||
        !hd_yaml_read_text(node, "type", "text|number|date", "text, number or date", &type,
                           error)) {
        return false;
    }
    if (index < count) {
        return hd_yaml_fail(node, error, "the column \"%s\" is given twice", node->key);
    }
    HdColumn *column = flow->columns->pdata[index];
    return (g_str_equal(type, "number") ? read_number_rules
            : g_str_equal(type, "date") ? read_date_rules
                                        : read_text_rules)(column, node, error) &&
           hd_field_read_switch(node, "required", &column->is_required, error) &&
           hd_field_read_pattern(node, "pattern", true, &column->pattern, error);
}

bool hd_columns_parse(HdFlow *flow, const HdYaml *root, GError **error) {
    const HdYaml *map = hd_yaml_get(root, "columns");
    bool ok = !map || hd_yaml_expect(map, HD_YAML_MAP, error);
    for (guint i = 0; ok && map && i < map->children->len; i++) {
        ok = read_column(flow, map->children->pdata[i], error);
    }
    return ok;
}

static bool read_column_name(HdFlow *flow, const HdYaml *node, guint *index, GError **error) {
    return hd_yaml_expect(node, HD_YAML_TEXT, error) &&
           hd_flow_use_column(flow, node, node->text, index, error);
}

static bool read_row_pattern(const HdFlowReader *reader, const HdYaml *node, HdRowPattern *pattern,
                             GError **error) {
    const HdYaml *column = hd_yaml_get(node, "column");
    guint index = 0;
    if (!hd_yaml_allow(node, HD_STRINGS("column", "equals", "matches"), error) ||
        (column && !read_column_name(reader->flow, column, &index, error)) ||
        !(pattern->test = hd_test_parse(reader, node, g_strdup(""), error))) {
        return false;
    }
    pattern->column = column ? (int)index : -1;
    return pattern->test->kind != HD_TEST_FILLED ||
           hd_yaml_fail(node, error, "give 'equals' or 'matches'");
}

static bool read_control_total(const HdFlowReader *reader, const HdYaml *node, GError **error) {
    HdFlow *flow = reader->flow;
    flow->total_row = g_new0(HdRowPattern, 1);
    if (!hd_yaml_allow(node, HD_STRINGS("column", "row"), error) ||
        !hd_yaml_require(node, "column", error) || !hd_yaml_require(node, "row", error) ||
        !read_column_name(flow, hd_yaml_get(node, "column"), &flow->total_column, error) ||
        !read_row_pattern(reader, hd_yaml_get(node, "row"), flow->total_row, error)) {
        return false;
    }
    const HdColumn *column = flow->columns->pdata[flow->total_column];
    return column->type == HD_COLUMN_NUMBER ||
           hd_yaml_fail(node, error, "the column \"%s\" needs 'type: number' to be added up",
                        column->name);
}

bool hd_row_patterns_parse(const HdFlowReader *reader, const HdYaml *root, GError **error) {
    const HdYaml *list = hd_yaml_get(root, "ignore");
    const HdYaml *total = hd_yaml_get(root, "control_total");
    bool ok = !list || hd_yaml_expect(list, HD_YAML_LIST, error);
    reader->flow->ignored = list ? g_ptr_array_new_with_free_func(hd_row_pattern_free) : NULL;
    for (guint i = 0; ok && list && i < list->children->len; i++) {
        HdRowPattern *pattern = g_new0(HdRowPattern, 1);
        g_ptr_array_add(reader->flow->ignored, pattern);
        ok = read_row_pattern(reader, list->children->pdata[i], pattern, error);
    }
    return ok && (!total || read_control_total(reader, total, error));
}
