#include "flows/date.h"
#include "flows/number.h"
#include "tests/unit/unit.h"

static void assert_starts(const char *text, const char *start) {
    if (!g_str_has_prefix(text, start)) {
        fail_msg("expected \"%s\", got \"%s\"", start, text);
    }
}

static void numbers_are_read_exactly_or_refused(void **state) {
    static const struct {
        const char *text;
        char decimal;
        const char *expected;
    } cases[] = {
        {"12,50", ',', "12.5"},
        {"1.234.567,8", ',', "1234567.8"},
        {"1.234", ',', "1234"},
        {"1\u202f234,5 €", ',', "1234.5"},
        {"($1,234.50)", '.', "-1234.5"},
        {"1'234.5-", '.', "-1234.5"},
        {"\u22120.5", '.', "-0.5"},
        {"+.5", '.', "0.5"},
        {"-0", '.', "0"},
        {"12,50", 0, "12.5"},
        {"0.125", 0, "0.125"},
        {"1,234.5", 0, "1234.5"},
        {"99999999999999999999.999999999999", '.', "99999999999999999999.999999999999"},
        {"1.234", 0, "is ambiguous, as its mark"},
        {"12.50", ',', "is not a number with a decimal comma"},
        {"0.125", ',', "is not a number with a decimal comma"},
        {"1234.567", ',', "is not a number with a decimal comma"},
        {"12,50", '.', "is not a number with a decimal point"},
        {"1,2345", '.', "is not a number with a decimal point"},
        {"12 50", '.', "is not a number"},
        {"1e3", '.', "is not a number"},
        {"19%", '.', "is not a number"},
        {"--1", '.', "is not a number"},
        {"(1", '.', "is not a number"},
        {"1)", '.', "is not a number"},
        {"12,", ',', "is not a number"},
        {"-", '.', "is not a number"},
        {"100000000000000000000", '.', "has more than 20 digits"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        HdNumber number;
        const char *problem = hd_number_parse(cases[i].text, cases[i].decimal, &number, NULL);
        if (problem) {
            assert_starts(problem, cases[i].expected);
        } else {
            g_autofree char *plain = hd_number_format(number, HD_NUMBER_PLAIN('.'));
            assert_string_equal(plain, cases[i].expected);
        }
    }
}

static void numbers_are_written_in_a_spreadsheets_notation(void **state) {
    static const char *const cases[][3] = {
        {"12.5", "0.00", "12.50"},   {"12.5", "0,0##", "12,5"},
        {"12", "0.#", "12"},         {"-1234567.5", "#.##0,00", "-1.234.567,50"},
        {"123", "#,##0", "123"},     {"7", "00000", "00007"},
        {"-0.005", "0.00", "-0.01"}, {"-0.004", "0.00", "0.00"},
    };
    HdNumberFormat format;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        HdNumber number;
        assert_null(hd_number_parse(cases[i][0], '.', &number, NULL));
        assert_true(hd_number_format_parse(cases[i][1], &format));
        g_autofree char *text = hd_number_format(number, format);
        assert_string_equal(text, cases[i][2]);
    }
    static const char *const wrong[] = {"", "%.2f", "0.", "#,##0,00", "0.#0", "0.0000000000000"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        assert_false(hd_number_format_parse(wrong[i], &format));
    }
}

static void dates_are_read_in_one_way_or_refused(void **state) {
    static const char *const cases[][3] = {
        {"2024-02-01", "mdy", "2024-02-01 00:00:00"},
        {"2024-02-01T13:05:09.5", NULL, "2024-02-01 13:05:09"},
        {"20240201", NULL, "2024-02-01 00"},
        {"01022024", "dmy", "2024-02-01 00"},
        {"1.2.2024", NULL, "2024-02-01 00"},
        {"13/02/2024", NULL, "2024-02-13 00"},
        {"2/13/2024 12:05 AM", NULL, "2024-02-13 00:05"},
        {"02/02/2024", NULL, "2024-02-02 00"},
        {"01/02/2024", "mdy", "2024-01-02 00"},
        {"01/02/24", "dmy", "2024-02-01 00"},
        {"1-Feb-2024", NULL, "2024-02-01 00"},
        {"February 1, 2024", "dmy", "2024-02-01 00"},
        {"01/02/2024", NULL, "is ambiguous"},
        {"01.02.24", NULL, "is ambiguous"},
        {"30.02.2024", NULL, "is not a date"},
        {"13/02/2024", "mdy", "is not a date"},
        {"01.02.202", "dmy", "is not a date"},
        {"01.02.20245", NULL, "is not a date"},
        {"45323", NULL, "is not a date"},
        {"2024-02-01T23:00:00+09:00", NULL, "is not a date"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *problem = NULL;
        g_autoptr(GDateTime) date = hd_date_parse(cases[i][0], cases[i][1], &problem);
        g_autofree char *text = date ? g_date_time_format(date, "%F %T") : g_strdup(problem);
        assert_starts(text, cases[i][2]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_exactly_or_refused),
        cmocka_unit_test(numbers_are_written_in_a_spreadsheets_notation),
        cmocka_unit_test(dates_are_read_in_one_way_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
