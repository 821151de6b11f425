/* The SQL of gaps. */
#pragma once

#include "audit/gap.h"
#include "common/database.h"

#define HD_AUDIT_GAPS_COMPONENT "audit_gaps"

bool hd_audit_gaps_migrate(HdDatabase *database, GError **error);
int64_t hd_audit_gaps_version(void);

/* The gaps that end at its parameter or later, in order. */
#define HD_AUDIT_SELECT_GAPS                                                                       \
    "SELECT first_seq, last_seq, newest_ms, previous, hash, signature FROM audit_gaps "            \
    "WHERE last_seq >= ? ORDER BY last_seq"

/* Reads a row of that. Any thread. */
HdAuditGap hd_audit_gaps_read(HdQuery *query);

/* The first gap that ends at `seq` or later. */
bool hd_audit_gaps_find(HdDatabase *database, int64_t seq, HdAuditGap *gap);

/* Stores the gap in place of the entries and gaps that it spans. Call it in a transaction. */
bool hd_audit_gaps_put(HdDatabase *database, const HdAuditGap *gap, GError **error);

/* For an export of the whole record: puts the gaps that lie before each of `entries` among them.
 * `*last_seq` is that of the entry before these, and then of their last. */
void hd_audit_gaps_insert(HdDatabase *database, json_t *entries, int64_t *last_seq);
