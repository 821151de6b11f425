/* A job's schedule, and the starts that it gives round a clock change. */
#include "service/jobs/schedule.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    g_autofree char *text = copy_text(input);
    GError *error = NULL;
    HdSchedule schedule;
    if (!check_outcome(hd_schedule_parse(text, &schedule, &error), &error)) {
        return;
    }
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier("CET-1CEST,M3.5.0,M10.5.0/3");
    int64_t after_ms = 1824942600000; /* 02:30 on 31 October 2027, the first time */
    int64_t next_ms = hd_schedule_next(&schedule, zone, after_ms);
    g_assert_true(next_ms == 0 || next_ms > after_ms);
}
