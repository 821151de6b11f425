#include "flows/batch.h"

#include "flows/cells.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_LISTED_FAULTS = 20,
};

/* A column, in the rows that were taken as data. */
typedef struct {
    HdCellJudge judge;
    HdNumber sum;
    HdNumber last;
    size_t blanks;
} Tally;

typedef struct {
    const HdFlow *flow;
    const HdSheet *sheet;
    Tally *tallies; /* one for each column */
    GPtrArray *rows;
    GHashTable *alike; /* by id, an array of the rows that have it */
    GString *faults;
    size_t fault_count;
    const HdSheetRow *last_data;
    const HdSheetRow *total_row;
    HdNumber total;
} Batch;

static const HdColumn *column_at(const HdFlow *flow, guint index) {
    return flow->columns->pdata[index];
}

G_GNUC_PRINTF(3, 4)
static void blame(Batch *batch, const HdSheetRow *source, const char *format, ...) {
    if (++batch->fault_count > MAX_LISTED_FAULTS) {
        return;
    }
    g_string_append_printf(batch->faults, "%s%s:%zu: ", batch->faults->len ? "\n" : "",
                           batch->sheet->name, source->line);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(batch->faults, format, arguments);
    va_end(arguments);
}

static void blame_cell(Batch *batch, const HdSheetRow *source, guint index, const char *problem) {
    g_autoptr(GString) letters = g_string_new(NULL);
    for (guint rest = batch->sheet->positions[index] + 1; rest > 0; rest = (rest - 1) / 26) {
        g_string_prepend_c(letters, (char)('A' + (rest - 1) % 26));
    }
    g_autofree char *start = hd_sheet_abridge(source->values[index]);
    blame(batch, source, "cell %s%zu (%s): \"%s\" %s", letters->str, source->number,
          column_at(batch->flow, index)->name, g_strdelimit(start, "\n", ' '), problem);
}

static char *judge_cell(Batch *batch, const HdSheetRow *source, guint index, HdNumber *number) {
    HdCell cell = source->cells ? g_array_index(source->cells, HdCell, index) : (HdCell){0};
    g_autoptr(GError) fault = NULL;
    char *typed =
        hd_cell_judge(&batch->tallies[index].judge, source->values[index], cell, number, &fault);
    if (!typed) {
        blame_cell(batch, source, index, fault->message);
    }
    return typed;
}

/* Version 1 has no rules, so it guesses. */
static bool looks_like_total(const HdSheetRow *source) {
    static const char *const words[] = {
        "total",          "totals", "subtotal",      "grandtotal",  "sum",    "summe", "gesamt",
        "gesamtergebnis", "somme",  "totale",        "totaal",      "totalt", "suma",  "razem",
        "итого",          "合計",   "zwischensumme", "gesamtsumme", NULL,
    };
    g_autofree char *word = hd_sheet_fold_name(source->first);
    word[strcspn(word, ":")] = '\0';
    return g_strv_contains(words, word);
}

char *hd_batch_key_columns(const HdFlow *flow) {
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < flow->key->len; i++) {
        g_autofree char *name =
            hd_sheet_fold_name(column_at(flow, g_array_index(flow->key, guint, i))->name);
        g_string_append_printf(names, "%s%s", i ? ", " : "", name);
    }
    return g_string_free(names, FALSE);
}

/* Padding, and how an accent is encoded, change when a file is saved again. */
static void name_row(const HdFlow *flow, HdRow *row) {
    g_autoptr(json_t) parts = json_array();
    GString *key = g_string_new(NULL);
    for (guint i = 0; i < flow->key->len; i++) {
        const char *name = column_at(flow, g_array_index(flow->key, guint, i))->name;
        g_autofree char *part = g_utf8_normalize(
            json_string_value(json_object_get(row->values, name)), -1, G_NORMALIZE_NFC);
        json_array_append_new(parts, json_string(g_strstrip(part)));
        g_string_append_printf(key, "%s%s", *part && key->len ? " / " : "", part);
    }
    row->id = hd_json_dump(parts);
    row->key = g_string_free(key, FALSE);
}

/* A cell at fault stays as it is written, so that the rest of the row can be judged. */
static HdRow *new_row(Batch *batch, const HdSheetRow *source) {
    const HdFlow *flow = batch->flow;
    HdRow *row = g_new(HdRow, 1);
    *row = (HdRow){.line = (int64_t)source->line, .values = json_object()};
    bool is_total = flow->version == 1 && looks_like_total(source);
    row->cause = is_total ? HD_ROW_CAUSE_TOTAL : HD_ROW_CAUSE_NONE;
    json_t *line = flow->has_lines ? json_object() : NULL;
    row->lines = line ? json_pack("[o]", line) : NULL;
    for (guint i = 0; i < flow->columns->len; i++) {
        const HdColumn *column = column_at(flow, i);
        g_autofree char *typed =
            is_total ? NULL : judge_cell(batch, source, i, &batch->tallies[i].last);
        json_object_set_new(line && !column->is_of_whole_row ? line : row->values, column->name,
                            json_string(typed ? typed : source->values[i]));
    }
    name_row(flow, row);
    return row;
}

/* The later lines of a document may repeat what belongs to the whole, or leave it out. */
static void take_columns(Batch *batch, const HdSheetRow *source, const HdRow *row,
                         const HdRow *document) {
    for (guint i = 0; i < batch->flow->columns->len; i++) {
        const HdColumn *column = column_at(batch->flow, i);
        bool is_repeat = document && column->is_of_whole_row;
        bool is_blank = hd_sheet_is_blank(source->values[i]);
        batch->tallies[i].sum += is_repeat ? 0 : batch->tallies[i].last;
        batch->tallies[i].blanks += is_blank && !is_repeat;
        if (is_blank && column->is_required && !is_repeat) {
            blame_cell(batch, source, i, "is empty, and the column is required");
        } else if (!is_blank && is_repeat &&
                   !json_equal(json_object_get(row->values, column->name),
                               json_object_get(document->values, column->name))) {
            blame_cell(batch, source, i, "differs from the document's first line");
        }
    }
}

/* Without a key of the flow's own, rows that are alike are all keyed, and so numbered. */
static void add_row(Batch *batch, const HdSheetRow *source, HdRow *row) {
    GPtrArray *twins = g_hash_table_lookup(batch->alike, row->id);
    g_ptr_array_add(batch->rows, row);
    if (hd_sheet_is_blank(row->key)) {
        g_autofree char *columns = hd_batch_key_columns(batch->flow);
        blame(batch, source, "this row has nothing in [%s]: fill that in, or remove the row",
              columns);
    } else if (twins && batch->flow->has_own_key) {
        g_autofree char *key = hd_sheet_abridge(row->key);
        blame(batch, source, "line %" PRId64 " has the key \"%s\" too: %s",
              ((HdRow *)twins->pdata[0])->line, key,
              batch->flow->has_lines ? "put a document's lines together"
                                     : "remove one of them, or add a column to the flow's 'key'");
    } else if (twins) {
        g_autofree char *id = row->id;
        row->id = g_strdup_printf("%s%u", id, twins->len + 1);
    }
    if (!twins) {
        twins = g_ptr_array_new();
        g_hash_table_insert(batch->alike, g_strdup(row->id), twins);
    }
    g_ptr_array_add(twins, row);
}

static void take_data(Batch *batch, const HdSheetRow *source) {
    const HdFlow *flow = batch->flow;
    g_autoptr(HdRow) row = new_row(batch, source);
    HdRow *last = batch->rows->len > 0 ? batch->rows->pdata[batch->rows->len - 1] : NULL;
    HdRow *document =
        flow->has_lines && last && *row->key && g_str_equal(last->id, row->id) ? last : NULL;
    take_columns(batch, source, row, document);
    batch->last_data = document ? NULL : source;
    if (!document) {
        add_row(batch, source, g_steal_pointer(&row));
        return;
    }
    json_array_extend(document->lines, row->lines);
    if (json_array_size(document->lines) == HD_BATCH_MAX_LINES + 1) {
        blame(batch, source, "a document has at most %d lines", HD_BATCH_MAX_LINES);
    }
}

static void take_total(Batch *batch, const HdSheetRow *source) {
    guint index = batch->flow->total_column;
    if (batch->total_row) {
        blame(batch, source, "line %zu is the control total already", batch->total_row->line);
        return;
    }
    batch->total_row = source;
    g_free(judge_cell(batch, source, index, &batch->total));
    if (hd_sheet_is_blank(source->values[index])) {
        blame_cell(batch, source, index, "is empty, and should be the control total");
    }
}

static bool fits(const HdRowPattern *pattern, const HdSheetRow *source) {
    return hd_row_pattern_fits(pattern, pattern->column < 0 ? source->first
                                                            : source->values[pattern->column]);
}

static bool is_ignored(const HdFlow *flow, const HdSheetRow *source) {
    for (guint i = 0; flow->ignored && i < flow->ignored->len; i++) {
        if (fits(flow->ignored->pdata[i], source)) {
            return true;
        }
    }
    return false;
}

static void take_row(Batch *batch, const HdSheetRow *source, GArray *ignored) {
    const HdFlow *flow = batch->flow;
    if (flow->total_row && fits(flow->total_row, source)) {
        take_total(batch, source);
    } else if (is_ignored(flow, source)) {
        g_array_append_val(ignored, source->line);
    } else if (source->misshape) {
        blame(batch, source, "%s", source->misshape);
    } else if (source->is_short && flow->version > 1 && !flow->allows_short_rows) {
        blame(batch, source,
              "this row has fewer cells than the header, so it may be cut short: complete it, or "
              "give the flow 'short_rows: true'");
    } else {
        take_data(batch, source);
    }
}

/* A flow that has no word on totals is not left to post one. The last row is taken for one if it
 * has the sum of the others, and lacks something that they all have. */
static void refuse_unruled_total(Batch *batch) {
    const HdSheetRow *source = batch->last_data;
    bool lacks_something = false;
    for (guint i = 0; source && batch->rows->len > 2 && source->values[i]; i++) {
        lacks_something |= batch->tallies[i].blanks == 1 && hd_sheet_is_blank(source->values[i]);
    }
    for (guint i = 0; lacks_something && source->values[i]; i++) {
        if (batch->tallies[i].last != 0 && batch->tallies[i].sum == 2 * batch->tallies[i].last) {
            blame_cell(batch, source, i,
                       "is the sum of the rows above: give the flow 'control_total' or 'ignore' "
                       "for this row, or 'ignore: []' if it is data");
        }
    }
}

static bool check_total(Batch *batch, GError **error) {
    const HdFlow *flow = batch->flow;
    if (!flow->total_row) {
        if (!flow->ignored) {
            refuse_unruled_total(batch);
        }
        return true;
    }
    if (!batch->total_row) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "%s has no row for the flow's 'control_total', so it may be cut short",
                       batch->sheet->name);
    }
    HdNumber sum = batch->tallies[flow->total_column].sum;
    if (sum != batch->total) {
        const HdColumn *column = column_at(flow, flow->total_column);
        g_autofree char *text = hd_number_format(
            sum, column->has_number_format ? column->number_format : HD_NUMBER_PLAIN('.'));
        g_autofree char *problem =
            g_strdup_printf("is the control total, but the rows add up to %s", text);
        blame_cell(batch, batch->total_row, flow->total_column, problem);
    }
    return true;
}

GPtrArray *hd_batch_make(const HdFlow *flow, const HdSheet *sheet, GArray *ignored,
                         GError **error) {
    g_autofree Tally *tallies = g_new(Tally, flow->columns->len);
    for (guint i = 0; i < flow->columns->len; i++) {
        tallies[i] = (Tally){{flow, column_at(flow, i)}};
    }
    g_autoptr(GPtrArray) rows = hd_rows_new();
    g_autoptr(GHashTable) alike =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GString) faults = g_string_new(NULL);
    Batch batch = {flow, sheet, tallies, rows, alike, faults};
    for (guint i = 0; i < sheet->rows->len; i++) {
        take_row(&batch, &g_array_index(sheet->rows, HdSheetRow, i), ignored);
    }
    if (batch.fault_count == 0 && !check_total(&batch, error)) {
        return NULL;
    }
    if (batch.fault_count > MAX_LISTED_FAULTS) {
        g_string_append_printf(faults, "\nand %zu more", batch.fault_count - MAX_LISTED_FAULTS);
    }
    if (batch.fault_count > 0) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "%s", faults->str);
        return NULL;
    }
    return g_steal_pointer(&rows);
}
