/* A worker's metrics, as a router merges them. */
#include "router/merge.h"
#include "tests/fuzz/support.h"

void fuzz(GBytes *input) {
    g_autoptr(json_t) families = json_object();
    hd_merge_metrics(families, "one", input);
    hd_merge_metrics(families, "two", input);
    g_autoptr(GBytes) text = hd_merge_metrics_text(families);
    g_assert(g_utf8_validate_len(DATA_AND_SIZE(text), NULL));
}
