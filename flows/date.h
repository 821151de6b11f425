/* Dates as people write them. GLib's own parser guesses the order from the locale. */
#pragma once

#include "common/error.h"

/* A date, and perhaps a time of day, without padding. `order` is "dmy", "mdy" or "ymd", or NULL to
 * take only what can be read in one way. On failure, NULL and static words in `*problem` that
 * follow the quoted text in a message. */
GDateTime *hd_date_parse(const char *text, const char *order, const char **problem);
