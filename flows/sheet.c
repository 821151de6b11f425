#include "flows/sheet.h"

#include "flows/csv.h"
#include "flows/encoding.h"
#include "flows/worksheet.h"

#include <string.h>

enum {
    MAX_NAME_BYTES = 1024,
};

/* A place in either kind of file. */
typedef struct {
    HdCsv csv;
    const GArray *rows; /* of HdWorksheetRow; NULL for CSV */
    guint next;
} Cursor;

static bool is_over(const Cursor *cursor) {
    return cursor->rows ? cursor->next == cursor->rows->len : hd_csv_is_over(&cursor->csv);
}

/* As hd_csv_next. */
static GPtrArray *next_row(Cursor *cursor, size_t *line, const char **problem) {
    if (!cursor->rows) {
        *line = cursor->csv.line;
        return hd_csv_next(&cursor->csv, problem);
    }
    const HdWorksheetRow *row = &g_array_index(cursor->rows, HdWorksheetRow, cursor->next++);
    *line = row->line;
    return g_ptr_array_ref(row->texts);
}

/* A row that may be the header. */
typedef struct {
    GPtrArray *names; /* as written; NULL if there is no row */
    Cursor rest;      /* of the file, after it */
    size_t line;
    guint found;  /* how many of the wanted columns it has */
    guint filled; /* how many of its cells are not blank */
} Header;

static void header_clear(Header *header) {
    g_clear_pointer(&header->names, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Header, header_clear)

/* How many of `names` stand for `column`; `*index` is the last of them. */
static guint locate(const GPtrArray *names, const char *column, guint *index) {
    g_autofree char *wanted = hd_sheet_fold_name(column);
    guint count = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name = hd_sheet_fold_name(names->pdata[i]);
        if (g_str_equal(name, wanted)) {
            *index = i;
            count++;
        }
    }
    return count;
}

static guint count_filled(const GPtrArray *cells, guint first) {
    guint count = 0;
    for (guint i = first; i < cells->len; i++) {
        count += !hd_sheet_is_blank(cells->pdata[i]);
    }
    return count;
}

/* A title may be a column's name too, so a fuller row wins over an earlier one. Gives the first
 * line that had too many columns to be read, or 0. */
static size_t offer_rows(Cursor cursor, const char *const *columns, Header *best) {
    size_t wide_line = 0;
    for (int seen = 0; seen <= HD_SHEET_MAX_TITLE_ROWS && !is_over(&cursor);) {
        const char *problem = NULL;
        g_auto(Header) row = {0};
        row.names = next_row(&cursor, &row.line, &problem);
        row.rest = cursor;
        if (!wide_line && g_strcmp0(problem, HD_CSV_TOO_WIDE) == 0) {
            wide_line = row.line;
        }
        row.filled = row.names ? count_filled(row.names, 0) : 0;
        seen += !row.names || row.filled > 0;
        for (guint i = 0, index = 0; row.filled > 0 && columns[i]; i++) {
            row.found += locate(row.names, columns[i], &index) > 0;
        }
        bool is_title = best->filled <= 1 || best->found == 0;
        if (row.found > best->found ||
            (row.found == best->found && is_title && row.filled > best->filled)) {
            header_clear(best);
            *best = row;
            row.names = NULL;
        }
    }
    return wide_line;
}

static bool find_header(const char *file_name, const char *text, const char *const *columns,
                        Header *best, GError **error) {
    const char *hint = text + (*text == '"');
    size_t wide_line = 0;
    if (g_ascii_strncasecmp(hint, "sep=", 4) == 0 && hint[4] > 0 && !strchr("\n\"", hint[4])) {
        wide_line = offer_rows((Cursor){{text + strcspn(text, "\n"), 1, hint[4]}}, columns, best);
    } else {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            size_t line = offer_rows((Cursor){{text, 1, *separator}}, columns, best);
            wide_line = wide_line ? wide_line : line;
        }
        /* With one column, nothing tells a spreadsheet to quote "Smith, Ann". */
        if (best->names && best->names->len == 1) {
            best->rest.csv.separator = '\0';
        }
    }
    /* Where no row has all the columns, the one that could not be read may be the header. */
    if (wide_line && best->found < g_strv_length((GStrv)columns)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "%s:%zu: " HD_CSV_TOO_WIDE, file_name,
                       wide_line);
    }
    return true;
}

static bool is_spaced(const GPtrArray *names) {
    for (guint i = 1; i < names->len; i++) {
        if (*(const char *)names->pdata[i] != ' ') {
            return false;
        }
    }
    return *(const char *)names->pdata[0] != ' ';
}

static bool place_columns(const char *file_name, const Header *header, const char *const *columns,
                          guint *indexes, GError **error) {
    for (guint i = 0; columns[i]; i++) {
        guint count = locate(header->names, columns[i], &indexes[i]);
        if (count == 1) {
            continue;
        }
        g_autoptr(GString) names = g_string_new(NULL);
        for (guint j = 0; j < header->names->len && names->len < MAX_NAME_BYTES; j++) {
            g_autofree char *name = g_utf8_make_valid(header->names->pdata[j],
                                                      (gssize)strnlen(header->names->pdata[j], 80));
            g_string_append_printf(names, "%s\"%s\"", j ? ", " : "", name);
        }
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "%s:%zu: the header must name the column \"%s\"%s; it has %s", file_name,
                       header->line, columns[i], count ? " only once" : "", names->str);
    }
    return true;
}

static bool repeats_header(const Header *header, const GPtrArray *cells) {
    for (guint i = 0; i < MIN(cells->len, header->names->len); i++) {
        const char *name = header->names->pdata[i];
        const char *cell = cells->pdata[i];
        cell += g_str_has_prefix(cell, "\xef\xbb\xbf") ? 3 : 0;
        if (!g_str_equal(cell + strspn(cell, " "), name + strspn(name, " "))) {
            return false;
        }
    }
    return header->filled > 1 && cells->len >= header->names->len;
}

/* Values that have slipped sideways must never be typed into the wrong fields. */
static const char *judge_shape(const Header *header, const GPtrArray *cells) {
    if (count_filled(cells, header->names->len) > 0) {
        return "this row has more cells than the header: put a value that holds the separator in "
               "quotes";
    }
    if (cells->len == 1 && header->filled > 1) {
        return "this row has no separator: remove it if it is a note, or else add its empty cells";
    }
    return NULL;
}

static void clear_cell(void *cell) {
    g_free(((HdCell *)cell)->value);
}

GArray *hd_cells_new(void) {
    GArray *cells = g_array_new(FALSE, TRUE, sizeof(HdCell));
    g_array_set_clear_func(cells, clear_cell);
    return cells;
}

static void add_cells(HdSheetRow *row, const GArray *cells, const guint *positions) {
    row->cells = hd_cells_new();
    for (guint i = 0; row->values[i]; i++) {
        HdCell cell =
            positions[i] < cells->len ? g_array_index(cells, HdCell, positions[i]) : (HdCell){0};
        cell.value = g_strdup(cell.value);
        g_array_append_val(row->cells, cell);
        if (cell.kind == HD_CELL_COVERED) {
            row->misshape = "a cell of this row is merged across columns: unmerge it, or remove "
                            "the row if it is a note";
        }
    }
}

static HdSheetRow new_row(const GPtrArray *texts, const guint *positions, guint count) {
    HdSheetRow row = {.values = g_new0(char *, count + 1)};
    for (guint i = 0; i < count; i++) {
        row.values[i] = g_strdup(positions[i] < texts->len ? texts->pdata[positions[i]] : "");
    }
    for (guint i = 0; !row.first; i++) {
        row.first = hd_sheet_is_blank(texts->pdata[i]) ? NULL : g_strdup(texts->pdata[i]);
    }
    return row;
}

/* In a workbook nothing slips sideways, so what stands beside the table is only a note. */
static bool is_empty(const Header *header, const GPtrArray *texts) {
    guint beside = header->rest.rows ? count_filled(texts, header->names->len) : 0;
    return count_filled(texts, 0) == beside;
}

static bool read_rows(const Header *header, guint count, HdSheet *sheet, GError **error) {
    Cursor cursor = header->rest;
    cursor.csv.is_spaced = is_spaced(header->names);
    for (size_t number = header->line + 1; !is_over(&cursor); number++) {
        size_t line = 0;
        const char *problem = NULL;
        g_autoptr(GPtrArray) texts = next_row(&cursor, &line, &problem);
        if (!texts) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST, "%s:%zu: %s", sheet->name, line,
                           problem);
        }
        if (is_empty(header, texts) || repeats_header(header, texts)) {
            continue;
        }
        if (sheet->rows->len == HD_SHEET_MAX_ROWS) {
            return hd_fail(error, HD_ERROR_TOO_LARGE, "%s has more than %d rows: split it",
                           sheet->name, HD_SHEET_MAX_ROWS);
        }
        HdSheetRow row = new_row(texts, sheet->positions, count);
        row.line = line;
        row.number = cursor.rows ? line : number;
        if (cursor.rows) {
            add_cells(&row, g_array_index(cursor.rows, HdWorksheetRow, cursor.next - 1).cells,
                      sheet->positions);
        } else {
            row.misshape = judge_shape(header, texts);
            row.is_short = count_filled(header->names, texts->len) > 0;
        }
        g_array_append_val(sheet->rows, row);
    }
    return true;
}

static void clear_row(void *data) {
    HdSheetRow *row = data;
    g_strfreev(row->values);
    g_clear_pointer(&row->cells, g_array_unref);
    g_free(row->first);
}

static HdSheet *read_table(const char *name, const Header *header, const char *const *columns,
                           GError **error) {
    if (!header->names) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "%s is empty: it needs a row with the columns' names, such as \"%s\"", name,
                     columns[0]);
        return NULL;
    }
    guint count = g_strv_length((GStrv)columns);
    g_autoptr(HdSheet) sheet = g_new(HdSheet, 1);
    *sheet = (HdSheet){g_strdup(name), g_array_new(FALSE, FALSE, sizeof(HdSheetRow)),
                       g_new0(guint, count), .header_line = header->line};
    g_array_set_clear_func(sheet->rows, clear_row);
    return place_columns(name, header, columns, sheet->positions, error) &&
                   read_rows(header, count, sheet, error)
               ? g_steal_pointer(&sheet)
               : NULL;
}

/* Empty lines are no rows, but each is read five times over. */
static bool check_lines(const char *file_name, const char *text, GError **error) {
    size_t count = 0;
    for (const char *at = text; *at; at++) {
        count += *at == '\n' || !at[1];
    }
    return count <= HD_SHEET_MAX_LINES ||
           hd_fail(error, HD_ERROR_TOO_LARGE,
                   "%s has more than %d lines: remove the empty ones, or split it", file_name,
                   HD_SHEET_MAX_LINES);
}

HdSheet *hd_sheet_read(const HdSheetOptions *options, GBytes *bytes, GError **error) {
    const char *name = options->file_name, *encoding = options->encoding;
    g_autofree char *text = hd_encoding_decode(name, bytes, &encoding, error);
    g_auto(Header) header = {0};
    HdSheet *sheet = text && check_lines(name, text, error) &&
                             find_header(name, text, options->columns, &header, error)
                         ? read_table(name, &header, options->columns, error)
                         : NULL;
    if (sheet) {
        sheet->encoding = encoding;
    }
    return sheet;
}

static void list_name(GString *names, const HdWorksheet *worksheet) {
    if (names->len < MAX_NAME_BYTES) {
        g_string_append_printf(names, "%s\"%s\"", names->len ? ", " : "", worksheet->name);
    }
}

HdSheet *hd_sheet_from_worksheets(const HdSheetOptions *options, const GPtrArray *worksheets,
                                  GError **error) {
    g_autoptr(GString) all = g_string_new(NULL), fitting = g_string_new(NULL);
    g_auto(Header) best = {0};
    const HdWorksheet *chosen = NULL;
    guint fitting_count = 0;
    for (guint i = 0; i < worksheets->len; i++) {
        const HdWorksheet *worksheet = worksheets->pdata[i];
        list_name(all, worksheet);
        if (options->sheet ? !hd_sheet_is_same_text(options->sheet, worksheet->name)
                           : worksheet->is_hidden) {
            continue;
        }
        g_auto(Header) header = {0};
        offer_rows((Cursor){{""}, worksheet->rows}, options->columns, &header);
        if (header.found == g_strv_length((GStrv)options->columns)) {
            fitting_count++;
            list_name(fitting, worksheet);
        }
        if (!best.names || header.found > best.found) {
            header_clear(&best);
            best = header;
            header.names = NULL;
            chosen = worksheet;
        }
    }
    if (!chosen || fitting_count > 1) {
        hd_error_set(error, chosen ? HD_ERROR_AMBIGUOUS : HD_ERROR_NOT_FOUND,
                     "%s has %s: set 'sheet' to one of %s", options->file_name,
                     chosen ? "several sheets with these columns" : "no such sheet",
                     chosen ? fitting->str : all->str);
        return NULL;
    }
    g_autofree char *name = g_strdup_printf("%s[%s]", options->file_name, chosen->name);
    HdSheet *sheet = read_table(name, &best, options->columns, error);
    if (sheet) {
        sheet->hidden_rows = chosen->hidden_rows;
    }
    return sheet;
}

void hd_sheet_free(HdSheet *sheet) {
    g_free(sheet->name);
    g_array_unref(sheet->rows);
    g_free(sheet->positions);
    g_free(sheet);
}
