/* What commands print. Text from users and guests never reaches a terminal as an escape. */
#pragma once

#include "cli/command.h"

/* The text as UTF-8, without escape sequences and with a space for each other control character.
 * The caller frees it. */
char *hd_output_clean(const char *text);

/* Prints each line of the text, cleaned. */
void hd_output_lines(const char *text);

/* An array of objects under a row of headings. A column that no row has is left out; NULL
 * `columns` means the first row's fields. The caller frees it. */
char *hd_output_format_table(const json_t *rows, const char *const *columns);

/* An object, a field on each line. The caller frees it. */
char *hd_output_format_record(const json_t *record);

/* Prints a reply: as it is with --json, else its `items` as a table, else as a record. */
void hd_output_reply(const HdCall *call, const json_t *reply, const char *const *columns);

void hd_output_error(const GError *error);
