/* What the files of a job share. */
#pragma once

#include "flows/job.h"
#include "flows/player.h"

/* A job under way on one desktop. */
typedef struct {
    const HdJob *job;
    bool is_resumed; /* some of the rows were begun before */
    json_t *read;    /* outside the rows */
    HdRow *running;  /* the row that is being keyed, or NULL */
    HdRow *upset_by; /* the row that left the screen where no row can begin, or NULL */
    GError *failure; /* by which it did so, if any */
    int failures;    /* since the last row that went well */
} HdShift;

/* keying.c. Looks the row up if it is in doubt, and keys it if it is pending. A row that `verify`
 * does not find is keyed again, but only once. */
bool hd_shift_work_on(HdShift *shift, HdRow *row, GError **error);

/* shift.c, for what happens between rows. */
void hd_shift_say(const HdShift *shift, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* `row` may be NULL. */
HdPlayer hd_shift_player(HdShift *shift, HdRow *row);

/* A picture is a help, and a screen that cannot be seen must not stop the run. */
bool hd_shift_keep_picture(const HdShift *shift, HdRow *row, GError **error);
bool hd_shift_photograph_interrupted_row(const HdShift *shift, GError **error);

/* Sets up, or recovers from the last run. */
bool hd_shift_begin(HdShift *shift, GError **error);

/* Leads to the screen where a row begins, or fails if the run must stop. */
bool hd_shift_make_ready(HdShift *shift, GError **error);

/* Notes that the screen is about to leave that state, for this row; or with NULL that it is back.
 */
bool hd_shift_note_upset(HdShift *shift, HdRow *row, GError **error);

/* The closing steps are owed from when a row is keyed until they have passed. */
bool hd_shift_owe_finish(const HdShift *shift, GError **error);
bool hd_shift_owes_finish(const HdShift *shift);
bool hd_shift_finish(HdShift *shift, GError **error);
