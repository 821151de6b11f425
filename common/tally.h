/* A sum for each name, such as the connections of each address. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* All zeroes is an empty one, which holds no memory whenever every sum is 0. */
typedef struct {
    GHashTable *sums;
    int64_t total;
} HdTally;

/* `amount` may be negative. */
void hd_tally_add(HdTally *tally, const char *name, int64_t amount);

int64_t hd_tally_get(const HdTally *tally, const char *name);

/* The name with the largest sum, valid until the tally changes; NULL if it is empty. */
const char *hd_tally_largest(const HdTally *tally);
