#include "flows/date.h"

#include <stdio.h>
#include <string.h>

enum {
    PART_BYTES = 10,
    FIRST_YEAR = 1800,          /* an earlier one is a slip, or a day and a month in its place */
    FIRST_YEAR_OF_CENTURY = 69, /* POSIX's: 69 is 1969, and 68 is 2068 */
};

typedef struct {
    char parts[3][PART_BYTES];
    char separator[3]; /* the first */
    int hour, minute, second;
} Written;

static int to_number(const char *digits) {
    gint64 number = -1;
    return g_ascii_string_to_signed(digits, 10, 0, 9999, &number, NULL) ? (int)number : -1;
}

static int to_month(const char *part) {
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    for (size_t i = 0; strlen(part) >= 3 && i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strncasecmp(part, names[i], strlen(part)) == 0) {
            return (int)i + 1;
        }
    }
    return to_number(part);
}

static bool split_time(const char *text, Written *written) {
    char hour[3], minute[3], second[3] = "0";
    int length = 0, more = 0;
    if (sscanf(text, "%*1[T ]%2[0-9]:%2[0-9]%n", hour, minute, &length) != 2) {
        return *text == '\0';
    }
    sscanf(text + length, ":%2[0-9]%n.%*[0-9]%n", second, &more, &more);
    text += length + more;
    written->hour = to_number(hour);
    written->minute = to_number(minute);
    written->second = to_number(second);
    bool is_afternoon = g_ascii_strcasecmp(text, " PM") == 0;
    if (written->hour <= 12 && (is_afternoon || g_ascii_strcasecmp(text, " AM") == 0)) {
        written->hour = written->hour % 12 + (is_afternoon ? 12 : 0);
        return true;
    }
    return *text == '\0';
}

static bool split(const char *text, const char *order, Written *written) {
    char(*parts)[PART_BYTES] = written->parts;
    int length = 0;
    if (strspn(text, "0123456789") == strlen("20240201")) {
        bool is_year_first = !order || *order == 'y';
        sscanf(text, is_year_first ? "%4s%2s%2s%n" : "%2s%2s%4s%n", parts[0], parts[1], parts[2],
               &length);
    } else {
        sscanf(text, "%9[0-9A-Za-z]%2[-./, ]%9[0-9A-Za-z]%*2[-./, ]%4[0-9]%n", parts[0],
               written->separator, parts[1], parts[2], &length);
    }
    return length > 0 && split_time(text + length, written);
}

static GDateTime *read_in_order(const Written *written, const char *order) {
    const char *year_text = written->parts[strchr(order, 'y') - order];
    int year = to_number(year_text);
    if (strlen(year_text) == 2 && year >= 0) {
        year += year < FIRST_YEAR_OF_CENTURY ? 2000 : 1900;
    }
    int month = to_month(written->parts[strchr(order, 'm') - order]);
    int day = to_number(written->parts[strchr(order, 'd') - order]);
    return year >= FIRST_YEAR ? g_date_time_new_utc(year, month, day, written->hour,
                                                    written->minute, written->second)
                              : NULL;
}

/* NULL where the text itself does not tell. Dates with points have the day first everywhere. */
static const char *find_order(const Written *written, const char *given) {
    if (g_ascii_isalpha(*written->parts[0])) {
        return "mdy";
    }
    if (strlen(written->parts[0]) == 4) {
        return "ymd";
    }
    bool has_month_name = g_ascii_isalpha(*written->parts[1]);
    if (strlen(written->parts[2]) == 4 &&
        (has_month_name || (!given && *written->separator == '.'))) {
        return "dmy";
    }
    return given;
}

GDateTime *hd_date_parse(const char *text, const char *order, const char **problem) {
    Written written = {0};
    *problem = "is not a date";
    if (!split(text, order, &written)) {
        return NULL;
    }
    order = find_order(&written, order);
    if (order) {
        return read_in_order(&written, order);
    }
    g_autoptr(GDateTime) day_first = read_in_order(&written, "dmy");
    g_autoptr(GDateTime) month_first = read_in_order(&written, "mdy");
    if (strlen(written.parts[2]) < 4 ||
        (day_first && month_first && !g_date_time_equal(day_first, month_first))) {
        *problem = "is ambiguous: give the column's 'order', as dmy, mdy or ymd";
        return NULL;
    }
    return day_first ? g_steal_pointer(&day_first) : g_steal_pointer(&month_first);
}
