#include "common/clock.h"
#include "tests/unit/unit.h"

static void whatever_is_read_can_be_written(void **state) {
    static const char *const cases[][2] = {
        {"2026-01-31", "2026-01-31T00:00:00.000Z"},
        {"2026-01-31T13:00:00.123+01:00", "2026-01-31T12:00:00.123Z"},
        {"1969-12-31T23:59:59.5Z", "1970-01-01T00:00:00.000Z"},
        {"9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999Z"},
        {"9999-12-31T23:00:00-05:00", "9999-12-31T23:59:59.999Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t time_ms = 0;
        assert_true(hd_clock_parse(cases[i][0], &time_ms));
        g_autofree char *text = hd_clock_format(time_ms);
        assert_string_equal(text, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(whatever_is_read_can_be_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
