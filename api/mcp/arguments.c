#include "api/mcp/arguments.h"

#include "common/json_shape.h"
#include "input/schema.h"

#include <string.h>

static bool has_type(const json_t *property, const char *type) {
    return g_strcmp0(json_string_value(json_object_get(property, "type")), type) == 0;
}

/* A list may also be written "412, 300" or "(412, 300)". NULL if it is not JSON. */
static json_t *unpack(const json_t *value, bool is_list) {
    g_autofree char *copy = g_strdup(json_string_value(value));
    const char *text = g_strstrip(copy);
    int length = (int)strlen(text), skip = *text == '(' && text[length - 1] == ')';
    g_autofree char *json = is_list && *text != '['
                                ? g_strdup_printf("[%.*s]", length - 2 * skip, text + skip)
                                : g_strdup(text);
    return hd_json_measure(json, strlen(json), NULL, NULL) ? json_loads(json, JSON_DECODE_ANY, NULL)
                                                           : NULL;
}

static bool is_placeholder(const json_t *value, const json_t *property) {
    if (json_is_number(value)) {
        return json_number_value(value) == 0 &&
               json_number_value(json_object_get(property, "minimum")) > 0;
    }
    return json_is_null(value) || (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

void hd_arguments_mend(json_t *arguments, const json_t *schema) {
    const char *name;
    const json_t *property;
    json_object_foreach (json_object_get(schema, "properties"), name, property) {
        const json_t *value = json_object_get(arguments, name);
        json_t *meant = NULL;
        if (has_type(property, "string")) {
            meant = json_is_integer(value)
                        ? json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
                        : NULL;
        } else if (json_is_string(value)) {
            meant = unpack(value, has_type(property, "array"));
        }
        if (meant) {
            json_object_set_new(arguments, name, meant);
        }
        if (is_placeholder(meant ? meant : value, property) && !hd_schema_requires(schema, name)) {
            json_object_del(arguments, name);
        }
    }
}
