#include "router/merge.h"
#include "tests/unit/unit.h"

static json_t *merge(const char *const *parts) {
    json_t *sum = json_object();
    for (; *parts; parts++) {
        g_autoptr(json_t) part = json_loads(*parts, 0, NULL);
        hd_merge_json(sum, part);
    }
    return sum;
}

static void assert_json(const json_t *value, const char *expected) {
    g_autofree char *text = hd_json_dump(value);
    assert_string_equal(text, expected);
}

static void numbers_add_up_and_lists_are_joined(void **state) {
    g_autoptr(json_t) sum = merge(HD_STRINGS(
        "{\"accel\":\"kvm\",\"desktops\":{\"running\":2},\"removed\":[1],\"next\":null}",
        "{\"accel\":\"tcg\",\"desktops\":{\"running\":3},\"removed\":[2],\"next\":\"b\"}"));
    assert_json(
        sum, "{\"accel\":\"kvm\",\"desktops\":{\"running\":5},\"removed\":[1,2],\"next\":\"b\"}");
}

static void assert_page(const char *one, const char *other, size_t limit, const char *expected) {
    g_autoptr(json_t) page = merge(HD_STRINGS(one, other));
    hd_merge_cut_page(page, limit);
    assert_json(page, expected);
}

static void a_page_goes_on_while_any_worker_has_more(void **state) {
    const char *last = "{\"items\":[{\"id\":\"b\"}],\"next\":null}";
    const char *first = "{\"items\":[{\"id\":\"a\"}],\"next\":null}";
    assert_page(last, first, 2, "{\"items\":[{\"id\":\"a\"},{\"id\":\"b\"}],\"next\":null}");
    assert_page(last, first, 1, "{\"items\":[{\"id\":\"a\"}],\"next\":\"a\"}");
    assert_page("{\"items\":[],\"next\":null}", "{\"items\":[{\"id\":\"a\"}],\"next\":\"a\"}", 1,
                "{\"items\":[{\"id\":\"a\"}],\"next\":\"a\"}");
}

static void the_samples_of_a_metric_stay_together(void **state) {
    const char text[] = "# HELP a A.\n# TYPE a gauge\na 1\n"
                        "# HELP b B.\n# TYPE b histogram\nb_sum{route=\"/ {x}\"} 2\n";
    g_autoptr(GBytes) part = g_bytes_new_static(text, strlen(text));
    g_autoptr(json_t) families = json_object();
    hd_merge_metrics(families, "one", part);
    hd_merge_metrics(families, "two", part);
    g_autoptr(GBytes) merged = hd_merge_metrics_text(families);
    assert_string_equal(g_bytes_get_data(merged, NULL),
                        "# HELP a A.\n# TYPE a gauge\na{worker=\"one\"} 1\na{worker=\"two\"} 1\n"
                        "# HELP b B.\n# TYPE b histogram\n"
                        "b_sum{worker=\"one\",route=\"/ {x}\"} 2\n"
                        "b_sum{worker=\"two\",route=\"/ {x}\"} 2\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_add_up_and_lists_are_joined),
        cmocka_unit_test(a_page_goes_on_while_any_worker_has_more),
        cmocka_unit_test(the_samples_of_a_metric_stay_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
