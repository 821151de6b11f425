/* A job's files in the store, and its way from one worker to another. */
#include "service/worker/items/private.h"

#include "common/file.h"
#include "common/home.h"
#include "service/jobs/private.h"
#include "service/worker/moves/mover.h"
#include "service/worker/replicas/replicas.h"

/* All of an identity's jobs share it. */
static char *directory_of(const HdWorker *worker, const char *identity_id) {
    return hd_home_path(worker->options->provisioner.home, HD_HOME_IDENTITIES, identity_id,
                        HD_HOME_JOBS);
}

static GStrv list_files(HdWorker *worker, const char *job_id) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(HdQuery) query = hd_database_query(
        worker->api->database,
        "SELECT job_files.id FROM job_files JOIN job_runs ON job_runs.id = run_id WHERE job_id = ?",
        "s", job_id);
    while (hd_query_next(query)) {
        g_strv_builder_add(names, hd_query_text(query, 0));
    }
    return g_strv_builder_end(names);
}

static HD_WAITS bool put_files(HdWorker *worker, const char *job_id, const char *identity_id,
                               GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&worker->items->putting_files);
    g_autofree char *directory = directory_of(worker, identity_id);
    g_auto(GStrv) names = list_files(worker, job_id);
    return hd_directory_make(directory, error) &&
           hd_store_put_directory(
               hd_replicas_store(worker),
               &(HdCopy){job_id, identity_id, directory, (const char *const *)names}, error);
}

/* The journal does not depend on the files, so a run goes on without the store. */
HD_WAITS void hd_items_replicate_job(HdWorker *worker, const HdStoredJob *job) {
    g_autoptr(GError) failure = NULL;
    if (!put_files(worker, job->id.text, job->identity_id.text, &failure)) {
        g_warning("the files of %s would not survive this worker: %s", job->id.text,
                  failure->message);
    }
}

/* For the routes that add a run's files, or remove them. */
HD_WAITS json_t *hd_items_wrap_upload(HdStep step, GError **error) {
    const HdContext *context = step.context;
    HdDatabase *database = context->api->database;
    HdStoredJob job;
    HdRun run;
    bool is_known = *context->identity.id.text
                        ? hd_job_find(database, context->identity.id.text, context->id, &job)
                        : hd_run_get(database, context->id, &run) &&
                              hd_job_get(database, run.job_id.text, &job);
    json_t *reply = hd_worker_proceed(step, error);
    if (reply && is_known) {
        hd_items_replicate_job(step.worker, &job);
    }
    return reply;
}

static HD_WAITS bool pack(HdWorker *worker, const HdMove *move, GError **error) {
    g_hash_table_add(worker->api->jobs->leaving, g_strdup(move->id));
    hd_jobs_stop_runners(worker->api->jobs, move->id, HD_JOBS_STOP_PATIENCE_MS);
    return put_files(worker, move->id, move->identity_id, error);
}

static bool open_job(HdWorker *worker, const HdMove *move, GError **error) {
    g_hash_table_remove(worker->api->jobs->leaving, move->id);
    hd_jobs_notify(worker->api->jobs, hd_id_from(move->identity_id));
    return true;
}

/* At a start there is nothing yet to stop. */
static HD_WAITS bool drop(HdWorker *worker, const HdMove *move, GError **error) {
    HdJobs *jobs = worker->api->jobs;
    if (jobs) {
        g_hash_table_add(jobs->leaving, g_strdup(move->id));
        hd_jobs_stop_runners(jobs, move->id, 0);
        open_job(worker, move, error);
    }
    g_auto(GStrv) names = list_files(worker, move->id);
    bool ok = true;
    for (GStrv name = names; ok && move->identity_id && *name; name++) {
        g_autofree char *directory = directory_of(worker, move->identity_id);
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        ok = hd_file_remove(path, error);
    }
    return ok;
}

/* A job of a lost worker may have no copy. */
static HD_WAITS bool fetch(HdWorker *worker, const HdMove *move, GError **error) {
    g_autofree char *directory = directory_of(worker, move->identity_id);
    g_autoptr(GError) failure = NULL;
    if (!hd_store_get_directory(hd_replicas_store(worker), move->id, directory, NULL, &failure) &&
        !hd_error_is(failure, HD_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return true;
}

const HdMover hd_job_mover = {"job", pack, drop, fetch, open_job, .keeps_copy = true};
