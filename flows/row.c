#include "flows/row.h"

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

char *hd_row_place(const char *desktop_id, const json_t *desktop) {
    return g_strjoin(" ", desktop_id, json_string_value(json_object_get(desktop, "restored_at")),
                     NULL);
}

void hd_row_mark(HdRow *row, HdRowState state, HdRowCause cause, char *reason) {
    g_free(row->reason);
    row->state = state;
    row->cause = cause;
    row->reason = reason;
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
