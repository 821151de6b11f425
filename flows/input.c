#include "flows/input.h"

#include "flows/batch.h"
#include "flows/workbook.h"

#include <string.h>

enum {
    MAX_LISTED_LINES = 20,
};

G_GNUC_PRINTF(2, 3) static void say(const HdFlowInput *input, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    input->report(line, input->data);
}

static bool has_breaks(const char *value) {
    return strpbrk(value, "\t\n") != NULL;
}

static bool is_beyond_ascii(const char *value) {
    return !g_str_is_ascii(value);
}

static const char *find_value(const HdSheet *sheet, bool (*is_wanted)(const char *), size_t *line) {
    for (guint i = 0; i < sheet->rows->len; i++) {
        const HdSheetRow *row = &g_array_index(sheet->rows, HdSheetRow, i);
        for (GStrv value = row->values; *value; value++) {
            if (is_wanted(*value)) {
                *line = row->line;
                return *value;
            }
        }
    }
    return NULL;
}

/* Nothing in the bytes tells one 8-bit encoding from another, but a person sees it at once. */
static void describe_sheet(const HdFlowInput *input, const HdFlow *flow, const HdSheet *sheet) {
    say(input, "%s: %u rows%s%s, under the header on line %zu", sheet->name, sheet->rows->len,
        sheet->encoding ? " in " : "", sheet->encoding ? sheet->encoding : "", sheet->header_line);
    if (sheet->hidden_rows > 0) {
        say(input, "%s: %zu hidden rows are left out", sheet->name, sheet->hidden_rows);
    }
    size_t line = 0;
    const char *value = sheet->encoding && g_ascii_strncasecmp(sheet->encoding, "UTF", 3) != 0
                            ? find_value(sheet, is_beyond_ascii, &line)
                            : NULL;
    if (value) {
        g_autofree char *start = hd_sheet_abridge(value);
        say(input, "%s:%zu: in %s this reads \"%s\". If that is wrong, set the file's 'encoding'",
            sheet->name, line, sheet->encoding, start);
    }
    if (flow->version == 1 && find_value(sheet, has_breaks, &line)) {
        say(input,
            "%s:%zu: a line break or a tab in a value, here or later, is typed as Return or Tab",
            sheet->name, line);
    }
}

static void describe_ignored(const HdFlowInput *input, const HdSheet *sheet,
                             const GArray *ignored) {
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < MIN(ignored->len, MAX_LISTED_LINES); i++) {
        g_string_append_printf(lines, "%s%zu", i ? ", " : "", g_array_index(ignored, size_t, i));
    }
    if (ignored->len > 0) {
        say(input, "%s: the flow ignores %u rows, on lines %s%s", sheet->name, ignored->len,
            lines->str, ignored->len > MAX_LISTED_LINES ? " and later" : "");
    }
}

static HdSheet *read_sheet(const HdFlowInput *input, const HdFlow *flow, GError **error) {
    g_autofree const char **columns = hd_flow_column_names(flow);
    HdSheetOptions options = {input->file_name, columns,
                              input->encoding ? input->encoding : flow->encoding,
                              input->sheet ? input->sheet : flow->sheet};
    if (hd_workbook_is_one(input->content)) {
        return hd_workbook_read(&options, input->content, error);
    }
    if (input->sheet) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "%s is no workbook, so it has no 'sheet'",
                     input->file_name);
        return NULL;
    }
    return hd_sheet_read(&options, input->content, error);
}

GPtrArray *hd_flow_read_rows(const HdFlow *flow, const HdFlowInput *input, char **sheet_name,
                             GError **error) {
    g_autoptr(HdSheet) sheet = read_sheet(input, flow, error);
    if (!sheet) {
        return NULL;
    }
    describe_sheet(input, flow, sheet);
    g_autoptr(GArray) ignored = g_array_new(FALSE, FALSE, sizeof(size_t));
    GPtrArray *rows = hd_batch_make(flow, sheet, ignored, error);
    *sheet_name = g_strdup(sheet->name);
    describe_ignored(input, sheet, ignored);
    return rows;
}
