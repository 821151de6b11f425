/* From a CSV file or a workbook to the rows to key. */
#pragma once

#include "flows/flow.h"
#include "flows/sheet.h"

typedef struct {
    const char *file_name;
    GBytes *content;
    const char *encoding; /* this and the next override the flow's, and may be NULL */
    const char *sheet;
    void (*report)(const char *line, void *data); /* what a person should know of the file */
    void *data;
} HdFlowInput;

/* Gives the rows as hd_batch_make does, and the sheet's name for messages. It blocks, and is not
 * for a task. */
GPtrArray *hd_flow_read_rows(const HdFlow *flow, const HdFlowInput *input, char **sheet_name,
                             GError **error);
