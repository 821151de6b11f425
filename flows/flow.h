/* A flow: the rules for a sheet's columns, the steps that key one row, and the steps around rows.
 *
 * A *template* is a text of the flow after its {{placeholders}} were checked: see hd_flow_fill. */
#pragma once

#include "common/json.h"
#include "flows/number.h"

#define HD_FLOW_MAX_BYTES (1 << 20)
#define HD_FLOW_MAX_COLUMNS 256 /* and as many names that it reads into */

/* Where a template finds its values: objects, each of which may be NULL. */
typedef struct {
    const json_t *values; /* of the row's columns */
    const json_t *line;   /* the same, of the line that `for_each` is at */
    size_t line_index;
    json_t *read;     /* for the row. What is read for each line is an array */
    json_t *run_read; /* outside the rows */
} HdScope;

/* What has not been read is empty. */
const char *hd_scope_look_up(const HdScope *scope, const char *name);

/* With `scope` NULL, every value is "?". A value is never
 * taken for a placeholder itself. */
char *hd_flow_fill(const char *template, const HdScope *scope);

/* A template that may be compared as a number. */
typedef struct {
    char *template;
    char decimal;   /* 0 if it is unknown */
    bool is_number; /* it is a column of that type */
    bool is_read;   /* it is not known before the run */
} HdOperand;

typedef enum {
    HD_TEST_FILLED,
    HD_TEST_EQUALS, /* any of the operands */
    HD_TEST_MATCHES,
    HD_TEST_ABOVE,
    HD_TEST_BELOW,
} HdTestKind;

typedef struct {
    HdTestKind kind;
    GArray *operands; /* of HdOperand; the first is the one that is tested */
    GRegex *pattern;
} HdTest;

/* Fails if what must be a number is none. */
bool hd_test_try(const HdTest *test, const HdScope *scope, bool *holds, GError **error);
bool hd_test_is_known_beforehand(const HdTest *test);

typedef enum {
    HD_STEP_ACTION,
    HD_STEP_CHECK_FIELD, /* `action` copies the field, which must hold `text` */
    HD_STEP_READ_FIELD,  /* `action` copies the field */
    HD_STEP_READ_TEXT,
    HD_STEP_READ_ELEMENT, /* `action` waits for it */
    HD_STEP_READ_TABLE,   /* `action` reads its elements */
    HD_STEP_ASK_HUMAN,
    HD_STEP_FETCH_FILE, /* the guest's path `text`, under the name `to` */
    HD_STEP_IF_SHOWN,   /* `action` waits for a text or an element */
    HD_STEP_IF_VALUE,
    HD_STEP_FOR_EACH, /* `then` for each line, and `otherwise` between two */
    HD_STEP_INCLUDE,  /* `then` */
    HD_STEP_REJECT,   /* for the reason `text` */
    HD_STEP_SETTLE,
} HdStepKind;

/* A member that its kind has no use for is 0. Its texts are templates. */
typedef struct {
    HdStepKind kind;
    char *place;    /* "FILE:LINE" */
    json_t *action; /* in native form */
    char *text;
    char *to;
    char *into;      /* the name of what it reads */
    GRegex *pattern; /* the part of that to keep */
    HdTest *test;
    int timeout_ms;
    bool acts;            /* it may change something in the guest */
    bool saves;           /* from here on, the program may have taken the row */
    bool finds_row;       /* it settles the row as done */
    GPtrArray *then;      /* of HdStep */
    GPtrArray *otherwise; /* the same */
} HdStep;

json_t *hd_flow_fill_action(const HdStep *step, const HdScope *scope);

typedef enum {
    HD_COLUMN_TEXT,
    HD_COLUMN_NUMBER,
    HD_COLUMN_DATE,
} HdColumnType;

typedef struct {
    char *name;
    HdColumnType type;
    bool is_required;
    bool has_line_breaks;
    bool is_of_whole_row; /* and not of each of a document's lines */
    GRegex *pattern;
    json_t *choices; /* what is typed, by what is written; or NULL */
    char decimal;    /* as it is written; 0 if it is not given */
    bool has_number_format;
    HdNumberFormat number_format;
    char *date_format;
    char *date_order; /* may be NULL */
} HdColumn;

/* A row that is no data is known by a cell as it is written. */
typedef struct {
    int column; /* -1 for the row's first cell that is not blank */
    HdTest *test;
} HdRowPattern;

bool hd_row_pattern_fits(const HdRowPattern *pattern, const char *cell);

typedef enum {
    HD_SECTION_SETUP,
    HD_SECTION_ROW,
    HD_SECTION_VERIFY,
    HD_SECTION_RECOVER,
    HD_SECTION_FINISH,
    HD_SECTIONS,
} HdSection;

typedef struct {
    int version;
    char *desktop;  /* may be NULL, as may the next three */
    char *encoding; /* of the rows */
    char *sheet;
    char *language;
    json_t *size; /* as on a request; may be NULL */
    int timeout_ms;
    int settle_ms;
    int max_failures; /* in a row */
    bool saves_to_server;

    GPtrArray *columns; /* of HdColumn: all that it uses */
    GArray *key;        /* of guint: the columns that tell rows apart, ordered by name */
    bool has_own_key;   /* else that is all of them */
    bool allows_short_rows;
    GPtrArray *ignored;      /* of HdRowPattern; NULL without the key `ignore` */
    HdRowPattern *total_row; /* NULL without a control total */
    guint total_column;

    GPtrArray *steps[HD_SECTIONS]; /* of HdStep; NULL if it has no such section */
    json_t *names;  /* that it reads into, in order; each true if it belongs to a row */
    bool has_lines; /* rows that share a key are the lines of one document */
    bool marks_saving;
} HdFlow;

/* Gives the content of a sub-flow, whose path is relative to the working directory. */
typedef GBytes *(*HdFlowLoad)(const char *path, size_t max_bytes, GError **error);

/* Every mistake starts with "FILE:LINE: ". Actions are judged later, by hd_flow_check. */
HdFlow *hd_flow_parse(const char *file_name, GBytes *bytes, HdFlowLoad load, GError **error);
void hd_flow_free(HdFlow *flow);

/* The array borrows the names. */
const char **hd_flow_column_names(const HdFlow *flow);

/* The values that the flow's actions have in this field, as an object of their first places. With
 * `action` not NULL, only those of that action. */
json_t *hd_flow_collect(const HdFlow *flow, const char *action, const char *field);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdFlow, hd_flow_free)
