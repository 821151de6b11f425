/* What a flow makes of a reading: the `elements` of a result, as the API gives them. */
#pragma once

#include "common/json.h"

/* A member of a reply, which is empty unless it is text. */
static inline const char *hd_text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The text of the one element among the `matches` of `selector`. A match of the whole name comes
 * before matches of a part. */
char *hd_elements_value(const json_t *matches, const json_t *selector, GError **error);

/* The one table in `elements`: a line for each row, with a tab between two cells. */
char *hd_elements_table(const json_t *elements, GError **error);

/* Fails if a value has left a part of the action's selector blank, which would match anything. */
bool hd_elements_check_selector(const json_t *action, GError **error);
