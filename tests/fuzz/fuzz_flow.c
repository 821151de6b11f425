/* A flow, and then its rules and actions with the sheet in the input's last part. */
#include "flows/batch.h"
#include "flows/check.h"
#include "tests/fuzz/support.h"

/* The sub-flow "endless" includes itself, and any other types its value. */
static GBytes *load(const char *path, size_t max_bytes, GError **error) {
    static const char plain[] = "version: 2\nsteps: [{action: type, text: '{{x}}{{x}}'}]";
    static const char endless[] =
        "version: 2\nsteps: [{include: endless, with: {x: '{{x}}{{x}}'}}]";
    return g_str_equal(path, "endless") ? g_bytes_new_static(endless, sizeof endless - 1)
                                        : g_bytes_new_static(plain, sizeof plain - 1);
}

void fuzz(GBytes *input) {
    g_autoptr(GPtrArray) parts = split_parts(input);
    GError *error = NULL;
    g_autoptr(HdFlow) flow = hd_flow_parse("flow.yaml", parts->pdata[0], load, &error);
    check_outcome(flow != NULL, &error);
    if (!flow || !flow->steps[HD_SECTION_ROW]) {
        return;
    }
    g_autofree const char **columns = hd_flow_column_names(flow);
    g_autoptr(HdSheet) sheet =
        hd_sheet_read(&(HdSheetOptions){"rows.csv", columns}, parts->pdata[parts->len - 1], NULL);
    if (!sheet) {
        return;
    }
    g_autoptr(GArray) ignored = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GPtrArray) rows = hd_batch_make(flow, sheet, ignored, &error);
    if (check_outcome(rows != NULL, &error)) {
        check_outcome(hd_flow_check(flow, rows, "rows.csv", (HdFlowTarget){0}, &error), &error);
    }
}
