/* The audit record's retention period (docs/guides/audit.md). Loop thread only. */
#pragma once

#include "audit/audit.h"

/* Replaces the entries from before `before_ms` by gaps, except those that a legal hold covers and
 * those that are damaged. An "audit.expire" entry comes first, unless there are none. */
HD_WAITS bool hd_audit_expire(HdAudit *audit, int64_t before_ms, GError **error);

/* Does that from now on, for entries older than `retention_s`; never if that is 0. */
void hd_audit_start_retention(HdAudit *audit, int64_t retention_s);
