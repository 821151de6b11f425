#include "images/image.h"

#include "common/file.h"
#include "common/id.h"
#include "images/store.h"

#include <string.h>

#define MAX_DESCRIPTION_BYTES 65536

void hd_image_free(HdImage *image) {
    if (!image) {
        return;
    }
    g_free(image->name);
    g_free(image->version);
    g_free(image->directory);
    g_free(image->disk_path);
    g_free(image->keyboard);
    g_free(image);
}

/* NULL if there is none. */
static char *read_current(const char *images_dir, const char *name) {
    g_autofree char *path = g_build_filename(images_dir, name, "current", NULL);
    g_autoptr(GBytes) bytes = hd_file_read(path, HD_IMAGE_VERSION_DIGITS + 1, NULL);
    if (!bytes || g_bytes_get_size(bytes) == 0) {
        return NULL;
    }
    g_autofree char *version = g_strchomp(g_strdup(g_bytes_get_data(bytes, NULL)));
    return hd_store_is_version(version) ? g_steal_pointer(&version) : NULL;
}

static bool read_count(const json_t *json, const char *key, int64_t max, int64_t *value,
                       GError **error) {
    return hd_json_require(json, key, error) && hd_json_read_int(json, key, 1, max, value, error);
}

static bool read_int(const json_t *json, const char *key, int *value, GError **error) {
    int64_t wide = 0;
    bool ok = read_count(json, key, G_MAXINT, &wide, error);
    *value = (int)wide;
    return ok;
}

static bool says(const json_t *json, const char *key, const char *text) {
    return g_strcmp0(json_string_value(json_object_get(json, key)), text) == 0;
}

static bool read_description(HdImage *image, const char *path, GError **error) {
    g_autoptr(GBytes) bytes = hd_file_read(path, MAX_DESCRIPTION_BYTES, error);
    if (!bytes) {
        return false;
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) json =
        hd_json_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &cause);
    int format = 0;
    if (json && read_int(json, "format", &format, &cause) && format != HD_IMAGE_FORMAT) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "%s was written by a later release of Hotdesk; upgrade this one", path);
    }
    const char *keyboard = NULL;
    if (cause || !hd_json_require(json, "keyboard", &cause) ||
        !hd_json_read_string(json, "keyboard", 128, &keyboard, &cause) ||
        !read_int(json, "screen_width", &image->screen_width, &cause) ||
        !read_int(json, "screen_height", &image->screen_height, &cause) ||
        !read_int(json, "memory_mib", &image->memory_mib, &cause) ||
        !read_int(json, "cpus", &image->cpus, &cause) ||
        !read_count(json, "disk_bytes", INT64_MAX, &image->disk_bytes, &cause) ||
        !read_count(json, "created_ms", INT64_MAX, &image->created_ms, &cause)) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "%s is damaged (%s); remove its directory and build the image again", path,
                       cause ? cause->message : "unreadable");
    }
    image->keyboard = g_strdup(keyboard);
    image->profile =
        says(json, "hardware", "compatible") ? HD_PROFILE_COMPATIBLE : HD_PROFILE_VIRTIO;
    image->firmware = says(json, "firmware", "uefi") ? HD_FIRMWARE_UEFI : HD_FIRMWARE_BIOS;
    image->has_secure_boot = json_is_true(json_object_get(json, "secure_boot"));
    image->has_tpm = json_is_true(json_object_get(json, "tpm"));
    return true;
}

static void report_missing(const char *images_dir, const char *name, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GPtrArray) images = hd_image_list(images_dir);
    for (guint i = 0; i < images->len; i++) {
        const HdImage *image = images->pdata[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", image->name);
    }
    hd_error_set(error, HD_ERROR_IMAGE_NOT_FOUND,
                 "there is no image '%s'; build it with `hotdesk image build %s` or, if it was "
                 "committed, have it granted. Images that exist: %s",
                 name, g_str_equal(name, "desktop") ? name : "RECIPE",
                 images->len ? names->str : "none");
}

static HdImage *open_version(const char *images_dir, const char *name, const char *version,
                             GError **error) {
    g_autoptr(HdImage) image = g_new0(HdImage, 1);
    g_autofree char *directory = g_build_filename(images_dir, name, version, NULL);
    image->name = g_strdup(name);
    image->version = g_strdup(version);
    image->directory = g_canonicalize_filename(directory, NULL);
    image->disk_path = g_build_filename(image->directory, HD_IMAGE_DISK_FILE, NULL);
    if (!hd_store_is_version(version) || !g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        hd_error_set(error, HD_ERROR_IMAGE_NOT_FOUND,
                     "the image '%s' has no version '%s'; use the images directory that holds it, "
                     "or make a new version with `hotdesk image build RECIPE`",
                     name, version);
        return NULL;
    }
    g_autofree char *path = g_build_filename(directory, HD_IMAGE_DESCRIPTION_FILE, NULL);
    return read_description(image, path, error) ? g_steal_pointer(&image) : NULL;
}

HdImage *hd_image_open(const char *images_dir, const char *name, const char *version,
                       GError **error) {
    if (!hd_name_check(name, "image name", error)) {
        return NULL;
    }
    g_autofree char *chosen = version ? g_strdup(version) : read_current(images_dir, name);
    if (!chosen) {
        report_missing(images_dir, name, error);
        return NULL;
    }
    return open_version(images_dir, name, chosen, error);
}

GPtrArray *hd_image_list(const char *images_dir) {
    GPtrArray *images = g_ptr_array_new_with_free_func((GDestroyNotify)hd_image_free);
    g_auto(GStrv) names = hd_directory_list(images_dir);
    for (char **name = names; *name; name++) {
        g_autofree char *version = read_current(images_dir, *name);
        HdImage *image = version ? open_version(images_dir, *name, version, NULL) : NULL;
        if (image) {
            g_ptr_array_add(images, image);
        }
    }
    return images;
}

bool hd_image_is_current(const char *images_dir, const HdImage *image) {
    g_autofree char *version = read_current(images_dir, image->name);
    return g_strcmp0(version, image->version) == 0;
}

char *hd_image_template_directory(const HdImage *image, HdAccel accel, GError **error) {
    g_autofree char *path = hd_store_template_path(image->directory, accel);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        hd_error_set(error, HD_ERROR_IMAGE_NOT_FOUND,
                     "the image '%s' has no template for %s; add one with `hotdesk image %s "
                     "--accel %s`",
                     image->name, hd_accel_name(accel),
                     image->profile == HD_PROFILE_VIRTIO ? "build RECIPE" : "import NAME FILE",
                     hd_accel_name(accel));
        return NULL;
    }
    return g_steal_pointer(&path);
}

json_t *hd_image_to_json(const HdImage *image) {
    json_t *accels = json_array();
    for (HdAccel accel = HD_ACCEL_TCG; image->directory && accel <= HD_ACCEL_KVM; accel++) {
        g_autofree char *directory = hd_image_template_directory(image, accel, NULL);
        if (directory) {
            json_array_append_new(accels, json_string(hd_accel_name(accel)));
        }
    }
    return json_pack(
        "{s:s, s:s, s:s, s:n, s:o, s:s, s:s, s:b, s:b, s:{s:i, s:i}, s:s, s:i, s:i, s:I, s:o}",
        "name", image->name, "version", image->version, "kind",
        image->profile == HD_PROFILE_VIRTIO ? "built" : "imported", "identity", "accels", accels,
        "hardware", hd_profile_name(image->profile), "firmware", hd_firmware_name(image->firmware),
        "secure_boot", image->has_secure_boot, "tpm", image->has_tpm, "screen", "width",
        image->screen_width, "height", image->screen_height, "keyboard", image->keyboard,
        "memory_mib", image->memory_mib, "cpus", image->cpus, "disk_bytes",
        (json_int_t)image->disk_bytes, "created_at", hd_json_time(image->created_ms));
}
