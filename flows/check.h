/* Judging a flow's actions, with every row's values, by the service's own rules and before any of
 * them runs. */
#pragma once

#include "flows/flow.h"
#include "flows/row.h"

/* What is known of the desktop. All zeroes stands for any. */
typedef struct {
    int width;
    int height;
    const char *keyboard;
} HdFlowTarget;

/* `rows` holds HdRow. An error starts with the place of the step, after that of the row if its
 * values are at fault. */
bool hd_flow_check(const HdFlow *flow, const GPtrArray *rows, const char *sheet_name,
                   HdFlowTarget target, GError **error);
