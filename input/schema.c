#include "input/schema.h"

#include "input/dialect.h"

json_t *hd_schema_new(void) {
    return json_pack("{s:s, s:{}}", "type", "object", "properties");
}

void hd_schema_add(json_t *schema, const char *name, const char *shape, const char *description,
                   bool is_required) {
    json_t *property = json_loads(shape, 0, NULL);
    g_assert(property);
    json_object_set_new(property, "description", json_string(description));
    json_object_set_new(json_object_get(schema, "properties"), name, property);
    if (is_required && !json_object_get(schema, "required")) {
        json_object_set_new(schema, "required", json_array());
    }
    if (is_required) {
        json_array_append_new(json_object_get(schema, "required"), json_string(name));
    }
}

bool hd_schema_requires(const json_t *schema, const char *name) {
    size_t i;
    const json_t *required;
    json_array_foreach (json_object_get(schema, "required"), i, required) {
        if (g_str_equal(json_string_value(required), name)) {
            return true;
        }
    }
    return false;
}

bool hd_action_info(size_t index, HdActionInfo *info) {
    const HdActionRow *row = &hd_dialect_native.rows[index];
    *info = (HdActionInfo){row->name, row->about, row->traits, row->results};
    return row->name != NULL;
}

json_t *hd_action_schema(size_t index) {
    const HdActionField *fields = hd_dialect_native.rows[index].fields;
    json_t *schema = hd_schema_new();
    for (size_t i = 0; i < HD_ROW_FIELDS && fields[i].name; i++) {
        if (fields[i].shape) {
            hd_schema_add(schema, fields[i].name, fields[i].shape, fields[i].about,
                          fields[i].presence == HD_REQUIRED);
        }
    }
    return schema;
}
