/* A gap: the signed statement that a run of entries has expired, which takes their place in the
 * chain (docs/internals/storage.md). Any thread. */
#pragma once

#include "audit/chain.h"

/* Of an export that holds gaps, which a reader of version 1 would take for damaged. */
#define HD_AUDIT_EXPORT_WITH_GAPS 2

typedef struct {
    int64_t first_seq;
    int64_t last_seq;
    int64_t newest_ms;    /* the latest time that any of them had */
    HdAuditHash previous; /* the first's */
    HdAuditHash hash;     /* the last's */
    HdAuditSignature signature;
} HdAuditGap;

void hd_audit_gap_sign(HdAuditGap *gap, const HdAuditSigner *signer);
bool hd_audit_gap_is_signed(const HdAuditGap *gap, const HdAuditPublicKey *key);

/* Widens `gap` by `other`, if the chain leads straight from either to the other. */
bool hd_audit_gap_join(HdAuditGap *gap, const HdAuditGap *other);

/* A line of an export. */
json_t *hd_audit_gap_to_json(const HdAuditGap *gap);
bool hd_audit_gap_from_json(const json_t *line, HdAuditGap *gap);
