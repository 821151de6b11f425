/* `hotdesk flow run`. */
#include "cli/commands/flow.h"
#include "cli/output.h"
#include "common/file.h"
#include "flows/input.h"
#include "flows/plan.h"
#include "flows/results.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEFAULT_WAIT_S = 120,
};

typedef struct {
    HdCall *call;
    HdFlow *flow;
    char *sheet_name;
    GPtrArray *rows;
    HdFlowDesktop desktop;
    bool is_stepping;
} Run;

static void run_clear(Run *run) {
    g_clear_pointer(&run->flow, hd_flow_free);
    g_free(run->sheet_name);
    g_clear_pointer(&run->rows, g_ptr_array_unref);
    hd_flow_desktop_clear(&run->desktop);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static void report(const char *line, void *data) {
    g_autofree char *clean = hd_output_clean(line);
    fprintf(stderr, "%s\n", clean);
}

static void on_signal(int number) {
    static const char message[] = "\nStopping after this row. Once more stops now, and holds it.\n";
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

/* The handler takes itself away, which is all the trace that a signal leaves. */
static bool is_stopped(void *data) {
    struct sigaction now;
    return sigaction(SIGTERM, NULL, &now) == 0 && now.sa_handler != on_signal;
}

static bool ask_about_step(const char *step, void *data) {
    Run *run = data;
    while (run->is_stepping) {
        report(step, NULL);
        fputs("Enter runs this step, c runs all the rest, q stops: ", stderr);
        char answer[80];
        if (!fgets(answer, sizeof answer, stdin) || g_str_equal(g_strstrip(answer), "q")) {
            return false;
        }
        if (!*answer) {
            break;
        }
        run->is_stepping = !g_str_equal(answer, "c");
    }
    return true;
}

static bool load_rows(Run *run, GError **error) {
    const char *file_name = hd_call_option(run->call, "rows", NULL);
    if (!run->flow->steps[HD_SECTION_ROW]) {
        run->rows = hd_rows_new();
        return !file_name || hd_call_misuse(run->call, error, "the flow has no 'row' for --rows");
    }
    if (!file_name) {
        return hd_call_misuse(run->call, error, "give the CSV file or the workbook with --rows");
    }
    g_autoptr(GBytes) content = hd_file_read(file_name, HD_SHEET_MAX_BYTES, error);
    HdFlowInput input = {file_name, content, hd_call_option(run->call, "encoding", NULL),
                         hd_call_option(run->call, "sheet", NULL), report};
    run->rows = content ? hd_flow_read_rows(run->flow, &input, &run->sheet_name, error) : NULL;
    return run->rows != NULL;
}

static bool load_files(Run *run, GError **error) {
    const char *flow_name = hd_call_argument(run->call, 0);
    g_autoptr(GBytes) flow = hd_file_read(flow_name, HD_FLOW_MAX_BYTES, error);
    run->flow = flow ? hd_flow_parse(flow_name, flow, hd_file_read, error) : NULL;
    return run->flow && load_rows(run, error);
}

/* Without the desktop, the flow's own mistakes are still worth knowing first. */
static bool check(Run *run, GError **error) {
    g_autoptr(GError) absence = NULL;
    hd_flow_desktop_find(&run->desktop, hd_call_option(run->call, "desktop", run->flow->desktop),
                         &absence);
    if (!hd_flow_check(run->flow, run->rows, run->sheet_name, run->desktop.target, error)) {
        return false;
    }
    if (!absence) {
        return hd_flow_desktop_check_secrets(&run->desktop, run->flow, error);
    }
    if (!hd_call_has(run->call, "dry-run")) {
        g_propagate_error(error, g_steal_pointer(&absence));
        return false;
    }
    g_prefix_error(&absence, "Not checked against the desktop's screen, keyboard and secrets: ");
    report(absence->message, NULL);
    return true;
}

static bool is_same_file(const char *first, const char *second) {
    struct stat a, b;
    return first && second && stat(first, &a) == 0 && stat(second, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool read_options(HdCall *call, HdJob *job, GError **error) {
    int64_t wait_s = DEFAULT_WAIT_S;
    const char *results = hd_call_option(call, "results", NULL);
    if (!hd_call_seconds(call, "wait", &wait_s, error) ||
        !hd_call_int(call, "limit", 1, INT32_MAX, &job->limit, error) ||
        (results && !hd_results_check_path(results, error))) {
        return false;
    }
    if (is_same_file(results, hd_call_option(call, "rows", NULL))) {
        return hd_call_misuse(call, error, "--results would replace the file of --rows");
    }
    if (hd_call_has(call, "setup") && hd_call_has(call, "no-setup")) {
        return hd_call_misuse(call, error, "give either --setup or --no-setup");
    }
    job->patience_ms = wait_s * 1000;
    job->setup = hd_call_has(call, "setup")      ? HD_SETUP_ALWAYS
                 : hd_call_has(call, "no-setup") ? HD_SETUP_NEVER
                                                 : HD_SETUP_IF_NEEDED;
    job->allows = hd_call_has(call, "step") ? ask_about_step : NULL;
    return true;
}

/* The report matters most when the run has stopped, and the run's error more than the report's. */
static bool run_job(HdCall *call, const HdJob *job, GError **error) {
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    bool ok = hd_job_run(job, 1, error);
    unsigned open = 0;
    g_autoptr(GError) failure = NULL;
    if (!hd_flow_report(call, job->journal, false, 0, &open, ok ? error : &failure)) {
        ok = false;
    }
    fflush(stdout);
    if (failure) {
        report(failure->message, NULL);
    }
    if (ok && open > 0) {
        hd_call_set_exit_code(call, HD_EXIT_NEEDS_PERSON);
    }
    return ok;
}

bool hd_flow_run(HdCall *call, GError **error) {
    g_auto(Run) run = {call, .desktop = {call}, .is_stepping = true};
    HdJob job = {.report = report, .is_stopped = is_stopped, .data = &run};
    bool is_dry = hd_call_has(call, "dry-run");
    if (!read_options(call, &job, error) || !load_files(&run, error) || !check(&run, error) ||
        (!is_dry && !hd_flow_desktop_claim(&run.desktop, error))) {
        return false;
    }
    g_autofree char *directory = hd_flow_journal_directory(call);
    g_autoptr(HdJournal) journal =
        hd_journal_open(directory, is_dry ? HD_JOURNAL_REHEARSE : HD_JOURNAL_CREATE, error);
    HdPlanOptions plan = {run.flow, HD_STRINGS(run.desktop.place),
                          hd_call_has(call, "retry-failed"), hd_call_has(call, "new-batch")};
    if (!journal || !hd_plan_make(journal, run.rows, &plan, error)) {
        return false;
    }
    if (is_dry) {
        return hd_flow_report(call, journal, true, job.limit, &(unsigned){0}, error);
    }
    g_autofree char *files = g_build_filename(directory, "files", NULL);
    job.flow = run.flow;
    job.remote = hd_flow_desktop_remote(&run.desktop);
    job.journal = journal;
    job.rows = run.rows;
    job.desktop_id = run.desktop.id;
    job.place = run.desktop.place;
    job.files_directory = hd_call_option(call, "files", files);
    return run_job(call, &job, error);
}
