/* The service's log, on standard error (docs/guides/monitoring.md). Any thread.
 *
 * g_message and g_warning go to it too. Each id in a message becomes a field of the line. */
#pragma once

#include "common/json.h"

typedef struct {
    bool is_json;
    GLogLevelFlags level; /* the least severe that is written; 0 is G_LOG_LEVEL_MESSAGE */
} HdLogOptions;

/* "debug", "info", "warning" or "error". */
bool hd_log_level_parse(const char *name, GLogLevelFlags *level);

/* Once in a process. */
void hd_log_start(HdLogOptions options);

/* `event` is a stable name, as in "desktop.state". Takes `fields`, an object or NULL, whose nulls
 * are left out. Erasure does not reach the log, so give it ids and never a user's text. */
void hd_log(GLogLevelFlags level, const char *event, json_t *fields, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* One line with its line break. `fields` may be NULL. The caller frees it. */
char *hd_log_format(bool is_json, int64_t time_ms, GLogLevelFlags level, const char *message,
                    const json_t *fields);
