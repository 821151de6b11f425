/* The description of one field of a JSON object or a query. It is checked and published by that. */
#pragma once

#include "common/json.h"

#define HD_PARAMETER_TEXT_BYTES 1024 /* the limit of a text that states none */

typedef enum {
    HD_TYPE_TEXT,
    HD_TYPE_INTEGER,
    HD_TYPE_BOOLEAN,
    HD_TYPE_OTHER, /* its `schema` describes it; its `check`, or else its reader, checks all of it
                    */
} HdParameterType;

typedef enum {
    HD_IS_REQUIRED = 1 << 0,
    HD_IS_NULLABLE = 1 << 1,     /* null has a meaning; for all others it counts as absent */
    HD_IS_AUDITED = 1 << 2,      /* the audit record keeps it; never set this for a secret */
    HD_IS_AUDITED_LAST = 1 << 3, /* the same, after the others: a long entry is cut at its end */
    HD_IS_DEFERRED = 1 << 4,     /* the handler says when it is checked */
} HdParameterFlags;

typedef struct {
    const char *name;
    HdParameterType type;
    HdParameterFlags flags;
    const char *about; /* may be NULL */

    /* The range of an integer; `max` is also the bytes of a text. A `max` of 0 is none. */
    int64_t min;
    int64_t max;
    int64_t cap; /* if not 0, it is enforced in place of `max`, and is not published */

    int64_t fallback; /* the default of an integer or a boolean; published unless it is 0 */
    const char *fallback_text;

    const char *schema; /* more of its JSON Schema, from HD_JSON or HD_REF; may be NULL */

    /* Runs after the checks above, also if the field is absent; may be NULL. */
    bool (*check)(const json_t *object, const char *name, GError **error);
} HdParameter;

/* A list, which ends with one that has no name. */
#define HD_PARAMETERS(...) ((const HdParameter[]){__VA_ARGS__, {NULL}})
#define HD_NO_PARAMETERS ((const HdParameter[]){{NULL}})

/* JSON as a string literal. */
#define HD_JSON(...) #__VA_ARGS__

/* A schema that has a name. */
#define HD_REF(name) "{\"$ref\":\"" name "\"}"

/* NULL if the list, which may be NULL, has none of that name. */
const HdParameter *hd_parameters_find(const HdParameter *list, const char *name);

/* Fails on a field of `object` that is not in the list. */
bool hd_parameters_allow(const HdParameter *list, const json_t *object, GError **error);

bool hd_parameter_check(const HdParameter *parameter, const json_t *object, GError **error);

json_t *hd_parameter_schema(const HdParameter *parameter);
