/* Calls from one worker to another. Loop thread only. */
#pragma once

#include "service/worker/worker.h"

/* Gives the JSON reply of the worker `name`, or its error. `path` is encoded as in a URL, and may
 * have a query. `token` and `body` may be NULL. It waits until that worker replies, goes or is
 * declared lost, and then fails as hd_link_send does. */
HD_WAITS json_t *hd_peer_call(HdWorker *worker, const char *name, const char *method,
                              const char *path, const char *token, const json_t *body,
                              GError **error);
