/* The room that is kept beyond a limit, so that those who have filled it cannot shut others out
 * (docs/reference/limits.md). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HD_PARTY_NAME_BYTES 256

/* Each rank has a part of the reserve that those before it cannot take. */
typedef enum {
    HD_RANK_AGENT,  /* an agent's token and URLs */
    HD_RANK_LINK,   /* a `view` or `control` URL that an operator or the admin has signed */
    HD_RANK_PERSON, /* an operator's token, or an `assist` URL */
    HD_RANK_ADMIN,  /* the admin's token */
} HdRank;

/* Those whose use is counted together. A plain value. */
typedef struct {
    HdRank rank;
    char name[HD_PARTY_NAME_BYTES];
} HdParty;

/* The most that can be in use after this rank was admitted. */
int64_t hd_reserve_ceiling(int64_t limit, HdRank rank);

/* Whether one more fits, when `used` are taken and the asking party has `own` of them. Past the
 * limit a party must have less than half of what is left for its rank, so some is always left for
 * the next party. */
bool hd_reserve_admits(int64_t limit, int64_t used, HdRank rank, int64_t own);
