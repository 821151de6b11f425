#include "flows/plan.h"

#include <inttypes.h>

static char *key_columns(const HdFlow *flow) {
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < flow->key->len; i++) {
        g_autofree char *name =
            hd_sheet_fold_name(flow->columns->pdata[g_array_index(flow->key, guint, i)]);
        g_string_append_printf(names, "%s%s", i ? ", " : "", name);
    }
    return g_string_free(names, FALSE);
}

static bool any_was_begun(const GPtrArray *rows) {
    for (guint i = 0; i < rows->len; i++) {
        if (((const HdRow *)rows->pdata[i])->state != HD_ROW_PENDING) {
            return true;
        }
    }
    return false;
}

static bool keep_key_columns(HdJournal *journal, const HdFlow *flow, const GPtrArray *stored,
                             GError **error) {
    g_autofree char *now = key_columns(flow);
    g_autofree char *before = hd_journal_recall(journal, "key");
    if (before && !g_str_equal(before, now) && any_was_begun(stored)) {
        return hd_fail(error, HD_ERROR_CONFLICT,
                       "the journal tells rows apart by [%s], and the flow now by [%s]: write "
                       "\"key: [%s]\" in the flow, or give another --journal for other rows",
                       before, now, before);
    }
    return hd_journal_note(journal, "key", now, error);
}

/* Padding, and how an accent is encoded, change when a file is saved again. */
static json_t *key_parts(const HdFlow *flow, const HdSheetRow *source) {
    json_t *parts = json_array();
    for (guint i = 0; i < flow->key->len; i++) {
        g_autofree char *part = g_utf8_normalize(source->values[g_array_index(flow->key, guint, i)],
                                                 -1, G_NORMALIZE_NFC);
        json_array_append_new(parts, json_string(g_strstrip(part)));
    }
    return parts;
}

static HdRow *new_row(const HdFlow *flow, const HdSheetRow *source) {
    g_autoptr(json_t) parts = key_parts(flow, source);
    GString *key = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const char *part = json_string_value(json_array_get(parts, i));
        g_string_append_printf(key, "%s%s", *part && key->len ? " / " : "", part);
    }
    HdRow *row = g_new(HdRow, 1);
    *row = (HdRow){hd_json_dump(parts), g_string_free(key, FALSE), (int64_t)source->line,
                   json_object()};
    for (guint i = 0; i < flow->columns->len; i++) {
        json_object_set_new(row->values, flow->columns->pdata[i], json_string(source->values[i]));
    }
    return row;
}

/* Without a key of the flow's own, rows that are alike are all keyed, and so numbered. */
static GPtrArray *name_rows(const HdPlanOptions *options, GError **error) {
    const HdFlow *flow = options->flow;
    g_autoptr(GPtrArray) rows = hd_rows_new();
    g_autoptr(GHashTable) alike =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < options->sheet->rows->len; i++) {
        HdRow *row = new_row(flow, &g_array_index(options->sheet->rows, HdSheetRow, i));
        g_ptr_array_add(rows, row);
        GPtrArray *twins = g_hash_table_lookup(alike, row->id);
        if (hd_sheet_is_blank(row->key)) {
            g_autofree char *columns = key_columns(flow);
            hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                         "%s:%" PRId64 ": this row has nothing in [%s]: fill that in, or remove "
                         "the row",
                         options->sheet_name, row->line, columns);
            return NULL;
        }
        if (twins && flow->has_own_key) {
            hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                         "%s:%" PRId64 ": line %" PRId64 " has the key \"%s\" too: remove one of "
                         "them, or add a column to the flow's 'key'",
                         options->sheet_name, row->line, ((HdRow *)twins->pdata[0])->line,
                         row->key);
            return NULL;
        }
        if (twins) {
            g_autofree char *id = row->id;
            row->id = g_strdup_printf("%s%u", id, twins->len + 1);
        } else {
            twins = g_ptr_array_new();
            g_hash_table_insert(alike, g_strdup(row->id), twins);
        }
        g_ptr_array_add(twins, row);
    }
    return g_steal_pointer(&rows);
}

static const char *changed_column(const HdRow *before, const HdRow *now) {
    const char *column;
    json_t *value;
    json_object_foreach (now->values, column, value) {
        const char *old = json_string_value(json_object_get(before->values, column));
        g_autofree char *a = old ? g_utf8_normalize(old, -1, G_NORMALIZE_NFC) : NULL;
        g_autofree char *b = g_utf8_normalize(json_string_value(value), -1, G_NORMALIZE_NFC);
        if (a && !g_str_equal(g_strstrip(a), g_strstrip(b))) {
            return column;
        }
    }
    return NULL;
}

static void carry_over(HdRow *row, const HdRow *before, bool retries_failed) {
    const char *column = before->state == HD_ROW_DONE ? changed_column(before, row) : NULL;
    if (before->state == HD_ROW_FAILED && retries_failed) {
        return;
    }
    row->state = column ? HD_ROW_HELD : before->state;
    row->reason = column
                      ? g_strdup_printf("it was keyed when its %s was \"%s\"", column,
                                        json_string_value(json_object_get(before->values, column)))
                      : g_strdup(before->reason);
    row->is_total = before->is_total;
    row->picture = g_strdup(before->picture);
    row->changed_ms = before->changed_ms;
}

/* What survives a spreadsheet that drops leading zeros, or a change of case or accents. */
static char *loose_key(const HdRow *row) {
    g_autofree char *plain = g_utf8_normalize(row->key, -1, G_NORMALIZE_NFKD);
    GString *loose = g_string_new(NULL);
    bool is_in_number = false;
    for (const char *at = plain; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_unichar_tolower(g_utf8_get_char(at));
        if (g_unichar_isalnum(character) && (character != '0' || is_in_number)) {
            g_string_append_unichar(loose, character);
        }
        is_in_number = g_unichar_isdigit(character) && (character != '0' || is_in_number);
    }
    return g_string_free(loose, FALSE);
}

/* When the key of a keyed row is corrected, that row seems to have gone and a new one to have come.
 * A sheet that shares no row with the last is taken for the next batch. */
static void hold_possible_corrections(const GPtrArray *fresh, const GPtrArray *gone,
                                      bool is_same_batch) {
    g_autoptr(GHashTable) by_loose_key =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < gone->len; i++) {
        g_hash_table_insert(by_loose_key, loose_key(gone->pdata[i]), gone->pdata[i]);
    }
    for (guint i = 0; gone->len > 0 && i < fresh->len; i++) {
        HdRow *row = fresh->pdata[i];
        g_autofree char *loose = loose_key(row);
        const HdRow *twin = g_hash_table_lookup(by_loose_key, loose);
        if (twin || is_same_batch) {
            row->state = HD_ROW_HELD;
            row->reason =
                g_strdup_printf("it may be a correction of a keyed row that has left the file, "
                                "such as \"%s\"",
                                (twin ? twin : (const HdRow *)gone->pdata[0])->key);
        }
    }
}

/* A row that the plan itself held may stand for one that was keyed, but a total does not. */
static bool may_have_been_keyed(const HdRow *row) {
    return row->state == HD_ROW_DONE || (row->state == HD_ROW_HELD && !row->is_total);
}

static void match_rows(const GPtrArray *rows, const GPtrArray *stored,
                       const HdPlanOptions *options) {
    g_autoptr(GHashTable) unclaimed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < stored->len; i++) {
        g_hash_table_insert(unclaimed, ((HdRow *)stored->pdata[i])->id, stored->pdata[i]);
    }
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    bool is_same_batch = false;
    for (guint i = 0; i < rows->len; i++) {
        HdRow *row = rows->pdata[i];
        const HdRow *before = g_hash_table_lookup(unclaimed, row->id);
        g_hash_table_remove(unclaimed, row->id);
        if (before) {
            carry_over(row, before, options->retries_failed);
            is_same_batch |= before->line > 0;
        } else if (g_array_index(options->sheet->rows, HdSheetRow, i).is_total) {
            hd_row_hold_as_total(row);
        } else {
            g_ptr_array_add(fresh, row);
        }
    }
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    for (guint i = 0; i < stored->len && !options->is_new_batch; i++) {
        HdRow *row = stored->pdata[i];
        if (row->line > 0 && may_have_been_keyed(row) &&
            g_hash_table_contains(unclaimed, row->id)) {
            g_ptr_array_add(gone, row);
        }
    }
    hold_possible_corrections(fresh, gone, is_same_batch);
}

static bool store_rows(HdJournal *journal, const GPtrArray *stored, const GPtrArray *rows,
                       GError **error) {
    bool ok = true;
    for (guint i = 0; ok && i < stored->len; i++) {
        HdRow *row = stored->pdata[i];
        bool was_listed = row->line > 0;
        row->line = 0;
        ok = !was_listed || hd_journal_store(journal, row, error);
    }
    for (guint i = 0; ok && i < rows->len; i++) {
        ok = hd_journal_store(journal, rows->pdata[i], error);
    }
    return ok;
}

GPtrArray *hd_plan_make(HdJournal *journal, const HdPlanOptions *options, GError **error) {
    g_autoptr(GPtrArray) rows = name_rows(options, error);
    if (!rows) {
        return NULL;
    }
    g_autoptr(GPtrArray) stored = hd_journal_rows(journal);
    match_rows(rows, stored, options);
    HdDatabase *database = hd_journal_database(journal);
    hd_database_begin(database);
    bool ok = keep_key_columns(journal, options->flow, stored, error) &&
              store_rows(journal, stored, rows, error);
    return hd_database_end(database, ok, error) ? g_steal_pointer(&rows) : NULL;
}
