/* What the files of this folder share. docs/internals/fleet/moves.md has the protocol. */
#pragma once

#include "common/tally.h"
#include "service/worker/moves/mover.h"

/* The kinds that have a mover, in the order in which they leave a worker. */
#define HD_SQL_MOVED_KINDS "ARRAY['job', 'desktop', 'snapshot', 'recording']"

struct HdMoves {
    HdLock lock; /* held while items are packed and handed over, or taken in */
    HdLock drain;
    bool is_draining;
    bool may_hold_others; /* the home may still have items that another worker owns */
    GHashTable *leaving;  /* ids, whose requests wait */
    HdTally requests;     /* under way, by id */
    HdCondition request_ended;
};

/* movers.c. A row has the columns id, kind and identity_id, and perhaps those of `arrivals`. */
const HdMover *hd_mover_of(const json_t *row);
HdMove hd_move_from(const json_t *row);

/* Drops its files and its rows. */
HD_WAITS bool hd_move_give_up(HdWorker *worker, const json_t *row, GError **error);

/* arrival.c. Gives up what the home holds of other workers' items. */
HD_WAITS bool hd_moves_give_up_others(HdWorker *worker, GError **error);

/* Finishes every move that has ended at this worker: those that came, and those that
 * failed to leave. It also gives up what other workers own. */
HD_WAITS bool hd_moves_settle(HdWorker *worker, GError **error);

/* failover.c. Takes over what this worker can of those that are lost. */
HD_WAITS bool hd_moves_fail_over(HdWorker *worker, GError **error);

/* drain.c. Returns once the worker is empty. It stays draining after a failure too. */
HD_WAITS bool hd_moves_drain(HdWorker *worker, GError **error);
HD_WAITS bool hd_moves_resume(HdWorker *worker, GError **error);

/* A wrapper for every route: it counts requests, and sends away those for what is leaving. */
HD_WAITS json_t *hd_moves_admit(HdStep step, GError **error);
