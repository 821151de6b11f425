/* Fields and actions from YAML. An action's schema says what each field is, so `text: 007` and
 * `text: no` stay the text that was written. */
#include "flows/flow_private.h"
#include "input/schema.h"

#include <string.h>

static json_t *list_from_yaml(const HdYaml *node, const json_t *schema, GError **error) {
    g_autoptr(json_t) list = json_array();
    for (guint i = 0; i < node->children->len; i++) {
        json_t *item =
            hd_field_from_yaml(node->children->pdata[i], json_object_get(schema, "items"), error);
        if (!item) {
            return NULL;
        }
        json_array_append_new(list, item);
    }
    return g_steal_pointer(&list);
}

json_t *hd_field_from_yaml(const HdYaml *node, const json_t *schema, GError **error) {
    const char *type = json_string_value(json_object_get(schema, "type"));
    if (g_str_equal(type, "array")) {
        return hd_yaml_expect(node, HD_YAML_LIST, error) ? list_from_yaml(node, schema, error)
                                                         : NULL;
    }
    if (g_str_equal(type, "string")) {
        return hd_yaml_expect(node, HD_YAML_TEXT, error) ? json_string(node->text) : NULL;
    }
    bool is_right = g_str_equal(type, "boolean")
                        ? hd_yaml_match(node, "true|false", "true or false", error)
                        : hd_yaml_match(node, "-?(0|[1-9]\\d{0,11})(\\.\\d+)?", "a number", error);
    return is_right ? json_loads(node->text, JSON_DECODE_ANY, NULL) : NULL;
}

bool hd_field_read_switch(const HdYaml *map, const char *key, bool *value, GError **error) {
    const char *text = *value ? "true" : "false";
    bool ok = hd_yaml_read_text(map, key, "true|false", "true or false", &text, error);
    *value = g_str_equal(text, "true");
    return ok;
}

bool hd_field_read_pattern(const HdYaml *map, const char *key, bool is_whole, GRegex **pattern,
                           GError **error) {
    const HdYaml *node = hd_yaml_get(map, key);
    if (!node || !hd_yaml_expect(node, HD_YAML_TEXT, error)) {
        return !node;
    }
    /* By itself first, since a stray bracket could pair with those put round it. */
    g_autoptr(GError) failure = NULL;
    g_autoptr(GRegex) part = g_regex_new(node->text, 0, 0, &failure);
    g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", node->text);
    *pattern =
        part && is_whole ? g_regex_new(whole, G_REGEX_DOTALL, 0, &failure) : g_steal_pointer(&part);
    return *pattern || hd_yaml_fail(node, error, "%s", failure->message);
}

bool hd_field_read_template(const HdFlowReader *reader, const HdYaml *map, const char *key,
                            char **template, GError **error) {
    return hd_yaml_require(map, key, error) &&
           (*template = hd_flow_template(reader, hd_yaml_get(map, key), error));
}

static json_t *find_fields(const char *name) {
    HdActionInfo info;
    for (size_t i = 0; hd_action_info(i, &info); i++) {
        if (g_str_equal(info.name, name)) {
            g_autoptr(json_t) schema = hd_action_schema(i);
            return json_incref(json_object_get(schema, "properties"));
        }
    }
    return NULL;
}

/* The service ignores a field that it does not know; here that would hide a misspelling. */
static bool allow_fields(const HdYaml *node, json_t *fields, const char *const *others,
                         GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)others);
    const char *field;
    json_t *schema;
    json_object_foreach (fields, field, schema) {
        g_strv_builder_add(builder, field);
    }
    g_auto(GStrv) known = g_strv_builder_end(builder);
    return hd_yaml_allow(node, (const char *const *)known, error);
}

static bool read_fields(const HdFlowReader *reader, const char *name, const HdYaml *node,
                        const json_t *schemas, json_t *fields, GError **error);

static json_t *read_field(const HdFlowReader *reader, const char *name, const HdYaml *field,
                          const json_t *schema, GError **error) {
    if (g_str_equal(field->key, "element")) {
        g_autoptr(json_t) selector = json_object();
        return hd_yaml_allow(field, HD_STRINGS(HD_SELECTOR_KEYS), error) &&
                       read_fields(reader, NULL, field, json_object_get(schema, "properties"),
                                   selector, error)
                   ? g_steal_pointer(&selector)
                   : NULL;
    }
    if (hd_flow_field_takes_values(name, field->key)) {
        g_autofree char *template = hd_flow_template(reader, field, error);
        return template ? json_string(template) : NULL;
    }
    if (field->text && strstr(field->text, "{{")) {
        hd_yaml_blame(field, error, "a row's values cannot go into the '%s' of %s", field->key,
                      name ? name : "a selector");
        return NULL;
    }
    return hd_field_from_yaml(field, schema, error);
}

static bool read_fields(const HdFlowReader *reader, const char *name, const HdYaml *node,
                        const json_t *schemas, json_t *fields, GError **error) {
    for (guint i = 0; i < node->children->len; i++) {
        const HdYaml *field = node->children->pdata[i];
        const json_t *schema = json_object_get(schemas, field->key);
        if (schema && json_object_set_new(fields, field->key,
                                          read_field(reader, name, field, schema, error)) < 0) {
            return false;
        }
    }
    return true;
}

static void add_defaults(const HdFlow *flow, const json_t *fields, json_t *action) {
    /* What types waits only for its element. */
    bool waits = json_object_get(fields, "timeout_ms") &&
                 (!json_object_get(fields, "element") || json_object_get(action, "element"));
    g_autoptr(json_t) defaults = json_pack(
        "{s:s*, s:o*}", "language", json_object_get(fields, "language") ? flow->language : NULL,
        "timeout_ms", waits ? json_integer(flow->timeout_ms) : NULL);
    json_object_update_missing(action, defaults);
}

json_t *hd_action_from_yaml(const HdFlowReader *reader, const HdYaml *node, const char *name,
                            const char *const *others, GError **error) {
    g_autoptr(json_t) action = json_pack("{s:s}", "action", name);
    g_autoptr(json_t) fields = find_fields(name);
    /* The check of actions refuses an unknown one, and knows the nearest name. */
    if (!fields) {
        return g_steal_pointer(&action);
    }
    if (!allow_fields(node, fields, others, error) ||
        !read_fields(reader, name, node, fields, action, error)) {
        return NULL;
    }
    add_defaults(reader->flow, fields, action);
    return g_steal_pointer(&action);
}
