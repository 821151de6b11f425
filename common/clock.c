#include "common/clock.h"

#include <glib.h>

/* The end of the year 9999, which is the last that GLib knows. */
#define MAX_TIME_MS INT64_C(253402300799999)

int64_t hd_clock_now_ms(void) {
    return g_get_real_time() / 1000;
}

char *hd_clock_format(int64_t time_ms) {
    time_ms = CLAMP(time_ms, 0, MAX_TIME_MS);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_ms / 1000);
    g_autofree char *seconds = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S");
    return g_strdup_printf("%s.%03dZ", seconds, (int)(time_ms % 1000));
}

bool hd_clock_parse(const char *text, int64_t *time_ms) {
    bool is_date = strlen(text) == strlen("2026-01-31");
    g_autofree char *whole = g_strconcat(text, is_date ? "T00:00:00Z" : "", NULL);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, NULL);
    if (time) {
        *time_ms =
            g_date_time_to_unix(time) * 1000 + (g_date_time_get_microsecond(time) + 1) / 1000;
    }
    return time != NULL;
}

int64_t hd_deadline_after_ms(int64_t duration_ms) {
    return g_get_monotonic_time() + duration_ms * 1000;
}
