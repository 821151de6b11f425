/* The sheets of a workbook, read from the OpenDocument XML that Gnumeric turns it into. That has
 * each cell's value beside the text that the cell shows. Private to this folder. */
#pragma once

#include "flows/sheet.h"

#define HD_WORKBOOK_MAX_CELLS 5000000 /* with the empty ones before each row's last */

typedef struct {
    size_t line;
    GPtrArray *texts;
    GArray *cells; /* of HdCell, one for each text */
} HdWorksheetRow;

typedef struct {
    char *name;
    bool is_hidden;
    GArray *rows;       /* of HdWorksheetRow: those that are neither empty nor hidden */
    size_t hidden_rows; /* that are not empty */
} HdWorksheet;

typedef struct HdWorksheets HdWorksheets;

/* Only the sheet named `wanted` gets its rows, or with NULL every sheet that is not hidden. */
HdWorksheets *hd_worksheets_new(const char *wanted);
bool hd_worksheets_feed(HdWorksheets *reader, const char *xml, size_t size, GError **error);

/* Gives the HdWorksheet in their order, which the reader keeps. */
const GPtrArray *hd_worksheets_finish(HdWorksheets *reader, GError **error);
void hd_worksheets_free(HdWorksheets *reader);

/* sheet.c. Takes the wanted sheet, or else the only one whose header has all the columns. */
HdSheet *hd_sheet_from_worksheets(const HdSheetOptions *options, const GPtrArray *worksheets,
                                  GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdWorksheets, hd_worksheets_free)
