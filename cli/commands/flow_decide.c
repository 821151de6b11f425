/* `hotdesk flow decide`. */
#include "cli/commands/flow.h"
#include "cli/output.h"

static bool is_meant(const HdCall *call, const HdRow *row, int64_t line) {
    const char *key = hd_call_option(call, "key", NULL);
    if (key) {
        return g_str_equal(key, row->key);
    }
    return line ? row->line == line : row->state == HD_ROW_HELD;
}

static bool apply(const HdCall *call, const GPtrArray *rows, int64_t line, GPtrArray *decided,
                  GError **error) {
    for (guint i = 0; i < rows->len; i++) {
        HdRow *row = rows->pdata[i];
        if (!is_meant(call, row, line)) {
            continue;
        }
        if (!hd_row_decide(row, hd_call_argument(call, 1), !hd_call_has(call, "all-held"),
                           hd_call_has(call, "force"), error)) {
            return false;
        }
        g_ptr_array_add(decided, row);
    }
    if (decided->len > 1 && hd_call_has(call, "key")) {
        return hd_fail(error, HD_ERROR_AMBIGUOUS, "several rows have that key: give --line");
    }
    return decided->len > 0 ||
           hd_fail(error, HD_ERROR_NOT_FOUND, "there is no such row: see \"hotdesk flow report\"");
}

bool hd_flow_decide(HdCall *call, GError **error) {
    int64_t line = 0;
    if (!hd_row_is_decision(hd_call_argument(call, 1))) {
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
    g_autoptr(GPtrArray) rows = hd_journal_rows(journal);
    g_autoptr(GPtrArray) decided = g_ptr_array_new();
    if (!apply(call, rows, line, decided, error) ||
        !hd_journal_store_all(journal, decided, error)) {
        return false;
    }
    g_autoptr(json_t) reply = json_pack("{s:[]}", "items");
    for (guint i = 0; i < decided->len; i++) {
        json_array_append_new(json_object_get(reply, "items"),
                              hd_journal_row_to_json(journal, decided->pdata[i]));
    }
    hd_output_reply(call, reply, HD_STRINGS("line", "key", "state"));
    return true;
}
