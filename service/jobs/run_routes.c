/* Starting, showing, cancelling, resuming and deleting runs. */
#include "service/jobs/private.h"

#include "api/query.h"
#include "flows/journal.h"
#include "flows/sheet.h"

bool hd_context_find_run(HdContext *context, HdRun *run, GError **error) {
    bool found = hd_run_get(context->api->database, context->id, run);
    return hd_context_check_target(context, context->route->operation,
                                   (HdTarget){found ? run->identity_id.text : NULL}, "run",
                                   context->id, error);
}

HD_WAITS json_t *hd_context_changed_run(HdContext *context, HdRun *run, GError **error) {
    g_autoptr(json_t) shown = hd_run_to_json(context->api->jobs, run, error);
    return shown && hd_database_sync(context->api->database, error) ? g_steal_pointer(&shown)
                                                                    : NULL;
}

static bool read_flags(const HdContext *context, unsigned *flags, GError **error) {
    static const struct {
        const char *name;
        HdRunFlags flag;
    } switches[] = {{"scheduled", HD_RUN_IS_SCHEDULED},
                    {"new_batch", HD_RUN_IS_NEW_BATCH},
                    {"retry_failed", HD_RUN_RETRIES_FAILED}};
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
        bool is_on;
        if (!hd_context_read_choice(context, switches[i].name, "false", "true", &is_on, error)) {
            return false;
        }
        *flags |= is_on ? switches[i].flag : 0;
    }
    return true;
}

static json_t *describe_upload(const HdContext *context, GError **error) {
    g_autoptr(json_t) upload = json_object();
    for (const char *const *name = HD_STRINGS("file_name", "sheet", "encoding"); *name; name++) {
        const char *text = hd_context_parameter(context, *name);
        if (text && strlen(text) > HD_JOB_FILE_NAME_MAX_BYTES) {
            hd_error_set(error, HD_ERROR_INVALID_REQUEST, "\"%s\" may have %d bytes at most", *name,
                         HD_JOB_FILE_NAME_MAX_BYTES);
            return NULL;
        }
        json_object_set_new(upload, *name, json_string(text));
    }
    return g_steal_pointer(&upload);
}

static bool check_suits(const HdStoredJob *job, GBytes *content, unsigned flags, GError **error) {
    if (job->has_rows != (g_bytes_get_size(content) > 0)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       job->has_rows ? "the job keys rows: send a CSV file or a workbook"
                                     : "the job's flow has no 'row', so it takes no file");
    }
    return !(flags & HD_RUN_IS_SCHEDULED) || *job->schedule ||
           hd_fail(error, HD_ERROR_CONFLICT, "the job has no schedule to wait for");
}

static bool add_run(HdContext *context, unsigned flags, HdId upload_id, const json_t *upload,
                    HdRun *run, GError **error) {
    HdApi *api = context->api;
    HdStoredJob job;
    if (!hd_context_find_job(context, &job, error) || !hd_run_new(api->jobs, &job, run, error)) {
        return false;
    }
    run->flags = flags;
    run->upload_id = upload_id;
    run->state = flags & HD_RUN_IS_SCHEDULED ? HD_RUN_WAITING : HD_RUN_QUEUED;
    hd_database_begin(api->database);
    bool ok = hd_run_put(api->database, run, error) &&
              hd_fact_set(api, hd_run_subject(run), HD_FACT_UPLOAD, upload, error) &&
              hd_job_file_give(api, upload_id, run->id.text, error);
    return hd_database_end(api->database, ok, error);
}

static HD_WAITS json_t *start_run(HdContext *context, GError **error) {
    HdApi *api = context->api;
    HdStoredJob job;
    unsigned flags = 0;
    g_autoptr(json_t) upload =
        hd_context_find_job(context, &job, error) && read_flags(context, &flags, error)
            ? describe_upload(context, error)
            : NULL;
    g_autoptr(GBytes) content =
        upload ? hd_payload_read(context->request, &context->claim, HD_SHEET_MAX_BYTES, error)
               : NULL;
    if (!content || !hd_actor_check(api->identities, &context->actor, hd_clock_now_ms(), error) ||
        !check_suits(&job, content, flags, error)) {
        return NULL;
    }
    HdJobFile file = {job.identity_id.text, .content = content};
    HdId upload_id = job.has_rows ? hd_job_file_write(api, file, error) : (HdId){0};
    HdRun run;
    hd_jobs_notify(api->jobs, job.identity_id);
    return (!job.has_rows || *upload_id.text) &&
                   add_run(context, flags, upload_id, upload, &run, error)
               ? hd_context_changed_run(context, &run, error)
               : NULL;
}

bool hd_run_state_check(const char *name, GError **error) {
    return hd_run_state_named(name) != HD_RUN_STATES ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "\"state\" is waiting, queued, running, done, needs_attention, failed, "
                   "cancelled or skipped");
}

static json_t *list_runs(HdContext *context, GError **error) {
    HdJobFilter filter = {.job_name = hd_context_parameter(context, "job"),
                          .state = hd_context_parameter(context, "state")};
    HdId owner;
    g_autofree char *visible_ids = NULL;
    if ((filter.state && !hd_run_state_check(filter.state, error)) ||
        !hd_context_job_filter(context, &filter, &owner, &visible_ids, error)) {
        return NULL;
    }
    g_autoptr(GArray) runs = hd_runs_list(context->api->database, filter);
    g_autoptr(json_t) items = json_array();
    for (guint i = 0; i < MIN(runs->len, (guint)filter.limit - 1); i++) {
        HdRun *run = &g_array_index(runs, HdRun, i);
        if (json_array_append_new(items, hd_run_to_json(context->api->jobs, run, error)) != 0) {
            return NULL;
        }
        filter.cursor = run->position;
    }
    return hd_numbered_page(g_steal_pointer(&items),
                            runs->len == (guint)filter.limit ? filter.cursor : 0);
}

static json_t *show_run(HdContext *context, GError **error) {
    HdApi *api = context->api;
    HdRun run;
    if (!hd_context_find_run(context, &run, error)) {
        return NULL;
    }
    g_autoptr(json_t) read = hd_fact_get(api, hd_run_subject(&run), HD_FACT_READ, error);
    g_autoptr(json_t) log =
        read ? hd_fact_get(api, hd_run_subject(&run), HD_FACT_LOG, error) : NULL;
    json_t *shown = log ? hd_run_to_json(api->jobs, &run, error) : NULL;
    json_object_set_new(shown, "read", json_is_object(read) ? json_incref(read) : json_object());
    json_object_set_new(shown, "log", json_is_array(log) ? json_incref(log) : json_array());
    return shown;
}

static bool cancel(HdJobs *jobs, HdRun *run, bool is_forced, GError **error) {
    if (hd_run_has_ended(run)) {
        return hd_fail(error, HD_ERROR_CONFLICT, "the run has ended already");
    }
    if (run->state != HD_RUN_RUNNING) {
        return hd_run_end(jobs, run, HD_RUN_CANCELLED, NULL, error);
    }
    run->flags |= HD_RUN_IS_CANCELLING;
    if (!hd_run_put(jobs->api->database, run, error)) {
        return false;
    }
    HdRunner *runner = hd_runner_find(jobs, run->job_id);
    if (runner && (is_forced || !runner->is_planned)) {
        hd_runner_kill(runner);
    }
    return true;
}

static HD_WAITS json_t *cancel_run(HdContext *context, GError **error) {
    HdRun run;
    return hd_context_find_run(context, &run, error) &&
                   cancel(context->api->jobs, &run, hd_context_boolean(context, "force"), error)
               ? hd_context_changed_run(context, &run, error)
               : NULL;
}

static HD_WAITS json_t *resume_run(HdContext *context, GError **error) {
    HdRun run;
    if (!hd_context_find_run(context, &run, error)) {
        return NULL;
    }
    if (run.state == HD_RUN_QUEUED || run.state == HD_RUN_RUNNING || run.state == HD_RUN_DONE ||
        run.state == HD_RUN_SKIPPED) {
        hd_error_set(error, HD_ERROR_CONFLICT, "a run that is %s cannot be resumed",
                     hd_run_state_name(run.state));
        return NULL;
    }
    run.flags |= (hd_context_boolean(context, "new_batch") ? HD_RUN_IS_NEW_BATCH : 0) |
                 (hd_context_boolean(context, "retry_failed") ? HD_RUN_RETRIES_FAILED : 0) |
                 (hd_context_boolean(context, "setup") ? HD_RUN_SETS_UP : 0);
    return hd_run_queue(context->api->jobs, &run, error)
               ? hd_context_changed_run(context, &run, error)
               : NULL;
}

static HD_WAITS json_t *delete_run(HdContext *context, GError **error) {
    HdRun run;
    bool is_forced;
    if (!hd_context_find_run(context, &run, error) ||
        !hd_context_read_choice(context, "force", "false", "true", &is_forced, error)) {
        return NULL;
    }
    if (run.state == HD_RUN_RUNNING) {
        hd_error_set(error, HD_ERROR_CONFLICT, "the run is running: cancel it first");
        return NULL;
    }
    if (!is_forced && hd_rows_any_was_keyed(context->api->database, run.id.text)) {
        hd_error_set(error, HD_ERROR_CONFLICT,
                     "without this run the job would key its rows again if they came again: give "
                     "\"force\" to delete it all the same");
        return NULL;
    }
    return hd_context_remove_runs(context, run.id.text, error);
}

static void add_run_id(HdContext *context, const json_t *reply, HdAuditEntry *entry,
                       json_t *details) {
    json_object_set(details, "run", json_object_get(reply, "id"));
}

#define NEW_BATCH "Unknown rows are new, and no corrections of rows that have gone."
#define RETRY_FAILED "Key the rows that failed again."

// clang-format off
const HdRoute hd_run_routes[] = {
    {"POST", HD_JOB_PATH "/runs", HD_OPERATION("run.start", ACT, ANYONE), start_run,
        "startRun", "Start a run, now or at the job's next scheduled time",
        "The body is a CSV file or a workbook, or empty for a flow without rows.",
        .query = HD_PARAMETERS(
            {"file_name", HD_TYPE_TEXT, HD_IS_AUDITED, "For messages.",
             .max = HD_JOB_FILE_NAME_MAX_BYTES},
            {"sheet", HD_TYPE_TEXT, .about = "Of a workbook.", .max = HD_JOB_FILE_NAME_MAX_BYTES},
            {"encoding", HD_TYPE_TEXT, .about = "Of a CSV file.",
             .max = HD_JOB_FILE_NAME_MAX_BYTES},
            {"scheduled", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Wait for the schedule."},
            {"new_batch", HD_TYPE_BOOLEAN, HD_IS_AUDITED, NEW_BATCH},
            {"retry_failed", HD_TYPE_BOOLEAN, HD_IS_AUDITED, RETRY_FAILED}),
        .status = 201, .flags = HD_ROUTE_RAW_BODY, .reply = HD_REF("Run"),
        .published_path = HD_JOB_PUBLISHED_PATH "/runs",
        .openapi = HD_JSON({"requestBody": {"content": {"application/octet-stream": {}}}}),
        .audit = {.on_success = add_run_id}},
    {"GET", "/v1/runs", HD_OPERATION("run.list", VIEW, ANYONE), list_runs,
        "listRuns", "List runs, newest first",
        .query = HD_PARAMETERS(
            {"identity", HD_TYPE_TEXT}, {"job", HD_TYPE_TEXT, .about = "Its name."},
            {"state", HD_TYPE_TEXT, .schema = HD_REF("RunState")}),
        .page = "Run"},
    {"GET", HD_RUN_PATH, HD_OPERATION("run.get", VIEW, ANYONE), show_run,
        "getRun", "Show a run, with its log and what it read outside the rows",
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Run")},
    {"POST", HD_RUN_PATH "/cancel", HD_OPERATION("run.cancel", ACT, ANYONE), cancel_run,
        "cancelRun", "Stop a run after the rows that are in flight",
        .fields = HD_PARAMETERS(
            {"force", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Stop at once, and hold those rows."}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Run"), .audit = {.is_urgent = true}},
    {"POST", HD_RUN_PATH "/resume", HD_OPERATION("run.resume", ACT, ANYONE), resume_run,
        "resumeRun", "Queue a run that has work left, or one that waits for the schedule",
        .fields = HD_PARAMETERS(
            {"new_batch", HD_TYPE_BOOLEAN, HD_IS_AUDITED, NEW_BATCH},
            {"retry_failed", HD_TYPE_BOOLEAN, HD_IS_AUDITED, RETRY_FAILED},
            {"setup", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "Run the set-up steps again."}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Run")},
    {"DELETE", HD_RUN_PATH, HD_OPERATION("run.delete", ACT, SELF), delete_run,
        "deleteRun", "Delete a run, with its file, rows and pictures",
        .query = HD_PARAMETERS(
            {"force", HD_TYPE_BOOLEAN, HD_IS_AUDITED,
             "Even if the job then forgets rows that were keyed."}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF, .reply = HD_REF("Deleted"),
        .audit = {.is_urgent = true}},
    {NULL},
};
// clang-format on
