/* Wall time is milliseconds since the Unix epoch. Logic that depends on it takes `now_ms` as an
 * argument, so tests choose the time. Deadlines are microseconds on the monotonic clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HD_NO_DEADLINE INT64_MAX

int64_t hd_clock_now_ms(void);

/* RFC 3339 in UTC with milliseconds, held to the years 1970 to 9999. The caller frees it. */
char *hd_clock_format(int64_t time_ms);

/* Reads RFC 3339, or a date alone as its first moment in UTC. */
bool hd_clock_parse(const char *text, int64_t *time_ms);

int64_t hd_deadline_after_ms(int64_t duration_ms);
