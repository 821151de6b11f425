#include "flows/worksheet.h"

#include "flows/csv.h"
#include "flows/number.h"

#include <float.h>
#include <string.h>

enum {
    MAX_COUNT = 1 << 24, /* of repeats; no sheet has as many rows */
    MAX_DEPTH = 64,
};

/* A cell that is merged with those below it. */
typedef struct {
    size_t last_line;
    char *text;
    HdCell cell;
} Merge;

struct HdWorksheets {
    GMarkupParseContext *context;
    char *wanted;
    GPtrArray *sheets;
    GHashTable *general_styles; /* names of the styles of cells that have no number format */
    GHashTable *hidden_styles;  /* and of sheets that are hidden */
    char *style;                /* the one that is being defined */
    size_t cell_count, text_bytes;
    int depth;

    HdWorksheet *sheet; /* NULL while one is passed over */
    GHashTable *merges; /* Merge by column */
    size_t line;

    HdWorksheetRow row;
    size_t row_repeats, column;
    bool is_row_hidden, has_own_text;

    int cell_depth; /* 0 outside a cell */
    HdCell cell;
    size_t cell_repeats, cell_height;
    bool is_general, is_in_paragraph;
    GString *text;
};

typedef struct {
    const char **names, **values;
} Attributes;

static const char *get(Attributes attributes, const char *name) {
    for (size_t i = 0; attributes.names[i]; i++) {
        if (g_str_equal(attributes.names[i], name)) {
            return attributes.values[i];
        }
    }
    return "";
}

static size_t get_count(Attributes attributes, const char *name) {
    guint64 count = g_ascii_strtoull(get(attributes, name), NULL, 10);
    return CLAMP(count, 1, MAX_COUNT);
}

static void clear_row(void *data) {
    HdWorksheetRow *row = data;
    g_clear_pointer(&row->texts, g_ptr_array_unref);
    g_clear_pointer(&row->cells, g_array_unref);
}

static void free_sheet(void *data) {
    HdWorksheet *sheet = data;
    g_free(sheet->name);
    g_array_unref(sheet->rows);
    g_free(sheet);
}

static void free_merge(void *data) {
    Merge *merge = data;
    g_free(merge->text);
    g_free(merge->cell.value);
    g_free(merge);
}

static void begin_sheet(HdWorksheets *reader, Attributes attributes) {
    HdWorksheet *sheet = g_new(HdWorksheet, 1);
    *sheet = (HdWorksheet){
        g_strdup(get(attributes, "table:name")),
        g_hash_table_contains(reader->hidden_styles, get(attributes, "table:style-name")),
        g_array_new(FALSE, FALSE, sizeof(HdWorksheetRow)),
    };
    g_array_set_clear_func(sheet->rows, clear_row);
    g_ptr_array_add(reader->sheets, sheet);
    bool is_wanted =
        reader->wanted ? hd_sheet_is_same_text(reader->wanted, sheet->name) : !sheet->is_hidden;
    reader->sheet = is_wanted ? sheet : NULL;
    reader->line = 1;
    g_hash_table_remove_all(reader->merges);
}

static void begin_row(HdWorksheets *reader, Attributes attributes) {
    const char *visibility = get(attributes, "table:visibility");
    clear_row(&reader->row);
    reader->row =
        (HdWorksheetRow){reader->line, g_ptr_array_new_with_free_func(g_free), hd_cells_new()};
    reader->row_repeats = get_count(attributes, "table:number-rows-repeated");
    reader->is_row_hidden = *visibility && !g_str_equal(visibility, "visible");
    reader->has_own_text = false;
    reader->column = 0;
}

static void end_row(HdWorksheets *reader) {
    for (size_t i = 0; reader->has_own_text && i < reader->row_repeats; i++) {
        reader->cell_count += i > 0 ? reader->row.texts->len : 0;
        if (reader->is_row_hidden || reader->cell_count > HD_WORKBOOK_MAX_CELLS) {
            reader->sheet->hidden_rows += reader->row_repeats;
            break;
        }
        HdWorksheetRow row = {reader->line + i, g_ptr_array_ref(reader->row.texts),
                              g_array_ref(reader->row.cells)};
        g_array_append_val(reader->sheet->rows, row);
    }
    reader->line += reader->row_repeats;
    clear_row(&reader->row);
}

/* A spreadsheet keeps 15 digits, and the rest is the noise of binary fractions. */
static HdCell number_cell(const char *written) {
    double number = g_ascii_strtod(written, NULL);
    int decimals = DBL_DIG;
    for (double rest = ABS(number); !(rest < 1) && decimals >= 0; rest /= 10) {
        decimals--;
    }
    if (decimals < 0) {
        return (HdCell){HD_CELL_INEXACT};
    }
    g_autofree char *digits = g_strdup_printf("%.*f", MIN(decimals, HD_NUMBER_DECIMALS), number);
    HdNumber exact = 0;
    hd_number_parse(digits, '.', &exact, NULL);
    return (HdCell){HD_CELL_NUMBER, hd_number_format(exact, HD_NUMBER_PLAIN('.'))};
}

static void begin_cell(HdWorksheets *reader, bool is_covered, Attributes attributes) {
    const char *number = get(attributes, "office:value");
    const char *date = get(attributes, "office:date-value");
    reader->cell = is_covered ? (HdCell){HD_CELL_COVERED}
                   : *date    ? (HdCell){HD_CELL_DATE, g_strdup(date)}
                   : *number  ? number_cell(number)
                              : (HdCell){HD_CELL_TEXT};
    reader->cell_depth = reader->depth;
    reader->cell_repeats = get_count(attributes, "table:number-columns-repeated");
    reader->cell_height = get_count(attributes, "table:number-rows-spanned");
    reader->is_general =
        g_hash_table_contains(reader->general_styles, get(attributes, "table:style-name"));
    g_string_truncate(reader->text, 0);
}

/* Without a format, how much of a number shows depends on the column's width, so all of it is
 * taken. The standard date format shows in the reader's own order, which the file does not tell,
 * and Gnumeric writes it as m/d/yy. */
static char *shown_text(const HdWorksheets *reader) {
    const HdCell *cell = &reader->cell;
    if (cell->kind == HD_CELL_NUMBER && reader->is_general) {
        return g_strdup(cell->value);
    }
    const char *text = reader->text->str;
    size_t length = strspn(text, "0123456789/");
    if (cell->kind == HD_CELL_DATE && length >= strlen("1/1/24") && text[length - 3] == '/') {
        return g_strdelimit(g_strdup(cell->value), "T", ' ');
    }
    if (cell->kind == HD_CELL_TEXT) {
        return g_strdup(text);
    }
    g_string_replace(reader->text, "\u2212", "-", 0);
    return hd_sheet_trim(reader->text->str);
}

static void put_cell(HdWorksheets *reader, size_t column, const char *text, HdCell cell) {
    HdWorksheetRow *row = &reader->row;
    reader->cell_count += column + 1 - row->texts->len;
    reader->text_bytes += strlen(text);
    while (row->texts->len < column) {
        g_ptr_array_add(row->texts, g_strdup(""));
    }
    g_array_set_size(row->cells, (guint)column);
    cell.value = g_strdup(cell.value);
    g_ptr_array_add(row->texts, g_strdup(text));
    g_array_append_val(row->cells, cell);
}

static bool is_too_large(const HdWorksheets *reader) {
    return reader->cell_count > HD_WORKBOOK_MAX_CELLS ||
           reader->text_bytes + reader->text->len > HD_SHEET_MAX_BYTES;
}

static void end_cell(HdWorksheets *reader) {
    g_autofree char *text = shown_text(reader);
    bool is_covered = reader->cell.kind == HD_CELL_COVERED;
    size_t end = MIN(reader->column + reader->cell_repeats, HD_CSV_MAX_COLUMNS);
    for (size_t i = reader->column; (is_covered || *text) && i < end && !is_too_large(reader);
         i++) {
        const Merge *above = g_hash_table_lookup(reader->merges, GSIZE_TO_POINTER(i));
        if (is_covered && above && reader->line <= above->last_line) {
            put_cell(reader, i, above->text, above->cell);
        } else {
            put_cell(reader, i, is_covered ? "" : text, reader->cell);
            reader->has_own_text |= !is_covered;
        }
    }
    if (reader->cell_height > 1 && reader->column < end) {
        Merge merge = {reader->line + reader->cell_height - 1,
                       g_steal_pointer(&text),
                       {reader->cell.kind, g_steal_pointer(&reader->cell.value)}};
        g_hash_table_insert(reader->merges, GSIZE_TO_POINTER(reader->column),
                            g_memdup2(&merge, sizeof merge));
    }
    g_clear_pointer(&reader->cell.value, g_free);
    reader->column = end;
    reader->cell_depth = 0;
}

/* A cell's comment has paragraphs too, further down. */
static void begin_in_cell(HdWorksheets *reader, const char *name, Attributes attributes) {
    if (reader->depth == reader->cell_depth + 1) {
        reader->is_in_paragraph = g_str_equal(name, "text:p");
        g_string_append(reader->text, reader->is_in_paragraph && reader->text->len ? "\n" : "");
    } else if (reader->is_in_paragraph && g_str_equal(name, "text:s")) {
        g_autofree char *spaces = g_strnfill(get_count(attributes, "text:c"), ' ');
        g_string_append(reader->text, spaces);
    } else if (reader->is_in_paragraph) {
        g_string_append(reader->text, g_str_equal(name, "text:line-break") ? "\n"
                                      : g_str_equal(name, "text:tab")      ? "\t"
                                                                           : "");
    }
}

static void note_style(HdWorksheets *reader, const char *name, Attributes attributes) {
    if (g_str_equal(name, "style:style")) {
        g_free(reader->style);
        reader->style = g_strdup(get(attributes, "style:name"));
        if (g_str_equal(get(attributes, "style:data-style-name"), "General")) {
            g_hash_table_add(reader->general_styles, g_strdup(reader->style));
        }
    } else if (reader->style && g_str_equal(name, "style:table-properties") &&
               g_str_equal(get(attributes, "table:display"), "false")) {
        g_hash_table_add(reader->hidden_styles, g_strdup(reader->style));
    }
}

static void check_size(const HdWorksheets *reader, GError **error) {
    if (is_too_large(reader) || reader->depth > MAX_DEPTH) {
        hd_error_set(error, HD_ERROR_TOO_LARGE,
                     "it has more than %d cells or %d MiB of text: set 'sheet', or split it",
                     HD_WORKBOOK_MAX_CELLS, HD_SHEET_MAX_BYTES >> 20);
    }
}

static void on_start(GMarkupParseContext *context, const char *name, const char **names,
                     const char **values, void *data, GError **error) {
    HdWorksheets *reader = data;
    Attributes attributes = {names, values};
    bool is_covered = g_str_equal(name, "table:covered-table-cell");
    reader->depth++;
    if (reader->cell_depth) {
        begin_in_cell(reader, name, attributes);
    } else if (reader->row.texts) {
        if (is_covered || g_str_equal(name, "table:table-cell")) {
            begin_cell(reader, is_covered, attributes);
        }
    } else if (g_str_equal(name, "table:table")) {
        begin_sheet(reader, attributes);
    } else if (reader->sheet && g_str_equal(name, "table:table-row")) {
        begin_row(reader, attributes);
    } else {
        note_style(reader, name, attributes);
    }
    check_size(reader, error);
}

static void on_end(GMarkupParseContext *context, const char *name, void *data, GError **error) {
    HdWorksheets *reader = data;
    if (reader->depth == reader->cell_depth) {
        end_cell(reader);
    } else if (reader->cell_depth) {
        reader->is_in_paragraph &= reader->depth > reader->cell_depth + 1;
    } else if (reader->row.texts && g_str_equal(name, "table:table-row")) {
        end_row(reader);
    }
    reader->depth--;
    check_size(reader, error);
}

static void on_text(GMarkupParseContext *context, const char *text, gsize size, void *data,
                    GError **error) {
    HdWorksheets *reader = data;
    if (reader->is_in_paragraph) {
        g_autofree char *valid = g_utf8_make_valid(text, (gssize)size);
        g_string_append(reader->text, valid);
    }
}

HdWorksheets *hd_worksheets_new(const char *wanted) {
    static const GMarkupParser parser = {on_start, on_end, on_text};
    HdWorksheets *reader = g_new(HdWorksheets, 1);
    *reader = (HdWorksheets){
        .context = g_markup_parse_context_new(&parser, 0, reader, NULL),
        .wanted = g_strdup(wanted),
        .sheets = g_ptr_array_new_with_free_func(free_sheet),
        .general_styles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .hidden_styles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .merges = g_hash_table_new_full(NULL, NULL, NULL, free_merge),
        .text = g_string_new(NULL),
    };
    return reader;
}

bool hd_worksheets_feed(HdWorksheets *reader, const char *xml, size_t size, GError **error) {
    g_autoptr(GError) failure = NULL;
    return g_markup_parse_context_parse(reader->context, xml, (gssize)size, &failure) ||
           hd_fail(error, failure->domain == HD_ERROR ? HD_ERROR_TOO_LARGE : HD_ERROR_DAMAGED, "%s",
                   failure->message);
}

const GPtrArray *hd_worksheets_finish(HdWorksheets *reader, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (!g_markup_parse_context_end_parse(reader->context, &failure)) {
        hd_error_set(error, HD_ERROR_DAMAGED, "%s", failure->message);
        return NULL;
    }
    return reader->sheets;
}

void hd_worksheets_free(HdWorksheets *reader) {
    g_markup_parse_context_free(reader->context);
    g_free(reader->wanted);
    g_ptr_array_unref(reader->sheets);
    g_hash_table_unref(reader->general_styles);
    g_hash_table_unref(reader->hidden_styles);
    g_free(reader->style);
    g_hash_table_unref(reader->merges);
    clear_row(&reader->row);
    g_free(reader->cell.value);
    g_string_free(reader->text, TRUE);
    g_free(reader);
}
