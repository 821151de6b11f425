/* A flow with its sub-flows, as the service stores them: an object of texts by their paths. A path
 * is spelt as `include` has it, after the folder of the file that includes it. Any thread. */
#pragma once

#include "flows/flow.h"

/* Parses the flow `name` among the `files`. */
HdFlow *hd_bundle_parse(const char *name, json_t *files, GError **error);

/* Gives the flow at `path`, under its own name, and all that it includes. */
json_t *hd_bundle_gather(const char *path, GError **error);
