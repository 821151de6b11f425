/* Decimal numbers as people write them, held exactly. */
#pragma once

#include "common/error.h"

#define HD_NUMBER_MAX_DIGITS 20 /* before the decimal mark */
#define HD_NUMBER_DECIMALS 12

/* In units of its last decimal. A sheet's worth of them can be added without overflow. */
typedef __int128 HdNumber;

/* What a text showed of its writer's habits. Each member is 0 if it showed nothing. */
typedef struct {
    char decimal;
    gunichar currency;
} HdNumberStyle;

/* `decimal` is '.' or ',', or 0 to take whichever makes sense. Gives NULL, or static words that
 * follow the quoted text in a message. `style` may be NULL. */
const char *hd_number_parse(const char *text, char decimal, HdNumber *number, HdNumberStyle *style);

typedef struct {
    int min_digits; /* before the decimal mark */
    int min_decimals;
    int max_decimals;
    char decimal;
    char group; /* between thousands, or 0 */
} HdNumberFormat;

/* Every digit that matters, and no other. */
#define HD_NUMBER_PLAIN(decimal) ((HdNumberFormat){1, 0, HD_NUMBER_DECIMALS, (decimal)})

/* From a spreadsheet's notation, such as 0.00, 0,0# or #,##0.00. */
bool hd_number_format_parse(const char *text, HdNumberFormat *format);

/* Halves go away from zero. */
HdNumber hd_number_round(HdNumber number, int decimals);
char *hd_number_format(HdNumber number, HdNumberFormat format);
