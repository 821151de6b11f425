/* One audit record for many hosts. Each host keeps its own chain, and adds the same sealed entries
 * to a shared one, numbered and signed afresh. That has the form of any other chain, so it is read,
 * exported and verified in the same way. */
#pragma once

#include "audit/gap.h"
#include "audit/read.h"

/* An entry; or, without `sealed`, a gap that ends at the link's `seq`. */
typedef struct {
    HdAuditLink link;
    GBytes *sealed;
    int64_t first_seq;          /* of a gap */
    HdAuditHash origin;         /* its hash in its host's own chain */
    HdAuditHash started_origin; /* the same of its `started_seq`, until that is renumbered */
} HdAuditRow;

/* An empty array of HdAuditRow, which owns their bytes. */
GArray *hd_audit_rows_new(void);

typedef struct {
    const HdAuditFilter *filter; /* of which the cursor and the test do not count */
    int64_t low;
    int64_t high;
    int limit;
    bool with_gaps;
} HdAuditSearch;

/* Where the shared chain is kept. Both functions may wait. */
typedef struct {
    /* Gives HdAuditRow, in the filter's order. There may be fewer than the limit allows, but none
     * only if none is left. */
    GArray *(*search)(void *data, HdAuditSearch search, GError **error);

    /* Stores a gap in place of all that it spans, unless another host's gap overlaps its ends. */
    bool (*put_gap)(void *data, const HdAuditRow *gap, GError **error);
    void *data;
} HdAuditStore;

/* From then on audit/read.h reads the shared chain, entries expire there too, and none expires here
 * before it is shared. `store` must outlive the record. */
bool hd_audit_share(HdAudit *audit, const HdAuditStore *store, GError **error);

/* Gives HdAuditRow: the oldest of this host's entries that are not shared yet. */
GArray *hd_audit_list_unshared(HdAudit *audit);

/* Makes these entries the next of the chain whose newest is `head`, or all zeroes. `known` has, by
 * origin in hex, the `seq` of any that the chain holds already; those are dropped from `rows`. */
HD_WAITS void hd_audit_rechain(HdAudit *audit, GArray *rows, HdAuditLink head, json_t *known);

/* Notes that this host's entries up to `seq` are shared. */
bool hd_audit_note_shared(HdAudit *audit, int64_t seq, GError **error);
