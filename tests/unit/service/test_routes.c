/* The routes' descriptions, and what the router does with one. */
#include "tests/unit/unit.h"

#include "api/route.h"
#include "service/routes.h"

#define DESKTOP "dsk_aaaaaaaaaaaaaaaaaaaa"
#define OWNER "idn_aaaaaaaaaaaaaaaaaaaa"

static HdActor actor_of(HdIdentityKind kind) {
    return (HdActor){.identity = {.id = hd_id_new("idn"), .kind = kind},
                     .permissions = HD_PERMISSIONS_ALL};
}

static void the_admin_may_use_every_route_a_stranger_none_and_a_url_few(void **state) {
    HdActor admin = actor_of(HD_IDENTITY_ADMIN), stranger = actor_of(HD_IDENTITY_AGENT);
    HdActor view = admin;
    view.scope = HD_SCOPE_VIEW;
    view.url.desktop_id = hd_id_from(DESKTOP);
    HdTarget target = {OWNER, DESKTOP};
    for (const HdRouteList *list = hd_service_routes(); list->tag; list++) {
        for (const HdRoute *route = list->routes; route->method; route++) {
            if (route->handle) {
                assert_true(hd_authorize(&admin, route->operation, target, NULL));
                assert_false(hd_authorize(&stranger, route->operation, target, NULL));
                assert_int_equal(hd_authorize(&view, route->operation, target, NULL),
                                 g_strv_contains(HD_STRINGS("whoami", "desktop.get", "observe"),
                                                 route->operation.name));
            }
        }
    }
}

static json_t *count_in_reply(const HdContext *context) {
    return json_integer(hd_context_integer(context, "count"));
}

static json_t *authorizes(HdContext *context, GError **error) {
    return hd_context_authorize(context, context->route->operation, (HdTarget){OWNER}, error)
               ? count_in_reply(context)
               : NULL;
}

static json_t *forgets(HdContext *context, GError **error) {
    return count_in_reply(context);
}

/* The context has no request, so a byte that was sent would crash the test. */
static HD_WAITS json_t *forgets_and_sends(HdContext *context, GError **error) {
    g_autoptr(GBytes) content = g_bytes_new_static("x", 1);
    return hd_context_send(context, "text/plain", content);
}

static HD_WAITS json_t *forgets_and_streams(HdContext *context, GError **error) {
    hd_context_send_piece(context, "text/plain", NULL, "x", 1, error);
    return NULL;
}

static json_t *ignores_a_refusal(HdContext *context, GError **error) {
    hd_context_authorize(context, HD_OPERATION("test.admin", NOTHING, ADMIN), (HdTarget){0}, NULL);
    return count_in_reply(context);
}

static json_t *ignores_a_missing_target(HdContext *context, GError **error) {
    hd_context_check_target(context, context->route->operation, (HdTarget){0}, "thing", "x", NULL);
    return count_in_reply(context);
}

/* The reply, or the error's status and message. No handler that it is given gets as far as waiting.
 */
static HD_WAITS_UNCHECKED char *run(json_t *(*handle)(HdContext *, GError **),
                                    const char *body_text) {
    HdRoute route = {
        "POST",
        "/test",
        HD_OPERATION("test", NOTHING, ANYONE),
        handle,
        "test",
        .fields = HD_PARAMETERS({"count", HD_TYPE_INTEGER, .min = 1, .max = 9, .fallback = 3}),
        .flags = HD_ROUTE_AUTHORIZES_ITSELF,
        .audit = {.when = HD_RECORD_NEVER},
    };
    g_autoptr(json_t) body = json_loads(body_text, 0, NULL);
    HdContext context = {&(HdApi){0}, .actor = actor_of(HD_IDENTITY_OPERATOR), .body = body,
                         .route = &route};
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = hd_context_run(&context, &error);
    assert_true(!reply != !error);
    return error ? g_strdup_printf("%d %s", hd_error_status(error), error->message)
                 : hd_json_dump(reply);
}

static void a_reply_without_authorisation_fails(void **state) {
    json_t *(*const handlers[])(HdContext *, GError **) = {forgets, forgets_and_sends,
                                                           forgets_and_streams, ignores_a_refusal,
                                                           ignores_a_missing_target};
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++) {
        g_autofree char *outcome = run(handlers[i], "{}");
        assert_string_equal(outcome, "500 POST /test replied without authorising the request");
    }
}

static void fields_are_checked_by_their_description(void **state) {
    static const char *const cases[][2] = {
        {"{}", "3"},
        {"{\"count\":null}", "3"},
        {"{\"count\":9.0}", "9"},
        {"{\"count\":10}", "400 \"count\" must be a whole number from 1 to 9"},
        {"{\"cont\":1}", "400 unknown field \"cont\"; the fields here are: count"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *outcome = run(authorizes, cases[i][0]);
        assert_string_equal(outcome, cases[i][1]);
    }
}

int main(void) {
    json_set_alloc_funcs(g_malloc, g_free);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_admin_may_use_every_route_a_stranger_none_and_a_url_few),
        cmocka_unit_test(a_reply_without_authorisation_fails),
        cmocka_unit_test(fields_are_checked_by_their_description),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
