/* A first version of a flow, from the recorded steps that keyed one row. */
#pragma once

#include "common/json.h"

#define HD_DRAFT_MAX_STEPS 500

/* Gives the flow's YAML. `steps` are a recording's. `values` has the row's texts as they were
 * typed, by column. */
char *hd_flow_draft(const char *desktop, const json_t *steps, const json_t *values, GError **error);
