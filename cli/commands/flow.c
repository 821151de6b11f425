/* Flows: running one, seeing what became of its rows, and deciding about them. */
#include "cli/commands/flow.h"

#include "cli/commands.h"
#include "cli/output.h"

#include <stdio.h>
#include <string.h>

#define JOURNAL_OPTION                                                                             \
    {                                                                                              \
        "journal", "DIR",                                                                          \
            "Where rows' outcomes are kept; NAME.journal beside NAME.yaml if not given"            \
    }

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

static bool needs_person(const HdRow *row) {
    return row->state == HD_ROW_HELD || row->state == HD_ROW_FAILED;
}

static void print_for_people(const HdCall *call, const json_t *items, json_t *counts) {
    const char *const *columns = hd_call_has(call, "dry-run")
                                     ? HD_STRINGS("line", "state", "values", "reason")
                                     : HD_STRINGS("line", "key", "state", "reason", "picture");
    g_autofree char *table =
        json_array_size(items) > 0 ? hd_output_format_table(items, columns) : g_strdup("");
    g_autoptr(GString) summary = g_string_new(NULL);
    const char *state;
    json_t *count;
    json_object_foreach (counts, state, count) {
        if (json_integer_value(count) > 0) {
            g_string_append_printf(summary, "%s%lld %s", summary->len ? ", " : "",
                                   json_integer_value(count), state);
        }
    }
    printf("%s%s\n", table, summary->len ? summary->str : "No rows");
}

/* A row that has left the file is history, unless nobody knows yet whether it was keyed. */
unsigned hd_flow_print_report(const HdCall *call, HdJournal *journal, bool lists_all) {
    g_autoptr(GPtrArray) rows = hd_journal_rows(journal);
    g_autoptr(json_t) items = json_array();
    const char *only = hd_call_option(call, "state", NULL);
    bool is_json = hd_call_has(call, "json");
    unsigned counts[HD_ROW_STATES] = {0};
    for (guint i = 0; i < rows->len; i++) {
        const HdRow *row = rows->pdata[i];
        if (row->line == 0 && row->state != HD_ROW_HELD && !hd_call_has(call, "history")) {
            continue;
        }
        counts[row->state]++;
        if (only ? g_str_equal(only, hd_row_state_name(row->state))
                 : lists_all || is_json || needs_person(row)) {
            json_array_append_new(items, hd_journal_row_to_json(journal, row));
        }
    }
    g_autoptr(json_t) by_state = json_object();
    for (HdRowState state = 0; state < HD_ROW_STATES; state++) {
        json_object_set_new(by_state, hd_row_state_name(state), json_integer(counts[state]));
    }
    unsigned open = counts[HD_ROW_HELD] + counts[HD_ROW_FAILED];
    if (is_json) {
        g_autoptr(json_t) reply = json_pack("{s:O, s:O}", "counts", by_state, "items", items);
        hd_output_reply(call, reply, NULL);
        return open;
    }
    print_for_people(call, items, by_state);
    if (counts[HD_ROW_HELD] > 0) {
        puts("See whether the program has each held row, and say so with \"hotdesk flow decide\".");
    }
    if (counts[HD_ROW_FAILED] > 0) {
        puts("To key the failed rows again, run with --retry-failed.");
    }
    return open;
}

static bool show_report(HdCall *call, GError **error) {
    const char *only = hd_call_option(call, "state", NULL);
    bool is_known = !only;
    for (HdRowState state = 0; only && state < HD_ROW_STATES; state++) {
        is_known |= g_str_equal(only, hd_row_state_name(state));
    }
    if (!is_known) {
        return hd_call_misuse(call, error,
                              "--state is pending, running, done, failed, held or skipped");
    }
    g_autofree char *directory = hd_flow_journal_directory(call);
    g_autoptr(HdJournal) journal = hd_journal_open(directory, HD_JOURNAL_READ, error);
    if (journal) {
        hd_flow_print_report(call, journal, true);
    }
    return journal != NULL;
}

typedef struct {
    const char *word;
    HdRowState state;
    const char *reason;
} Decision;

static const Decision *find_decision(const char *word) {
    static const Decision decisions[] = {
        {"done", HD_ROW_DONE, "a person found that it was keyed"},
        {"retry", HD_ROW_PENDING, "a person asked for it to be keyed"},
        {"skip", HD_ROW_SKIPPED, "a person left it out"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(decisions); i++) {
        if (g_str_equal(word, decisions[i].word)) {
            return &decisions[i];
        }
    }
    return NULL;
}

static bool is_meant(const HdCall *call, const HdRow *row, int64_t line) {
    const char *key = hd_call_option(call, "key", NULL);
    if (key) {
        return g_str_equal(key, row->key);
    }
    return line ? row->line == line : row->state == HD_ROW_HELD;
}

static bool apply(HdCall *call, HdJournal *journal, const Decision *decision, int64_t line,
                  json_t *decided, GError **error) {
    g_autoptr(GPtrArray) rows = hd_journal_rows(journal);
    for (guint i = 0; i < rows->len; i++) {
        HdRow *row = rows->pdata[i];
        if (!is_meant(call, row, line)) {
            continue;
        }
        if (row->state == HD_ROW_DONE && !hd_call_has(call, "force")) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "the row \"%s\" is done: give --force to change that", row->key);
        }
        if (!hd_journal_set_state(journal, row, decision->state, decision->reason, error)) {
            return false;
        }
        json_array_append_new(decided, hd_journal_row_to_json(journal, row));
    }
    if (json_array_size(decided) > 1 && hd_call_has(call, "key")) {
        return hd_fail(error, HD_ERROR_AMBIGUOUS, "several rows have that key: give --line");
    }
    return json_array_size(decided) > 0 ||
           hd_fail(error, HD_ERROR_NOT_FOUND, "there is no such row: see \"hotdesk flow report\"");
}

static bool decide(HdCall *call, GError **error) {
    const Decision *decision = find_decision(hd_call_argument(call, 1));
    int64_t line = 0;
    if (!decision) {
        return hd_call_misuse(call, error, "DECISION is done, retry or skip");
    }
    if (hd_call_has(call, "line") + hd_call_has(call, "key") + hd_call_has(call, "all-held") != 1) {
        return hd_call_misuse(call, error, "give one of --line, --key and --all-held");
    }
    g_autofree char *directory = hd_flow_journal_directory(call);
    g_autoptr(HdJournal) journal = hd_call_int(call, "line", 1, INT32_MAX, &line, error)
                                       ? hd_journal_open(directory, HD_JOURNAL_CHANGE, error)
                                       : NULL;
    if (!journal) {
        return false;
    }
    g_autoptr(json_t) reply = json_pack("{s:[]}", "items");
    HdDatabase *database = hd_journal_database(journal);
    hd_database_begin(database);
    bool ok = apply(call, journal, decision, line, json_object_get(reply, "items"), error);
    if (!hd_database_end(database, ok, error)) {
        return false;
    }
    hd_output_reply(call, reply, HD_STRINGS("line", "key", "state"));
    return true;
}

const HdCommand hd_commands_flow[] = {
    {
        .name = "flow run",
        .summary = "Key the rows of a CSV file into a desktop",
        .arguments = "FLOW",
        .details = "FLOW is a YAML file of steps. Run it again to go on after a stop or a crash:\n"
                   "no row is keyed twice. The exit code is 3 if rows have failed or are held.",
        .options = HD_OPTIONS(
            {"rows", "FILE", "The CSV file"},
            {"desktop", "DESKTOP", "In place of the one that the flow names"}, JOURNAL_OPTION,
            {"dry-run", NULL, "Check the flow and the rows, show what would be keyed, key nothing"},
            {"retry-failed", NULL, "Key the rows that failed again; never those that are held"},
            {"new-batch", NULL, "Unknown rows are new, and no corrections of rows that have gone"},
            {"setup", NULL, "Run the set-up steps even when resuming"},
            {"no-setup", NULL, "Leave the set-up steps out"},
            {"encoding", "NAME", "Of the CSV file, unless it is Unicode or Windows-1252"},
            {"wait", "SECONDS", "For a service that goes away during the run; 120 if not given"}),
        .uses = HD_USES_SERVICE,
        .examples = HD_STRINGS("hotdesk flow run parties.yaml --rows monday.csv --dry-run",
                               "hotdesk flow run parties.yaml --rows monday.csv --desktop erp"),
        .run = hd_flow_run,
    },
    {
        .name = "flow report",
        .summary = "Show what became of each row",
        .arguments = "FLOW",
        .details = "FLOW is the flow's file, or its journal. This works during a run too.",
        .options = HD_OPTIONS(JOURNAL_OPTION, {"state", "STATE", "Only such rows, as in held"},
                              {"history", NULL, "The rows of earlier files too"}),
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
                              {"all-held", NULL, "Every row that is held"}, JOURNAL_OPTION,
                              {"force", NULL, "Even a row that is done"}),
        .uses = HD_USES_JSON,
        .examples = HD_STRINGS("hotdesk flow decide parties.yaml retry --line 7",
                               "hotdesk flow decide parties.yaml done --key 00417"),
        .run = decide,
    },
    {NULL},
};
