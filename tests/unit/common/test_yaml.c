#include "common/yaml.h"
#include "tests/unit/unit.h"

static json_t *parse(const char *text, GError **error) {
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));
    return hd_yaml_parse_json("a.yaml", bytes, error);
}

static void assert_reads_as(const char *yaml, const char *expected) {
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) json = parse(yaml, &error);
    assert_no_error(error);
    g_autofree char *text = hd_json_dump(json);
    assert_string_equal(text, expected);
}

static void only_plain_text_becomes_a_literal(void **state) {
    assert_reads_as("[1, '1', true, \"true\", null, no, 007]",
                    "[1,\"1\",true,\"true\",null,\"no\",\"007\"]");
}

static void aliases_repeat_a_value_and_a_merge_yields_to_the_map(void **state) {
    assert_reads_as("a: &m {x: &n 1, y: 2}\nb: {y: 3, <<: *m}\nc: [*n]\n",
                    "{\"a\":{\"x\":1,\"y\":2},\"b\":{\"y\":3,\"x\":1},\"c\":[1]}");
}

static void an_alias_needs_a_finished_anchor(void **state) {
    GError *error = NULL;
    assert_null(parse("a: &m\n  b: *m\n", &error));
    assert_error(&error, HD_ERROR_INVALID_RECIPE, "a.yaml:2: no anchor has this name");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_plain_text_becomes_a_literal),
        cmocka_unit_test(aliases_repeat_a_value_and_a_merge_yields_to_the_map),
        cmocka_unit_test(an_alias_needs_a_finished_anchor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
