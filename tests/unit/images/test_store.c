#include "common/file.h"
#include "images/homes.h"
#include "images/remove.h"
#include "images/store.h"
#include "tests/unit/images/scratch.h"

#include <unistd.h>

#define OLD "0123456789abcdef"
#define NEW "fedcba9876543210"

static void publish(char *name, char *version, int memory_mib) {
    const HdImage image = {
        .name = name,
        .version = version,
        .keyboard = "fr",
        .screen_width = 800,
        .screen_height = 600,
        .memory_mib = memory_mib,
        .cpus = 2,
        .disk_bytes = 16LL << 30,
        .created_ms = 1,
    };
    g_autofree char *directory = g_build_filename("images", name, version, NULL);
    assert_true(hd_directory_make("staged/template-tcg", NULL));
    assert_true(hd_store_describe("staged", &image, NULL));
    assert_true(hd_store_publish("staged", directory, NULL));
    assert_true(hd_store_set_current("images", &image, NULL));
}

static void an_old_version_outlives_a_rebuild(void **state) {
    publish("erp", OLD, 512);
    publish("erp", NEW, 2048);
    g_autoptr(HdImage) current = hd_image_open("images", "erp", NULL, NULL);
    g_autoptr(HdImage) old = hd_image_open("images", "erp", OLD, NULL);
    assert_string_equal(current->version, NEW);
    assert_int_equal(current->memory_mib, 2048);
    assert_int_equal(old->memory_mib, 512);
    assert_string_equal(old->keyboard, "fr");
    assert_int_equal(old->disk_bytes, 16LL << 30);
    assert_true(g_path_is_absolute(old->disk_path));
}

static void what_is_missing_comes_with_the_way_out(void **state) {
    GError *error = NULL;
    assert_null(hd_image_open("images", "desktop", NULL, &error));
    assert_error(&error, HD_ERROR_IMAGE_NOT_FOUND, "`hotdesk image build desktop`");
    publish("wine", OLD, 512);
    publish("erp", OLD, 512);
    assert_null(hd_image_open("images", "epr", NULL, &error));
    assert_error(&error, HD_ERROR_IMAGE_NOT_FOUND, "exist: erp, wine");
    assert_null(hd_image_open("images", "erp", "../wine/" OLD, &error));
    assert_error(&error, HD_ERROR_IMAGE_NOT_FOUND, "has no version");
    assert_null(hd_image_open("images", "../images/erp", NULL, &error));
    assert_error(&error, HD_ERROR_INVALID_REQUEST, "image name");

    g_autoptr(HdImage) image = hd_image_open("images", "erp", NULL, NULL);
    g_autofree char *template = hd_image_template_directory(image, HD_ACCEL_TCG, NULL);
    assert_true(g_str_has_suffix(template, OLD "/template-tcg"));
    assert_null(hd_image_template_directory(image, HD_ACCEL_KVM, &error));
    assert_error(&error, HD_ERROR_IMAGE_NOT_FOUND, "--accel kvm");
}

static void an_unreadable_image_is_refused_and_not_listed(void **state) {
    GError *error = NULL;
    publish("erp", OLD, 512);
    publish("wine", OLD, 512);
    scratch_write("images/erp/" OLD "/image.json", "{\"format\": 2}");
    assert_null(hd_image_open("images", "erp", NULL, &error));
    assert_error(&error, HD_ERROR_INCOMPATIBLE, "later release");
    scratch_write("images/erp/" OLD "/image.json", "{\"format\": 1}");
    assert_null(hd_image_open("images", "erp", NULL, &error));
    assert_error(&error, HD_ERROR_DAMAGED, "keyboard");
    g_autoptr(GPtrArray) images = hd_image_list("images");
    assert_int_equal(images->len, 1);
}

static void no_version_is_removed_while_another_home_is_there(void **state) {
    publish("erp", OLD, 512);
    assert_true(hd_directory_make("ours", NULL) && hd_directory_make("theirs", NULL));
    assert_int_equal(symlink("ours", "link"), 0);
    hd_image_homes_add("images", "ours");
    hd_image_homes_add("images", "link");
    hd_image_homes_add("images", "theirs");
    g_autoptr(HdImage) image = hd_image_open("images", "erp", NULL, NULL);
    GError *error = NULL;
    assert_false(hd_image_withdraw("images", image, &error));
    assert_error(&error, HD_ERROR_CONFLICT, "2 homes share");
    assert_true(hd_image_is_current("images", image));
    assert_true(g_file_test(image->directory, G_FILE_TEST_IS_DIR));

    assert_true(hd_file_remove("theirs", NULL));
    assert_true(hd_image_withdraw("images", image, NULL));
    assert_false(g_file_test(image->directory, G_FILE_TEST_EXISTS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_old_version_outlives_a_rebuild),
        SCRATCH_TEST(what_is_missing_comes_with_the_way_out),
        SCRATCH_TEST(an_unreadable_image_is_refused_and_not_listed),
        SCRATCH_TEST(no_version_is_removed_while_another_home_is_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
