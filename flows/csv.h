/* Splitting text into records of cells. Private to this folder. */
#pragma once

#include "common/error.h"

#define HD_CSV_MAX_COLUMNS 16384
#define HD_CSV_TOO_WIDE "there are more than " G_STRINGIFY(HD_CSV_MAX_COLUMNS) " columns"

typedef struct {
    const char *next; /* in text whose lines end in "\n" */
    size_t line;      /* of `next`, from 1 */
    char separator;   /* or 0, for one cell a line */
    bool is_spaced;   /* a space follows each separator, and is no part of the cell */
} HdCsv;

static inline bool hd_csv_is_over(const HdCsv *csv) {
    return *csv->next == '\0';
}

/* Gives the next record, as an array that owns its strings. On failure, NULL and a static
 * `*problem`; the record's first line has then been passed over. */
GPtrArray *hd_csv_next(HdCsv *csv, const char **problem);
