/* A desktop's labels: names and texts that callers choose, and find desktops by. */
#pragma once

#include "common/json.h"

#define HD_LABELS_MAX_COUNT 32
#define HD_LABELS_MAX_BYTES 2048 /* of them all, as compact JSON */
#define HD_LABEL_NAME_FORM "^[A-Za-z0-9][A-Za-z0-9._/-]{0,62}$"

/* Checks the field `name` of a request's body, which may be absent. */
bool hd_labels_check(const json_t *body, const char *name, GError **error);

/* The object, from the text that a desktop's record has. */
json_t *hd_labels_parse(const char *stored);

/* A selector is NAME=VALUE, or NAME for any value. */
bool hd_label_selector_check(const char *selector, GError **error);
bool hd_labels_match(const char *stored, const char *selector);
