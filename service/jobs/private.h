/* What the files of jobs share. */
#pragma once

#include "api/route.h"
#include "flows/message.h"
#include "recording/position.h"
#include "service/jobs/files.h"
#include "service/jobs/jobs.h"
#include "service/jobs/rows.h"
#include "session/webhook.h"

#define HD_JOBS_STOP_PATIENCE_MS 10000

typedef struct HdRunner HdRunner;

/* What runs need of a fleet. The functions may wait. */
typedef struct {
    /* Returns once whoever takes the job over would know all that is stored, and other workers know
     * the run's key. Fails if the job has been taken over. */
    bool (*share)(HdWorker *worker, const HdRunner *runner, GError **error);

    /* Copies its files to where they outlive this worker, if it can. */
    void (*replicate)(HdWorker *worker, const HdStoredJob *job);

    /* Of a desktop on another worker; all zeroes if that cannot be told. */
    HdStepPosition (*position)(HdWorker *worker, const char *desktop_id);
} HdJobsFleet;

struct HdJobs {
    HdApi *api;
    const HdJobsFleet *fleet; /* NULL on one host */
    HdJobsOptions options;
    HdWebhook *webhook;  /* may be NULL */
    GPtrArray *runners;  /* of HdRunner */
    HdCondition changed; /* a job, a run or the runners */
    bool has_news;       /* since the scheduler last looked */
    bool is_closed;
    GHashTable
        *leaving; /* the ids of jobs on their way to another worker; nothing starts meanwhile */
    HdLock heavy_work; /* held to parse a flow, or to make results */

    /* What the gauges show. */
    int64_t runs[HD_RUN_STATES];
    int64_t open_rows;
};

/* A run's process, from when its run is stored as running until the run's next state is. */
struct HdRunner {
    HdJobs *jobs;
    HdStoredJob job; /* as it was at the start */
    HdId run_id;
    int process_fd; /* -1 until it has started */
    bool is_killed;
    bool is_stopping; /* its run is to go on later, or elsewhere */
    bool is_planned;  /* from here on it changes only its own run's rows */
    HdRowStore rows;
    HdRowPlan plan;
    bool has_ended;  /* and has said so */
    GError *failure; /* that it ended with, or could not start for */
};

/* jobs.c. Wakes the scheduler, and the readers of the change feed. */
void hd_jobs_notify(HdJobs *jobs, HdId identity_id);

/* Stops the process of this job, or with NULL of every job, so that its run can go on later. Rows
 * in flight get `patience_ms` to end. */
HD_WAITS void hd_jobs_stop_runners(HdJobs *jobs, const char *job_id, int64_t patience_ms);

/* Sets `next_ms`, without storing it. Fails for a schedule or a time zone that is none. */
bool hd_job_set_next_start(HdStoredJob *job, int64_t now_ms, GError **error);

/* runs.c */
void hd_runs_declare_metrics(HdJobs *jobs);

/* Fails if the job has too many. Nothing is stored. */
bool hd_run_new(HdJobs *jobs, const HdStoredJob *job, HdRun *run, GError **error);
bool hd_run_queue(HdJobs *jobs, HdRun *run, GError **error);

/* Stores the state, and tells of it. `failure` may be NULL. */
bool hd_run_end(HdJobs *jobs, HdRun *run, HdRunState state, const GError *failure, GError **error);

/* After a change to the rows of a run that does not run: stores its counts, and what follows. */
bool hd_run_recount(HdJobs *jobs, HdRun *run, GError **error);

/* Fails with HD_ERROR_LEGAL_HOLD. `id` is a job's or a run's. */
bool hd_jobs_check_no_hold(HdJobs *jobs, const char *id, GError **error);
json_t *hd_run_to_json(HdJobs *jobs, HdRun *run, GError **error);

/* runner.c. Starts a queued run, unless its job or one of its desktops is busy, or too many are. */
bool hd_runner_try_start(HdJobs *jobs, HdRun *run, GError **error);

/* Waits until all that is stored would survive a power cut, and in a fleet the loss of this worker.
 */
HD_WAITS bool hd_runner_sync(const HdRunner *runner, GError **error);

/* The job's, or NULL. */
HdRunner *hd_runner_find(HdJobs *jobs, HdId job_id);
void hd_runner_kill(HdRunner *runner);

/* Stores what follows for a run whose process is gone. `runner` is NULL if its service is, too. */
bool hd_runner_conclude(HdJobs *jobs, HdRun *run, const HdRunner *runner, GError **error);

/* requests.c. Gives the reply to a message of the process. */
HD_WAITS json_t *hd_runner_answer(HdRunner *runner, HdMessage request, GError **error);

/* job_routes.c and run_routes.c. What the path names; the second also authorises. */
bool hd_context_find_job(HdContext *context, HdStoredJob *job, GError **error);
bool hd_context_find_run(HdContext *context, HdRun *run, GError **error);

json_t *hd_job_to_json(HdApi *api, const HdStoredJob *job);

/* For the `state` that a list of runs is narrowed to. */
bool hd_run_state_check(const char *name, GError **error);

/* Reads what narrows a list. The filter borrows from `owner` and `*visible_ids`. */
bool hd_context_job_filter(HdContext *context, HdJobFilter *filter, HdId *owner, char **visible_ids,
                           GError **error);

/* The reply to a change, once that is durable. */
HD_WAITS json_t *hd_context_changed_run(HdContext *context, HdRun *run, GError **error);
HD_WAITS json_t *hd_context_remove_runs(HdContext *context, const char *id, GError **error);

#define HD_JOB_PATH "/v1/identities/{identity}/jobs/{id}"
#define HD_JOB_PUBLISHED_PATH "/v1/identities/{name}/jobs/{job}"
#define HD_RUN_PATH "/v1/runs/{id}"
