/* A journal's rows as a table for a spreadsheet, in which no text becomes a formula. */
#pragma once

#include "flows/journal.h"

typedef struct {
    const GPtrArray *rows; /* of HdRow */
    json_t *names;         /* HD_FACT_NAMES */
    json_t *read;          /* HD_FACT_READ */
} HdResults;

/* The content of an .xlsx file, or else of a CSV file. Any thread. */
GBytes *hd_results_make(const HdResults *results, bool is_workbook, GError **error);

/* Fails unless the name ends in .csv or .xlsx, and its directory can be written. */
bool hd_results_check_path(const char *path, GError **error);

/* Replaces the file whole or not at all. `rows` holds HdRow. */
bool hd_results_write(const char *path, HdJournal *journal, const GPtrArray *rows, GError **error);
