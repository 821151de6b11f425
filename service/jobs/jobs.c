/* The scheduler: one task that follows the schedules, starts what is queued, and removes what is
 * spent. */
#include "service/jobs/private.h"

#include "api/changes.h"
#include "identity/vault.h"
#include "session/metrics.h"

enum {
    LOOK_EVERY_MS = 30000, /* the wall clock may jump, and runs expire */
    RETRY_MS = 1000,
    ON_TIME_S = 60, /* a start this late is not missed, whatever the job says */
    KEPT_SKIPPED_RUNS = 100,
};

static const HdMetric runs_gauge = {"hotdesk_job_runs", HD_GAUGE, "Runs of jobs that are kept."};
static const HdMetric open_gauge = {"hotdesk_job_open_rows", HD_GAUGE,
                                    "Rows that runs have left to key or to decide."};

HdJobs *hd_jobs_new(HdApi *api, GError **error) {
    if (!hd_job_tables_migrate(api->database, error)) {
        return NULL;
    }
    HdJobs *jobs = g_new(HdJobs, 1);
    *jobs = (HdJobs){api, .runners = g_ptr_array_new(),
                     .leaving = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return jobs;
}

void hd_jobs_notify(HdJobs *jobs, HdId identity_id) {
    jobs->has_news = true;
    hd_condition_notify(&jobs->changed);
    hd_changes_add_job(jobs->api->changes, identity_id);
}

bool hd_job_set_next_start(HdStoredJob *job, int64_t now_ms, GError **error) {
    HdSchedule schedule;
    job->next_ms = 0;
    g_autoptr(GTimeZone) zone = hd_time_zone_find(job->time_zone, error);
    if (!zone || !*job->schedule) {
        return zone != NULL;
    }
    if (!hd_schedule_parse(job->schedule, &schedule, error)) {
        return false;
    }
    int64_t next_ms = hd_schedule_next(&schedule, zone, now_ms);
    job->next_ms = job->is_paused ? 0 : next_ms;
    return next_ms || hd_fail(error, HD_ERROR_INVALID_REQUEST,
                              "the schedule \"%s\" names no day that exists", job->schedule);
}

/* Why this start has nothing to do, or NULL. Several starts that were missed count as the last. */
static const char *find_cause_to_skip(HdJobs *jobs, HdStoredJob job, int64_t now_ms) {
    int64_t since_ms = MAX(now_ms - MAX(job.catch_up_s, ON_TIME_S) * 1000, job.next_ms - 1);
    if (hd_job_set_next_start(&job, since_ms, NULL) && job.next_ms > now_ms) {
        return "missed";
    }
    int64_t runs[HD_RUN_STATES] = {0};
    hd_runs_count(jobs->api->database, job.id.text, runs);
    return runs[HD_RUN_WAITING]                         ? NULL
           : runs[HD_RUN_QUEUED] + runs[HD_RUN_RUNNING] ? "overrun"
           : job.has_rows                               ? "no_file"
                                                        : NULL;
}

static bool start_on_schedule(HdJobs *jobs, const HdStoredJob *job, int64_t now_ms,
                              GError **error) {
    const char *cause = find_cause_to_skip(jobs, *job, now_ms);
    g_autoptr(GArray) waiting =
        hd_runs_list_in_state(jobs->api->database, job->id.text, HD_RUN_WAITING);
    if (cause || waiting->len == 0) {
        HdRun run;
        if (!hd_run_new(jobs, job, &run, error)) {
            return false;
        }
        run.flags = HD_RUN_IS_SCHEDULED;
        g_strlcpy(run.cause, cause ? cause : "", sizeof run.cause);
        return cause ? hd_run_end(jobs, &run, HD_RUN_SKIPPED, NULL, error)
                     : hd_run_queue(jobs, &run, error);
    }
    bool ok = true;
    for (guint i = 0; ok && i < waiting->len; i++) {
        ok = hd_run_queue(jobs, &g_array_index(waiting, HdRun, i), error);
    }
    return ok;
}

/* A start that fails is given up, or one job's trouble would keep the scheduler busy. */
static bool follow_schedules(HdJobs *jobs, GError **error) {
    HdDatabase *database = jobs->api->database;
    int64_t now_ms = hd_clock_now_ms();
    g_autoptr(GArray) due = hd_jobs_list_due(database, now_ms);
    bool ok = true;
    for (guint i = 0; ok && i < due->len; i++) {
        HdStoredJob job = g_array_index(due, HdStoredJob, i);
        g_autoptr(GError) failure = NULL;
        hd_database_begin(database);
        bool has_started = start_on_schedule(jobs, &job, now_ms, &failure);
        if (!hd_job_set_next_start(&job, now_ms, has_started ? &failure : NULL) || !has_started) {
            g_warning("the schedule of %s failed: %s", job.id.text, failure->message);
        }
        ok = hd_database_end(database, hd_job_put(database, &job, error), error);
    }
    return ok;
}

static bool start_queued(HdJobs *jobs, GError **error) {
    g_autoptr(GArray) queued = hd_runs_list_in_state(jobs->api->database, NULL, HD_RUN_QUEUED);
    bool ok = true;
    for (guint i = 0; ok && i < queued->len; i++) {
        ok = hd_runner_try_start(jobs, &g_array_index(queued, HdRun, i), error);
    }
    return ok;
}

static HD_WAITS bool expire(HdJobs *jobs, GError **error) {
    HdApi *api = jobs->api;
    g_autoptr(GArray) spent =
        hd_runs_list_spent(api->database, hd_clock_now_ms(), KEPT_SKIPPED_RUNS);
    for (guint i = 0; i < spent->len; i++) {
        const HdRun *run = &g_array_index(spent, HdRun, i);
        if (!hd_audit_allow_expiry(api->audit, (HdTarget){run->identity_id.text}, "run.expire",
                                   run->id.text, error) ||
            !hd_job_tables_remove(api->database, run->id.text, error)) {
            return false;
        }
        jobs->has_news = true;
    }
    return hd_job_files_sweep(api, error);
}

static void update_gauges(HdJobs *jobs) {
    HdMetrics *metrics = hd_hub_metrics(jobs->api->hub);
    int64_t runs[HD_RUN_STATES] = {0};
    int64_t open_rows = hd_runs_count(jobs->api->database, NULL, runs);
    for (HdRunState state = 0; state < HD_RUN_STATES; state++) {
        hd_metrics_add(metrics, runs_gauge, HD_STRINGS("state", hd_run_state_name(state)),
                       (double)(runs[state] - jobs->runs[state]));
        jobs->runs[state] = runs[state];
    }
    hd_metrics_add(metrics, open_gauge, NULL, (double)(open_rows - jobs->open_rows));
    jobs->open_rows = open_rows;
}

/* Those that are stored as running and have no process, and those that a backup brought back. One
 * that is damaged holds up only its own job. */
static bool take_up_runs(HdJobs *jobs, GError **error) {
    bool ok = true;
    for (HdRunState state = HD_RUN_WAITING; state <= HD_RUN_RUNNING; state++) {
        g_autoptr(GArray) runs = hd_runs_list_in_state(jobs->api->database, NULL, state);
        for (guint i = 0; i < runs->len; i++) {
            HdRun *run = &g_array_index(runs, HdRun, i);
            if (state == HD_RUN_RUNNING ? !hd_runner_find(jobs, run->job_id)
                                        : *run->cause != '\0') {
                ok = hd_runner_conclude(jobs, run, NULL, ok ? error : NULL) && ok;
            }
        }
    }
    return ok;
}

static HD_WAITS void schedule(void *data) {
    HdJobs *jobs = data;
    for (bool was_failing = false; !jobs->is_closed;) {
        if (g_hash_table_size(jobs->leaving) > 0) {
            hd_condition_wait(&jobs->changed, HD_NO_DEADLINE);
            continue;
        }
        jobs->has_news = false;
        g_autoptr(GError) failure = NULL;
        bool ok = take_up_runs(jobs, &failure);
        ok = follow_schedules(jobs, ok ? &failure : NULL) && ok;
        ok = start_queued(jobs, ok ? &failure : NULL) && ok;
        ok = expire(jobs, ok ? &failure : NULL) && ok;
        update_gauges(jobs);
        if (!ok && !was_failing) {
            g_warning("jobs are held up: %s", failure->message);
        }
        was_failing = !ok;
        int64_t next_ms = hd_jobs_next_start(jobs->api->database);
        int64_t pause_ms =
            next_ms ? CLAMP(next_ms - hd_clock_now_ms(), 1, LOOK_EVERY_MS) : LOOK_EVERY_MS;
        if (!ok) {
            hd_task_sleep_ms(RETRY_MS);
        } else if (!jobs->has_news) {
            hd_condition_wait(&jobs->changed, hd_deadline_after_ms(pause_ms));
        } else {
            hd_task_sleep_ms(0);
        }
    }
}

void hd_jobs_start(HdJobs *jobs, HdJobsOptions options) {
    jobs->options = options;
    jobs->webhook = options.webhook ? hd_webhook_new(options.webhook) : NULL;
    hd_runs_declare_metrics(jobs);
    hd_job_files_give_up_unfinished(jobs->api);
    hd_task_start(schedule, jobs);
}

HD_WAITS void hd_jobs_stop_runners(HdJobs *jobs, const char *job_id, int64_t patience_ms) {
    int64_t deadline_us = hd_deadline_after_ms(patience_ms);
    for (;;) {
        bool is_late = g_get_monotonic_time() >= deadline_us, any = false;
        for (guint i = 0; i < jobs->runners->len; i++) {
            HdRunner *runner = jobs->runners->pdata[i];
            if (!job_id || g_str_equal(runner->job.id.text, job_id)) {
                any = runner->is_stopping = true;
                if (is_late) {
                    hd_runner_kill(runner);
                }
            }
        }
        if (!any) {
            return;
        }
        hd_condition_wait(&jobs->changed, is_late ? HD_NO_DEADLINE : deadline_us);
    }
}

HD_WAITS void hd_jobs_close(HdJobs *jobs) {
    jobs->is_closed = true;
    hd_jobs_stop_runners(jobs, NULL, HD_JOBS_STOP_PATIENCE_MS);
}

static bool kill_erased(HdJobs *jobs) {
    bool any = false;
    for (guint i = 0; i < jobs->runners->len; i++) {
        HdRunner *runner = jobs->runners->pdata[i];
        if (hd_vault_is_destroyed(jobs->api->identities, runner->job.identity_id.text)) {
            hd_runner_kill(runner);
            any = true;
        }
    }
    return any;
}

/* With its jobs gone, no run of an erased identity can start while the erasure goes on. */
HD_WAITS bool hd_jobs_erase(HdJobs *jobs, GError **error) {
    if (!hd_job_tables_remove_erased(jobs->api->database, error)) {
        return false;
    }
    while (kill_erased(jobs)) {
        hd_condition_wait(&jobs->changed, HD_NO_DEADLINE);
    }
    return hd_job_files_sweep(jobs->api, error);
}
