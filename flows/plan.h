/* Matching a sheet's rows with those of the journal, by their keys and never by their places. */
#pragma once

#include "flows/flow.h"
#include "flows/journal.h"

typedef struct {
    const HdFlow *flow;
    const char *const *places; /* from hd_row_place, up to a NULL; none if they are unknown */
    bool retries_failed;
    bool is_new_batch; /* an unknown row is new, and no correction of one that has gone */
    bool is_outdated;  /* the journal comes from a backup, so any row may have been keyed since */
} HdPlanOptions;

/* Gives each of the rows, from hd_batch_make, its state, and stores it. Those that are then pending
 * are to be keyed. If it is interrupted, calling it again gives the same states. */
bool hd_plan_make(HdJournal *journal, const GPtrArray *rows, const HdPlanOptions *options,
                  GError **error);
