/* Reading a request's query. A parameter that is empty counts as absent. */
#pragma once

#include "api/route.h"

/* NULL if it is absent. */
const char *hd_context_parameter(const HdContext *context, const char *name);

/* A number from 0 up; `number` stays as it is if there is none. `expected` ends the refusal, as in
 * "a number of bytes". */
bool hd_context_read_number(const HdContext *context, const char *name, const char *expected,
                            int64_t *number, GError **error);

/* `?cursor=`, for a list whose cursors are numbers. */
bool hd_context_read_cursor(const HdContext *context, int64_t *cursor, GError **error);

/* For a parameter with two values, of which the first is the default. */
bool hd_context_read_choice(const HdContext *context, const char *name, const char *first,
                            const char *second, bool *is_second, GError **error);
