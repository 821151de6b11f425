/* The records of jobs and runs. They hold nothing of a flow or its rows: see facts.h and rows.h. */
#pragma once

#include "common/database.h"
#include "common/id.h"
#include "desktop/hardware/hardware.h"
#include "flows/row.h"
#include "identity/permission.h"
#include "service/jobs/schedule.h"

#define HD_JOB_MAX_DESKTOPS 16
#define HD_JOB_FILE_NAME_MAX_BYTES 255

/* A plain value. */
typedef struct {
    int64_t position; /* in lists */
    HdId id;
    HdId identity_id;
    char name[HD_NAME_MAX_BYTES + 1];
    char flow[HD_JOB_FILE_NAME_MAX_BYTES + 1];
    char desktops[HD_JOB_MAX_DESKTOPS * (HD_NAME_MAX_BYTES + 1)]; /* names, with commas between */
    char schedule[HD_SCHEDULE_MAX_BYTES + 1];                     /* may be empty */
    char time_zone[HD_TIME_ZONE_MAX_BYTES + 1];
    int64_t catch_up_s;
    int64_t keep_s; /* 0 is for ever */
    bool is_paused;
    bool has_rows;

    /* Its runs' rights, and the key that gave them. */
    HdId key_id;
    HdPermissions permissions;
    int64_t expires_ms; /* 0 is never */

    int64_t next_ms; /* of its schedule; 0 for none */
    int64_t created_ms;
    int64_t updated_ms;
} HdStoredJob;

typedef enum {
    HD_RUN_WAITING, /* for the schedule */
    HD_RUN_QUEUED,
    HD_RUN_RUNNING,
    HD_RUN_DONE,
    HD_RUN_NEEDS_ATTENTION,
    HD_RUN_FAILED,
    HD_RUN_CANCELLED,
    HD_RUN_SKIPPED,
    HD_RUN_STATES,
} HdRunState;

/* The names are stored. The second gives HD_RUN_STATES for an unknown one. */
const char *hd_run_state_name(HdRunState state);
HdRunState hd_run_state_named(const char *name);

/* The numbers are stored. */
typedef enum {
    HD_RUN_IS_SCHEDULED = 1 << 0,
    HD_RUN_IS_CANCELLING = 1 << 1,
    HD_RUN_IS_NEW_BATCH = 1 << 2,
    /* These three last until the rows have been matched with the journal. */
    HD_RUN_RETRIES_FAILED = 1 << 3,
    HD_RUN_SETS_UP = 1 << 4,
    HD_RUN_IS_OUTDATED = 1 << 5,
} HdRunFlags;

/* A plain value. */
typedef struct {
    int64_t position;
    HdId id;
    HdId job_id;
    HdId identity_id;
    HdRunState state;
    char cause[16]; /* may be empty */
    unsigned flags;
    int64_t interruptions; /* since somebody last started it */
    HdId key_id;           /* of its process, while it runs */
    HdId upload_id;        /* empty if the flow has no rows */
    int64_t row_bytes;
    int64_t counts[HD_ROW_STATES]; /* this and the next lag while it runs */
    int64_t open_rows;
    int64_t created_ms, queued_ms, started_ms, ended_ms;
} HdRun;

static inline bool hd_run_has_ended(const HdRun *run) {
    return run->state > HD_RUN_RUNNING;
}

json_t *hd_run_counts_to_json(const HdRun *run);

/* {items, next}, where the cursor is a number, and 0 on the last page. Takes the items. */
static inline json_t *hd_numbered_page(json_t *items, int64_t next) {
    return json_pack("{s:o, s:o}", "items", items, "next",
                     next ? json_sprintf("%lld", (long long)next) : json_null());
}

bool hd_job_tables_migrate(HdDatabase *database, GError **error);

/* Both add the record, or bring it up to date. */
bool hd_job_put(HdDatabase *database, const HdStoredJob *job, GError **error);
bool hd_run_put(HdDatabase *database, const HdRun *run, GError **error);

bool hd_job_get(HdDatabase *database, const char *id, HdStoredJob *job);
bool hd_job_find(HdDatabase *database, const char *identity_id, const char *name, HdStoredJob *job);
bool hd_run_get(HdDatabase *database, const char *id, HdRun *run);

/* `id` is a job's, with its runs, or one run's. Their files are left for hd_job_files_sweep. */
bool hd_job_tables_remove(HdDatabase *database, const char *id, GError **error);

/* The same for the jobs of erased identities, and for the files of erased desktops. */
bool hd_job_tables_remove_erased(HdDatabase *database, GError **error);

/* A legal hold on the identity or on a desktop of that job or run: its subject, or the empty id. */
HdId hd_job_tables_find_hold(HdDatabase *database, const char *id);
bool hd_run_add_desktop(HdDatabase *database, const char *id, const char *desktop_id,
                        GError **error);

/* A text that is NULL narrows nothing. */
typedef struct {
    const char *identity_id;
    const char *visible_ids; /* from hd_actor_visible_ids */
    const char *job_name;
    const char *state; /* of runs */
    int64_t cursor;    /* a position, or 0 */
    int limit;
} HdJobFilter;

/* These give HdStoredJob: oldest first; and those with a next start by then. */
GArray *hd_jobs_list(HdDatabase *database, HdJobFilter filter);
GArray *hd_jobs_list_due(HdDatabase *database, int64_t now_ms);

/* These give HdRun: newest first; in the order of the queue, of one job or with NULL of all; and
 * some of those that are past their time, or are a job's skipped ones beyond the newest `kept`. */
GArray *hd_runs_list(HdDatabase *database, HdJobFilter filter);
GArray *hd_runs_list_in_state(HdDatabase *database, const char *job_id, HdRunState state);
GArray *hd_runs_list_spent(HdDatabase *database, int64_t now_ms, int kept);

/* Adds to `runs`, by state, those of one job or with NULL of all. Gives their open rows. */
int64_t hd_runs_count(HdDatabase *database, const char *job_id, int64_t runs[HD_RUN_STATES]);

/* The earliest next start, or 0. */
int64_t hd_jobs_next_start(HdDatabase *database);

/* What the identity's files and rows take. */
int64_t hd_jobs_stored_bytes(HdDatabase *database, const char *identity_id);
