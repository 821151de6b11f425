#include "api/openapi/document.h"

#include "api/openapi/operation.h"
#include "api/openapi/source.h"
#include "input/schema.h"
#include "provisioner/store/settings.h"

#define SCHEMAS "#/components/schemas/"

static json_t *choice_of(json_t *words) {
    return json_pack("{s:s, s:o}", "type", "string", "enum", words);
}

static json_t *error_codes(void) {
    json_t *codes = json_array();
#define CODE(constant, name, status) json_array_append_new(codes, json_string(name));
    HD_ERROR_TABLE(CODE)
#undef CODE
    return codes;
}

/* "left_click" gives "LeftClickAction". */
static char *action_schema_name(const char *action) {
    GString *name = g_string_new(NULL);
    for (const char *letter = action; *letter; letter++) {
        if (*letter != '_') {
            bool starts_word = letter == action || letter[-1] == '_';
            g_string_append_c(name, starts_word ? g_ascii_toupper(*letter) : *letter);
        }
    }
    return g_string_free(g_string_append(name, "Action"), FALSE);
}

static void add_actions(json_t *schemas) {
    json_t *choices = json_array();
    json_t *mapping = json_object();
    json_t *results = json_object_get(json_object_get(schemas, "ActionResult"), "optional");
    HdActionInfo info;
    for (size_t i = 0; hd_action_info(i, &info); i++) {
        g_autofree char *name = action_schema_name(info.name);
        g_autofree char *shape = g_strdup_printf(HD_SHAPE_CHOICE("%s"), info.name);
        json_t *schema = hd_action_schema(i);
        hd_schema_add(schema, "action", shape, "Which action it is.", true);
        json_object_set_new(schema, "description", json_string(info.description));
        json_object_set_new(schemas, name, schema);
        json_array_append_new(choices, json_pack("{s:s}", "$ref", name));
        json_object_set_new(mapping, info.name, json_sprintf(SCHEMAS "%s", name));
        json_t *own = json_loads(info.results ? info.results : "{}", 0, NULL);
        g_assert(own);
        json_object_update_missing_new(results, own);
    }
    json_object_set_new(schemas, "Action",
                        json_pack("{s:o, s:{s:s, s:o}}", "oneOf", choices, "discriminator",
                                  "propertyName", "action", "mapping", mapping));
}

static void expand_object_schema(json_t *schema) {
    json_t *properties = json_object();
    json_t *names = json_array();
    const char *name;
    json_t *property;
    json_object_foreach (json_object_get(schema, "required"), name, property) {
        json_object_update_new(properties, g_str_equal(name, "$settings")
                                               ? hd_settings_shown_schemas()
                                               : json_pack("{s:O}", name, property));
    }
    json_object_foreach (properties, name, property) {
        json_array_append_new(names, json_string(name));
    }
    json_object_update(properties, json_object_get(schema, "optional"));
    json_object_del(schema, "optional");
    json_object_update_missing_new(schema, json_pack("{s:s}", "type", "object"));
    json_object_set_new(schema, "properties", properties);
    json_object_set_new(schema, "required", names);
    if (json_array_size(names) == 0) {
        json_object_del(schema, "required");
    }
}

static void expand_schemas(json_t *node) {
    const char *target = json_string_value(json_object_get(node, "$ref"));
    if (target && target[0] != '#') {
        json_object_set_new(node, "$ref", json_sprintf(SCHEMAS "%s", target));
    }
    if (json_is_object(json_object_get(node, "required")) || json_object_get(node, "optional")) {
        expand_object_schema(node);
    }
    const char *key;
    size_t i;
    json_t *child;
    json_object_foreach (node, key, child) {
        expand_schemas(child);
    }
    json_array_foreach (node, i, child) {
        expand_schemas(child);
    }
}

static void add_route(json_t *paths, json_t *schemas, const char *tag, const HdRoute *route) {
    g_autofree char *path = hd_openapi_path(route);
    g_autofree char *method = g_ascii_strdown(route->method, -1);
    json_t *operation = hd_openapi_operation(route, schemas);
    json_object_set_new(operation, "tags", json_pack("[s]", tag));
    json_object_update_missing_new(paths, json_pack("{s:{}}", path));
    json_object_set_new(json_object_get(paths, path), method, operation);
}

/* Fills in each {$field: ROUTE} that stands for a field of this route. */
static void lend_fields(const HdRoute *route, json_t *node) {
    const char *key;
    json_t *child;
    json_object_foreach (node, key, child) {
        const char *lender = json_string_value(json_object_get(child, "$field"));
        const HdParameter *field = hd_parameters_find(route->fields, key);
        if (field && g_strcmp0(lender, route->name) == 0) {
            json_object_clear(child);
            json_object_update_new(child, hd_parameter_schema(field));
        } else {
            lend_fields(route, child);
        }
    }
}

json_t *hd_openapi_document(const HdRouteList *routes) {
    g_autoptr(json_t) sources = hd_openapi_sources();
    json_t *document = json_incref(json_object_get(sources, "base"));
    json_t *schemas = json_object_get(json_object_get(document, "components"), "schemas");
    json_object_set_new(json_object_get(document, "info"), "version", json_string(HD_VERSION));
    json_object_set_new(schemas, "ErrorCode", choice_of(error_codes()));
    json_object_set_new(schemas, "Permission",
                        choice_of(hd_permissions_to_json(HD_PERMISSIONS_OF_ADMIN)));
    size_t i;
    const json_t *tag;
    json_array_foreach (json_object_get(document, "tags"), i, tag) {
        const json_t *source =
            json_object_get(sources, json_string_value(json_object_get(tag, "name")));
        json_object_update(schemas, json_object_get(source, "schemas"));
    }
    add_actions(schemas);
    for (const HdRouteList *list = routes; list->tag; list++) {
        for (const HdRoute *route = list->routes;
             route->method && !g_str_equal(list->tag, HD_PEER_TAG); route++) {
            add_route(json_object_get(document, "paths"), schemas, list->tag, route);
            if (route->fields) {
                lend_fields(route, schemas);
            }
        }
    }
    expand_schemas(document);
    return document;
}

json_t *hd_openapi_reply(HdApi *api, const HdRequest *request, GError **error) {
    HdAddress address;
    if (!hd_address_of(api->public_address, request, &address, error)) {
        return NULL;
    }
    api->openapi = api->openapi ? api->openapi : hd_openapi_document(api->routes);
    g_autofree char *url = hd_address_url(&address, "http", "");
    json_t *reply = json_copy(api->openapi);
    json_object_set_new(reply, "servers", json_pack("[{s:o}]", "url", hd_json_text(url, -1)));
    return reply;
}
