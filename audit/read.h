/* Reading the audit record: pages, exports and checkpoints. Nothing here authorises. */
#pragma once

#include "audit/audit.h"
#include "audit/chain.h"

/* A test of an entry once it is decrypted, for what no index can hold. It must not wait. */
typedef struct {
    bool (*passes)(const json_t *entry, const void *data);
    const void *data;
    json_t *terms; /* an object that says what it tests, for an export's header; may be NULL */
} HdAuditTest;

/* NULL and 0 leave a field out. */
typedef struct {
    const char *identity_id;
    const char *desktop_id;
    const char *event;
    const char *outcome;
    int64_t since_ms;
    int64_t until_ms; /* excluded */
    int64_t cursor;   /* an earlier page's `next`: the last entry that is not wanted */
    bool newest_first;
    HdAuditTest test;
} HdAuditFilter;

/* {items, next}. A page of large entries has fewer than `limit`, and one on which many fail the
 * filter's test may have none. */
HD_WAITS json_t *hd_audit_list(HdAudit *audit, HdAuditFilter filter, int limit, GError **error);

/* The newest entry, which is all zeroes while there is none. */
HD_WAITS bool hd_audit_newest(HdAudit *audit, HdAuditLink *link, GError **error);

typedef bool (*HdAuditSink)(const void *data, size_t size, void *sink_data, GError **error);

/* Writes the entries so far as signed JSON Lines, oldest first. */
HD_WAITS bool hd_audit_export(HdAudit *audit, HdAuditFilter filter, HdAuditSink sink,
                              void *sink_data, GError **error);

/* {version, seq, time, hash, signature, public_key} of the newest entry, once that is durable. */
HD_WAITS json_t *hd_audit_checkpoint(HdAudit *audit, GError **error);
