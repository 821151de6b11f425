/* All that the service itself needs to know of a flow. Any thread. */
#pragma once

#include "common/json.h"

/* Parses it as hd_bundle_parse does, and judges its actions for any desktop. */
bool hd_bundle_check(const char *name, json_t *files, bool *has_rows, GError **error);
