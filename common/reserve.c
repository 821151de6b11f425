#include "common/reserve.h"

#include <glib.h>

enum {
    PARTS_IN_A_LIMIT = 16,
    SMALLEST_PART = 8,
    AGENTS_PARTS = 4, /* each further rank has one */
};

int64_t hd_reserve_ceiling(int64_t limit, HdRank rank) {
    return limit + MAX(limit / PARTS_IN_A_LIMIT, SMALLEST_PART) * (AGENTS_PARTS + rank);
}

bool hd_reserve_admits(int64_t limit, int64_t used, HdRank rank, int64_t own) {
    int64_t left = hd_reserve_ceiling(limit, rank) - used;
    return used < limit || (rank == HD_RANK_ADMIN ? left > 0 : own < limit && 2 * own < left);
}
