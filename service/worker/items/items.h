/* A worker's share of the table `items` (docs/internals/fleet/items.md). Its rows follow the home's
 * desktops, snapshots, recordings, jobs, runs and URLs by themselves. */
#pragma once

#include "service/worker/worker.h"

/* Waits until every change so far is in `items`. */
HD_WAITS bool hd_items_publish(HdWorker *worker, GError **error);

/* Rows of {id, kind, identity_id}: what this home holds, though the fleet has given it to another
 * worker, or has deleted it and knows no identity. It may be called once the database is open. */
HD_WAITS json_t *hd_items_disowned(HdWorker *worker, GError **error);
