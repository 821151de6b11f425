/* A worker's lease: its right to run guests (docs/internals/fleet/moves.md). When the lease ends,
 * the keeper stops the guests, and the service starts anew to learn what it still owns. */
#pragma once

#include "desktop/keeper/keeper.h"
#include "service/worker/worker.h"

/* The keeper lets guests run this long after the lease, so that the service can release keys. */
#define HD_LEASE_WIND_DOWN_MS 1000

/* Declares lost the workers whose guests have surely stopped. It does nothing until this worker has
 * reached the database for a whole lease, since after an outage the others need time to return. */
HD_WAITS bool hd_lease_declare_lost(HdWorker *worker, GError **error);

/* Sets the state to "ready" or "draining". A worker starts as draining. */
HD_WAITS bool hd_lease_set_state(HdWorker *worker, const char *state, GError **error);

/* Whether it was draining when its last lease ended. */
bool hd_lease_was_draining(const HdWorker *worker);

/* Whether the keeper has been told to end, as when a pod is deleted. */
bool hd_lease_is_leaving(const HdWorker *worker);
