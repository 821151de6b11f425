/* When a job starts: the five fields of a crontab line, in a time zone. */
#pragma once

#include "common/error.h"

#define HD_SCHEDULE_MAX_BYTES 256

/* Each member is a set of numbers, as bits. */
typedef struct {
    uint64_t minutes, hours, days, months, weekdays; /* Sunday is 0 */
    bool takes_either_day; /* a day of the month or of the week, as cron does if both are given */
} HdSchedule;

bool hd_schedule_parse(const char *text, HdSchedule *schedule, GError **error);

/* By its IANA name. */
GTimeZone *hd_time_zone_find(const char *name, GError **error);

/* The first start after `after_ms`, or 0 if it names no day that exists. A time that a clock change
 * skips starts that much later. One that it repeats starts once, unless every hour is named. */
int64_t hd_schedule_next(const HdSchedule *schedule, GTimeZone *zone, int64_t after_ms);
