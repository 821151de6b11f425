/* Desktops' names, for readers of the audit record. An entry holds only a desktop's id, so the name
 * of a deleted desktop comes from the entry for its creation. An erased desktop has no name. */
#pragma once

#include "api/route.h"
#include "audit/read.h"

#define HD_OPERATION_AUDIT_READ HD_OPERATION("audit.read", AUDIT, ANYONE)

/* As hd_audit_list. Each entry gains a `desktop_identity` and a `desktop_name`, which are null
 * unless the caller may see that desktop. */
HD_WAITS json_t *hd_audit_list_named(HdContext *context, HdAuditFilter filter, int limit,
                                     GError **error);

/* The desktops that have had this NAME or IDENTITY/NAME, and that the caller may see: an object
 * whose keys are their ids. */
HD_WAITS json_t *hd_audit_find_desktops(HdContext *context, const char *name, GError **error);

/* The filter's `cursor` for the page after this one of hd_audit_list's; 0 after the last. */
int64_t hd_audit_next_cursor(const json_t *page);
