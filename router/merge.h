/* Making one reply of several workers' replies. */
#pragma once

#include "common/json.h"

/* Adds up whole numbers, joins arrays, and does the same within objects. Of anything else, `sum`
 * keeps the first value that is not null. `part` may be NULL. */
void hd_merge_json(json_t *sum, json_t *part);

/* Sorts a merged page by its items' ids, and cuts it to `limit` of them. */
void hd_merge_cut_page(json_t *page, size_t limit);

/* Adds a worker's metrics to `families`, an object, and gives each sample the label `worker`. */
void hd_merge_metrics(json_t *families, const char *worker, GBytes *text);
GBytes *hd_merge_metrics_text(json_t *families);
