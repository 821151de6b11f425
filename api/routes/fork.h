/* The steps of the route that forks, for a host that shares the work with others. */
#pragma once

#include "api/route.h"

/* Makes `count` forks of the context's snapshot here, all or none, and gives an array of them. */
HD_WAITS json_t *hd_context_fork(HdContext *context, int64_t count, GError **error);

/* What an idempotency key keeps of the route's reply: only ids, since erasing a fork could not
 * reach anything else. */
json_t *hd_fork_list_ids(json_t *reply);
