#include "common/file.h"
#include "identity/vault.h"
#include "tests/unit/identity/home.h"

#include <sys/stat.h>

static bool reopen(Home *home, GError **error) {
    g_clear_pointer(&home->store, hd_identity_store_free);
    home->store = hd_identity_store_open(home->database, home->path, NOON_MS, error);
    return home->store != NULL;
}

static void secret_files_are_private_and_survive_a_restart(void **state) {
    Home *home = *state;
    for (const char *const *name = HD_STRINGS("admin.token", "master.key"); *name; name++) {
        g_autofree char *path = g_build_filename(home->path, *name, NULL);
        struct stat status;
        assert_int_equal(stat(path, &status), 0);
        assert_int_equal(status.st_mode & 0777, 0600);
    }
    g_autofree char *before = home_admin_token(home);
    assert_true(reopen(home, NULL));
    g_autofree char *after = home_admin_token(home);
    assert_string_equal(before, after);
    assert_true(hd_actor_check(home->store, &home->admin, NOON_MS, NULL));
}

static void deleting_the_admin_token_replaces_it(void **state) {
    Home *home = *state;
    g_autofree char *path = g_build_filename(home->path, "admin.token", NULL);
    assert_true(hd_file_remove(path, NULL));
    assert_true(reopen(home, NULL));
    GError *error = NULL;
    assert_false(hd_actor_check(home->store, &home->admin, NOON_MS, &error));
    assert_error(&error, HD_ERROR_UNAUTHENTICATED, "revoked");
    g_autofree char *token = home_admin_token(home);
    assert_true(hd_actor_from_token(home->store, token, NOON_MS, &home->admin, NULL));
    assert_true(hd_actor_check(home->store, &home->clerk.actor, NOON_MS, NULL));
}

static void a_lost_or_wrong_master_key_stops_the_start(void **state) {
    Home *home = *state;
    g_autofree char *path = g_build_filename(home->path, "master.key", NULL);
    GError *error = NULL;
    assert_true(hd_file_remove(path, NULL));
    assert_false(reopen(home, &error));
    assert_error(&error, HD_ERROR_DAMAGED, "is missing");
    g_autofree char *other = hd_cipher_key_format(&(HdCipherKey){{1}});
    assert_true(g_file_set_contents(path, other, -1, NULL));
    assert_false(reopen(home, &error));
    assert_error(&error, HD_ERROR_DAMAGED, "another home's");
    assert_true(g_file_set_contents(path, "short", -1, NULL));
    assert_false(reopen(home, &error));
    assert_error(&error, HD_ERROR_DAMAGED, "is damaged");
}

static void the_database_holds_no_token_or_secret(void **state) {
    Home *home = *state;
    g_autofree char *path = g_build_filename(home->path, "copy.db", NULL);
    assert_true(hd_database_run(home->database, NULL, "VACUUM INTO ?", "s", path));
    g_autoptr(GBytes) copy = hd_file_read(path, 1 << 20, NULL);
    size_t size;
    const void *data = g_bytes_get_data(copy, &size);
    const HdNewKey *key = &home->clerk.key;
    assert_non_null(memmem(data, size, key->key.id.text, strlen(key->key.id.text)));
    assert_null(memmem(data, size, key->token, strlen(key->token)));
    assert_null(memmem(data, size, key->secret_access_key, strlen(key->secret_access_key)));
}

static void sealed_data_opens_only_with_its_key_and_context(void **state) {
    Home *home = *state;
    HdCipherKey own;
    HdCipherKey other;
    assert_true(
        hd_vault_load_data_key(home->store, home->clerk.actor.identity.id.text, &own, NULL));
    assert_true(hd_vault_load_data_key(home->store, home->admin.identity.id.text, &other, NULL));
    g_autoptr(GBytes) sealed = hd_vault_seal(&own, "a note", "4711", 4);
    g_autoptr(GBytes) plain = hd_vault_open(&own, "a note", sealed, NULL);
    assert_string_equal(g_bytes_get_data(plain, NULL), "4711");
    assert_null(hd_vault_open(&own, "another note", sealed, NULL));
    assert_null(hd_vault_open(&other, "a note", sealed, NULL));
}

static void removal_takes_the_directory_and_the_keys(void **state) {
    Home *home = *state;
    const HdIdentity *clerk = &home->clerk.actor.identity;
    g_autofree char *directory = hd_identity_directory(home->store, clerk->id.text);
    assert_true(g_file_test(directory, G_FILE_TEST_IS_DIR));
    assert_true(hd_identity_remove(home->store, clerk, NULL));
    assert_false(g_file_test(directory, G_FILE_TEST_EXISTS));
    assert_false(hd_actor_check(home->store, &home->clerk.actor, NOON_MS, NULL));
    assert_false(hd_identity_remove(home->store, &home->admin.identity, NULL));
    Member again = home_enrol(home, HD_IDENTITY_AGENT, "clerk", 0);
    assert_string_not_equal(again.actor.identity.id.text, clerk->id.text);
}

static void a_refused_enrolment_leaves_nothing(void **state) {
    Home *home = *state;
    static const struct {
        const char *name;
        int64_t expires_ms;
        HdErrorCode code;
        const char *words;
    } cases[] = {
        {"clerk", 0, HD_ERROR_CONFLICT, "taken by an agent"},
        {"admin", 0, HD_ERROR_CONFLICT, "taken"},
        {"../x", 0, HD_ERROR_INVALID_REQUEST, "not valid"},
        {"late", NOON_MS, HD_ERROR_INVALID_REQUEST, "future"},
    };
    HdIdentity identity;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        HdNewKey key;
        assert_false(hd_key_enrol(home->store, &home->admin, HD_IDENTITY_OPERATOR, cases[i].name,
                                  (HdKeyOptions){0, cases[i].expires_ms}, NOON_MS, &identity, &key,
                                  &error));
        assert_error(&error, cases[i].code, cases[i].words);
    }
    assert_false(hd_identity_find(home->store, HD_IDENTITY_OPERATOR, "late", &identity, NULL));
    g_autofree char *parent = g_build_filename(home->path, "identities", NULL);
    g_auto(GStrv) directories = hd_directory_list(parent);
    assert_int_equal(g_strv_length(directories), 2);
}

static void identities_are_listed_in_pages_by_kind(void **state) {
    Home *home = *state;
    home_enrol(home, HD_IDENTITY_AGENT, "auditor", 0);
    home_enrol(home, HD_IDENTITY_AGENT, "buyer", 0);
    home_enrol(home, HD_IDENTITY_OPERATOR, "dana", 0);
    g_autoptr(json_t) first = hd_identity_list(home->store, HD_IDENTITY_AGENT, 2, NULL);
    assert_int_equal(json_array_size(json_object_get(first, "items")), 2);
    const char *next = json_string_value(json_object_get(first, "next"));
    g_autoptr(json_t) second = hd_identity_list(home->store, HD_IDENTITY_AGENT, 1, next);
    const char *name;
    assert_int_equal(json_unpack(second, "{s:[{s:s}!], s:n}", "items", "name", &name, "next"), 0);
    assert_string_equal(name, "clerk");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        home_test(secret_files_are_private_and_survive_a_restart),
        home_test(deleting_the_admin_token_replaces_it),
        home_test(a_lost_or_wrong_master_key_stops_the_start),
        home_test(the_database_holds_no_token_or_secret),
        home_test(sealed_data_opens_only_with_its_key_and_context),
        home_test(removal_takes_the_directory_and_the_keys),
        home_test(a_refused_enrolment_leaves_nothing),
        home_test(identities_are_listed_in_pages_by_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
