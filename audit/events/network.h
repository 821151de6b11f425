/* What a desktop's network does, as entries of the audit record (docs/guides/network.md). */
#pragma once

#include "audit/audit.h"
#include "desktop/network/network.h"

/* False if it could not be stored. */
bool hd_audit_network(HdAudit *audit, HdTarget target, const HdNetworkEvent *event);
