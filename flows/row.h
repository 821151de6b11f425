/* A row of the work: its values as they are typed, and what became of it. */
#pragma once

#include "common/json.h"

typedef enum {
    HD_ROW_PENDING,
    HD_ROW_RUNNING,
    HD_ROW_DONE,
    HD_ROW_FAILED,
    HD_ROW_HELD, /* until a person or `verify` decides */
    HD_ROW_SKIPPED,
    HD_ROW_REJECTED,
    HD_ROW_STATES,
} HdRowState;

/* What code must know of a row's reason. */
typedef enum {
    HD_ROW_CAUSE_NONE,
    HD_ROW_CAUSE_TOTAL,      /* it looks like one, so it was never keyed */
    HD_ROW_CAUSE_CORRECTION, /* it was never keyed, but may stand for a row that was */
    HD_ROW_CAUSE_CHANGED,    /* it may have been keyed with other values */
    HD_ROW_CAUSE_RESTORED,   /* the desktop that it was keyed on went back, or is another */
    HD_ROW_CAUSE_LEFT,       /* the next batch came before it was keyed */
    HD_ROW_CAUSES,
} HdRowCause;

/* The names are stored. That of no cause is NULL. */
const char *hd_row_state_name(HdRowState state);
const char *hd_row_cause_name(HdRowCause cause);

/* HD_ROW_STATES if there is none of that name. */
HdRowState hd_row_state_named(const char *name);
HdRowCause hd_row_cause_named(const char *name);

typedef struct {
    char *id;     /* made from its key */
    char *key;    /* for people */
    int64_t line; /* in the latest sheet; 0 if it is not in that */
    json_t *values;
    json_t *lines; /* a document's, each with the columns that `values` lacks; or NULL */
    json_t *read;  /* as in HdScope; may be NULL */
    HdRowState state;
    HdRowCause cause;
    char *reason;       /* why it is in that state; for a running row, its step. May be NULL */
    char *picture;      /* its name in the journal's directory; may be NULL */
    char *keyed_on;     /* from hd_row_place; NULL if that is unknown, or a person vouched for it */
    int64_t changed_ms; /* when its state last did; 0 for never */
} HdRow;

/* Names a desktop as the API shows it, and changes when that is restored or reset. It starts with
 * the desktop's id. */
char *hd_row_place(const char *desktop_id, const json_t *desktop);

/* Whether it was keyed on the desktop of that place, before or after any restore. */
bool hd_row_was_keyed_at(const HdRow *row, const char *place);

/* Changes the row without storing it, and takes `reason`. */
void hd_row_mark(HdRow *row, HdRowState state, HdRowCause cause, char *reason);

/* For a row that is stored as running, although its run has ended. */
void hd_row_hold_interrupted(HdRow *row);

/* Whether it is "done", "retry" or "skip". */
bool hd_row_is_decision(const char *word);

/* Changes the row as a person has decided. A row that is done needs `is_forced`. */
bool hd_row_decide(HdRow *row, const char *decision, bool is_named, bool is_forced, GError **error);

/* Whether somebody has yet to decide about it. */
bool hd_row_is_open(const HdRow *row);

/* Whether it is held only because nobody knows if the program has it, as it is now. */
bool hd_row_is_in_doubt(const HdRow *row);

/* All of the row, as the service stores it. The second gives NULL for anything else. */
json_t *hd_row_to_record(const HdRow *row);
HdRow *hd_row_from_record(json_t *record);

/* {line, key, state, cause, reason, changed_at, values, lines, read} */
json_t *hd_row_to_json(const HdRow *row);

void hd_row_free(HdRow *row);

/* An array of HdRow that owns them. */
GPtrArray *hd_rows_new(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdRow, hd_row_free)
