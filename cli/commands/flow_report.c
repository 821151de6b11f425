/* What became of a flow's rows, for people, for programs and as a spreadsheet. */
#include "cli/commands/flow.h"
#include "cli/output.h"
#include "flows/results.h"

#include <stdio.h>

typedef struct {
    unsigned states[HD_ROW_STATES];
    unsigned open;
    unsigned left;     /* pending, but in no file */
    unsigned restored; /* done, but perhaps undone */
} Counts;

/* Released programs know the other states, and only a flow that rejects adds that one. */
static json_t *counts_to_json(const Counts *counts) {
    json_t *json = json_object();
    for (HdRowState state = 0; state < HD_ROW_STATES; state++) {
        if (state != HD_ROW_REJECTED || counts->states[state] > 0) {
            json_object_set_new(json, hd_row_state_name(state),
                                json_integer(counts->states[state]));
        }
    }
    return json;
}

static void print_advice(const Counts *counts) {
    if (counts->states[HD_ROW_HELD] > 0) {
        puts("See whether the program has each held row, and say so with \"hotdesk flow decide\".");
    }
    if (counts->states[HD_ROW_FAILED] > 0) {
        puts("To key the failed rows again, run their file with --retry-failed.");
    }
    if (counts->left > 0) {
        puts("The rows without a line are of an earlier file: run that again, or skip them with\n"
             "\"hotdesk flow decide\".");
    }
    if (counts->restored > 0) {
        printf(
            "The desktop went back, or is another, since %u of the done rows were keyed. If the\n"
            "program saves on the desktop, it may have lost them.\n",
            counts->restored);
    }
}

static void print_for_people(const HdCall *call, const json_t *items, const json_t *read,
                             const Counts *counts) {
    const char *const *columns =
        hd_call_has(call, "dry-run")
            ? HD_STRINGS("line", "state", "values", "lines", "reason")
            : HD_STRINGS("line", "key", "state", "read", "reason", "picture");
    g_autofree char *table =
        json_array_size(items) > 0 ? hd_output_format_table(items, columns) : g_strdup("");
    g_autofree char *record = hd_output_format_record(read);
    g_autoptr(GString) summary = g_string_new(NULL);
    for (HdRowState state = 0; state < HD_ROW_STATES; state++) {
        if (counts->states[state] > 0) {
            g_string_append_printf(summary, "%s%u %s", summary->len ? ", " : "",
                                   counts->states[state], hd_row_state_name(state));
        }
    }
    printf("%s%s%s\n", table, record, summary->len ? summary->str : "No rows");
    print_advice(counts);
}

static void count(Counts *counts, const HdRow *row) {
    counts->states[row->state]++;
    counts->open += hd_row_is_open(row);
    counts->left += hd_row_is_open(row) && row->line == 0;
    counts->restored += row->state == HD_ROW_DONE && row->cause == HD_ROW_CAUSE_RESTORED;
}

/* A row that has left the file is history, unless it is open. */
bool hd_flow_report(const HdCall *call, HdJournal *journal, bool lists_all, int64_t limit,
                    unsigned *open, GError **error) {
    g_autoptr(GPtrArray) rows = hd_journal_rows(journal);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autoptr(json_t) items = json_array();
    const char *only = hd_call_option(call, "state", NULL);
    bool is_json = hd_call_has(call, "json");
    Counts counts = {0};
    for (guint i = 0; i < rows->len; i++) {
        HdRow *row = rows->pdata[i];
        if (row->line == 0 && !hd_row_is_open(row) && !hd_call_has(call, "history")) {
            continue;
        }
        count(&counts, row);
        if ((only && !g_str_equal(only, hd_row_state_name(row->state))) ||
            (limit > 0 && row->state == HD_ROW_PENDING && counts.states[row->state] > limit)) {
            continue;
        }
        g_ptr_array_add(chosen, row);
        if (lists_all || is_json || hd_row_is_open(row) || row->state == HD_ROW_REJECTED) {
            json_array_append_new(items, hd_journal_row_to_json(journal, row));
        }
    }
    g_autoptr(json_t) read = hd_journal_recall_json(journal, HD_FACT_READ);
    if (is_json) {
        g_autoptr(json_t) reply = json_pack("{s:o, s:O, s:O}", "counts", counts_to_json(&counts),
                                            "items", items, "read", read);
        hd_output_reply(call, reply, NULL);
    } else {
        print_for_people(call, items, read, &counts);
    }
    *open = counts.open;
    const char *results = hd_call_option(call, "results", NULL);
    return !results || hd_results_write(results, journal, chosen, error);
}
