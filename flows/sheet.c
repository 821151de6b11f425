#include "flows/sheet.h"

#include "flows/csv.h"
#include "flows/encoding.h"

#include <string.h>

enum {
    MAX_NAME_BYTES = 1024,
};

/* A row that may be the header. */
typedef struct {
    GPtrArray *names; /* as written; NULL if there is no row */
    HdCsv rest;       /* of the file, after it */
    size_t line;
    guint found;  /* how many of the wanted columns it has */
    guint filled; /* how many of its cells are not blank */
} Header;

static void header_clear(Header *header) {
    g_clear_pointer(&header->names, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Header, header_clear)

static bool is_invisible(gunichar character) {
    return g_unichar_isspace(character) || g_unichar_type(character) == G_UNICODE_FORMAT;
}

bool hd_sheet_is_blank(const char *value) {
    while (*value && is_invisible(g_utf8_get_char(value))) {
        value = g_utf8_next_char(value);
    }
    return *value == '\0';
}

char *hd_sheet_fold_name(const char *name) {
    if (strlen(name) > MAX_NAME_BYTES) {
        return g_strdup(name);
    }
    g_autofree char *lower = g_utf8_casefold(name, -1);
    g_autofree char *normal = g_utf8_normalize(lower, -1, G_NORMALIZE_NFKC);
    GString *folded = g_string_new(NULL);
    for (const char *at = normal; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!is_invisible(character) && character != '_' && character != '-') {
            g_string_append_unichar(folded, character);
        }
    }
    return g_string_free(folded, FALSE);
}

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
static size_t offer_rows(HdCsv csv, const char *const *columns, Header *best) {
    size_t wide_line = 0;
    for (int seen = 0; seen <= HD_SHEET_MAX_TITLE_ROWS && !hd_csv_is_over(&csv);) {
        const char *problem = NULL;
        g_auto(Header) row = {.line = csv.line};
        row.names = hd_csv_next(&csv, &problem);
        row.rest = csv;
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
        wide_line = offer_rows((HdCsv){text + strcspn(text, "\n"), 1, hint[4]}, columns, best);
    } else {
        for (const char *separator = ",;\t|"; *separator; separator++) {
            size_t line = offer_rows((HdCsv){text, 1, *separator}, columns, best);
            wide_line = wide_line ? wide_line : line;
        }
        /* With one column, nothing tells a spreadsheet to quote "Smith, Ann". */
        if (best->names && best->names->len == 1) {
            best->rest.separator = '\0';
        }
    }
    /* Where no row has all the columns, the one that could not be read may be the header. */
    if (wide_line && best->found < g_strv_length((GStrv)columns)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "%s:%zu: " HD_CSV_TOO_WIDE, file_name,
                       wide_line);
    }
    return best->names ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "%s is empty: it needs a row with the columns' names, such as \"%s\"", file_name,
                   columns[0]);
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

static bool is_total(const GPtrArray *cells) {
    static const char *const words[] = {
        "total",  "totals",         "subtotal", "grandtotal", "sum",    "summe",
        "gesamt", "gesamtergebnis", "somme",    "totale",     "totaal", "totalt",
        "suma",   "razem",          "итого",    "合計",       NULL,
    };
    guint first = 0;
    while (hd_sheet_is_blank(cells->pdata[first])) {
        first++;
    }
    g_autofree char *word = hd_sheet_fold_name(cells->pdata[first]);
    word[strcspn(word, ":")] = '\0';
    return g_strv_contains(words, word);
}

static void add_row(HdSheet *sheet, size_t line, const GPtrArray *cells, const guint *indexes,
                    guint count) {
    HdSheetRow row = {line, g_new0(char *, count + 1), is_total(cells)};
    for (guint i = 0; i < count; i++) {
        row.values[i] = g_strdup(indexes[i] < cells->len ? cells->pdata[indexes[i]] : "");
    }
    g_array_append_val(sheet->rows, row);
}

static bool read_rows(const char *file_name, const Header *header, const char *const *columns,
                      HdSheet *sheet, GError **error) {
    guint count = g_strv_length((GStrv)columns);
    g_autofree guint *indexes = g_new0(guint, count);
    if (!place_columns(file_name, header, columns, indexes, error)) {
        return false;
    }
    HdCsv csv = header->rest;
    csv.is_spaced = is_spaced(header->names);
    while (!hd_csv_is_over(&csv)) {
        size_t line = csv.line;
        const char *problem = NULL;
        g_autoptr(GPtrArray) cells = hd_csv_next(&csv, &problem);
        if (cells && (count_filled(cells, 0) == 0 || repeats_header(header, cells))) {
            continue;
        }
        if (!cells || (problem = judge_shape(header, cells))) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST, "%s:%zu: %s", file_name, line, problem);
        }
        if (sheet->rows->len == HD_SHEET_MAX_ROWS) {
            return hd_fail(error, HD_ERROR_TOO_LARGE, "%s has more than %d rows: split it",
                           file_name, HD_SHEET_MAX_ROWS);
        }
        add_row(sheet, line, cells, indexes, count);
    }
    return true;
}

static void clear_row(void *row) {
    g_strfreev(((HdSheetRow *)row)->values);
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

HdSheet *hd_sheet_read(const char *file_name, GBytes *bytes, const char *const *columns,
                       const char *encoding, GError **error) {
    g_autofree char *text = hd_encoding_decode(file_name, bytes, &encoding, error);
    g_auto(Header) header = {0};
    if (!text || !check_lines(file_name, text, error) ||
        !find_header(file_name, text, columns, &header, error)) {
        return NULL;
    }
    g_autoptr(HdSheet) sheet = g_new(HdSheet, 1);
    *sheet = (HdSheet){g_array_new(FALSE, FALSE, sizeof(HdSheetRow)), encoding,
                       header.rest.separator, header.line};
    g_array_set_clear_func(sheet->rows, clear_row);
    return read_rows(file_name, &header, columns, sheet, error) ? g_steal_pointer(&sheet) : NULL;
}

void hd_sheet_free(HdSheet *sheet) {
    g_array_unref(sheet->rows);
    g_free(sheet);
}
