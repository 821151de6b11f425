/* An .xlsx file. Gnumeric's ssconvert opens it, in a confined process. */
#pragma once

#include "flows/sheet.h"

bool hd_workbook_is_one(GBytes *bytes);

/* As hd_sheet_read. It blocks, and runs the loop meanwhile, so it is not for a task. */
HdSheet *hd_workbook_read(const HdSheetOptions *options, GBytes *bytes, GError **error);
