/* Tests of a value, for `if_value` and for rows that are no data. */
#include "flows/flow_private.h"
#include "flows/sheet.h"

#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdTest, hd_test_free)

static void clear_operand(void *operand) {
    g_free(((HdOperand *)operand)->template);
}

static const HdOperand *operand_at(const HdTest *test, guint index) {
    return &g_array_index(test->operands, HdOperand, index);
}

static bool add_operand(const HdFlowReader *reader, const HdYaml *node, HdTest *test,
                        GError **error) {
    char *template = hd_flow_template(reader, node, error);
    if (!template) {
        return false;
    }
    HdOperand operand = hd_flow_operand(reader->flow, template);
    g_array_append_val(test->operands, operand);
    HdNumber number;
    bool is_literal = g_str_equal(template, node->text);
    return test->kind == HD_TEST_EQUALS || !is_literal ||
           (!hd_number_parse(template, '.', &number, NULL) && !strchr(template, ',')) ||
           hd_yaml_fail(node, error, "'%s' must be a number such as 1250.5", node->key);
}

static bool read_operands(const HdFlowReader *reader, const HdYaml *node, HdTest *test,
                          GError **error) {
    if (test->kind != HD_TEST_EQUALS || node->kind != HD_YAML_LIST) {
        return add_operand(reader, node, test, error);
    }
    for (guint i = 0; i < node->children->len; i++) {
        if (!add_operand(reader, node->children->pdata[i], test, error)) {
            return false;
        }
    }
    return true;
}

HdTest *hd_test_parse(const HdFlowReader *reader, const HdYaml *map, char *subject,
                      GError **error) {
    static const char *const keys[] = {[HD_TEST_EQUALS] = HD_TEST_KEYS};
    g_autoptr(HdTest) test = g_new0(HdTest, 1);
    test->operands = g_array_new(FALSE, FALSE, sizeof(HdOperand));
    g_array_set_clear_func(test->operands, clear_operand);
    HdOperand first = hd_flow_operand(reader->flow, subject);
    g_array_append_val(test->operands, first);
    for (HdTestKind kind = HD_TEST_EQUALS; kind < G_N_ELEMENTS(keys); kind++) {
        const HdYaml *node = hd_yaml_get(map, keys[kind]);
        if (node && test->kind != HD_TEST_FILLED) {
            hd_yaml_blame(node, error, "give either '%s' or '%s'", keys[test->kind], keys[kind]);
            return NULL;
        }
        test->kind = node ? kind : test->kind;
        if (node && !(kind == HD_TEST_MATCHES
                          ? hd_field_read_pattern(map, keys[kind], true, &test->pattern, error)
                          : read_operands(reader, node, test, error))) {
            return NULL;
        }
    }
    return g_steal_pointer(&test);
}

void hd_test_free(HdTest *test) {
    g_array_unref(test->operands);
    g_clear_pointer(&test->pattern, g_regex_unref);
    g_free(test);
}

bool hd_test_is_known_beforehand(const HdTest *test) {
    for (guint i = 0; i < test->operands->len; i++) {
        if (operand_at(test, i)->is_read) {
            return false;
        }
    }
    return true;
}

static bool to_number(const HdOperand *operand, const char *text, HdNumber *number,
                      GError **error) {
    const char *problem = hd_number_parse(text, operand->decimal, number, NULL);
    g_autofree char *start = problem ? hd_sheet_abridge(text) : NULL;
    return !problem || hd_fail(error, HD_ERROR_CONFLICT, "\"%s\" %s", start, problem);
}

static bool compare(const HdTest *test, const char *value, const HdOperand *other,
                    const HdScope *scope, bool *holds, GError **error) {
    const HdOperand *subject = operand_at(test, 0);
    g_autofree char *text = hd_flow_fill(other->template, scope);
    HdNumber first, second;
    if (test->kind == HD_TEST_EQUALS) {
        bool are_numbers = (subject->is_number || other->is_number) &&
                           to_number(subject, value, &first, NULL) &&
                           to_number(other, text, &second, NULL);
        *holds = are_numbers ? first == second : hd_sheet_is_same_text(value, text);
        return true;
    }
    if (hd_sheet_is_blank(value) || hd_sheet_is_blank(text)) {
        return true;
    }
    if (!to_number(subject, value, &first, error) || !to_number(other, text, &second, error)) {
        return false;
    }
    *holds = test->kind == HD_TEST_ABOVE ? first > second : first < second;
    return true;
}

static bool try_value(const HdTest *test, const char *value, const HdScope *scope, bool *holds,
                      GError **error) {
    g_autofree char *trimmed = hd_sheet_trim(value);
    *holds = test->pattern ? g_regex_match(test->pattern, trimmed, 0, NULL)
                           : test->kind == HD_TEST_FILLED && *trimmed;
    for (guint i = 1; !*holds && i < test->operands->len; i++) {
        if (!compare(test, trimmed, operand_at(test, i), scope, holds, error)) {
            return false;
        }
    }
    return true;
}

bool hd_test_try(const HdTest *test, const HdScope *scope, bool *holds, GError **error) {
    g_autofree char *value = hd_flow_fill(operand_at(test, 0)->template, scope);
    return try_value(test, value, scope, holds, error);
}

bool hd_row_pattern_fits(const HdRowPattern *pattern, const char *cell) {
    bool holds = false;
    return try_value(pattern->test, cell, NULL, &holds, NULL) && holds;
}
