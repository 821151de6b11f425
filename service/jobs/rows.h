/* The rows of a job's runs, under the identity's key. Each run has its own copy of each row of its
 * file. Of the copies with one key, the one that was planned last is *current*, and the current
 * rows are the job's journal. Nothing here waits. */
#pragma once

#include "recording/position.h"
#include "service/jobs/facts.h"

#define HD_JOB_MAX_ROWS 1000000

/* What is needed to reach one run's rows. It holds a key, so clear it. */
typedef struct {
    HdApi *api;
    HdId job_id;
    HdId run_id;
    HdCipherKey key;
} HdRowStore;

bool hd_row_store_open(HdRowStore *store, HdApi *api, const HdRun *run, GError **error);
void hd_row_store_clear(HdRowStore *store);

/* Where a row was last keyed. */
typedef struct {
    HdId desktop_id;   /* empty if it never was */
    HdId recording_id; /* empty if that was not recorded */
    int64_t first_step;
    int64_t last_step; /* -1 while it runs, or if it took no step */
} HdRowTrace;

typedef struct {
    HdRow *row;
    int64_t cursor; /* its number in its run; in the journal, its position */
    int64_t line;   /* in its run's file */
    bool is_current;
    HdRowTrace trace;
} HdStoredRow;

/* These give a portion of the HdStoredRow after the cursor, which is empty only at the end: of the
 * journal; or of the run, and then perhaps only those in one state. */
GArray *hd_rows_read_journal(const HdRowStore *store, int64_t after, GError **error);
GArray *hd_rows_read(const HdRowStore *store, int64_t after, const char *state, int limit,
                     GError **error);

/* Changes the current row with this key. `desktop_id` is the one that works on it, and `given` is
 * where its recording is; both may be NULL. Gives the state that it had in `*before`, unless that
 * is NULL. */
bool hd_rows_update(const HdRowStore *store, const HdRow *row, const char *desktop_id,
                    const HdStepPosition *given, HdRowState *before, GError **error);

/* Whether the current row with this key is stored as running. */
bool hd_rows_is_running(const HdRowStore *store, const HdRow *row);

/* Holds those of the run that are stored as running. */
bool hd_rows_hold_interrupted(const HdRowStore *store, GError **error);

/* A plan's rows are sealed as they come, and stored once all are known to fit. */
typedef struct {
    GArray *rows;
    size_t bytes;
    int64_t new_keys; /* that the journal lacks */
    guint stored;
} HdRowPlan;

void hd_row_plan_add(HdRowPlan *plan, const HdRowStore *store, const HdRow *row);
bool hd_row_plan_check_room(const HdRowPlan *plan, const HdRowStore *store, GError **error);

/* Stores the next few rows, in one transaction, so that the loop is not held up for long. */
bool hd_row_plan_store_slice(HdRowPlan *plan, const HdRowStore *store, GError **error);
bool hd_row_plan_is_stored(const HdRowPlan *plan);
void hd_row_plan_clear(HdRowPlan *plan);

/* Brings the run's counts up to date, without storing them. */
void hd_rows_count(HdDatabase *database, HdRun *run);

/* Whether the journal needs this run, to know of a row that may have been keyed. */
bool hd_rows_any_was_keyed(HdDatabase *database, const char *run_id);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdRowStore, hd_row_store_clear)
