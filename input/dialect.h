/* A dialect is a table: each row names an action, gives its defaults, and lists its fields with a
 * reader for each. Private to this folder. */
#pragma once

#include "input/schema.h"

typedef struct {
    const json_t *fields;
    const HdScale *scale;
    HdAction *action;
} HdParsing;

typedef struct HdActionField HdActionField;

/* Leaves the action alone if the field is absent. */
typedef bool HdActionFieldReader(const HdParsing *parsing, const HdActionField *field,
                                 GError **error);

/* The field's value as it is kept, or NULL for none. */
typedef json_t *HdActionFieldWriter(const HdAction *action, const HdActionField *field);

typedef enum {
    HD_OPTIONAL,
    HD_REQUIRED,
} HdPresence;

struct HdActionField {
    const char *name;
    HdActionFieldReader *read; /* NULL if another field's reader takes it */
    HdPresence presence;
    const char *partner; /* a second field that is read with it, such as "y" */
    size_t member;       /* the offset in HdAction of what it fills */
    int min, max;

    /* The rest is for the native dialect. A field without a shape is a mere alias. */
    const char *shape; /* an HD_SHAPE_ */
    const char *about;
    HdActionFieldWriter *write; /* NULL for points and keys, which every action keeps alike */
    bool keeps_default;         /* it is written even when it has the row's default value */
};

#define HD_ROW_FIELDS 10

typedef struct {
    const char *name;
    HdAction defaults;
    HdActionField fields[HD_ROW_FIELDS]; /* read in this order */

    /* In the native dialect. */
    unsigned traits;     /* of HdActionTrait; the same in every row of a kind */
    const char *about;   /* its description as a model's tool */
    const char *results; /* as in HdActionInfo */

    const char *refusal; /* for a vendor's action that a desktop can't do: why */
} HdActionRow;

typedef struct {
    const char *name;
    const char *name_field;       /* holds the action's name */
    const char *nested_fields[2]; /* hold its fields, where they are not beside the name */
    const HdActionRow *rows;      /* up to one with no name */
} HdDialect;

extern const HdDialect hd_dialect_native;
extern const HdDialect hd_dialect_openai;
extern const HdDialect hd_dialect_gemini;
extern const HdDialect hd_dialect_osworld;

/* The native row that names the action. */
const HdActionRow *hd_action_row(const HdAction *action);

// clang-format off
/* Fields of the plain types. `...` sets more members of HdActionField, as in `.about = "Why."`. */
#define HD_MEMBER(type, name) \
    .member = _Generic(((HdAction *)0)->name, type: offsetof(HdAction, name))
#define HD_SWITCH_FIELD(name, member, ...) {name, hd_field_switch, HD_MEMBER(bool, member), \
    .shape = HD_SHAPE_SWITCH, .write = hd_field_write_switch, __VA_ARGS__}
#define HD_INTEGER_FIELD(name, member, low, high, ...) {name, hd_field_integer, \
    HD_MEMBER(int, member), low, high, HD_SHAPE_INTEGER(low, high), \
    .write = hd_field_write_integer, __VA_ARGS__}
#define HD_STRING_FIELD(name, member, read, ...) {name, read, HD_MEMBER(char *, member), \
    .shape = HD_SHAPE_TEXT, .write = hd_field_write_string, __VA_ARGS__}

/* The id comes last, as its reader checks that the selector says enough. */
#define HD_SELECTOR_FIELDS \
    HD_STRING_FIELD("role", selector.role, hd_field_role, \
        .about = "ARIA's, as in button, textbox, checkbox, combobox, option, menuitem, row."), \
    HD_STRING_FIELD("name", selector.name, hd_field_selector_text, .about = "Its text."), \
    HD_STRING_FIELD("label", selector.label, hd_field_selector_text, \
        .about = "The text that labels a field."), \
    HD_STRING_FIELD("window", selector.window, hd_field_selector_text, \
        .about = "A part of its window's title."), \
    HD_INTEGER_FIELD("occurrence", occurrence, 0, HD_ACTION_MATCHES_MAX, \
        .about = "Which of several, from 1."), \
    {"id", hd_field_element_id, HD_MEMBER(int, selector.id), 0, G_MAXINT, \
     HD_SHAPE_INTEGER(0, 2147483647), .write = hd_field_write_integer, \
     .about = "From read_elements, in place of the rest."}
// clang-format on

HdActionFieldReader hd_field_switch;
HdActionFieldReader hd_field_integer;
HdActionFieldReader hd_field_short_text; /* not empty, and HD_ACTION_MESSAGE_MAX bytes at most */
HdActionFieldWriter hd_field_write_switch;
HdActionFieldWriter hd_field_write_integer;
HdActionFieldWriter hd_field_write_string;

/* Each of these adds to the action's points. */
HdActionFieldReader hd_field_coordinate; /* [x, y] */
HdActionFieldReader hd_field_xy;         /* two fields */
HdActionFieldReader hd_field_path;       /* a list of [x, y] or {x, y} */

HdActionFieldReader hd_field_text;
HdActionFieldReader hd_field_keys; /* chords in a string, or one chord as a list */
HdActionFieldReader hd_field_button;
HdActionFieldReader hd_field_seconds;
HdActionFieldReader
    hd_field_direction; /* scrolls by one notch that way, for a later field to multiply */

/* text_fields.c */
HdActionFieldReader hd_field_label;
HdActionFieldReader hd_field_language;
HdActionFieldReader hd_field_offset;

/* selector.c */
HdActionFieldReader hd_field_selector_text;
HdActionFieldReader hd_field_role;
HdActionFieldReader hd_field_element_id;
HdActionFieldReader hd_field_element; /* an object with HD_SELECTOR_FIELDS */
HdActionFieldWriter hd_field_write_element;

/* Adds the point that is in the field and its partner, measured on `scale`. */
bool hd_field_read_xy(const HdParsing *parsing, const HdActionField *field, const HdScale *scale,
                      GError **error);

/* The native name of a button. */
const char *hd_button_name(HdButton button);

#define HD_UNITS_PER_NOTCH 100
#define HD_SCROLL_UNITS_MAX (HD_ACTION_NOTCHES_MAX * HD_UNITS_PER_NOTCH)

/* Pixels of scrolling as notches. Only 0 gives none. */
int hd_notches_from_units(double units);
