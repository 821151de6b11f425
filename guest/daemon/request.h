/* Reading a request's fields, and failing it. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Sets `error` and returns false. Only the message reaches the host, so there are no codes. */
bool hd_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool hd_request_integer(const json_t *request, const char *name, int64_t min, int64_t max,
                        int64_t *value, GError **error);

/* A string of at most `max_bytes`, all from `alphabet`. `value` is borrowed from the request, and
 * is "" if the field is absent or null. */
bool hd_request_word(const json_t *request, const char *name, const char *alphabet,
                     size_t max_bytes, const char **value, GError **error);

/* The time `duration_ms` from now, on the clock of g_get_monotonic_time. */
int64_t hd_deadline_us(int64_t duration_ms);
