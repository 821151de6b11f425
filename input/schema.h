/* JSON Schemas of the native actions, for MCP's tools and the OpenAPI file. */
#pragma once

#include "input/action.h"

/* A shape is the text of a schema for one value. Bounds must expand to plain numbers. */
#define HD_SHAPE_TEXT "{\"type\":\"string\"}"
#define HD_SHAPE_SWITCH "{\"type\":\"boolean\"}"
#define HD_SHAPE_CHOICE(...) "{\"type\":\"string\",\"enum\":[" #__VA_ARGS__ "]}"
#define HD_SHAPE_RANGE(type, min, max)                                                             \
    "{\"type\":\"" type "\",\"minimum\":" G_STRINGIFY(min) ",\"maximum\":" G_STRINGIFY(max) "}"
#define HD_SHAPE_INTEGER(min, max) HD_SHAPE_RANGE("integer", min, max)
#define HD_SHAPE_LIST(item, min, max)                                                              \
    "{\"type\":\"array\",\"items\":" item                                                          \
    ",\"minItems\":" G_STRINGIFY(min) ",\"maxItems\":" G_STRINGIFY(max) "}"
#define HD_SHAPE_POINT HD_SHAPE_LIST("{\"type\":\"number\"}", 2, 2)
#define HD_SHAPE_REGION HD_SHAPE_LIST("{\"type\":\"number\"}", 4, 4)
#define HD_SHAPE_SELECTOR                                                                          \
    "{\"type\":\"object\",\"properties\":{\"role\":" HD_SHAPE_TEXT ",\"name\":" HD_SHAPE_TEXT      \
    ",\"label\":" HD_SHAPE_TEXT ",\"window\":" HD_SHAPE_TEXT                                       \
    ",\"occurrence\":{\"type\":\"integer\"},\"id\":{\"type\":\"integer\"}}}"

/* The schema of an object that has no properties yet. */
json_t *hd_schema_new(void);

void hd_schema_add(json_t *schema, const char *name, const char *shape, const char *description,
                   bool is_required);

bool hd_schema_requires(const json_t *schema, const char *name);

typedef struct {
    const char *name;
    const char *description; /* written for a model */
    unsigned traits;         /* of HdActionTrait */
    /* The fields that it adds to a result, as a JSON object of schemas; or NULL. A "$ref" names a
     * schema in api/openapi. A field that several actions give is described by the first. */
    const char *results;
} HdActionInfo;

/* The native actions, in the table's order. False past the last. */
bool hd_action_info(size_t index, HdActionInfo *info);

/* The schema of that action's fields, without `action` itself. */
json_t *hd_action_schema(size_t index);
