/* A table under its header, from a CSV file as spreadsheets save it or from a workbook. */
#pragma once

#include "common/error.h"

#define HD_SHEET_MAX_BYTES (64 << 20)
#define HD_SHEET_MAX_ROWS 100000
#define HD_SHEET_MAX_LINES 2000000 /* a spreadsheet may write a million empty rows */
#define HD_SHEET_MAX_TITLE_ROWS 50

typedef enum {
    HD_CELL_TEXT,
    HD_CELL_NUMBER,
    HD_CELL_DATE,
    HD_CELL_INEXACT, /* a number with more digits than a spreadsheet keeps */
    HD_CELL_COVERED, /* by a merged cell on its left */
} HdCellKind;

/* What a workbook holds behind a cell's text. */
typedef struct {
    HdCellKind kind;
    char *value; /* a number with a decimal point, a date as in ISO 8601, or NULL */
} HdCell;

/* An array of HdCell that owns their values, and grows by empty ones. */
GArray *hd_cells_new(void);

typedef struct {
    size_t line;   /* where it begins */
    size_t number; /* as a spreadsheet counts it, for which a line break in a cell is no line */
    GStrv values;  /* one for each wanted column, as written but with "\n" for a line break */
    GArray *cells; /* of HdCell, the same; NULL unless it is a workbook's */
    char *first;   /* its first cell that is not blank, in any column */
    const char *misshape; /* why its values may be in the wrong columns, or NULL. Static */
    bool is_short;        /* it ends before the header does */
} HdSheetRow;

typedef struct {
    char *name;           /* for messages: FILE, or FILE[SHEET] */
    GArray *rows;         /* of HdSheetRow; not those that are empty, hidden or repeat the header */
    guint *positions;     /* of each wanted column, from 0 */
    const char *encoding; /* the one given, or a static string; NULL for a workbook */
    size_t header_line;
    size_t hidden_rows;
} HdSheet;

typedef struct {
    const char *file_name;
    const char *const *columns; /* at least one. The header is the row that names them all */
    const char *encoding;       /* of a CSV file; may be NULL */
    const char *sheet;          /* of a workbook; may be NULL */
} HdSheetOptions;

/* Reads CSV, as a pure function of the bytes. An error starts with the file's name, and the line if
 * there is one to blame. */
HdSheet *hd_sheet_read(const HdSheetOptions *options, GBytes *bytes, GError **error);
void hd_sheet_free(HdSheet *sheet);

/* text.c. What is left of a column's name to compare: not its case, padding, or what parts its
 * words. */
char *hd_sheet_fold_name(const char *name);

/* Whether it holds nothing but white space. */
bool hd_sheet_is_blank(const char *value);

/* A copy without white space or invisible characters at its ends. */
char *hd_sheet_trim(const char *value);

/* Whether they differ at most in case, padding, or how an accent is encoded. */
bool hd_sheet_is_same_text(const char *first, const char *second);

/* Its start, short enough for a message. */
char *hd_sheet_abridge(const char *value);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdSheet, hd_sheet_free)
