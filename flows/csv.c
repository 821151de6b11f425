#include "flows/csv.h"

#include <string.h>

static bool ends_cell(const HdCsv *csv, char character) {
    return character == '\0' || character == '\n' || character == csv->separator;
}

static char *read_plain(HdCsv *csv) {
    const char *start = csv->next;
    while (!ends_cell(csv, *csv->next)) {
        csv->next++;
    }
    return g_strndup(start, (size_t)(csv->next - start));
}

/* `at` follows the opening quote. */
static char *read_quoted(HdCsv *csv, const char *at, const char **problem) {
    g_autoptr(GString) cell = g_string_new(NULL);
    for (; *at && (at[0] != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1) {
        csv->line += *at == '\n';
        g_string_append_c(cell, *at);
    }
    if (*at == '\0') {
        *problem = "a quote is opened and never closed";
        return NULL;
    }
    csv->next = at + 1 + strspn(at + 1, " ");
    if (!ends_cell(csv, *csv->next)) {
        *problem = "text follows a closing quote: put the whole cell in quotes, and double each "
                   "quote inside it";
        return NULL;
    }
    return g_strdup(cell->str);
}

static char *read_cell(HdCsv *csv, const char **problem) {
    const char *first = csv->next + strspn(csv->next, " ");
    return *first == '"' ? read_quoted(csv, first + 1, problem) : read_plain(csv);
}

static GPtrArray *read_record(HdCsv *csv, const char **problem) {
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    while (cells->len < HD_CSV_MAX_COLUMNS) {
        char *cell = read_cell(csv, problem);
        if (!cell) {
            return NULL;
        }
        g_ptr_array_add(cells, cell);
        if (*csv->next == '\0' || *csv->next == '\n') {
            return g_steal_pointer(&cells);
        }
        csv->next += csv->is_spaced && csv->next[1] == ' ' ? 2 : 1;
    }
    *problem = HD_CSV_TOO_WIDE;
    return NULL;
}

GPtrArray *hd_csv_next(HdCsv *csv, const char **problem) {
    HdCsv before = *csv;
    GPtrArray *cells = read_record(csv, problem);
    if (!cells) {
        *csv = before;
        csv->next += strcspn(csv->next, "\n");
    }
    csv->next += *csv->next == '\n';
    csv->line++;
    return cells;
}
