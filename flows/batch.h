/* Turning a sheet into the rows to key, by the flow's rules. */
#pragma once

#include "flows/flow.h"
#include "flows/row.h"
#include "flows/sheet.h"

#define HD_BATCH_MAX_LINES 1000 /* of one document */

/* Gives pending HdRow, in the sheet's order, and adds the line of each row that is no data to the
 * size_t in `ignored`. An error lists the first faults of all rows, one a line. */
GPtrArray *hd_batch_make(const HdFlow *flow, const HdSheet *sheet, GArray *ignored, GError **error);

/* The key's folded names, as "code, name". Journals store this. */
char *hd_batch_key_columns(const HdFlow *flow);
