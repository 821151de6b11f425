/* Storing, showing and deleting jobs. */
#include "service/jobs/private.h"

#include "api/query.h"
#include "flows/bundle_check.h"
#include "identity/key.h"

#define RUN_PERMISSIONS                                                                            \
    (HD_PERMISSION_VIEW | HD_PERMISSION_ACT | HD_PERMISSION_EXEC | HD_PERMISSION_FILES |           \
     HD_PERMISSION_SECRETS)

enum {
    MAX_JOBS = 100, /* of one identity */
    BODY_MAX_BYTES = 4 << 20,
    DEFAULT_CATCH_UP_S = 60 * 60,
    MAX_CATCH_UP_S = 31 * 24 * 60 * 60,
    DEFAULT_KEEP_S = 365 * 24 * 60 * 60,
};

typedef struct {
    const char *name;
    json_t *files;
    bool has_rows;
    GError **error;
    bool ok;
} FlowCheck;

bool hd_context_find_job(HdContext *context, HdStoredJob *job, GError **error) {
    return hd_job_find(context->api->database, context->identity.id.text, context->id, job) ||
           hd_fail(error, HD_ERROR_NOT_FOUND, "%s has no job %.80s", context->identity.name,
                   context->id);
}

json_t *hd_job_to_json(HdApi *api, const HdStoredJob *job) {
    HdIdentity identity = {0};
    hd_identity_get(api->identities, job->identity_id.text, &identity, NULL);
    g_auto(GStrv) names = g_strsplit(job->desktops, ",", -1);
    json_t *desktops = json_array();
    for (GStrv name = names; *name; name++) {
        json_array_append_new(desktops, json_string(*name));
    }
    return json_pack("{s:s, s:s, s:s, s:s, s:b, s:o, s:o, s:s, s:I, s:I, s:b, s:o, s:o, s:o, s:o}",
                     "id", job->id.text, "identity", identity.name, "name", job->name, "flow",
                     job->flow, "has_rows", job->has_rows, "desktops", desktops, "schedule",
                     hd_json_text_or_null(job->schedule), "time_zone", job->time_zone, "catch_up",
                     (json_int_t)job->catch_up_s, "keep_for", (json_int_t)job->keep_s, "paused",
                     job->is_paused, "permissions", hd_permissions_to_json(job->permissions),
                     "next_start_at", hd_json_time(job->next_ms), "created_at",
                     hd_json_time(job->created_ms), "updated_at", hd_json_time(job->updated_ms));
}

static bool check_desktops(const json_t *body, const char *field, GError **error) {
    const json_t *names = hd_json_get(body, field);
    size_t count = json_array_size(names);
    bool is_list = !names || (count > 0 && count <= HD_JOB_MAX_DESKTOPS);
    for (size_t i = 0; is_list && i < count; i++) {
        const json_t *name = json_array_get(names, i);
        is_list = json_is_string(name);
        if (is_list && !hd_name_check(json_string_value(name), "desktop name", error)) {
            return false;
        }
        for (size_t earlier = 0; earlier < i; earlier++) {
            is_list &= !json_equal(name, json_array_get(names, earlier));
        }
    }
    return is_list || hd_fail(error, HD_ERROR_INVALID_REQUEST,
                              "\"%s\" must list the names of 1 to %d desktops, each once", field,
                              HD_JOB_MAX_DESKTOPS);
}

static bool check_files(const json_t *body, const char *field, GError **error) {
    json_t *files = hd_json_get(body, field);
    bool has_texts = !files || json_is_object(files);
    const char *name;
    json_t *text;
    json_object_foreach (files, name, text) {
        has_texts &= json_is_string(text);
    }
    if (!files != !hd_json_get(body, "flow")) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "give \"flow\" and \"files\" together");
    }
    return has_texts || hd_fail(error, HD_ERROR_INVALID_REQUEST,
                                "\"%s\" must be an object with each file's text", field);
}

static void judge_flow(void *data) {
    FlowCheck *check = data;
    check->ok = hd_bundle_check(check->name, check->files, &check->has_rows, check->error);
}

static HD_WAITS bool check_flow(HdContext *context, FlowCheck *check, GError **error) {
    *check = (FlowCheck){hd_context_text(context, "flow"), hd_json_get(context->body, "files"),
                         .error = error};
    if (!check->files) {
        return true;
    }
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&context->api->jobs->heavy_work);
    hd_task_offload(judge_flow, check);
    return check->ok &&
           hd_actor_check(context->api->identities, &context->actor, hd_clock_now_ms(), error);
}

/* Whoever says what runs, or where, lends the rights for that. */
static void take_rights(const HdContext *context, HdStoredJob *job) {
    HdKey key = {0};
    hd_key_get(context->api->identities, context->actor.key_id.text, &key);
    job->key_id = key.id;
    job->permissions = context->actor.permissions & RUN_PERMISSIONS;
    job->expires_ms = hd_key_is_login(&key) ? 0 : key.expires_ms;
}

static void take_text(const HdContext *context, const char *name, char *text, size_t size) {
    if (hd_json_get(context->body, name)) {
        g_strlcpy(text, hd_context_text(context, name), size);
    }
}

static void take_fields(const HdContext *context, const FlowCheck *flow, HdStoredJob *job) {
    const json_t *body = context->body, *desktops = hd_json_get(body, "desktops");
    if (desktops) {
        *job->desktops = '\0';
    }
    for (size_t i = 0; i < json_array_size(desktops); i++) {
        g_strlcat(job->desktops, i ? "," : "", sizeof job->desktops);
        g_strlcat(job->desktops, json_string_value(json_array_get(desktops, i)),
                  sizeof job->desktops);
    }
    if (flow->files || desktops) {
        take_rights(context, job);
    }
    if (json_is_null(json_object_get(body, "schedule"))) {
        *job->schedule = '\0';
    }
    take_text(context, "flow", job->flow, sizeof job->flow);
    take_text(context, "schedule", job->schedule, sizeof job->schedule);
    take_text(context, "time_zone", job->time_zone, sizeof job->time_zone);
    job->has_rows = flow->files ? flow->has_rows : job->has_rows;
    job->catch_up_s = hd_context_integer_or(context, "catch_up", job->catch_up_s);
    job->keep_s = hd_context_integer_or(context, "keep_for", job->keep_s);
    hd_json_read_bool(body, "paused", &job->is_paused, NULL);
    job->updated_ms = hd_clock_now_ms();
}

static HD_WAITS json_t *store_job(HdContext *context, const FlowCheck *flow, HdStoredJob *job,
                                  GError **error) {
    HdApi *api = context->api;
    take_fields(context, flow, job);
    if (!hd_job_set_next_start(job, job->updated_ms, error)) {
        return NULL;
    }
    HdSubject subject = {job->identity_id.text, job->id.text};
    hd_database_begin(api->database);
    bool ok = hd_job_put(api->database, job, error) &&
              (!flow->files || hd_fact_set(api, subject, HD_FACT_FILES, flow->files, error));
    hd_jobs_notify(api->jobs, job->identity_id);
    return hd_database_end(api->database, ok, error) && hd_database_sync(api->database, error)
               ? hd_job_to_json(api, job)
               : NULL;
}

static bool check_room(HdContext *context, GError **error) {
    g_autoptr(GArray) jobs = hd_jobs_list(
        context->api->database, (HdJobFilter){context->identity.id.text, .limit = MAX_JOBS});
    return jobs->len < MAX_JOBS ||
           hd_fail(error, HD_ERROR_QUOTA_EXCEEDED, "%s has %d jobs, which is the limit",
                   context->identity.name, MAX_JOBS);
}

static HD_WAITS json_t *set_job(HdContext *context, GError **error) {
    FlowCheck flow;
    HdStoredJob old = {.id = hd_id_new("job"), .created_ms = hd_clock_now_ms()};
    if (!hd_name_check(context->id, "job name", error) || !check_flow(context, &flow, error) ||
        !(hd_context_find_job(context, &old, NULL) || check_room(context, error))) {
        return NULL;
    }
    HdStoredJob job = {.id = old.id,
                       .identity_id = context->identity.id,
                       .time_zone = "UTC",
                       .catch_up_s = DEFAULT_CATCH_UP_S,
                       .keep_s = DEFAULT_KEEP_S,
                       .created_ms = old.created_ms};
    g_strlcpy(job.name, context->id, sizeof job.name);
    return store_job(context, &flow, &job, error);
}

static HD_WAITS json_t *update_job(HdContext *context, GError **error) {
    FlowCheck flow;
    HdStoredJob job;
    return check_flow(context, &flow, error) && hd_context_find_job(context, &job, error)
               ? store_job(context, &flow, &job, error)
               : NULL;
}

static json_t *show_job(HdContext *context, GError **error) {
    HdStoredJob job;
    json_t *files = hd_context_find_job(context, &job, error)
                        ? hd_fact_get(context->api, (HdSubject){job.identity_id.text, job.id.text},
                                      HD_FACT_FILES, error)
                        : NULL;
    json_t *shown = files ? hd_job_to_json(context->api, &job) : NULL;
    json_object_set_new(shown, "files", files);
    return shown;
}

HD_WAITS json_t *hd_context_remove_runs(HdContext *context, const char *id, GError **error) {
    HdApi *api = context->api;
    hd_jobs_notify(api->jobs, context->trail.owner_id);
    return hd_jobs_check_no_hold(api->jobs, id, error) &&
                   hd_job_tables_remove(api->database, id, error) &&
                   hd_database_sync(api->database, error) && hd_job_files_sweep(api, error)
               ? hd_deleted(id)
               : NULL;
}

static HD_WAITS json_t *delete_job(HdContext *context, GError **error) {
    HdStoredJob job;
    if (!hd_context_find_job(context, &job, error)) {
        return NULL;
    }
    const HdRunner *runner = hd_runner_find(context->api->jobs, job.id);
    if (runner) {
        hd_error_set(error, HD_ERROR_CONFLICT, "%s is running: cancel it first",
                     runner->run_id.text);
        return NULL;
    }
    return hd_context_remove_runs(context, job.id.text, error);
}

bool hd_context_job_filter(HdContext *context, HdJobFilter *filter, HdId *owner, char **visible_ids,
                           GError **error) {
    if (!hd_context_page_limit(context, &filter->limit, error) ||
        !hd_context_list_owner(context, owner, error) ||
        !hd_context_read_cursor(context, &filter->cursor, error)) {
        return false;
    }
    filter->limit++;
    filter->identity_id = *owner->text ? owner->text : NULL;
    filter->visible_ids = *visible_ids = hd_actor_visible_ids(&context->actor, HD_PERMISSION_VIEW);
    return true;
}

static json_t *list_jobs(HdContext *context, GError **error) {
    HdJobFilter filter = {0};
    HdId owner;
    g_autofree char *visible_ids = NULL;
    if (!hd_context_job_filter(context, &filter, &owner, &visible_ids, error)) {
        return NULL;
    }
    g_autoptr(GArray) jobs = hd_jobs_list(context->api->database, filter);
    json_t *items = json_array();
    for (guint i = 0; i < MIN(jobs->len, (guint)filter.limit - 1); i++) {
        const HdStoredJob *job = &g_array_index(jobs, HdStoredJob, i);
        json_array_append_new(items, hd_job_to_json(context->api, job));
        filter.cursor = job->position;
    }
    return hd_numbered_page(items, jobs->len == (guint)filter.limit ? filter.cursor : 0);
}

/* So that the record tells which flow a run had, and holds none of its text. */
static void add_digest(const HdContext *context, json_t *details) {
    const json_t *files = hd_json_get(context->body, "files");
    g_autofree char *text = files ? json_dumps(files, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    if (text) {
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
        json_object_set_new(details, "files_sha256", json_string(digest));
    }
}

// clang-format off
#define JOB_FIELDS(required) HD_PARAMETERS(                                                        \
    {"flow", HD_TYPE_TEXT, (required) | HD_IS_AUDITED, "Which of the files is the flow.",          \
     .max = HD_JOB_FILE_NAME_MAX_BYTES},                                                           \
    {"files", HD_TYPE_OTHER, required, "The texts of the flow and its sub-flows, by path.",        \
     .schema = HD_JSON({"type": "object", "additionalProperties": {"type": "string"}}),            \
     .check = check_files},                                                                        \
    {"desktops", HD_TYPE_OTHER, (required) | HD_IS_AUDITED,                                        \
     "The names of the identity's desktops that share the rows.",                                  \
     .schema = HD_JSON({"type": "array", "items": {"$ref": "Name"}, "minItems": 1,                 \
                        "maxItems": 16, "uniqueItems": true}),                                     \
     .check = check_desktops},                                                                     \
    {"schedule", HD_TYPE_TEXT, HD_IS_NULLABLE | HD_IS_AUDITED,                                     \
     "The five fields of a crontab line; null or empty for none.", .max = HD_SCHEDULE_MAX_BYTES},  \
    {"time_zone", HD_TYPE_TEXT, HD_IS_AUDITED, "Of the schedule, by its IANA name; at first UTC.", \
     .max = HD_TIME_ZONE_MAX_BYTES},                                                               \
    {"catch_up", HD_TYPE_INTEGER, HD_IS_AUDITED,                                                   \
     "How late a start that the service missed may still be made; at first an hour.",              \
     .max = MAX_CATCH_UP_S},                                                                       \
    {"keep_for", HD_TYPE_INTEGER, HD_IS_AUDITED,                                                   \
     "How long runs, and so the keys of their rows, are kept; at first 365 days. 0 is for ever.",  \
     .max = HD_MAX_LIFETIME_S},                                                                    \
    {"paused", HD_TYPE_BOOLEAN, HD_IS_AUDITED, "The schedule starts nothing."})

const HdRoute hd_job_routes[] = {
    {"GET", "/v1/jobs", HD_OPERATION("job.list", VIEW, ANYONE), list_jobs,
        "listJobs", "List jobs, oldest first",
        .query = HD_PARAMETERS({"identity", HD_TYPE_TEXT}), .page = "Job"},
    {"PUT", HD_JOB_PATH, HD_OPERATION("job.set", ACT, SELF), set_job,
        "setJob", "Store a flow as a job, or replace the job's flow and settings",
        "Its runs act as the identity, with no more permissions than the caller has.",
        .fields = JOB_FIELDS(HD_IS_REQUIRED), .max_body_bytes = BODY_MAX_BYTES,
        .reply = HD_REF("Job"), .published_path = HD_JOB_PUBLISHED_PATH,
        .audit = {.on_start = add_digest, .answered = HD_STRINGS("permissions")}},
    {"PATCH", HD_JOB_PATH, HD_OPERATION("job.update", ACT, SELF), update_job,
        "updateJob", "Change some of a job's settings, or its flow",
        .fields = JOB_FIELDS(0), .max_body_bytes = BODY_MAX_BYTES,
        .reply = HD_REF("Job"), .published_path = HD_JOB_PUBLISHED_PATH,
        .audit = {.on_start = add_digest, .answered = HD_STRINGS("permissions")}},
    {"GET", HD_JOB_PATH, HD_OPERATION("job.get", VIEW, ANYONE), show_job,
        "getJob", "Show a job, with its files",
        .reply = HD_REF("Job"), .published_path = HD_JOB_PUBLISHED_PATH},
    {"DELETE", HD_JOB_PATH, HD_OPERATION("job.delete", ACT, SELF), delete_job,
        "deleteJob", "Delete a job, its runs, and what it knows of the rows that were keyed",
        .reply = HD_REF("Deleted"), .published_path = HD_JOB_PUBLISHED_PATH,
        .audit = {.is_urgent = true}},
    {NULL},
};
// clang-format on
