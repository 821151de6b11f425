/* The audit record as a spreadsheet. */
#pragma once

#include "api/route.h"
#include "audit/read.h"

/* Sends the entries so far as CSV, oldest first. hd_request_end must follow. */
HD_WAITS bool hd_audit_send_csv(HdContext *context, HdAuditFilter filter, GError **error);
