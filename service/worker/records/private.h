/* What the files of this folder share. */
#pragma once

#include "common/id.h"
#include "service/worker/records/records.h"
#include "service/worker/records/tables.h"
#include "service/worker/worker.h"

/* Work that many tasks may ask for at once, and one run then does for them all. */
typedef struct {
    HdLock lock;
    uint64_t runs;
    GError *failure; /* of the latest */
} HdSharedRun;

struct HdRecords {
    HdPostgres *postgres;
    HdDatabase *database;
    HdSharedTables *tables;
    HdWorker *worker; /* NULL until its API is complete, and in `fleet init` */
    HdId writer;      /* marks the rows that this process pushed */

    HdSharedRun push;
    bool has_changes;
    HdCondition changed;
    int64_t announced; /* the latest version that followers were woken for */
    int64_t awaited;   /* and the latest that they were waited for */

    HdSharedRun follow;
    bool is_notified;
    HdCondition notified;

    HdLock changing; /* so that only one of this worker's requests waits for the fleet's lock */
    HdCondition cannot_change;
    HdLock erasing; /* held around each erasure, so that the eraser never waits for its own */
    bool must_erase;
    HdCondition erasure_followed;

    HdLock sharing_usage;
    char *usage_read_at; /* by the database's clock */
};

/* schema.c */
extern const char *const hd_records_migrations[];

/* records.c. Opening makes the home one of the fleet's, and gives it the admin if it has none.
 * Starting follows, pushes, and leaves the tasks that go on doing so. */
HD_WAITS HdRecords *hd_records_open(HdFleet *fleet, HdDatabase *database, const char *home,
                                    GError **error);
HD_WAITS bool hd_records_start(HdRecords *records, HdWorker *worker, GError **error);
void hd_records_free(HdRecords *records); /* only if it was never started */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdRecords, hd_records_free)

/* The names of the other live workers whose `column` in the table `workers` is still below
 * `version` after `patience_ms`; empty as soon as there are none. */
HD_WAITS char *hd_records_await_workers(HdRecords *records, const char *column, int64_t version,
                                        int64_t patience_ms, GError **error);

/* The fleet's lock on fleet-wide rows, as a transaction that hd_postgres_end releases. */
HD_WAITS HdPostgres *hd_records_lock(HdPostgres *postgres, GError **error);

/* effects.c: what else a worker does about changes that it follows. The first runs before them and
 * in their transaction, and may take some out. */
bool hd_records_prepare_for(HdWorker *worker, json_t *changes, GError **error);
void hd_records_enforce(HdWorker *worker, const json_t *changes);

/* wrappers.c */
extern const HdWrapper hd_records_wrappers[];

/* Runs a request that changes fleet-wide rows before its handler first waits. */
HD_WAITS json_t *hd_records_change_fleet(HdStep step, GError **error);

/* erasure.c. Its task finishes what is pending here, at first and when asked, and tells the fleet.
 */
void hd_records_start_erasing(HdRecords *records);
void hd_records_finish_erasures(HdRecords *records);
HD_WAITS json_t *hd_records_erase(HdStep step, GError **error);

/* usage.c: running time and actions, which each worker counts and the fleet adds up. */
HD_WAITS void hd_records_share_usage(void *records);
HD_WAITS json_t *hd_records_set_limits(HdStep step, GError **error);
