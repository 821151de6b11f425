/* Which home a worker's name stands for. */
#pragma once

#include "service/worker/worker.h"

/* Sets `worker->home_id`, which is made on the first start, and makes sure that the worker has a
 * row. If the name was a lost home's, that one is renamed, and keeps its items. */
HD_WAITS bool hd_membership_claim(HdWorker *worker, GError **error);
