/* What a run's process asks of the service, which is chiefly its journal (flows/link.c). A change
 * is answered once it would survive a power cut. */
#include "service/jobs/private.h"

#include "api/changes.h"
#include "flows/journal.h"
#include "identity/vault.h"
#include "session/metrics.h"

enum {
    MAX_PLAN_BYTES = 256 << 20,
    MAX_LOG_LINES = 100,
    MAX_LOG_LINE_CHARACTERS = 500,
};

static const HdMetric rows_ended = {"hotdesk_job_rows_total", HD_COUNTER,
                                    "Attempts of jobs at a row that have ended."};

typedef struct {
    HdRunner *runner;
    HdApi *api;
    HdRun run;
    const char *desktop_id; /* whose journal asks, or NULL */
    const char *name;       /* may be NULL */
    HdMessage message;
    json_t *reply;
} Request;

static json_t *field(const Request *request, const char *name) {
    return hd_json_get(request->message.fields, name);
}

static HdSubject subject_of(const Request *request) {
    return (HdSubject){request->run.identity_id.text, request->run.job_id.text,
                       .desktop_id = request->desktop_id};
}

static bool refuse(GError **error) {
    return hd_fail(error, HD_ERROR_INTERNAL, "the run's process asked for something unknown");
}

static bool list_rows(Request *request, GError **error) {
    int64_t last = json_integer_value(field(request, "after"));
    g_autoptr(GArray) rows = hd_rows_read_journal(&request->runner->rows, last, error);
    if (!rows) {
        return false;
    }
    json_t *records = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const HdStoredRow *stored = &g_array_index(rows, HdStoredRow, i);
        json_array_append_new(records, hd_row_to_record(stored->row));
        last = stored->cursor;
    }
    json_object_set_new(request->reply, "rows", records);
    json_object_set_new(request->reply, "last", json_integer(last));
    return true;
}

/* The plan may take open rows over from any earlier run. */
static bool recount_others(HdJobs *jobs, HdId job_id, GError **error) {
    bool ok = true;
    for (HdRunState state = 0; state < HD_RUN_STATES; state++) {
        g_autoptr(GArray) runs =
            state == HD_RUN_DONE || state == HD_RUN_RUNNING
                ? NULL
                : hd_runs_list_in_state(jobs->api->database, job_id.text, state);
        for (guint i = 0; ok && runs && i < runs->len; i++) {
            HdRun *run = &g_array_index(runs, HdRun, i);
            ok = run->row_bytes == 0 || hd_run_recount(jobs, run, error);
        }
    }
    return ok;
}

static bool make_room_for_plan(Request *request, GError **error) {
    const HdRunner *runner = request->runner;
    HdRun *run = &request->run;
    size_t growth = runner->plan.bytes - MIN(runner->plan.bytes, (size_t)run->row_bytes);
    run->row_bytes += (int64_t)growth;
    return hd_job_files_check_room(request->api, run->identity_id.text, growth, error) &&
           hd_row_plan_check_room(&runner->plan, &runner->rows, error) &&
           hd_run_put(request->api->database, run, error);
}

static bool read_run(Request *request, GError **error) {
    return hd_run_get(request->api->database, request->runner->run_id.text, &request->run) ||
           hd_fail(error, HD_ERROR_NOT_FOUND, "the run is gone");
}

static bool conclude_plan(Request *request, GError **error) {
    HdRunner *runner = request->runner;
    HdRun *run = &request->run;
    run->flags &= ~(HD_RUN_RETRIES_FAILED | HD_RUN_SETS_UP | HD_RUN_IS_OUTDATED);
    hd_database_begin(request->api->database);
    bool ok = hd_run_recount(runner->jobs, run, error) &&
              recount_others(runner->jobs, run->job_id, error);
    runner->is_planned = hd_database_end(request->api->database, ok, error);
    return runner->is_planned;
}

/* It goes on if the process is killed meanwhile, so that a cancelled run has all of its rows. */
static HD_WAITS bool store_plan(Request *request, GError **error) {
    HdRunner *runner = request->runner;
    bool ok = make_room_for_plan(request, error);
    while (ok && !hd_row_plan_is_stored(&runner->plan)) {
        hd_task_sleep_ms(0);
        ok = read_run(request, error) &&
             hd_row_plan_store_slice(&runner->plan, &runner->rows, error);
    }
    hd_row_plan_clear(&runner->plan);
    return ok && conclude_plan(request, error) && hd_runner_sync(runner, error);
}

static HD_WAITS bool plan(Request *request, GError **error) {
    HdRunner *runner = request->runner;
    size_t index;
    json_t *record;
    json_array_foreach (field(request, "rows"), index, record) {
        g_autoptr(HdRow) row = hd_row_from_record(record);
        if (!row) {
            return refuse(error);
        }
        hd_row_plan_add(&runner->plan, &runner->rows, row);
    }
    if (runner->plan.bytes > MAX_PLAN_BYTES) {
        return hd_fail(error, HD_ERROR_TOO_LARGE, "the rows take over 256 MiB: split the file");
    }
    return !json_is_true(field(request, "is_last")) || store_plan(request, error);
}

/* Another worker is asked only when the row begins or ends. */
static HD_WAITS HdStepPosition find_position(const Request *request, const HdRow *row) {
    const HdRunner *runner = request->runner;
    const HdJobsFleet *fleet = runner->jobs->fleet;
    if (!fleet || hd_provisioner_find(request->api->provisioner, request->desktop_id)) {
        return hd_recorder_position(request->api->recorder, request->desktop_id);
    }
    return (row->state == HD_ROW_RUNNING) != hd_rows_is_running(&runner->rows, row)
               ? fleet->position(request->api->worker, request->desktop_id)
               : (HdStepPosition){0};
}

/* Which step a running row is at may be lost, as the row is held either way. */
static HD_WAITS bool store(Request *request, GError **error) {
    HdApi *api = request->api;
    g_autoptr(HdRow) row = hd_row_from_record(json_array_get(field(request, "rows"), 0));
    HdRowState before;
    if (!row || !request->desktop_id) {
        return refuse(error);
    }
    HdStepPosition next = find_position(request, row);
    if (!hd_rows_update(&request->runner->rows, row, request->desktop_id, &next, &before, error)) {
        return false;
    }
    if (before == HD_ROW_RUNNING && row->state == HD_ROW_RUNNING) {
        return true;
    }
    if (before == HD_ROW_RUNNING) {
        hd_metrics_add(hd_hub_metrics(api->hub), rows_ended,
                       HD_STRINGS("state", hd_row_state_name(row->state)), 1);
    }
    hd_changes_add_job(api->changes, request->run.identity_id);
    return hd_runner_sync(request->runner, error);
}

static bool recall(Request *request, GError **error) {
    return request->name ? json_object_set_new(request->reply, "value",
                                               hd_fact_get(request->api, subject_of(request),
                                                           request->name, error)) == 0
                         : refuse(error);
}

/* The journal has these for the job or for a desktop, but the results need them for each run. */
static bool note_for_results(const Request *request, const char *text, GError **error) {
    HdSubject run = hd_run_subject(&request->run);
    if (!text || !g_strv_contains(HD_STRINGS(HD_FACT_NAMES, HD_FACT_READ), request->name)) {
        return true;
    }
    g_autoptr(json_t) kept = hd_fact_get(request->api, run, request->name, error);
    g_autoptr(json_t) both = json_object();
    json_object_update(both, kept);
    json_object_update_new(both, json_loads(text, 0, NULL));
    return kept && hd_fact_set(request->api, run, request->name, both, error);
}

static HD_WAITS bool note(Request *request, GError **error) {
    HdApi *api = request->api;
    const json_t *value = field(request, "value");
    if (!request->name) {
        return refuse(error);
    }
    return hd_fact_set(api, subject_of(request), request->name, value, error) &&
           note_for_results(request, json_string_value(value), error) &&
           (!request->desktop_id ||
            hd_run_add_desktop(api->database, request->run.id.text, request->desktop_id, error)) &&
           hd_runner_sync(request->runner, error);
}

/* A row's picture is reached through its row, so it has no name. */
static HD_WAITS bool keep(Request *request, GError **error) {
    if (!request->desktop_id) {
        return refuse(error);
    }
    HdJobFile file = {request->run.identity_id.text, request->desktop_id, request->name,
                      request->message.content};
    HdId id = hd_job_file_write(request->api, file, error);
    json_object_set_new(request->reply, "id", json_string(id.text));
    return *id.text && hd_job_file_give(request->api, id, request->run.id.text, error);
}

static bool say(Request *request, GError **error) {
    HdSubject run = hd_run_subject(&request->run);
    const char *line = json_string_value(field(request, "line"));
    g_autoptr(json_t) kept = hd_fact_get(request->api, run, HD_FACT_LOG, error);
    if (!kept || !line) {
        return kept && refuse(error);
    }
    g_autoptr(json_t) log = json_array();
    g_autofree char *start =
        g_utf8_substring(line, 0, MIN(g_utf8_strlen(line, -1), MAX_LOG_LINE_CHARACTERS));
    json_array_extend(log, kept);
    json_array_append_new(log, json_string(start));
    if (json_array_size(log) > MAX_LOG_LINES) {
        json_array_remove(log, 0);
    }
    hd_changes_add_job(request->api->changes, request->run.identity_id);
    return hd_fact_set(request->api, run, HD_FACT_LOG, log, error);
}

static bool tell_whether_stopped(Request *request, GError **error) {
    bool is_stopped = request->runner->is_stopping || request->run.flags & HD_RUN_IS_CANCELLING;
    json_object_set_new(request->reply, "is_stopped", json_boolean(is_stopped));
    return true;
}

static bool end(Request *request, GError **error) {
    HdRunner *runner = request->runner;
    if (field(request, "failure") && !runner->has_ended) {
        hd_json_to_error(field(request, "failure"), &runner->failure);
    }
    runner->has_ended = true;
    return true;
}

/* Nothing more is stored of a desktop that is erased, but for the states of its rows. */
static bool check_desktop(const Request *request, const char *ask, GError **error) {
    const char *id = request->desktop_id;
    return !id ||
           (hd_id_is_valid(id, "dsk") &&
            (!g_str_equal(ask, "note") || !hd_vault_is_destroyed(request->api->identities, id))) ||
           hd_fail(error, HD_ERROR_NOT_FOUND, "there is no desktop %.80s", id);
}

HD_WAITS json_t *hd_runner_answer(HdRunner *runner, HdMessage message, GError **error) {
    static const struct {
        const char *ask;
        bool (*answer)(Request *request, GError **error);
    } answers[] = {
        {"rows", list_rows}, {"plan", plan}, {"store", store},
        {"recall", recall},  {"note", note}, {"keep", keep},
        {"say", say},        {"end", end},   {"is_stopped", tell_whether_stopped},
    };
    g_autoptr(json_t) reply = json_object();
    Request request = {runner, runner->jobs->api, .message = message, .reply = reply};
    const char *ask = json_string_value(field(&request, "ask"));
    request.desktop_id = json_string_value(field(&request, "desktop"));
    request.name = json_string_value(field(&request, "name"));
    if (!read_run(&request, error)) {
        return NULL;
    }
    for (size_t i = 0; ask && i < G_N_ELEMENTS(answers); i++) {
        if (g_str_equal(ask, answers[i].ask)) {
            return check_desktop(&request, ask, error) && answers[i].answer(&request, error)
                       ? g_steal_pointer(&reply)
                       : NULL;
        }
    }
    refuse(error);
    return NULL;
}
