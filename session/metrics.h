/* What the service counts and times (docs/guides/monitoring.md). Loop thread only. No label may
 * take its value from a caller: there must be few, and none may tell of an identity. */
#pragma once

#include "common/metrics.h"
#include "session/hub.h"

typedef enum {
    HD_MEASURE_HTTP_REQUEST,
    HD_MEASURE_SOCKET_REQUEST,
    HD_MEASURE_ACTION,
    HD_MEASURE_SNAPSHOT,
    HD_MEASURE_RESTORE,
} HdMeasure;

/* For the hub, which owns the result. */
HdMetrics *hd_hub_metrics_new(void);

/* For what other folders measure. */
HdMetrics *hd_hub_metrics(HdHub *hub);

/* Counts one that is over, and times it from `started_us` on the monotonic clock. `labels` are as
 * for hd_metrics_add. `outcome` is an HTTP status, or else "ok" or an error's code. */
void hd_hub_measure(HdHub *hub, HdMeasure measure, const char *const *labels, const char *outcome,
                    int64_t started_us);

/* "ok" for no failure, else its code. */
const char *hd_outcome_name(const GError *failure);

void hd_hub_measure_pause(HdHub *hub, int64_t pause_us);

/* All that was measured, and the gauges as they are now. */
GBytes *hd_hub_metrics_text(HdHub *hub);
