/* `hotdesk flow decide`. */
#include "cli/commands/flow.h"
#include "cli/output.h"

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
        if (row->state == HD_ROW_DONE && row->cause != HD_ROW_CAUSE_RESTORED &&
            !hd_call_has(call, "force")) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "the row \"%s\" is done: give --force to change that", row->key);
        }
        /* Only somebody who names the row can have meant a party called Total. */
        bool is_total = row->cause == HD_ROW_CAUSE_TOTAL && hd_call_has(call, "all-held");
        const Decision *taken = is_total ? find_decision("skip") : decision;
        g_clear_pointer(&row->keyed_on, g_free);
        if (!hd_journal_set_state(journal, row, taken->state, taken->reason, error)) {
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

bool hd_flow_decide(HdCall *call, GError **error) {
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
