#include "api/openapi/operation.h"

static const char *const audiences[] = {
    [HD_WHO_ADMIN] = "the admin",
    [HD_WHO_SELF] = "an identity, for itself; the admin",
    [HD_WHO_PEOPLE] = "operators and the admin",
    [HD_WHO_ANYONE] = "an agent, for what it owns; operators; the admin",
};

char *hd_openapi_path(const HdRoute *route) {
    if (route->published_path) {
        return g_strdup(route->published_path);
    }
    GString *path = g_string_new(route->path);
    g_string_replace(path, "{desktop}", "{id}", 0);
    g_string_replace(path, "{snapshot}", "{id}", 0);
    g_string_replace(path, "{identity}", "{name}", 0);
    g_string_replace(path, "{operator}", "{name}", 0);
    return g_string_free(path, FALSE);
}

static json_t *parse(const HdRoute *route, const char *text) {
    json_error_t mistake;
    json_t *json = json_loads(text, 0, &mistake);
    if (!json) {
        g_error("the description of %s: %s", route->name, mistake.text);
    }
    return json;
}

static json_t *describe(const HdRoute *route) {
    g_autoptr(GString) text = g_string_new(route->details);
    if (route->handle && !(route->flags & HD_ROUTE_OPEN)) {
        g_string_append_printf(text, "%sFor: %s.", text->len ? "\n\n" : "",
                               audiences[route->operation.who]);
    }
    if (route->operation.permission) {
        g_string_append_printf(text, " Permission: `%s`.",
                               hd_permissions_first_name(route->operation.permission));
    }
    return text->len ? json_string(text->str) : NULL;
}

static json_t *take(json_t *object, const char *key) {
    json_t *value = json_incref(json_object_get(object, key));
    json_object_del(object, key);
    return value;
}

/* Takes `schema`, as do the next two. */
static json_t *as_content(json_t *schema) {
    return json_pack("{s:{s:o}}", "application/json", "schema", schema);
}

static void add_reply(json_t *responses, int status, json_t *schema) {
    g_autofree char *digits = g_strdup_printf("%d", status);
    json_t *given = take(schema, "description");
    json_object_set_new(responses, digits,
                        json_pack("{s:o, s:o}", "description",
                                  given ? given : json_string(status == 201 ? "Created." : "Done."),
                                  "content", as_content(schema)));
}

static void add_query_parameter(json_t *parameters, const char *name, bool is_required,
                                json_t *schema) {
    bool is_list = json_object_get(schema, "items") != NULL;
    json_array_append_new(parameters,
                          json_pack("{s:s, s:s, s:o*, s:o*, s:o*, s:o}", "name", name, "in",
                                    "query", "required", is_required ? json_true() : NULL,
                                    "description", take(schema, "description"), "explode",
                                    is_list ? json_false() : NULL, "schema", schema));
}

static json_t *list_parameters(const HdRoute *route, const json_t *schemas) {
    json_t *parameters = json_array();
    g_autofree char *path = hd_openapi_path(route);
    for (const char *start = strchr(path, '{'); start; start = strchr(start + 1, '{')) {
        json_array_append_new(parameters, json_pack("{s:s%, s:s, s:b, s:{s:s}}", "name", start + 1,
                                                    strcspn(start + 1, "}"), "in", "path",
                                                    "required", true, "schema", "type", "string"));
    }
    const json_t *shared = route->query_name ? json_object_get(schemas, route->query_name) : NULL;
    const char *name;
    json_t *schema;
    json_object_foreach (json_object_get(shared, "optional"), name, schema) {
        add_query_parameter(parameters, name, false, json_deep_copy(schema));
    }
    for (const HdParameter *parameter = route->query; parameter && parameter->name; parameter++) {
        add_query_parameter(parameters, parameter->name, parameter->flags & HD_IS_REQUIRED,
                            hd_parameter_schema(parameter));
    }
    return parameters;
}

static void add_page(json_t *parameters, json_t *responses, const char *item, json_t *schemas) {
    g_autofree char *name = g_strconcat(item, "Page", NULL);
    json_object_set_new(schemas, name,
                        json_pack("{s:{s:{s:s, s:{s:s}}, s:{s:s}}}", "required", "items", "type",
                                  "array", "items", "$ref", item, "next", "$ref", "Next"));
    json_array_append_new(parameters, json_pack("{s:s}", "$ref", "#/components/parameters/limit"));
    json_array_append_new(parameters, json_pack("{s:s}", "$ref", "#/components/parameters/cursor"));
    add_reply(responses, 200, json_pack("{s:s, s:s}", "$ref", name, "description", "One page."));
}

/* Borrowed. It is made if it is missing. */
static json_t *child_object(json_t *parent, const char *key) {
    json_object_update_missing_new(parent, json_pack("{s:{}}", key));
    return json_object_get(parent, key);
}

static json_t *describe_body(const HdRoute *route, json_t *schemas) {
    const char *name = route->body_name;
    if (!name && !(route->fields && route->fields->name)) {
        return NULL;
    }
    json_t *given = name ? json_pack("{s:s}", "$ref", name) : json_object();
    json_t *schema = name ? child_object(schemas, name) : given;
    for (const HdParameter *field = route->fields; field && field->name; field++) {
        json_object_set_new(
            child_object(schema, field->flags & HD_IS_REQUIRED ? "required" : "optional"),
            field->name, hd_parameter_schema(field));
    }
    json_object_set_new(schema, "additionalProperties", json_false());
    return json_pack("{s:b, s:o}", "required", json_object_get(schema, "required") != NULL,
                     "content", as_content(given));
}

json_t *hd_openapi_operation(const HdRoute *route, json_t *schemas) {
    json_t *parameters = list_parameters(route, schemas);
    json_t *responses = json_object();
    if (route->reply) {
        add_reply(responses, route->status ? route->status : 200, parse(route, route->reply));
    }
    if (route->page) {
        add_page(parameters, responses, route->page, schemas);
    }
    json_t *operation =
        json_pack("{s:s, s:s, s:o*, s:o, s:o*, s:o}", "operationId", route->name, "summary",
                  route->summary, "description", describe(route), "parameters", parameters,
                  "requestBody", describe_body(route, schemas), "responses", responses);
    if (!operation) {
        g_error("%s %s needs a name and a summary", route->method, route->path);
    }
    g_autoptr(json_t) more = parse(route, route->openapi ? route->openapi : "{}");
    g_autoptr(json_t) more_parameters = take(more, "parameters");
    json_array_extend(parameters, more_parameters);
    json_object_update_recursive(operation, more);
    json_object_set_new(responses, "default",
                        json_pack("{s:s}", "$ref", "#/components/responses/Failure"));
    return operation;
}
