/* Reading the audit record: pages, exports and checkpoints. Nothing here authorises. */
#pragma once

#include "audit/audit.h"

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
} HdAuditFilter;

/* {items, next}. A page of large entries has fewer than `limit`. */
HD_WAITS json_t *hd_audit_list(HdAudit *audit, HdAuditFilter filter, int limit);

typedef bool (*HdAuditSink)(const void *data, size_t size, void *sink_data, GError **error);

/* Writes the entries so far as signed JSON Lines, oldest first. */
HD_WAITS bool hd_audit_export(HdAudit *audit, HdAuditFilter filter, HdAuditSink sink,
                              void *sink_data, GError **error);

/* {version, seq, time, hash, signature, public_key} of the newest entry, once that is durable. */
HD_WAITS json_t *hd_audit_checkpoint(HdAudit *audit, GError **error);
