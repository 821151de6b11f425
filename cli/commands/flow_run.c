/* `hotdesk flow run`. */
#include "cli/commands/flow.h"
#include "cli/output.h"
#include "common/file.h"
#include "flows/batch.h"
#include "flows/check.h"
#include "flows/plan.h"
#include "flows/results.h"
#include "flows/workbook.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEFAULT_WAIT_S = 120,
    MAX_LISTED_LINES = 20,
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

G_GNUC_PRINTF(1, 2) static void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    report(line, NULL);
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

static bool has_breaks(const char *value) {
    return strpbrk(value, "\t\n") != NULL;
}

static bool is_beyond_ascii(const char *value) {
    return !g_str_is_ascii(value);
}

static const char *find_value(const HdSheet *sheet, bool (*is_wanted)(const char *), size_t *line) {
    for (guint i = 0; i < sheet->rows->len; i++) {
        const HdSheetRow *row = &g_array_index(sheet->rows, HdSheetRow, i);
        for (GStrv value = row->values; *value; value++) {
            if (is_wanted(*value)) {
                *line = row->line;
                return *value;
            }
        }
    }
    return NULL;
}

/* Nothing in the bytes tells one 8-bit encoding from another, but a person sees it at once. */
static void describe_sheet(const HdFlow *flow, const HdSheet *sheet) {
    say("%s: %u rows%s%s, under the header on line %zu", sheet->name, sheet->rows->len,
        sheet->encoding ? " in " : "", sheet->encoding ? sheet->encoding : "", sheet->header_line);
    if (sheet->hidden_rows > 0) {
        say("%s: %zu hidden rows are left out", sheet->name, sheet->hidden_rows);
    }
    size_t line = 0;
    const char *value = sheet->encoding && g_ascii_strncasecmp(sheet->encoding, "UTF", 3) != 0
                            ? find_value(sheet, is_beyond_ascii, &line)
                            : NULL;
    if (value) {
        g_autofree char *start = hd_sheet_abridge(value);
        say("%s:%zu: in %s this reads \"%s\". If that is wrong, give the file's --encoding",
            sheet->name, line, sheet->encoding, start);
    }
    if (flow->version == 1 && find_value(sheet, has_breaks, &line)) {
        say("%s:%zu: a line break or a tab in a value, here or later, is typed as Return or Tab",
            sheet->name, line);
    }
}

static void describe_ignored(const HdSheet *sheet, const GArray *ignored) {
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < MIN(ignored->len, MAX_LISTED_LINES); i++) {
        g_string_append_printf(lines, "%s%zu", i ? ", " : "", g_array_index(ignored, size_t, i));
    }
    if (ignored->len > 0) {
        say("%s: the flow ignores %u rows, on lines %s%s", sheet->name, ignored->len, lines->str,
            ignored->len > MAX_LISTED_LINES ? " and later" : "");
    }
}

static HdSheet *read_sheet(const Run *run, const char *file_name, GError **error) {
    g_autoptr(GBytes) bytes = hd_file_read(file_name, HD_SHEET_MAX_BYTES, error);
    if (!bytes) {
        return NULL;
    }
    g_autofree const char **columns = hd_flow_column_names(run->flow);
    HdSheetOptions options = {file_name, columns,
                              hd_call_option(run->call, "encoding", run->flow->encoding),
                              hd_call_option(run->call, "sheet", run->flow->sheet)};
    if (hd_workbook_is_one(bytes)) {
        return hd_workbook_read(&options, bytes, error);
    }
    if (hd_call_has(run->call, "sheet")) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "%s is no workbook, so it has no --sheet",
                     file_name);
        return NULL;
    }
    return hd_sheet_read(&options, bytes, error);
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
    g_autoptr(HdSheet) sheet = read_sheet(run, file_name, error);
    if (!sheet) {
        return false;
    }
    describe_sheet(run->flow, sheet);
    g_autoptr(GArray) ignored = g_array_new(FALSE, FALSE, sizeof(size_t));
    run->rows = hd_batch_make(run->flow, sheet, ignored, error);
    run->sheet_name = g_strdup(sheet->name);
    describe_ignored(sheet, ignored);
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
    HdFlowTarget target = {0};
    if (hd_flow_desktop_find(&run->desktop,
                             hd_call_option(run->call, "desktop", run->flow->desktop), &absence)) {
        json_unpack(run->desktop.shown, "{s:{s:i, s:i}, s:s}", "screen", "width", &target.width,
                    "height", &target.height, "keyboard", &target.keyboard);
    }
    if (!hd_flow_check(run->flow, run->rows, run->sheet_name, target, error)) {
        return false;
    }
    if (!absence) {
        return hd_flow_desktop_check_secrets(&run->desktop, run->flow, error);
    }
    if (!hd_call_has(run->call, "dry-run")) {
        g_propagate_error(error, g_steal_pointer(&absence));
        return false;
    }
    say("Not checked against the desktop's screen, keyboard and secrets: %s", absence->message);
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
    bool ok = hd_job_run(job, error);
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
    g_autofree char *place =
        run.desktop.shown ? hd_row_place(run.desktop.id, run.desktop.shown) : NULL;
    HdPlanOptions plan = {run.flow, place, hd_call_has(call, "retry-failed"),
                          hd_call_has(call, "new-batch")};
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
    job.place = place;
    job.files_directory = hd_call_option(call, "files", files);
    return run_job(call, &job, error);
}
