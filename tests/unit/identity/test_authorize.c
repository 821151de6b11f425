#include "identity/authorize.h"
#include "tests/unit/identity/home.h"

#define DESKTOP "dsk_aaaaaaaaaaaaaaaaaaaa"

enum {
    ALLOWED = 200,
    FORBIDDEN = 403,
    NOT_FOUND = 404
};

/* One of each kind that routes have. tests/unit/service/test_routes.c goes through the real ones.
 */
#define HD_OPERATION_IDENTITY_CREATE HD_OPERATION("identity.create", NOTHING, ADMIN)
#define HD_OPERATION_KEY_CREATE HD_OPERATION("key.create", NOTHING, SELF)
#define HD_OPERATION_NETWORK_SET HD_OPERATION("network.set", NOTHING, ADMIN)
#define HD_OPERATION_URL_ISSUE HD_OPERATION("url.issue", VIEW, ANYONE)
#define HD_OPERATION_EXEC HD_OPERATION("exec", EXEC, ANYONE)
#define HD_OPERATION_RECORDING_READ HD_OPERATION("recording.read", RECORDINGS, ANYONE)

static const HdOperation operations[] = {
    HD_OPERATION_WHOAMI,
    HD_OPERATION_IDENTITY_CREATE,
    HD_OPERATION_KEY_CREATE,
    HD_OPERATION_SECRET_TYPE,
    HD_OPERATION_DESKTOP_GET,
    HD_OPERATION_NETWORK_SET,
    HD_OPERATION_URL_ISSUE,
    HD_OPERATION_CONNECT,
    HD_OPERATION_OBSERVE,
    HD_OPERATION_STREAM,
    HD_OPERATION_ACT,
    HD_OPERATION_CANCEL,
    HD_OPERATION_CONTROL_TAKE,
    HD_OPERATION_CONTROL_RELEASE,
    HD_OPERATION_HELP_ANSWER,
    HD_OPERATION_CLIPBOARD_READ,
    HD_OPERATION_CLIPBOARD_WRITE,
    HD_OPERATION_EXEC,
    HD_OPERATION_RECORDING_READ,
};

/* Asks about one of the clerk's desktops. */
static int ask(Home *home, const HdActor *actor, HdOperation operation) {
    g_autoptr(GError) error = NULL;
    HdTarget target = {home->clerk.actor.identity.id.text, DESKTOP};
    return hd_authorize(actor, operation, target, &error) ? ALLOWED : hd_error_status(error);
}

static HdActor by_url(HdActor actor, HdScope scope, const char *desktop_id) {
    actor.scope = scope;
    actor.url.desktop_id = hd_id_from(desktop_id);
    return actor;
}

static void the_admin_may_do_all_and_a_stranger_nothing(void **state) {
    Home *home = *state;
    Member stranger = home_enrol(home, HD_IDENTITY_AGENT, "stranger", HD_PERMISSIONS_ALL);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        assert_int_equal(ask(home, &home->admin, operations[i]), ALLOWED);
        assert_int_not_equal(ask(home, &stranger.actor, operations[i]), ALLOWED);
    }
    assert_int_equal(ask(home, &stranger.actor, HD_OPERATION_DESKTOP_GET), NOT_FOUND);
    assert_int_equal(ask(home, &stranger.actor, HD_OPERATION_CONTROL_TAKE), NOT_FOUND);
    assert_int_equal(ask(home, &stranger.actor, HD_OPERATION_NETWORK_SET), FORBIDDEN);
    assert_string_equal(hd_authorize_list_owner(&stranger.actor), stranger.actor.identity.id.text);
    assert_null(hd_authorize_list_owner(&home->admin));
}

static void an_agent_needs_the_permission(void **state) {
    Home *home = *state;
    Member viewer = home_add_key(home, &home->clerk, (HdKeyOptions){HD_PERMISSION_VIEW});
    assert_int_equal(ask(home, &viewer.actor, HD_OPERATION_OBSERVE), ALLOWED);
    assert_int_equal(ask(home, &viewer.actor, HD_OPERATION_ACT), FORBIDDEN);
    assert_int_equal(ask(home, &home->clerk.actor, HD_OPERATION_EXEC), ALLOWED);
    assert_int_equal(ask(home, &home->clerk.actor, HD_OPERATION_RECORDING_READ), FORBIDDEN);
    assert_int_equal(ask(home, &home->clerk.actor, HD_OPERATION_CONTROL_TAKE), FORBIDDEN);
    assert_int_equal(ask(home, &home->clerk.actor, HD_OPERATION_NETWORK_SET), FORBIDDEN);
}

static void an_operator_reaches_desktops_but_no_keys_or_admin_route(void **state) {
    Home *home = *state;
    Member dana =
        home_enrol(home, HD_IDENTITY_OPERATOR, "dana", HD_PERMISSION_VIEW | HD_PERMISSION_ACT);
    assert_int_equal(ask(home, &dana.actor, HD_OPERATION_CONTROL_TAKE), ALLOWED);
    assert_int_equal(ask(home, &dana.actor, HD_OPERATION_EXEC), FORBIDDEN);
    assert_int_equal(ask(home, &dana.actor, HD_OPERATION_KEY_CREATE), FORBIDDEN);
    assert_int_equal(ask(home, &dana.actor, HD_OPERATION_IDENTITY_CREATE), FORBIDDEN);
}

static void a_url_is_held_to_its_scope_and_desktop_whoever_signed(void **state) {
    Home *home = *state;
    HdActor view = by_url(home->admin, HD_SCOPE_VIEW, DESKTOP);
    g_autoptr(GString) allowed = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        if (ask(home, &view, operations[i]) == ALLOWED) {
            g_string_append_printf(allowed, " %s", operations[i].name);
        }
    }
    assert_string_equal(allowed->str, " whoami desktop.get connect observe stream");

    HdActor control = by_url(home->admin, HD_SCOPE_CONTROL, DESKTOP);
    assert_int_equal(ask(home, &control, HD_OPERATION_ACT), ALLOWED);
    assert_int_equal(ask(home, &control, HD_OPERATION_CONTROL_TAKE), FORBIDDEN);
    assert_int_equal(ask(home, &control, HD_OPERATION_URL_ISSUE), FORBIDDEN);
    HdActor assist = by_url(home->admin, HD_SCOPE_ASSIST, DESKTOP);
    assert_int_equal(ask(home, &assist, HD_OPERATION_CONTROL_TAKE), ALLOWED);
    HdActor elsewhere = by_url(home->admin, HD_SCOPE_CONTROL, "dsk_bbbbbbbbbbbbbbbbbbbb");
    assert_int_equal(ask(home, &elsewhere, HD_OPERATION_OBSERVE), NOT_FOUND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        home_test(the_admin_may_do_all_and_a_stranger_nothing),
        home_test(an_agent_needs_the_permission),
        home_test(an_operator_reaches_desktops_but_no_keys_or_admin_route),
        home_test(a_url_is_held_to_its_scope_and_desktop_whoever_signed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
