/* The audit record's SQL. */
#pragma once

#include "audit/chain.h"
#include "audit/read.h"

bool hd_audit_tables_migrate(HdDatabase *database, GError **error);

/* The latest version of the tables, which is apart from that of the entries' format. */
int64_t hd_audit_tables_version(void);

/* The newest entry's number and hash; all zeroes while there is none. */
int64_t hd_audit_tables_head(HdDatabase *database, HdAuditHash *hash);

bool hd_audit_tables_add(HdDatabase *database, const HdAuditLink *link, GBytes *sealed,
                         GError **error);

/* Entries are searched a block at a time, so that no query is long. */
#define HD_AUDIT_BLOCK_ENTRIES 4096

#define HD_AUDIT_SELECT                                                                            \
    "SELECT seq, time_ms, event, outcome, code, started_seq, identity_id, desktop_id, "            \
    "actor_kind, key_id, sealed_for, content_hash, previous, hash, signature, sealed FROM audit "

/* A value of the wrong size reads as zeroes, which no check accepts. Any thread. */
void hd_audit_tables_read_blob(HdQuery *query, int column, void *value, size_t size);

/* Reads a row of HD_AUDIT_SELECT, and gives its sealed content. Any thread. */
GBytes *hd_audit_tables_read(HdQuery *query, HdAuditLink *link);

/* A query for hd_audit_tables_read: the entries from `low` to `high`, which lie in one block, that
 * match, in the filter's order. NULL if an index shows that there are none. */
HdQuery *hd_audit_tables_search(HdDatabase *database, const HdAuditFilter *filter, int64_t low,
                                int64_t high);
