/* What a desktop's network does, as entries of the audit record (docs/network.md). */
#pragma once

#include "desktop/network/network.h"
#include "audit/audit.h"

/* False if it could not be stored. */
bool hd_audit_network(HdAudit *audit, HdTarget target, const HdNetworkEvent *event);
