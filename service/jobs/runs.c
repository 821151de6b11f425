/* A run's changes of state, and how the API shows it. */
#include "service/jobs/private.h"

#include "session/metrics.h"

enum {
    MAX_RUNS = 10000, /* of one job */
    MAX_UNFINISHED_RUNS = 100,
};

static const HdMetric ended = {"hotdesk_job_runs_ended_total", HD_COUNTER,
                               "Runs of jobs that have ended."};

void hd_runs_declare_metrics(HdJobs *jobs) {
    for (HdRunState state = HD_RUN_DONE; state < HD_RUN_STATES; state++) {
        hd_metrics_declare(hd_hub_metrics(jobs->api->hub), ended,
                           HD_STRINGS("state", hd_run_state_name(state)));
    }
}

bool hd_run_new(HdJobs *jobs, const HdStoredJob *job, HdRun *run, GError **error) {
    int64_t runs[HD_RUN_STATES] = {0}, total = 0;
    hd_runs_count(jobs->api->database, job->id.text, runs);
    for (HdRunState state = 0; state < HD_RUN_STATES; state++) {
        total += runs[state];
    }
    int64_t now_ms = hd_clock_now_ms();
    *run = (HdRun){
        0, hd_id_new("run"), job->id, job->identity_id, .created_ms = now_ms, .queued_ms = now_ms};
    if (runs[HD_RUN_WAITING] + runs[HD_RUN_QUEUED] >= MAX_UNFINISHED_RUNS) {
        return hd_fail(error, HD_ERROR_QUOTA_EXCEEDED,
                       "the job has %d runs waiting or queued, which is the limit",
                       MAX_UNFINISHED_RUNS);
    }
    return total < MAX_RUNS ||
           hd_fail(error, HD_ERROR_QUOTA_EXCEEDED,
                   "a job keeps %d runs at most: shorten its \"keep_for\"", MAX_RUNS);
}

bool hd_run_queue(HdJobs *jobs, HdRun *run, GError **error) {
    run->state = HD_RUN_QUEUED;
    run->queued_ms = hd_clock_now_ms();
    run->ended_ms = run->interruptions = 0;
    *run->cause = '\0';
    hd_jobs_notify(jobs, run->identity_id);
    return hd_run_put(jobs->api->database, run, error) &&
           hd_fact_set(jobs->api, hd_run_subject(run), HD_FACT_ERROR, NULL, error);
}

/* An error's message may quote the rows, so it stays in the home. */
static void tell_of_end(HdJobs *jobs, HdRun *run, const GError *failure) {
    HdApi *api = jobs->api;
    const char *state = hd_run_state_name(run->state);
    hd_metrics_add(hd_hub_metrics(api->hub), ended, HD_STRINGS("state", state), 1);
    g_autoptr(json_t) details =
        json_pack("{s:s, s:s, s:o, s:s?, s:o}", "id", run->id.text, "state", state, "cause",
                  hd_json_text_or_null(run->cause), "code", failure ? hd_error_name(failure) : NULL,
                  "counts", hd_run_counts_to_json(run));
    hd_audit_add_or_warn(
        api->audit,
        &(HdAuditEntry){.event = "run.end", {run->identity_id.text}, .details = details});
    json_t *shown = jobs->webhook ? hd_run_to_json(jobs, run, NULL) : NULL;
    if (shown) {
        json_object_del(json_object_get(shown, "error"), "message");
        g_autoptr(json_t) body = json_pack("{s:s, s:o}", "event", "run.end", "run", shown);
        hd_webhook_post(jobs->webhook, run->identity_id, body);
    }
}

bool hd_run_end(HdJobs *jobs, HdRun *run, HdRunState state, const GError *failure, GError **error) {
    HdDatabase *database = jobs->api->database;
    run->state = state;
    run->ended_ms = hd_clock_now_ms();
    run->flags &= ~HD_RUN_IS_CANCELLING;
    g_autoptr(json_t) told = failure ? hd_json_error(failure) : NULL;
    hd_database_begin(database);
    bool ok = hd_run_put(database, run, error) &&
              hd_fact_set(jobs->api, hd_run_subject(run), HD_FACT_ERROR, told, error);
    if (!hd_database_end(database, ok, error)) {
        return false;
    }
    tell_of_end(jobs, run, failure);
    hd_jobs_notify(jobs, run->identity_id);
    return true;
}

bool hd_run_recount(HdJobs *jobs, HdRun *run, GError **error) {
    hd_rows_count(jobs->api->database, run);
    if (run->state == HD_RUN_DONE || run->state == HD_RUN_NEEDS_ATTENTION) {
        run->state = run->open_rows > 0 ? HD_RUN_NEEDS_ATTENTION : HD_RUN_DONE;
    }
    hd_jobs_notify(jobs, run->identity_id);
    return hd_run_put(jobs->api->database, run, error);
}

bool hd_jobs_check_no_hold(HdJobs *jobs, const char *id, GError **error) {
    HdId subject = hd_job_tables_find_hold(jobs->api->database, id);
    return !*subject.text ||
           hd_fail(error, HD_ERROR_LEGAL_HOLD,
                   "a legal hold on %s covers this, so it cannot be deleted", subject.text);
}

json_t *hd_run_to_json(HdJobs *jobs, HdRun *run, GError **error) {
    HdApi *api = jobs->api;
    HdStoredJob job = {0};
    HdIdentity identity = {0};
    hd_job_get(api->database, run->job_id.text, &job);
    hd_identity_get(api->identities, run->identity_id.text, &identity, NULL);
    if (run->state == HD_RUN_RUNNING) {
        hd_rows_count(api->database, run);
    }
    g_autoptr(json_t) upload = hd_fact_get(api, hd_run_subject(run), HD_FACT_UPLOAD, error);
    json_t *failure = upload ? hd_fact_get(api, hd_run_subject(run), HD_FACT_ERROR, error) : NULL;
    if (!failure) {
        return NULL;
    }
    return json_pack(
        "{s:s, s:s, s:s, s:s, s:o, s:o, s:s, s:O?, s:b, s:o, s:I, s:I, s:o, s:o, s:o}", "id",
        run->id.text, "identity", identity.name, "job", job.name, "state",
        hd_run_state_name(run->state), "cause", hd_json_text_or_null(run->cause), "error", failure,
        "trigger", run->flags & HD_RUN_IS_SCHEDULED ? "schedule" : "request", "file_name",
        json_object_get(upload, "file_name"), "cancelling",
        (run->flags & HD_RUN_IS_CANCELLING) != 0, "counts", hd_run_counts_to_json(run), "open",
        (json_int_t)run->open_rows, "interruptions", (json_int_t)run->interruptions, "created_at",
        hd_json_time(run->created_ms), "started_at", hd_json_time(run->started_ms), "ended_at",
        hd_json_time(run->ended_ms));
}
