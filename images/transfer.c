#include "images/transfer.h"

#include "common/file.h"
#include "common/task.h"
#include "images/store.h"
#include "snapshots/files.h"
#include "snapshots/layer_check.h"
#include "snapshots/template.h"

#include <fcntl.h>
#include <gio/gio.h>

static void list_directory(const char *directory, const char *prefix, json_t *files) {
    g_auto(GStrv) names = hd_directory_list(directory);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        g_autofree char *entry = g_build_filename(prefix, *name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            json_object_set_new(files, entry, json_string_nocheck(path));
        }
    }
}

bool hd_image_list_files(const HdImage *image, HdAccel accel, const char *prefix, json_t *files,
                         GError **error) {
    g_autofree char *template = hd_image_template_directory(image, accel, error);
    g_autofree char *template_prefix = hd_store_template_path(prefix, accel);
    if (template) {
        list_directory(image->directory, prefix, files);
        list_directory(template, template_prefix, files);
    }
    return template != NULL;
}

HdImage *hd_image_find_build(const char *images_dir, const char *name, HdAccel accel,
                             const char *template_id) {
    g_autofree char *parent = g_build_filename(images_dir, name, NULL);
    g_auto(GStrv) versions = hd_directory_list(parent);
    for (char **version = versions; *version; version++) {
        g_autoptr(HdImage) image = hd_image_open(images_dir, name, *version, NULL);
        g_autofree char *template = image ? hd_store_template_path(image->directory, accel) : NULL;
        if (template && hd_files_bytes(template, template_id) > 0) {
            return g_steal_pointer(&image);
        }
    }
    return NULL;
}

typedef struct {
    const char *source;
    const char *staged;
    const char *target;
    HdAccel accel;
    const char *template_id;
    GError **error;
    bool ok;
} Arrival;

static bool check(const Arrival *arrival, GError **error) {
    g_autofree char *disk = g_build_filename(arrival->source, HD_IMAGE_DISK_FILE, NULL);
    g_autofree char *directory = hd_store_template_path(arrival->source, arrival->accel);
    hd_autofd int fd = open(disk, O_RDONLY | O_CLOEXEC);
    g_autoptr(HdTemplate) template = fd < 0 ? NULL : hd_template_open(disk, directory, NULL);
    return ((template && g_str_equal(template->state->id.text, arrival->template_id)) ||
            hd_fail(error, HD_ERROR_DAMAGED,
                    "the image in the archive is not whole, or is not the snapshot's")) &&
           hd_layer_check_alone(fd, "the image's disk", error);
}

/* The store may be on another file system. */
static bool move_files(const char *from, const char *to, GError **error) {
    g_autoptr(json_t) files = json_object();
    list_directory(from, to, files);
    bool ok = hd_directory_make(to, error);
    const char *target_path;
    const json_t *source_path;
    json_object_foreach (files, target_path, source_path) {
        g_autoptr(GFile) source = g_file_new_for_path(json_string_value(source_path));
        g_autoptr(GFile) target = g_file_new_for_path(target_path);
        ok = ok && g_file_move(source, target, G_FILE_COPY_NONE, NULL, NULL, NULL, error);
    }
    return ok && hd_files_sync(to, error);
}

static void publish(void *data) {
    Arrival *arrival = data;
    GError **error = arrival->error;
    g_autofree char *template = hd_store_template_path(arrival->source, arrival->accel);
    g_autofree char *staged_template = hd_store_template_path(arrival->staged, arrival->accel);
    arrival->ok = check(arrival, error) && hd_file_remove(arrival->staged, error) &&
                  move_files(template, staged_template, error) &&
                  move_files(arrival->source, arrival->staged, error) &&
                  hd_store_publish(arrival->staged, arrival->target, error);
    hd_file_remove(arrival->staged, NULL);
}

static char *choose_version(const char *images_dir, const char *name, const char *wanted,
                            const char *template_id) {
    g_autofree char *path = g_build_filename(images_dir, name, wanted, NULL);
    if (wanted && hd_store_is_version(wanted) && !g_file_test(path, G_FILE_TEST_EXISTS)) {
        return g_strdup(wanted);
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, template_id, -1);
    return g_strndup(digest, HD_IMAGE_VERSION_DIGITS);
}

HD_WAITS HdImage *hd_image_add_build(const char *images_dir, const char *name, const char *wanted,
                                     HdAccel accel, const char *template_id, const char *source,
                                     GError **error) {
    hd_autofd int lock = hd_name_check(name, "image name", error)
                             ? hd_store_lock(images_dir, NULL, NULL, error)
                             : -1;
    if (lock < 0) {
        return NULL;
    }
    /* Another home may have added it while this one waited for the lock. */
    HdImage *present = hd_image_find_build(images_dir, name, accel, template_id);
    if (present) {
        return present;
    }
    g_autofree char *version = choose_version(images_dir, name, wanted, template_id);
    g_autofree char *staged = hd_store_scratch_path(images_dir);
    g_autofree char *target = g_build_filename(images_dir, name, version, NULL);
    Arrival arrival = {source, staged, target, accel, template_id, error, true};
    if (!g_file_test(target, G_FILE_TEST_IS_DIR)) {
        hd_task_offload(publish, &arrival);
    }
    return arrival.ok ? hd_image_open(images_dir, name, version, error) : NULL;
}
