#include "flows/results.h"

#include "common/file.h"
#include "flows/flow.h"
#include "flows/sheet.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xlsxwriter.h>

enum {
    MAX_WORKBOOK_BYTES = 1 << 30,
    COLUMN_WIDTH = 18, /* characters */
};

static const char *const own_columns[] = {"line", "state", "reason"};

/* One of the two kinds of file, while it is written. */
typedef struct {
    GString *csv;
    lxw_worksheet *sheet;
    lxw_format *as_text;
    lxw_row_t row;
    lxw_col_t column;
    lxw_error failure;
} Table;

static bool has_ending(const char *path, const char *ending) {
    g_autofree char *lower = g_ascii_strdown(path, -1);
    return g_str_has_suffix(lower, ending);
}

bool hd_results_check_path(const char *path, GError **error) {
    g_autofree char *directory = g_path_get_dirname(path);
    if (!has_ending(path, ".csv") && !has_ending(path, ".xlsx")) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the results go to a .csv or .xlsx file, and not to %s", path);
    }
    return access(directory, W_OK | X_OK) == 0 || hd_fail_errno(error, "cannot write %s", path);
}

/* Quotes do not keep a spreadsheet from calculating a cell, but an apostrophe does. */
static bool would_be_formula(const char *text) {
    const char *first = text + strspn(text, " \t\r\n");
    bool is_negative_number = *first == '-' && !first[1 + strspn(first + 1, "0123456789.,")];
    return *first && strchr("=+-@", *first) && !is_negative_number;
}

static void put(Table *table, const char *text) {
    if (table->csv) {
        g_autoptr(GString) cell = g_string_new(text);
        g_string_replace(cell, "\"", "\"\"", 0);
        g_string_append_printf(table->csv, "%s\"%s%s\"", table->column > 0 ? "," : "",
                               would_be_formula(text) ? "'" : "", cell->str);
    } else if (*text && !table->failure) {
        table->failure =
            worksheet_write_string(table->sheet, table->row, table->column, text, table->as_text);
    }
    table->column++;
}

static void end_row(Table *table) {
    if (table->csv) {
        g_string_append(table->csv, "\r\n");
    }
    table->row++;
    table->column = 0;
}

/* The keys of an object, in order. */
static json_t *list_names(const HdResults *results) {
    const GPtrArray *rows = results->rows;
    json_t *names = json_object();
    for (guint i = 0; i < rows->len; i++) {
        const HdRow *row = rows->pdata[i];
        json_object_update_missing(names, row->values);
        json_object_update_missing(names, json_array_get(row->lines, 0));
    }
    json_object_update_missing(names, results->names);
    json_object_update_missing(names, results->read);
    for (guint i = 0; i < rows->len; i++) {
        json_object_update_missing(names, ((const HdRow *)rows->pdata[i])->read);
    }
    return names;
}

static void put_header(Table *table, json_t *names, bool has_rows) {
    const char *name;
    json_t *value;
    for (size_t i = 0; has_rows && i < G_N_ELEMENTS(own_columns); i++) {
        bool is_taken = false;
        json_object_foreach (names, name, value) {
            is_taken |= hd_sheet_is_same_text(name, own_columns[i]);
        }
        g_autofree char *heading = g_strconcat(is_taken ? "flow " : "", own_columns[i], NULL);
        put(table, heading);
    }
    json_object_foreach (names, name, value) {
        put(table, name);
    }
    end_row(table);
}

static void put_values(Table *table, json_t *names, const HdScope *scope) {
    const char *name;
    json_t *value;
    json_object_foreach (names, name, value) {
        put(table, hd_scope_look_up(scope, name));
    }
    end_row(table);
}

/* Each of a document's lines is a row of the table. */
static void put_row(Table *table, json_t *names, const HdRow *row, json_t *run_read) {
    g_autofree char *line = row->line ? g_strdup_printf("%lld", (long long)row->line) : NULL;
    for (size_t i = 0; i < MAX(json_array_size(row->lines), 1); i++) {
        put(table, line ? line : "");
        put(table, hd_row_state_name(row->state));
        put(table, row->reason ? row->reason : "");
        put_values(table, names,
                   &(HdScope){row->values, json_array_get(row->lines, i), i, row->read, run_read});
    }
}

/* A flow without rows has one row of what it read. */
static void fill(Table *table, const HdResults *results) {
    const GPtrArray *rows = results->rows;
    json_t *run_read = results->read;
    g_autoptr(json_t) names = list_names(results);
    bool has_rows = rows->len > 0 || json_object_size(run_read) == 0;
    put_header(table, names, has_rows);
    for (guint i = 0; i < rows->len; i++) {
        put_row(table, names, rows->pdata[i], run_read);
    }
    if (!has_rows) {
        put_values(table, names, &(HdScope){.run_read = run_read});
    }
}

/* Excel takes a file without the byte-order mark for Windows-1252. */
static GBytes *make_csv(const HdResults *results) {
    Table table = {g_string_new("\xef\xbb\xbf")};
    fill(&table, results);
    return g_string_free_to_bytes(table.csv);
}

static GBytes *make_workbook(const HdResults *results, GError **error) {
    hd_autofd int fd = memfd_create("results", MFD_CLOEXEC);
    g_autofree char *scratch = g_strdup_printf("/proc/self/fd/%d", fd);
    lxw_workbook_options options = {.constant_memory = LXW_TRUE};
    lxw_workbook *workbook = fd >= 0 ? workbook_new_opt(scratch, &options) : NULL;
    Table table = {.sheet = workbook ? workbook_add_worksheet(workbook, "Results") : NULL};
    if (!table.sheet) {
        hd_error_set_errno(error, "cannot make the workbook");
        lxw_workbook_free(workbook);
        return NULL;
    }
    /* So it stays text when somebody edits the cell, too. */
    table.as_text = workbook_add_format(workbook);
    format_set_num_format(table.as_text, "@");
    worksheet_set_column(table.sheet, 0, LXW_COL_MAX - 1, COLUMN_WIDTH, NULL);
    worksheet_freeze_panes(table.sheet, 1, 0);
    fill(&table, results);
    lxw_error failure = workbook_close(workbook);
    if (failure || table.failure) {
        hd_error_set(error, HD_ERROR_INTERNAL, "cannot make the workbook, but .csv may do: %s",
                     lxw_strerror(failure ? failure : table.failure));
        return NULL;
    }
    return hd_file_read(scratch, MAX_WORKBOOK_BYTES, error);
}

GBytes *hd_results_make(const HdResults *results, bool is_workbook, GError **error) {
    return is_workbook ? make_workbook(results, error) : make_csv(results);
}

bool hd_results_write(const char *path, HdJournal *journal, const GPtrArray *rows, GError **error) {
    g_autoptr(json_t) names = hd_journal_recall_json(journal, HD_FACT_NAMES);
    g_autoptr(json_t) read = hd_journal_recall_json(journal, HD_FACT_READ);
    g_autoptr(GBytes) bytes =
        hd_results_make(&(HdResults){rows, names, read}, !has_ending(path, ".csv"), error);
    return bytes && hd_file_replace(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                    0666, error);
}
