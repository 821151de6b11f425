/* A run's process, from its start to what follows for the run. It dies with the service, so no two
 * ever work on one journal. */
#include "service/jobs/private.h"

#include "api/transport/pin.h"
#include "common/file.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"
#include "identity/lent_key.h"
#include "identity/vault.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/mman.h>

enum {
    MAX_RUNNERS = 16,
    MAX_RUNNERS_FOR_IDENTITY = 4,
    MAX_INTERRUPTIONS = 5,
};

HdRunner *hd_runner_find(HdJobs *jobs, HdId job_id) {
    for (guint i = 0; i < jobs->runners->len; i++) {
        HdRunner *runner = jobs->runners->pdata[i];
        if (g_str_equal(runner->job.id.text, job_id.text)) {
            return runner;
        }
    }
    return NULL;
}

void hd_runner_kill(HdRunner *runner) {
    runner->is_killed = true;
    if (runner->process_fd >= 0) {
        hd_process_kill(runner->process_fd);
    }
}

HD_WAITS bool hd_runner_sync(const HdRunner *runner, GError **error) {
    const HdJobs *jobs = runner->jobs;
    return hd_database_sync(jobs->api->database, error) &&
           (!jobs->fleet || jobs->fleet->share(jobs->api->worker, runner, error));
}

static bool has_room_for(HdJobs *jobs, const HdStoredJob *job) {
    g_auto(GStrv) wanted = g_strsplit(job->desktops, ",", -1);
    unsigned own = 0;
    for (guint i = 0; i < jobs->runners->len; i++) {
        const HdStoredJob *other = &((const HdRunner *)jobs->runners->pdata[i])->job;
        if (!g_str_equal(other->identity_id.text, job->identity_id.text)) {
            continue;
        }
        own++;
        g_auto(GStrv) taken = g_strsplit(other->desktops, ",", -1);
        for (GStrv name = wanted; *name; name++) {
            if (g_strv_contains((const char *const *)taken, *name)) {
                return false;
            }
        }
    }
    int64_t runs[HD_RUN_STATES] = {0};
    hd_runs_count(jobs->api->database, job->id.text, runs);
    return own < MAX_RUNNERS_FOR_IDENTITY && runs[HD_RUN_RUNNING] == 0;
}

/* The key is stored with the run, so that the next service can revoke it. */
static bool lend_key(HdRunner *runner, HdRun *run, HdNewKey *lent, GError **error) {
    HdApi *api = runner->jobs->api;
    const HdStoredJob *job = &runner->job;
    HdKey key = {.identity_id = job->identity_id,
                 .creator_key_id = job->key_id,
                 .permissions = job->permissions,
                 .created_ms = hd_clock_now_ms(),
                 .expires_ms = job->expires_ms};
    if (key.expires_ms && key.expires_ms <= key.created_ms) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "the key that stored the job has expired: store the job again");
    }
    hd_database_begin(api->database);
    bool ok = hd_key_lend(api->identities, key, lent, error);
    run->key_id = lent->key.id;
    g_autoptr(json_t) details = json_pack("{s:s, s:s, s:s}", "id", run->id.text, "job", job->name,
                                          "access_key_id", run->key_id.text);
    HdAuditEntry entry = {NULL, "run.begin", {job->identity_id.text}, .details = details};
    ok = ok && hd_run_put(api->database, run, error) && hd_audit_add(api->audit, &entry, error);
    return hd_database_end(api->database, ok, error);
}

/* What cli/commands/job_runner.c is to do. */
static HD_WAITS bool make_order(HdRunner *runner, HdMessage *order, GError **error) {
    HdJobs *jobs = runner->jobs;
    HdApi *api = jobs->api;
    const HdStoredJob *job = &runner->job;
    HdRun run;
    HdIdentity identity;
    HdNewKey key = {0};
    if (!hd_run_get(api->database, runner->run_id.text, &run)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "the run is gone");
    }
    g_autoptr(json_t) files =
        hd_fact_get(api, (HdSubject){job->identity_id.text, job->id.text}, HD_FACT_FILES, error);
    g_autoptr(json_t) upload =
        files ? hd_fact_get(api, hd_run_subject(&run), HD_FACT_UPLOAD, error) : NULL;
    if (!upload || !hd_identity_get(api->identities, job->identity_id.text, &identity, error) ||
        !hd_row_store_open(&runner->rows, api, &run, error) ||
        !lend_key(runner, &run, &key, error)) {
        return false;
    }
    g_autofree char *pin = jobs->options.certificate ? hd_tls_pin(jobs->options.certificate) : NULL;
    order->fields = json_pack(
        "{s:s, s:s, s:s*, s:s, s:s, s:s, s:s, s:O, s:O*, s:b, s:b, s:b, s:b}", "url",
        jobs->options.url, "token", key.token, "pin", pin, "run", run.id.text, "identity",
        identity.name, "desktops", job->desktops, "flow", job->flow, "files", files, "upload",
        *run.upload_id.text ? upload : NULL, "new_batch", (run.flags & HD_RUN_IS_NEW_BATCH) != 0,
        "retry_failed", (run.flags & HD_RUN_RETRIES_FAILED) != 0, "setup",
        (run.flags & HD_RUN_SETS_UP) != 0, "outdated", (run.flags & HD_RUN_IS_OUTDATED) != 0);
    return !*run.upload_id.text ||
           (order->content = hd_job_file_read(api, run.upload_id.text, error));
}

/* The program goes as a descriptor: its path may be closed to the process, or hold a later release.
 */
static HD_WAITS bool start_process(HdRunner *runner, int *link_fd, int log_fd, GError **error) {
    hd_autofd int theirs = -1;
    hd_autofd int program = hd_file_open("/proc/self/exe", O_RDONLY, error);
    if (program < 0 || !hd_socket_pair(link_fd, &theirs, error) ||
        !g_unix_set_fd_nonblocking(*link_fd, TRUE, error)) {
        return false;
    }
    const int fds[] = {theirs, program};
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", HD_PROCESS_FIRST_FD + 1);
    HdProcessSpec spec = {HD_STRINGS(path, "job", "runner"), fds, G_N_ELEMENTS(fds), log_fd,
                          .variable = "G_SLICE=always-malloc"};
    runner->process_fd = hd_process_start_watched(&spec, "a run's process", error);
    if (runner->is_killed) {
        hd_runner_kill(runner);
    }
    return runner->process_fd >= 0;
}

static HD_WAITS void converse(HdRunner *runner, int link_fd) {
    for (bool is_open = true; is_open;) {
        g_auto(HdMessage) request = {0};
        if (!hd_message_receive(link_fd, &request, NULL) || runner->is_killed) {
            return;
        }
        g_autoptr(GError) refusal = NULL;
        g_autoptr(json_t) reply = hd_runner_answer(runner, request, &refusal);
        reply = reply ? reply : json_pack("{s:o}", "error", hd_json_error(refusal));
        is_open = hd_message_send(link_fd, (HdMessage){reply}, NULL);
    }
}

static HD_WAITS void run_process(HdRunner *runner) {
    hd_autofd int link_fd = -1;
    hd_autofd int log_fd = memfd_create("output", MFD_CLOEXEC);
    g_auto(HdMessage) order = {0};
    if (!make_order(runner, &order, &runner->failure) ||
        !hd_runner_sync(runner, &runner->failure) ||
        !start_process(runner, &link_fd, log_fd, &runner->failure)) {
        if (runner->is_killed) {
            g_clear_error(
                &runner->failure); /* a kill ends the wait for the fleet, and is no fault */
        }
        return;
    }
    if (hd_message_send(link_fd, order, NULL)) {
        hd_message_clear(&order);
        converse(runner, link_fd);
    }
    if (!runner->has_ended) {
        hd_process_kill(runner->process_fd);
    }
    int status;
    g_autofree char *how = hd_process_wait(runner->process_fd, &status);
    if (status != 0 && !runner->is_killed) {
        g_autofree char *words = hd_process_last_words(log_fd);
        g_warning("the process of %s %s: %s", runner->run_id.text, how, words);
    }
}

static bool store_next_state(HdJobs *jobs, HdRun *run, const HdRunner *runner, GError **error) {
    const GError *failure = runner ? runner->failure : NULL;
    bool is_stopping = runner && runner->is_stopping;
    g_autoptr(GError) own = NULL;
    if (runner && runner->has_ended && !failure) {
        return hd_run_end(jobs, run, run->open_rows > 0 ? HD_RUN_NEEDS_ATTENTION : HD_RUN_DONE,
                          NULL, error);
    }
    if (run->flags & HD_RUN_IS_CANCELLING) {
        return hd_run_end(jobs, run, HD_RUN_CANCELLED, NULL, error);
    }
    if (*run->cause) {
        hd_error_set(&own, HD_ERROR_OUTCOME_UNKNOWN,
                     "the home was restored from a backup, and this run may have gone on since: "
                     "resume it to have its rows held and looked up");
    } else if (!failure && !is_stopping && ++run->interruptions >= MAX_INTERRUPTIONS) {
        hd_error_set(&own, HD_ERROR_INTERNAL,
                     "the run's process or the service died %d times: see the service's log",
                     MAX_INTERRUPTIONS);
    } else if (!failure || (is_stopping && hd_error_is(failure, HD_ERROR_CANCELLED))) {
        run->state = HD_RUN_QUEUED;
        hd_jobs_notify(jobs, run->identity_id);
        return hd_run_put(jobs->api->database, run, error);
    }
    return hd_run_end(jobs, run, HD_RUN_FAILED, own ? own : failure, error);
}

bool hd_runner_conclude(HdJobs *jobs, HdRun *run, const HdRunner *runner, GError **error) {
    HdApi *api = jobs->api;
    g_auto(HdRowStore) rows = {0};
    if (!hd_key_take_back(api->identities, run->identity_id, run->key_id, error)) {
        return false;
    }
    run->key_id = (HdId){0};
    hd_hub_check_actors(api->hub);
    if (!hd_row_store_open(&rows, api, run, error) || !hd_rows_hold_interrupted(&rows, error)) {
        return false;
    }
    hd_rows_count(api->database, run);
    return store_next_state(jobs, run, runner, error);
}

/* If the run's next state cannot be stored, the scheduler finds it without a process. */
static HD_WAITS void supervise(void *data) {
    g_autofree HdRunner *runner = data;
    HdJobs *jobs = runner->jobs;
    run_process(runner);
    if (jobs->fleet && !runner->is_stopping) {
        jobs->fleet->replicate(jobs->api->worker, &runner->job);
    }
    HdRun run;
    if (hd_run_get(jobs->api->database, runner->run_id.text, &run)) {
        hd_runner_conclude(jobs, &run, runner, NULL);
    }
    g_ptr_array_remove(jobs->runners, runner);
    hd_jobs_notify(jobs, runner->job.identity_id);
    hd_fd_close(&runner->process_fd);
    hd_row_plan_clear(&runner->plan);
    hd_row_store_clear(&runner->rows);
    g_clear_error(&runner->failure);
}

bool hd_runner_try_start(HdJobs *jobs, HdRun *run, GError **error) {
    HdStoredJob job;
    if (*run->cause || jobs->runners->len == MAX_RUNNERS || hd_runner_find(jobs, run->job_id) ||
        hd_vault_is_destroyed(jobs->api->identities, run->identity_id.text) ||
        !hd_job_get(jobs->api->database, run->job_id.text, &job) || !has_room_for(jobs, &job)) {
        return true;
    }
    run->state = HD_RUN_RUNNING;
    run->started_ms = run->started_ms ? run->started_ms : hd_clock_now_ms();
    if (!hd_run_put(jobs->api->database, run, error)) {
        return false;
    }
    HdRunner *runner = g_new(HdRunner, 1);
    *runner = (HdRunner){jobs, job, run->id, -1};
    g_ptr_array_add(jobs->runners, runner);
    hd_task_start(supervise, runner);
    return true;
}
