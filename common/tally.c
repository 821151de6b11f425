#include "common/tally.h"

void hd_tally_add(HdTally *tally, const char *name, int64_t amount) {
    if (!tally->sums) {
        tally->sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    }
    int64_t *sum = g_hash_table_lookup(tally->sums, name);
    if (!sum) {
        sum = g_new0(int64_t, 1);
        g_hash_table_insert(tally->sums, g_strdup(name), sum);
    }
    *sum += amount;
    tally->total += amount;
    if (*sum == 0) {
        g_hash_table_remove(tally->sums, name);
    }
    if (g_hash_table_size(tally->sums) == 0) {
        g_clear_pointer(&tally->sums, g_hash_table_unref);
    }
}

int64_t hd_tally_get(const HdTally *tally, const char *name) {
    const int64_t *sum = tally->sums ? g_hash_table_lookup(tally->sums, name) : NULL;
    return sum ? *sum : 0;
}

const char *hd_tally_largest(const HdTally *tally) {
    if (!tally->sums) {
        return NULL;
    }
    const char *largest = NULL;
    int64_t most = INT64_MIN;
    GHashTableIter entries;
    void *name, *sum;
    g_hash_table_iter_init(&entries, tally->sums);
    while (g_hash_table_iter_next(&entries, &name, &sum)) {
        if (*(int64_t *)sum > most) {
            most = *(int64_t *)sum;
            largest = name;
        }
    }
    return largest;
}
