#include "service/jobs/schedule.h"

#include <string.h>

#define ZONES_DIRECTORY "/usr/share/zoneinfo"

enum {
    DAY_S = 24 * 60 * 60,
    EVERY_HOUR = (1 << 24) - 1,
    MAX_DAYS_APART = 40 * 366, /* of two 29ths of February on one day of the week */
};

typedef struct {
    const char *name;
    unsigned min, max;
    const char *words; /* of three letters, from `min` on */
} Field;

static bool parse_value(const Field *field, const char *text, guint64 *value) {
    for (size_t i = 0; strlen(text) == 3 && i < strlen(field->words) / 3; i++) {
        if (g_ascii_strncasecmp(text, field->words + 3 * i, 3) == 0) {
            *value = field->min + i;
            return true;
        }
    }
    return g_ascii_string_to_unsigned(text, 10, field->min, field->max, value, NULL);
}

/* A value, or a range or a star with perhaps a step. */
static bool parse_item(const Field *field, char *text, uint64_t *set) {
    guint64 first = field->min, last = field->max, step = 1;
    char *slash = strchr(text, '/');
    if (slash) {
        *slash = '\0';
    }
    char *dash = strchr(text, '-');
    if (dash) {
        *dash = '\0';
    }
    bool ok = dash ? parse_value(field, text, &first) && parse_value(field, dash + 1, &last)
                   : g_str_equal(text, "*") || (!slash && parse_value(field, text, &first) &&
                                                parse_value(field, text, &last));
    ok = ok && first <= last &&
         (!slash || g_ascii_string_to_unsigned(slash + 1, 10, 1, field->max, &step, NULL));
    for (; ok && first <= last; first += step) {
        *set |= (uint64_t)1 << first;
    }
    return ok;
}

static bool parse_field(const Field *field, const char *text, uint64_t *set, GError **error) {
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (GStrv item = items; *item; item++) {
        if (!parse_item(field, *item, set)) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                           "the schedule's %s is \"%s\": give *, or numbers from %u to %u as in "
                           "1,3 or 1-5 or */2",
                           field->name, text, field->min, field->max);
        }
    }
    return true;
}

bool hd_schedule_parse(const char *text, HdSchedule *schedule, GError **error) {
    static const Field fields[] = {
        {"minute", 0, 59, ""},
        {"hour", 0, 23, ""},
        {"day of the month", 1, 31, ""},
        {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
        {"day of the week", 0, 7, "sunmontuewedthufrisat"},
    };
    g_auto(GStrv) pieces = g_strsplit_set(text, " \t", -1);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (GStrv piece = pieces; *piece; piece++) {
        if (**piece) {
            g_ptr_array_add(words, *piece);
        }
    }
    if (words->len != G_N_ELEMENTS(fields)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "a schedule has a minute, an hour, a day of the month, a month and a day of "
                       "the week, as in \"30 2 * * mon-fri\"");
    }
    *schedule = (HdSchedule){.takes_either_day = *(char *)words->pdata[2] != '*' &&
                                                 *(char *)words->pdata[4] != '*'};
    uint64_t *sets[] = {&schedule->minutes, &schedule->hours, &schedule->days, &schedule->months,
                        &schedule->weekdays};
    for (guint i = 0; i < words->len; i++) {
        if (!parse_field(&fields[i], words->pdata[i], sets[i], error)) {
            return false;
        }
    }
    schedule->weekdays |= schedule->weekdays >> 7;
    return true;
}

/* GLib would also take a path, or a POSIX rule, in which UTC+2 lies to the west. */
GTimeZone *hd_time_zone_find(const char *name, GError **error) {
    g_autofree char *path = g_build_filename(ZONES_DIRECTORY, name, NULL);
    bool is_named = g_regex_match_simple("^[A-Z][A-Za-z0-9_+/-]*\\z", name, 0, 0) &&
                    (g_str_equal(name, "UTC") || g_file_test(path, G_FILE_TEST_IS_REGULAR));
    GTimeZone *zone = is_named ? g_time_zone_new_identifier(name) : NULL;
    if (!zone) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "this host's tzdata has no time zone \"%s\": give one like Europe/Berlin",
                     name);
    }
    return zone;
}

static int64_t offset_at(GTimeZone *zone, int64_t time_s) {
    return g_time_zone_get_offset(zone,
                                  g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, time_s));
}

/* Local times are counted here as if they were UTC. */
static bool has_day(const HdSchedule *schedule, int64_t midnight_s) {
    g_autoptr(GDateTime) day = g_date_time_new_from_unix_utc(midnight_s);
    bool of_month = schedule->days >> g_date_time_get_day_of_month(day) & 1;
    bool of_week = schedule->weekdays >> g_date_time_get_day_of_week(day) % 7 & 1;
    return (schedule->months >> g_date_time_get_month(day) & 1) &&
           (schedule->takes_either_day ? of_month || of_week : of_month && of_week);
}

static int64_t first_of_day(const HdSchedule *schedule, GTimeZone *zone, int64_t midnight_s,
                            int64_t after_s) {
    int64_t before = offset_at(zone, midnight_s - DAY_S);
    int64_t later = offset_at(zone, midnight_s + DAY_S + DAY_S);
    int64_t first_s = INT64_MAX;
    for (int64_t minute = 0; minute < DAY_S / 60; minute++) {
        if (!(schedule->hours >> minute / 60 & schedule->minutes >> minute % 60 & 1)) {
            continue;
        }
        int64_t by_old_s = midnight_s + minute * 60 - before;
        int64_t by_new_s = midnight_s + minute * 60 - later;
        bool is_old = offset_at(zone, by_old_s) == before;
        bool is_new = offset_at(zone, by_new_s) == later;
        if ((is_old || !is_new) && by_old_s > after_s) {
            first_s = MIN(first_s, by_old_s);
        }
        if (is_new && (!is_old || schedule->hours == EVERY_HOUR) && by_new_s > after_s) {
            first_s = MIN(first_s, by_new_s);
        }
    }
    return first_s;
}

/* A clock change at midnight puts the times of two days among each other. */
int64_t hd_schedule_next(const HdSchedule *schedule, GTimeZone *zone, int64_t after_ms) {
    int64_t after_s = after_ms / 1000;
    int64_t first_day = (after_s + offset_at(zone, after_s)) / DAY_S - 1;
    int64_t last_day = first_day + MAX_DAYS_APART;
    int64_t next_s = INT64_MAX;
    for (int64_t day = first_day; day <= last_day; day++) {
        if (has_day(schedule, day * DAY_S)) {
            int64_t first_s = first_of_day(schedule, zone, day * DAY_S, after_s);
            next_s = MIN(next_s, first_s);
            last_day = next_s == INT64_MAX ? last_day : MIN(last_day, day + 1);
        }
    }
    return next_s == INT64_MAX ? 0 : next_s * 1000;
}
