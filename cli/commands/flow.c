/* The commands of flows. */
#include "cli/commands/flow.h"

#include "cli/commands.h"
#include "cli/commands/flow_draft.h"
#include "flows/results.h"

#include <string.h>

#define JOURNAL_OPTION                                                                             \
    {                                                                                              \
        "journal", "DIR",                                                                          \
            "Where rows' outcomes are kept; NAME.journal beside NAME.yaml if not given"            \
    }

#define RESULTS_OPTION                                                                             \
    { "results", "FILE", "Write the rows, their states and what was read, as .csv or .xlsx" }

char *hd_flow_journal_directory(const HdCall *call) {
    const char *flow = hd_call_argument(call, 0);
    const char *given = hd_call_option(call, "journal", NULL);
    if (given || g_file_test(flow, G_FILE_TEST_IS_DIR)) {
        return g_strdup(given ? given : flow);
    }
    bool has_ending = g_str_has_suffix(flow, ".yaml") || g_str_has_suffix(flow, ".yml");
    size_t length = has_ending ? (size_t)(strrchr(flow, '.') - flow) : strlen(flow);
    return g_strdup_printf("%.*s.journal", (int)length, flow);
}

static bool show_report(HdCall *call, GError **error) {
    const char *only = hd_call_option(call, "state", NULL);
    bool is_known = !only;
    for (HdRowState state = 0; only && state < HD_ROW_STATES; state++) {
        is_known |= g_str_equal(only, hd_row_state_name(state));
    }
    if (!is_known) {
        return hd_call_misuse(
            call, error, "--state is pending, running, done, failed, held, skipped or rejected");
    }
    const char *results = hd_call_option(call, "results", NULL);
    if (results && !hd_results_check_path(results, error)) {
        return false;
    }
    g_autofree char *directory = hd_flow_journal_directory(call);
    g_autoptr(HdJournal) journal = hd_journal_open(directory, HD_JOURNAL_READ, error);
    return journal && hd_flow_report(call, journal, true, 0, &(unsigned){0}, error);
}

const HdCommand hd_commands_flow[] = {
    {
        .name = "flow run",
        .summary = "Key the rows of a CSV file or a workbook into a desktop",
        .arguments = "FLOW",
        .details = "FLOW is a YAML file of steps. Run it again to go on after a stop or a crash:\n"
                   "no row is keyed twice. The exit code is 3 if rows have failed or are held.",
        .options = HD_OPTIONS(
            {"rows", "FILE", "The CSV file or the .xlsx workbook"},
            {"sheet", "NAME", "Of the workbook, if several have the flow's columns"},
            {"desktop", "DESKTOP", "In place of the one that the flow names"}, JOURNAL_OPTION,
            {"dry-run", NULL, "Check the flow and the rows, show what would be keyed, key nothing"},
            {"limit", "N", "Key only the first N rows that are pending; all are checked"},
            {"step", NULL, "Show each step, and wait for Enter before it"}, RESULTS_OPTION,
            {"files", "DIR", "Where fetched files go; \"files\" in the journal if not given"},
            {"retry-failed", NULL, "Key the rows that failed again; never those that are held"},
            {"new-batch", NULL, "Unknown rows are new, and no corrections of rows that have gone"},
            {"setup", NULL, "Run the set-up steps even when resuming"},
            {"no-setup", NULL, "Leave the set-up steps out"},
            {"encoding", "NAME", "Of the CSV file, unless it is Unicode or Windows-1252"},
            {"wait", "SECONDS", "For a service that goes away during the run; 120 if not given"}),
        .uses = HD_USES_SERVICE,
        .examples = HD_STRINGS("hotdesk flow run parties.yaml --rows monday.csv --dry-run",
                               "hotdesk flow run parties.yaml --rows monday.csv --desktop erp",
                               "hotdesk flow run bills.yaml --rows may.xlsx --results keyed.xlsx"),
        .run = hd_flow_run,
    },
    {
        .name = "flow report",
        .summary = "Show what became of each row",
        .arguments = "FLOW",
        .details = "FLOW is the flow's file, or its journal. This works during a run too.",
        .options = HD_OPTIONS(JOURNAL_OPTION, {"state", "STATE", "Only such rows, as in held"},
                              {"history", NULL, "The rows of earlier files too"}, RESULTS_OPTION),
        .uses = HD_USES_JSON,
        .examples = HD_STRINGS("hotdesk flow report parties.yaml",
                               "hotdesk flow report parties.yaml --state held --json"),
        .run = show_report,
    },
    {
        .name = "flow decide",
        .summary = "Say what is to become of a held or failed row",
        .arguments = "FLOW DECISION",
        .details = "DECISION is done if the program has the row, retry to have the next run key\n"
                   "it, or skip to leave it out.",
        .options = HD_OPTIONS({"line", "N", "The row on this line, as the report shows it"},
                              {"key", "KEY", "The row with this key"},
                              {"all-held", NULL, "Every row that is held; a total is skipped"},
                              JOURNAL_OPTION, {"force", NULL, "Even a row that is done"}),
        .uses = HD_USES_JSON,
        .examples = HD_STRINGS("hotdesk flow decide parties.yaml retry --line 7",
                               "hotdesk flow decide parties.yaml done --key 00417"),
        .run = hd_flow_decide,
    },
    {
        .name = "flow draft",
        .summary = "Write a first flow from a person's keying of one row",
        .arguments = "DESKTOP",
        .details = "It watches while you take control in the console, key a row and hand back.\n"
                   "Then it prints the flow. It needs the permission recordings. Clicks\n"
                   "get selectors if the desktop has --record-elements.",
        .options =
            HD_OPTIONS({"value", "COLUMN=TEXT", "What is keyed for this column; give one for each"},
                       {"from", "STEP", "Use the recording from this index instead"},
                       {"to", "STEP", "And until this one; the last if not given"}),
        .uses = HD_USES_HOME | HD_USES_ADDRESS,
        .examples =
            HD_STRINGS("hotdesk flow draft erp --value Name=Acme --value Amount=12.50 > bills.yaml",
                       "hotdesk flow draft erp --value Name=Acme --from 40 --to 52 > bills.yaml"),
        .run = hd_flow_draft_command,
    },
    {NULL},
};
