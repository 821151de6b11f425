/* How each kind of item passes from one worker to another. Its rows travel as records, and the
 * caller sees to those. The functions run on a task. */
#pragma once

#include "service/worker/worker.h"

/* Its texts are borrowed. */
typedef struct {
    const char *id;
    /* NULL for `drop` if the fleet knows no such item. Its database may have gone back to a backup,
     * so the files are then kept. */
    const char *identity_id;
    const char
        *lost_worker; /* NULL unless it comes from a worker that was lost, and packed nothing */
    const char *fallback_id; /* then, for a desktop, the snapshot that it goes back to */
} HdMove;

typedef struct {
    const char *kind; /* as in the table `items` */

    /* On the worker that it leaves. `pack` stops all use of it, and puts its files in the store. If
     * that or the hand-over fails, `open` follows here. `drop` removes what is left of it but for
     * its rows, also when a start finds that another worker has it; it may be done twice. */
    bool (*pack)(HdWorker *worker, const HdMove *move, GError **error);
    bool (*drop)(HdWorker *worker, const HdMove *move, GError **error);

    /* On the worker that it comes to: `fetch`, then its rows are loaded, then `open`, which may be
     * NULL. After a crash or a failure, all three are done again. */
    bool (*fetch)(HdWorker *worker, const HdMove *move, GError **error);
    bool (*open)(HdWorker *worker, const HdMove *move, GError **error);

    bool keeps_copy; /* in the store after it has come, for a failover */
} HdMover;
