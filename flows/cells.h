/* Judging one cell by its column's rules. Private to this folder. */
#pragma once

#include "flows/flow.h"
#include "flows/sheet.h"

typedef struct {
    const HdFlow *flow;
    const HdColumn *column;
    HdNumberStyle style; /* of the column's numbers so far */
} HdCellJudge;

/* Gives what is to be typed, and in `*number` its value, or 0. An error's message follows the
 * quoted text. A blank cell passes. */
char *hd_cell_judge(HdCellJudge *judge, const char *text, HdCell cell, HdNumber *number,
                    GError **error);
