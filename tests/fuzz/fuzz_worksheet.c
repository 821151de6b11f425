/* The XML that the confined converter makes of a workbook, and the table in it. */
#include "flows/worksheet.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    GError *error = NULL;
    g_autoptr(HdWorksheets) reader = hd_worksheets_new(NULL);
    const GPtrArray *worksheets =
        g_bytes_get_size(input) == 0 || hd_worksheets_feed(reader, DATA_AND_SIZE(input), &error)
            ? hd_worksheets_finish(reader, &error)
            : NULL;
    if (!check_outcome(worksheets != NULL, &error)) {
        return;
    }
    g_autoptr(HdSheet) sheet = hd_sheet_from_worksheets(
        &(HdSheetOptions){"rows.xlsx", HD_STRINGS("a", "b")}, worksheets, &error);
    check_outcome(sheet != NULL, &error);
    for (guint i = 0; sheet && i < sheet->rows->len; i++) {
        const HdSheetRow *row = &g_array_index(sheet->rows, HdSheetRow, i);
        g_assert(g_strv_length(row->values) == 2 && row->cells->len == 2);
        g_assert(g_utf8_validate(row->values[0], -1, NULL));
    }
}
