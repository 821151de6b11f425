#include "flows/row.h"

#include "common/clock.h"

#include <string.h>

typedef struct {
    const char *word;
    HdRowState state;
    const char *reason;
} Decision;

const char *hd_row_state_name(HdRowState state) {
    static const char *const names[HD_ROW_STATES] = {"pending", "running", "done",    "failed",
                                                     "held",    "skipped", "rejected"};
    return names[state];
}

const char *hd_row_cause_name(HdRowCause cause) {
    static const char *const names[HD_ROW_CAUSES] = {NULL,      "total",    "correction",
                                                     "changed", "restored", "left"};
    return names[cause];
}

HdRowState hd_row_state_named(const char *name) {
    HdRowState state = 0;
    while (state < HD_ROW_STATES && !g_str_equal(name, hd_row_state_name(state))) {
        state++;
    }
    return state;
}

HdRowCause hd_row_cause_named(const char *name) {
    for (HdRowCause cause = 0; cause < HD_ROW_CAUSES; cause++) {
        if (g_strcmp0(name, hd_row_cause_name(cause)) == 0) {
            return cause;
        }
    }
    return HD_ROW_CAUSE_NONE;
}

char *hd_row_place(const char *desktop_id, const json_t *desktop) {
    return g_strjoin(" ", desktop_id, json_string_value(json_object_get(desktop, "restored_at")),
                     NULL);
}

bool hd_row_was_keyed_at(const HdRow *row, const char *place) {
    return row->keyed_on && strncmp(row->keyed_on, place, strcspn(place, " ")) == 0;
}

void hd_row_mark(HdRow *row, HdRowState state, HdRowCause cause, char *reason) {
    g_free(row->reason);
    row->state = state;
    row->cause = cause;
    row->reason = reason;
}

void hd_row_hold_interrupted(HdRow *row) {
    hd_row_mark(row, HD_ROW_HELD, row->cause,
                g_strdup_printf("%s: the run ended while this row was in flight", row->reason));
}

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

bool hd_row_is_decision(const char *word) {
    return find_decision(word) != NULL;
}

bool hd_row_decide(HdRow *row, const char *decision, bool is_named, bool is_forced,
                   GError **error) {
    if (row->state == HD_ROW_DONE && row->cause != HD_ROW_CAUSE_RESTORED && !is_forced) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "the row \"%s\" is done: only 'force' changes that", row->key);
    }
    /* Only somebody who names the row can have meant a party called Total. */
    bool is_total = row->cause == HD_ROW_CAUSE_TOTAL && !is_named;
    const Decision *taken = find_decision(is_total ? "skip" : decision);
    hd_row_mark(row, taken->state, HD_ROW_CAUSE_NONE, g_strdup(taken->reason));
    row->changed_ms = hd_clock_now_ms();
    g_clear_pointer(&row->keyed_on, g_free);
    return true;
}

/* A pending row that was taken out of its file is withdrawn, unless somebody had asked for it. */
bool hd_row_is_open(const HdRow *row) {
    if (row->state == HD_ROW_PENDING) {
        return row->line == 0 && (row->cause == HD_ROW_CAUSE_LEFT || row->changed_ms != 0);
    }
    return row->state == HD_ROW_FAILED ||
           (row->state == HD_ROW_HELD && (row->line > 0 || row->cause != HD_ROW_CAUSE_TOTAL));
}

bool hd_row_is_in_doubt(const HdRow *row) {
    return row->state == HD_ROW_HELD &&
           (row->cause == HD_ROW_CAUSE_NONE || row->cause == HD_ROW_CAUSE_RESTORED);
}

json_t *hd_row_to_record(const HdRow *row) {
    return json_pack("{s:s, s:s, s:I, s:O, s:O*, s:O*, s:s, s:s*, s:o*, s:s*, s:s*, s:I}", "id",
                     row->id, "key", row->key, "line", (json_int_t)row->line, "values", row->values,
                     "lines", row->lines, "read", row->read, "state", hd_row_state_name(row->state),
                     "cause", hd_row_cause_name(row->cause), "reason",
                     row->reason ? hd_json_text(row->reason, -1) : NULL, "picture", row->picture,
                     "keyed_on", row->keyed_on, "changed_ms", (json_int_t)row->changed_ms);
}

HdRow *hd_row_from_record(json_t *record) {
    const char *id, *key, *state, *cause = NULL, *reason = NULL, *picture = NULL, *keyed_on = NULL;
    json_t *values, *lines = NULL, *read = NULL;
    json_int_t line, changed_ms;
    if (json_unpack(record, "{s:s, s:s, s:I, s:o, s?o, s?o, s:s, s?s, s?s, s?s, s?s, s:I}", "id",
                    &id, "key", &key, "line", &line, "values", &values, "lines", &lines, "read",
                    &read, "state", &state, "cause", &cause, "reason", &reason, "picture", &picture,
                    "keyed_on", &keyed_on, "changed_ms", &changed_ms) != 0 ||
        hd_row_state_named(state) == HD_ROW_STATES) {
        return NULL;
    }
    HdRow *row = g_new(HdRow, 1);
    *row = (HdRow){
        g_strdup(id),
        g_strdup(key),
        line,
        json_incref(values),
        json_incref(lines),
        json_incref(read),
        hd_row_state_named(state),
        hd_row_cause_named(cause),
        g_strdup(reason),
        g_strdup(picture),
        g_strdup(keyed_on),
        changed_ms,
    };
    return row;
}

json_t *hd_row_to_json(const HdRow *row) {
    return json_pack("{s:o, s:s, s:s, s:s?, s:o, s:o, s:O?, s:O?, s:O?}", "line",
                     row->line ? json_integer(row->line) : json_null(), "key", row->key, "state",
                     hd_row_state_name(row->state), "cause", hd_row_cause_name(row->cause),
                     "reason", hd_json_text_or_null(row->reason ? row->reason : ""), "changed_at",
                     hd_json_time(row->changed_ms), "values", row->values, "lines", row->lines,
                     "read", json_object_size(row->read) ? row->read : NULL);
}

void hd_row_free(HdRow *row) {
    g_free(row->id);
    g_free(row->key);
    json_decref(row->values);
    json_decref(row->lines);
    json_decref(row->read);
    g_free(row->reason);
    g_free(row->picture);
    g_free(row->keyed_on);
    g_free(row);
}

GPtrArray *hd_rows_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)hd_row_free);
}
