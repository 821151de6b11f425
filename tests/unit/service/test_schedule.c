/* When a job starts. */
#include "tests/unit/unit.h"

#include "common/clock.h"
#include "service/jobs/schedule.h"

/* The starts that follow `after`, in UTC without the year's first digits and the seconds. */
static void assert_starts(const char *text, const char *zone_name, const char *after,
                          const char *expected) {
    HdSchedule schedule;
    int64_t time_ms;
    g_autoptr(GTimeZone) zone = hd_time_zone_find(zone_name, NULL);
    assert_non_null(zone);
    assert_true(hd_schedule_parse(text, &schedule, NULL));
    assert_true(hd_clock_parse(after, &time_ms));
    g_autoptr(GString) starts = g_string_new(NULL);
    while (starts->len < strlen(expected)) {
        time_ms = hd_schedule_next(&schedule, zone, time_ms);
        g_autofree char *time = hd_clock_format(time_ms);
        g_string_append_printf(starts, "%s%.14s", starts->len ? " " : "", time + 2);
    }
    assert_string_equal(starts->str, expected);
}

static void lists_ranges_steps_and_names_are_cron_s(void **state) {
    assert_starts("10-50/20  6,18 * * *", "UTC", "2027-01-01T06:10:00Z",
                  "27-01-01T06:30 27-01-01T06:50 27-01-01T18:10");
    assert_starts("0 2 * JAN mon-fri", "Asia/Kathmandu", "2027-01-28",
                  "27-01-28T20:15 28-01-02T20:15");
    assert_starts("0 0 * * 7", "UTC", "2027-01-01", "27-01-03T00:00");
    assert_starts("0 0 13 * fri", "UTC", "2027-01-02", "27-01-08T00:00 27-01-13T00:00");
    assert_starts("0 0 29 2 *", "UTC", "2096-03-01", "04-02-29T00:00");
}

static void a_time_that_the_clocks_skip_starts_later(void **state) {
    assert_starts("30 2 * * *", "Europe/Berlin", "2027-03-27",
                  "27-03-27T01:30 27-03-28T01:30 27-03-29T00:30");
    assert_starts("30 2,3 * * *", "Europe/Berlin", "2027-03-28", "27-03-28T01:30 27-03-29T00:30");
    assert_starts("0 0 * * *", "America/Havana", "2024-03-09",
                  "24-03-09T05:00 24-03-10T05:00 24-03-11T04:00");
}

static void a_time_that_the_clocks_repeat_starts_once_unless_it_is_hourly(void **state) {
    assert_starts("30 2 * * *", "Europe/Berlin", "2027-10-30",
                  "27-10-30T00:30 27-10-31T00:30 27-11-01T01:30");
    assert_starts("30 * * * *", "Europe/Berlin", "2027-10-31",
                  "27-10-31T00:30 27-10-31T01:30 27-10-31T02:30");
}

static void mistakes_are_refused(void **state) {
    static const char *const texts[] = {
        "",
        "* * * *",
        "* * * * * *",
        "60 * * * *",
        "* * 0 * *",
        "5-1 * * * *",
        "1,, * * * *",
        "*/0 * * * *",
        "5/2 * * * *",
        "* * * mon *",
        "-1 * * * *",
        "*-5 * * * *",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        HdSchedule schedule;
        assert_false(hd_schedule_parse(texts[i], &schedule, NULL));
    }
    assert_null(hd_time_zone_find("Europe", NULL));
    assert_null(hd_time_zone_find("/etc/localtime", NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_ranges_steps_and_names_are_cron_s),
        cmocka_unit_test(a_time_that_the_clocks_skip_starts_later),
        cmocka_unit_test(a_time_that_the_clocks_repeat_starts_once_unless_it_is_hourly),
        cmocka_unit_test(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
