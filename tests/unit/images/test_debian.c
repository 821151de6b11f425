#include "images/debian.h"
#include "tests/unit/unit.h"

#define SIGNED "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "

static void the_default_is_debians_public_archive_with_its_updates(void **state) {
    g_autofree char *sources = hd_debian_sources(&(HdMirrors){0}, "trixie", NULL);
    assert_non_null(strstr(sources, SIGNED "http://deb.debian.org/debian trixie main contrib"));
    assert_non_null(strstr(sources, SIGNED "http://deb.debian.org/debian trixie-updates main"));
    assert_non_null(
        strstr(sources, SIGNED "http://deb.debian.org/debian-security trixie-security"));
}

static void security_updates_follow_the_mirror_unless_they_have_their_own(void **state) {
    g_autofree char *one =
        hd_debian_sources(&(HdMirrors){"https://[::1]:8/apt/debian//"}, "trixie", NULL);
    assert_non_null(strstr(one, " https://[::1]:8/apt/debian-security trixie-security "));
    g_autofree char *two =
        hd_debian_sources(&(HdMirrors){"http://a.invalid", "http://b.invalid/s"}, "trixie", NULL);
    assert_non_null(strstr(two, " http://a.invalid trixie "));
    assert_non_null(strstr(two, " http://b.invalid/s trixie-security "));
}

static void a_mirror_cannot_add_to_the_sources(void **state) {
    static const char *const bad[] = {
        "",
        "a.invalid/debian",
        "http://",
        "http:///",
        "file:///srv",
        "http://a.invalid/x sid",
        "http://a.invalid/x\n",
        "http://a.invalid/#",
        "[trusted=yes] http://a.invalid",
        "http://me:hunter2@a.invalid/",
        "http://a.invalid/\xff",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        GError *error = NULL;
        assert_null(hd_debian_sources(&(HdMirrors){bad[i]}, "trixie", &error));
        assert_null(strstr(error->message, "hunter2"));
        assert_error(&error, HD_ERROR_INVALID_REQUEST, "--mirror takes");
        assert_null(hd_debian_sources(&(HdMirrors){NULL, bad[i]}, "trixie", &error));
        assert_error(&error, HD_ERROR_INVALID_REQUEST, "--security-mirror takes");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_is_debians_public_archive_with_its_updates),
        cmocka_unit_test(security_updates_follow_the_mirror_unless_they_have_their_own),
        cmocka_unit_test(a_mirror_cannot_add_to_the_sources),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
