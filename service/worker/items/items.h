/* A worker's share of the table `items` (docs/internals/fleet/items.md). Its rows follow the home's
 * desktops, snapshots, recordings, jobs, runs and URLs by themselves. */
#pragma once

#include "service/worker/worker.h"

/* Waits until every change so far is in `items`. */
HD_WAITS bool hd_items_publish(HdWorker *worker, GError **error);

/* Rows of {id, kind}: what this home holds, though the fleet has deleted it or given it to another
 * worker. It may be called as soon as the database is open. */
HD_WAITS json_t *hd_items_disowned(HdWorker *worker, GError **error);
