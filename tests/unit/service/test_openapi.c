/* The OpenAPI file against the router's table. */
#include "tests/unit/unit.h"

#include "api/openapi/document.h"
#include "api/openapi/operation.h"
#include "service/routes.h"

/* These are answered before the table is looked at. tests/vm/test_openapi.py calls them. */
#define WITHOUT_A_HANDLER                                                                          \
    HD_STRINGS("/healthz", "/openapi.json", "/", "/watch", "/v1/desktops/{id}/ws",                 \
               "/v1/desktops/{id}/vnc", "/v1/desktops/{id}/port")

static json_t *body_fields(json_t *document, json_t *operation) {
    json_t *schema = NULL;
    json_unpack(operation, "{s:{s:{s:{s:o}}}}", "requestBody", "content", "application/json",
                "schema", &schema);
    const char *target = json_string_value(json_object_get(schema, "$ref"));
    if (target) {
        json_unpack(document, "{s:{s:{s:o}}}", "components", "schemas", strrchr(target, '/') + 1,
                    &schema);
    }
    return json_object_get(schema, "properties");
}

static void compare(json_t *document, const HdRoute *route, GString *faults) {
    g_autofree char *name = g_strconcat(route->method, " ", route->path, NULL);
    g_autofree char *method = g_ascii_strdown(route->method, -1);
    g_autofree char *path = hd_openapi_path(route);
    json_t *operation = NULL;
    json_unpack(document, "{s:{s:{s:o}}}", "paths", path, method, &operation);
    if (g_strcmp0(json_string_value(json_object_get(operation, "operationId")), route->name) != 0) {
        g_string_append_printf(faults, "%s is not in the file under its name\n", name);
        return;
    }
    g_autofree char *status = g_strdup_printf("%d", route->status ? route->status : 200);
    if (!json_object_get(json_object_get(operation, "responses"), status)) {
        g_string_append_printf(faults, "%s: its status %s is not described\n", name, status);
    }
    /* Routes that share a body's name must agree on its fields. */
    const json_t *described = body_fields(document, operation);
    g_autoptr(GError) error = NULL;
    if (route->fields && !hd_parameters_allow(route->fields, described, &error)) {
        g_string_append_printf(faults, "%s: described, but %s\n", name, error->message);
    }
    for (const HdParameter *field = route->fields; field && field->name; field++) {
        if (!json_object_get(described, field->name)) {
            g_string_append_printf(faults, "%s: \"%s\" is not described\n", name, field->name);
        }
    }
}

static void every_route_is_described_with_its_status_and_fields(void **state) {
    g_autoptr(GString) faults = g_string_new(NULL);
    for (const HdRouteList *list = hd_service_routes(); list->tag; list++) {
        for (const HdRoute *route = list->routes; route->method; route++) {
            compare(*state, route, faults);
        }
    }
    fputs(faults->str, stderr);
    assert_int_equal(faults->len, 0);
}

static void all_that_is_described_is_a_route(void **state) {
    for (const HdRouteList *list = hd_service_routes(); list->tag; list++) {
        for (const HdRoute *route = list->routes; route->method; route++) {
            if (!route->handle && !g_strv_contains(WITHOUT_A_HANDLER, route->path)) {
                fail_msg("%s %s is described, but is no route", route->method, route->path);
            }
        }
    }
}

int main(void) {
    json_set_alloc_funcs(g_malloc, g_free);
    g_autoptr(json_t) document = hd_openapi_document(hd_service_routes());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(every_route_is_described_with_its_status_and_fields, document),
        cmocka_unit_test_prestate(all_that_is_described_is_a_route, document),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
