#include "tests/unit/identity/home.h"

static void a_token_names_its_actor(void **state) {
    Home *home = *state;
    assert_string_equal(home->clerk.actor.identity.name, "clerk");
    assert_int_equal(home->clerk.actor.permissions, HD_PERMISSIONS_DEFAULT);
    assert_int_equal(home->admin.permissions, HD_PERMISSIONS_ALL);
    GError *error = NULL;
    HdActor actor;
    assert_false(hd_actor_from_token(home->store, NULL, NOON_MS, &actor, &error));
    assert_error(&error, HD_ERROR_UNAUTHENTICATED, "Bearer");
    assert_false(hd_actor_from_token(home->store, home->clerk.key.secret_access_key, NOON_MS,
                                     &actor, &error));
    assert_error(&error, HD_ERROR_UNAUTHENTICATED, "not known");
}

static void a_key_grants_no_more_and_no_longer_than_it_holds(void **state) {
    Home *home = *state;
    Member narrow =
        home_add_key(home, &home->clerk, (HdKeyOptions){HD_PERMISSION_VIEW, NOON_MS + 1000});
    Member child = home_add_key(home, &narrow, (HdKeyOptions){0});
    assert_int_equal(child.key.key.permissions, HD_PERMISSION_VIEW);
    assert_int_equal(child.key.key.expires_ms, NOON_MS + 1000);

    const HdIdentity *clerk = &narrow.actor.identity;
    GError *error = NULL;
    HdNewKey key;
    assert_false(hd_key_create(home->store, &narrow.actor, clerk,
                               (HdKeyOptions){HD_PERMISSION_EXEC}, NOON_MS, &key, &error));
    assert_error(&error, HD_ERROR_FORBIDDEN, "\"exec\"");
    assert_false(hd_key_create(home->store, &narrow.actor, clerk, (HdKeyOptions){0, NOON_MS + 1001},
                               NOON_MS, &key, &error));
    assert_error(&error, HD_ERROR_FORBIDDEN, "lasts longer");
    assert_false(hd_key_revoke(home->store, &narrow.actor, clerk, home->clerk.actor.key_id.text,
                               NOON_MS, &error));
    assert_error(&error, HD_ERROR_FORBIDDEN, "\"act\"");
}

static void expiry_and_revocation_end_one_key_only(void **state) {
    Home *home = *state;
    Member brief = home_add_key(home, &home->clerk, (HdKeyOptions){0, NOON_MS + 1000});
    GError *error = NULL;
    assert_true(hd_actor_check(home->store, &brief.actor, NOON_MS + 999, NULL));
    assert_false(hd_actor_check(home->store, &brief.actor, NOON_MS + 1000, &error));
    assert_error(&error, HD_ERROR_UNAUTHENTICATED, "expired");

    const HdActor *clerk = &home->clerk.actor;
    assert_true(hd_key_revoke(home->store, clerk, &clerk->identity, brief.actor.key_id.text,
                              NOON_MS, NULL));
    assert_false(hd_actor_from_token(home->store, brief.key.token, NOON_MS, &brief.actor, &error));
    assert_error(&error, HD_ERROR_UNAUTHENTICATED, "revoked");
    assert_true(hd_actor_check(home->store, clerk, NOON_MS + 1000, NULL));
    assert_false(hd_key_revoke(home->store, clerk, &clerk->identity, home->admin.key_id.text,
                               NOON_MS, &error));
    assert_error(&error, HD_ERROR_NOT_FOUND, "has no key");
}

static void the_oldest_of_the_ended_keys_are_forgotten(void **state) {
    Home *home = *state;
    const HdActor *clerk = &home->clerk.actor;
    HdId ids[HD_KEYS_MAX_ENDED + 2];
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        ids[i] = home_add_key(home, &home->clerk, (HdKeyOptions){0}).actor.key_id;
        assert_true(
            hd_key_revoke(home->store, clerk, &clerk->identity, ids[i].text, NOON_MS, NULL));
    }
    HdIdentity owner;
    assert_false(hd_key_owner(home->store, ids[0].text, &owner));
    assert_true(hd_key_owner(home->store, ids[1].text, &owner));
    assert_true(hd_key_owner(home->store, clerk->key_id.text, &owner));
}

static void keys_are_limited_and_listed_without_secrets(void **state) {
    Home *home = *state;
    const HdActor *clerk = &home->clerk.actor;
    Member last = {0};
    for (int i = 1; i < HD_KEYS_MAX; i++) {
        last = home_add_key(home, &home->clerk, (HdKeyOptions){0});
    }
    GError *error = NULL;
    HdNewKey key;
    assert_false(hd_key_create(home->store, clerk, &clerk->identity, (HdKeyOptions){0}, NOON_MS,
                               &key, &error));
    assert_error(&error, HD_ERROR_QUOTA_EXCEEDED, "revoke one");

    g_autoptr(json_t) first = hd_key_list(home->store, &clerk->identity, HD_KEYS_MAX - 1, NULL);
    g_autoptr(json_t) second = hd_key_list(home->store, &clerk->identity, HD_KEYS_MAX,
                                           json_string_value(json_object_get(first, "next")));
    const char *id;
    assert_int_equal(
        json_unpack(second, "{s:[{s:s}!], s:n}", "items", "access_key_id", &id, "next"), 0);
    assert_string_equal(id, last.actor.key_id.text);
    g_autofree char *text = hd_json_dump(second);
    assert_null(strstr(text, last.key.token));
    assert_null(strstr(text, last.key.secret_access_key));

    g_autoptr(json_t) shown = hd_new_key_to_json(&last.key, &clerk->identity);
    assert_string_equal(json_string_value(json_object_get(shown, "token")), last.key.token);
    assert_string_equal(json_string_value(json_object_get(shown, "name")), "clerk");
}

static void permissions_are_read_by_name(void **state) {
    HdPermissions permissions = 0;
    g_autoptr(json_t) all = json_pack("{s:o}", "permissions", hd_permissions_to_json(0x2ff));
    assert_true(hd_permissions_read(all, &permissions, NULL));
    assert_int_equal(permissions, HD_PERMISSIONS_ALL);
    for (const char *const *bad = HD_STRINGS("[]", "[\"wheel\"]", "[1]", "\"view\""); *bad; bad++) {
        g_autoptr(json_t) object =
            json_pack("{s:o}", "permissions", json_loads(*bad, JSON_DECODE_ANY, NULL));
        GError *error = NULL;
        assert_false(hd_permissions_read(object, &permissions, &error));
        assert_error(&error, HD_ERROR_INVALID_REQUEST, "view, act, exec");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        home_test(a_token_names_its_actor),
        home_test(a_key_grants_no_more_and_no_longer_than_it_holds),
        home_test(expiry_and_revocation_end_one_key_only),
        home_test(keys_are_limited_and_listed_without_secrets),
        home_test(the_oldest_of_the_ended_keys_are_forgotten),
        cmocka_unit_test(permissions_are_read_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
