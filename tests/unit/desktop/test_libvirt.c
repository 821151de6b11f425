#include "common/file.h"
#include "desktop/launcher/libvirt_connection.h"
#include "desktop/launcher/libvirt_directory.h"
#include "tests/unit/desktop/saved_text.h"

#include <sys/stat.h>
#include <unistd.h>

static HdHardware computer(HdAccel accel) {
    return hd_hardware_new(accel, 1024, 2, 16LL << 30);
}

static char *describe(const char *home, HdHardware hardware, const HdLibvirtAccount *account) {
    return hd_libvirt_domain_xml(
        &(HdLibvirtDomain){home, "/scratch/hotdesk-qemu", "/scratch/mch_example", account},
        &(HdLaunch){.machine_id = "mch_example", .hardware = &hardware, .incoming = true});
}

static void a_domain_of_the_default_user(void **state) {
    g_autofree char *old = describe("/srv/hotdesk", on_list_1(computer(HD_ACCEL_TCG)), NULL);
    assert_saved("tcg-session.xml", old);
    g_autofree char *xml = describe("/srv/hotdesk", on_list_2(computer(HD_ACCEL_TCG)), NULL);
    assert_saved("2-tcg-session.xml", xml);
}

static void a_domain_of_the_system_daemon_names_its_user(void **state) {
    const HdLibvirtAccount account = {1000, 104};
    HdHardware hardware = computer(HD_ACCEL_KVM);
    g_autofree char *old = describe("/srv/hotdesk", on_list_1(hardware), &account);
    assert_saved("kvm-system.xml", old);
    hardware.cpu = (HdCpu){"EPYC-v1", false, "AuthenticAMD", "ibpb=on"};
    g_autofree char *xml = describe("/srv/hotdesk", on_list_2(hardware), &account);
    assert_saved("2-kvm-system.xml", xml);
}

static void a_strange_home_stays_text(void **state) {
    g_autofree char *xml = describe("/a</title>&'\n\x01\xff", computer(HD_ACCEL_TCG), NULL);
    assert_non_null(strstr(xml, "<title>Hotdesk in /a&lt;/title&gt;&amp;&apos;??\uFFFD</title>\n"));
}

static void homes_name_their_domains_apart(void **state) {
    g_autofree char *one = hd_libvirt_domain_name("/srv/one", "mch_example");
    g_autofree char *other = hd_libvirt_domain_name("/srv/other", "mch_example");
    assert_string_not_equal(one, other);
}

static void local_uris_are_accepted(void **state) {
    assert_true(hd_libvirt_check_uri("qemu:///system", NULL));
    assert_true(hd_libvirt_check_uri("qemu:///session", NULL));
    assert_true(hd_libvirt_check_uri("qemu+unix:///session?socket=/scratch/socket", NULL));
}

static void other_uris_are_refused(void **state) {
    static const char *const refusals[][2] = {
        {"qemu+ssh://root@host.example/system", "is remote"},
        {"qemu://host.example/system", "is remote"},
        {"qemu+tcp:///system", "no local QEMU driver"},
        {"qemu+ext:///system?command=/bin/true", "no local QEMU driver"},
        {"qemu:///embed?root=/scratch", "give none for the embedded driver"},
        {"xen:///system", "no local QEMU driver"},
        {"system", "no local QEMU driver"},
        {"qemu:///%zz", "no local QEMU driver"},
        {"", "no local QEMU driver"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        GError *error = NULL;
        assert_false(hd_libvirt_check_uri(refusals[i][0], &error));
        assert_error(&error, HD_ERROR_INVALID_REQUEST, refusals[i][1]);
    }
}

static void a_home_keeps_its_directory_and_a_copy_gets_another(void **state) {
    g_autofree char *home = g_dir_make_tmp(NULL, NULL);
    g_autofree char *copy = g_dir_make_tmp(NULL, NULL);
    g_autofree char *link = g_build_filename(copy, "libvirt", NULL);
    mode_t mask = umask(077);
    g_autofree char *first = hd_libvirt_directory_open(home, NULL);
    g_autofree char *again = hd_libvirt_directory_open(home, NULL);
    umask(mask);
    assert_string_equal(first, again);
    g_autofree char *wrapper = g_build_filename(first, HD_LIBVIRT_WRAPPER_NAME, NULL);
    struct stat status;
    assert_int_equal(stat(wrapper, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0755);

    assert_int_equal(symlink(first, link), 0);
    g_autofree char *other = hd_libvirt_directory_open(copy, NULL);
    assert_string_not_equal(first, other);

    hd_libvirt_directory_remove(home, first);
    hd_libvirt_directory_remove(copy, other);
    assert_false(g_file_test(first, G_FILE_TEST_EXISTS));
    assert_int_equal(rmdir(home), 0);
    assert_int_equal(rmdir(copy), 0);
}

static void a_link_put_in_place_of_the_directory_is_not_followed(void **state) {
    g_autofree char *home = g_dir_make_tmp(NULL, NULL);
    g_autofree char *first = hd_libvirt_directory_open(home, NULL);
    assert_true(hd_file_remove(first, NULL));
    assert_int_equal(symlink(home, first), 0);
    g_autofree char *second = hd_libvirt_directory_open(home, NULL);
    assert_string_not_equal(first, second);
    unlink(first);
    hd_libvirt_directory_remove(home, second);
    assert_int_equal(rmdir(home), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_domain_of_the_default_user),
        cmocka_unit_test(a_domain_of_the_system_daemon_names_its_user),
        cmocka_unit_test(a_strange_home_stays_text),
        cmocka_unit_test(homes_name_their_domains_apart),
        cmocka_unit_test(local_uris_are_accepted),
        cmocka_unit_test(other_uris_are_refused),
        cmocka_unit_test(a_home_keeps_its_directory_and_a_copy_gets_another),
        cmocka_unit_test(a_link_put_in_place_of_the_directory_is_not_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
