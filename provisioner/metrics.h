/* What the provisioner holds, as gauges (docs/guides/monitoring.md). */
#pragma once

#include "common/metrics.h"
#include "provisioner/desktop.h"

void hd_provisioner_add_gauges(HdProvisioner *provisioner, HdMetrics *metrics);
