/* A CSV file, in whichever encoding and with whichever separator it seems to have. */
#include "flows/sheet.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    GError *error = NULL;
    g_autoptr(HdSheet) sheet =
        hd_sheet_read(&(HdSheetOptions){"rows.csv", HD_STRINGS("a", "b")}, input, &error);
    check_outcome(sheet != NULL, &error);
    for (guint i = 0; sheet && i < sheet->rows->len; i++) {
        GStrv values = g_array_index(sheet->rows, HdSheetRow, i).values;
        g_assert(g_strv_length(values) == 2);
        g_assert(g_utf8_validate(values[0], -1, NULL) && g_utf8_validate(values[1], -1, NULL));
    }
}
