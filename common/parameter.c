#include "common/parameter.h"

const HdParameter *hd_parameters_find(const HdParameter *list, const char *name) {
    for (; list && list->name; list++) {
        if (g_str_equal(list->name, name)) {
            return list;
        }
    }
    return NULL;
}

bool hd_parameters_allow(const HdParameter *list, const json_t *object, GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (; list->name; list++) {
        g_ptr_array_add(names, (char *)list->name);
    }
    g_ptr_array_add(names, NULL);
    return hd_json_allow(object, (const char *const *)names->pdata, error);
}

static bool check_value(const HdParameter *parameter, const json_t *object, GError **error) {
    const char *name = parameter->name, *text;
    int64_t max = parameter->cap ? parameter->cap : parameter->max, number;
    bool flag;
    switch (parameter->type) {
    case HD_TYPE_TEXT:
        return hd_json_read_string(object, name, max ? (size_t)max : HD_PARAMETER_TEXT_BYTES, &text,
                                   error);
    case HD_TYPE_INTEGER:
        return hd_json_read_int(object, name, parameter->min, max ? max : G_MAXINT64, &number,
                                error);
    case HD_TYPE_BOOLEAN:
        return hd_json_read_bool(object, name, &flag, error);
    case HD_TYPE_OTHER:
        break;
    }
    return true;
}

bool hd_parameter_check(const HdParameter *parameter, const json_t *object, GError **error) {
    bool is_required = (parameter->flags & HD_IS_REQUIRED) && parameter->type != HD_TYPE_OTHER;
    return (!is_required || hd_json_require(object, parameter->name, error)) &&
           check_value(parameter, object, error) &&
           (!parameter->check || parameter->check(object, parameter->name, error));
}

static json_t *integer_unless_zero(int64_t number) {
    return number ? json_integer(number) : NULL;
}

static json_t *schema_of_type(const HdParameter *parameter) {
    switch (parameter->type) {
    case HD_TYPE_TEXT:
        return json_pack("{s:s, s:o*}", "type", "string", "maxLength",
                         integer_unless_zero(parameter->max));
    case HD_TYPE_INTEGER:
        return json_pack("{s:o, s:I, s:o*, s:o*}", "type",
                         parameter->flags & HD_IS_NULLABLE ? json_pack("[ss]", "integer", "null")
                                                           : json_string("integer"),
                         "minimum", (json_int_t)parameter->min, "maximum",
                         integer_unless_zero(parameter->max), "default",
                         integer_unless_zero(parameter->fallback));
    case HD_TYPE_BOOLEAN:
        return json_pack("{s:s, s:o*}", "type", "boolean", "default",
                         parameter->fallback ? json_true() : NULL);
    case HD_TYPE_OTHER:
        break;
    }
    return json_object();
}

json_t *hd_parameter_schema(const HdParameter *parameter) {
    json_t *more = json_loads(parameter->schema ? parameter->schema : "{}", 0, NULL);
    if (!more) {
        g_error("the schema of \"%s\" is not JSON", parameter->name);
    }
    json_t *schema = json_object_get(more, "$ref") ? json_object() : schema_of_type(parameter);
    json_object_update_new(schema, more);
    json_object_update_new(schema, json_pack("{s:s*, s:s*}", "default", parameter->fallback_text,
                                             "description", parameter->about));
    return schema;
}
