/* `hotdesk flow run`. */
#include "cli/client/client.h"
#include "cli/commands/flow.h"
#include "cli/output.h"
#include "common/file.h"
#include "flows/check.h"
#include "flows/job.h"
#include "flows/plan.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_WAIT_S = 120,
    MIN_RETRY_MS = 50,
    MAX_RETRY_MS = 60000,
};

typedef struct {
    HdCall *call;
    HdFlow *flow;
    const char *sheet_name;
    HdSheet *sheet;
    HdCaller *caller; /* NULL after the service went away */
    char *desktop_id;
    json_t *desktop;
} Run;

static void run_clear(Run *run) {
    g_clear_pointer(&run->flow, hd_flow_free);
    g_clear_pointer(&run->sheet, hd_sheet_free);
    g_clear_pointer(&run->caller, hd_caller_free);
    g_free(run->desktop_id);
    json_decref(run->desktop);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static void report(const char *line, void *data) {
    g_autofree char *clean = hd_output_clean(line);
    fprintf(stderr, "%s\n", clean);
}

/* A service that starts again may listen elsewhere, so it is looked for anew. */
static json_t *call_desktop(void *data, const char *method, const char *tail, const json_t *body,
                            GError **error) {
    Run *run = data;
    if (!run->caller && !(run->caller = hd_caller_new(run->call, error))) {
        return NULL;
    }
    g_autofree char *path = g_strconcat("/v1/desktops/", run->desktop_id, tail, NULL);
    for (;;) {
        g_autoptr(GError) failure = NULL;
        json_t *reply =
            hd_caller_send(run->caller, &(HdTransfer){method, path, .body = body}, &failure);
        if (reply) {
            return reply;
        }
        if (!hd_error_is(failure, HD_ERROR_RATE_LIMITED)) {
            g_clear_pointer(&run->caller, hd_caller_free);
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        /* A request that was refused has not run. */
        g_usleep((gulong)CLAMP(hd_error_retry_ms(failure), MIN_RETRY_MS, MAX_RETRY_MS) * 1000);
    }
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

static void describe_sheet(const Run *run) {
    const GArray *rows = run->sheet->rows;
    g_autofree char *summary =
        g_strdup_printf("%s: %u rows in %s, under the header on line %zu", run->sheet_name,
                        rows->len, run->sheet->encoding, run->sheet->header_line);
    report(summary, NULL);
    for (guint i = 0; i < rows->len; i++) {
        const HdSheetRow *row = &g_array_index(rows, HdSheetRow, i);
        g_autofree char *values = g_strjoinv("", row->values);
        if (strpbrk(values, "\t\n")) {
            g_autofree char *warning = g_strdup_printf("%s:%zu: a line break or a tab in a value, "
                                                       "here or later, is typed as Return or Tab",
                                                       run->sheet_name, row->line);
            report(warning, NULL);
            return;
        }
    }
}

static bool load_files(Run *run, GError **error) {
    const char *flow_name = hd_call_argument(run->call, 0);
    g_autoptr(GBytes) flow = hd_file_read(flow_name, HD_FLOW_MAX_BYTES, error);
    run->flow = flow ? hd_flow_parse(flow_name, flow, error) : NULL;
    g_autoptr(GBytes) sheet =
        run->flow ? hd_file_read(run->sheet_name, HD_SHEET_MAX_BYTES, error) : NULL;
    run->sheet = sheet ? hd_sheet_read(run->sheet_name, sheet,
                                       (const char *const *)run->flow->columns->pdata,
                                       hd_call_option(run->call, "encoding", NULL), error)
                       : NULL;
    if (run->sheet) {
        describe_sheet(run);
    }
    return run->sheet != NULL;
}

static bool find_desktop(Run *run, GError **error) {
    const char *name = hd_call_option(run->call, "desktop", run->flow->desktop);
    if (!name) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "no desktop is named: give --desktop, or 'desktop' in the flow");
    }
    return (run->caller = hd_caller_new(run->call, error)) &&
           (run->desktop_id = hd_caller_find_desktop(run->caller, name, error)) &&
           (run->desktop = call_desktop(run, "GET", "", NULL, error));
}

/* Without the desktop, the flow's own mistakes are still worth knowing first. */
static bool check(Run *run, GError **error) {
    g_autoptr(GError) absence = NULL;
    HdFlowTarget target = {0};
    if (find_desktop(run, &absence)) {
        json_unpack(run->desktop, "{s:{s:i, s:i}, s:s}", "screen", "width", &target.width, "height",
                    &target.height, "keyboard", &target.keyboard);
    }
    if (!hd_flow_check(run->flow, run->sheet, run->sheet_name, target, error)) {
        return false;
    }
    if (absence && !hd_call_has(run->call, "dry-run")) {
        g_propagate_error(error, g_steal_pointer(&absence));
        return false;
    }
    if (absence) {
        g_prefix_error(&absence, "Not checked against the desktop's screen and keyboard: ");
        report(absence->message, NULL);
    }
    return true;
}

static bool read_options(HdCall *call, HdJob *job, GError **error) {
    int64_t wait_s = DEFAULT_WAIT_S;
    if (!hd_call_seconds(call, "wait", &wait_s, error)) {
        return false;
    }
    if (!hd_call_has(call, "rows")) {
        return hd_call_misuse(call, error, "give the CSV file with --rows");
    }
    if (hd_call_has(call, "setup") && hd_call_has(call, "no-setup")) {
        return hd_call_misuse(call, error, "give either --setup or --no-setup");
    }
    job->patience_ms = wait_s * 1000;
    job->setup = hd_call_has(call, "setup")      ? HD_SETUP_ALWAYS
                 : hd_call_has(call, "no-setup") ? HD_SETUP_NEVER
                                                 : HD_SETUP_IF_NEEDED;
    return true;
}

bool hd_flow_run(HdCall *call, GError **error) {
    g_auto(Run) run = {call, .sheet_name = hd_call_option(call, "rows", NULL)};
    HdJob job = {.report = report, .is_stopped = is_stopped};
    if (!read_options(call, &job, error) || !load_files(&run, error) || !check(&run, error)) {
        return false;
    }
    bool is_dry = hd_call_has(call, "dry-run");
    g_autofree char *directory = hd_flow_journal_directory(call);
    g_autoptr(HdJournal) journal =
        hd_journal_open(directory, is_dry ? HD_JOURNAL_REHEARSE : HD_JOURNAL_CREATE, error);
    HdPlanOptions plan = {run.flow, run.sheet, run.sheet_name, hd_call_has(call, "retry-failed"),
                          hd_call_has(call, "new-batch")};
    g_autoptr(GPtrArray) rows = journal ? hd_plan_make(journal, &plan, error) : NULL;
    if (!rows) {
        return false;
    }
    if (is_dry) {
        hd_flow_print_report(call, journal, true);
        return true;
    }
    job.player = (HdPlayer){run.flow, call_desktop, &run};
    job.journal = journal;
    job.rows = rows;
    job.desktop_id = run.desktop_id;
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    bool ok = hd_job_run(&job, error);
    if (hd_flow_print_report(call, journal, false) > 0 && ok) {
        hd_call_set_exit_code(call, HD_EXIT_NEEDS_PERSON);
    }
    fflush(stdout);
    return ok;
}
