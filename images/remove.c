#include "images/remove.h"

#include "common/file.h"
#include "common/id.h"
#include "common/task.h"
#include "images/homes.h"
#include "images/store.h"

#include <stdio.h>
#include <unistd.h>

GPtrArray *hd_image_list_versions(const char *images_dir) {
    GPtrArray *images = g_ptr_array_new_with_free_func((GDestroyNotify)hd_image_free);
    g_auto(GStrv) names = hd_directory_list(images_dir);
    for (char **name = names; *name; name++) {
        g_autofree char *parent = g_build_filename(images_dir, *name, NULL);
        g_auto(GStrv) versions = hd_directory_list(parent);
        for (char **version = versions; *version; version++) {
            HdImage *image = hd_image_open(images_dir, *name, *version, NULL);
            if (image) {
                g_ptr_array_add(images, image);
            }
        }
    }
    return images;
}

HD_WAITS int hd_image_begin_removal(const char *images_dir, GError **error) {
    return hd_store_lock(images_dir, NULL, NULL, error);
}

bool hd_image_withdraw(const char *images_dir, const HdImage *image, GError **error) {
    g_autofree char *scratch = hd_store_scratch_path(images_dir);
    g_autofree char *target = g_build_filename(scratch, hd_id_new("old").text, NULL);
    g_autofree char *parent = g_path_get_dirname(image->directory);
    g_autofree char *pointer = g_build_filename(parent, "current", NULL);
    if (!hd_image_homes_check_alone(images_dir, error) || !hd_directory_make(scratch, error) ||
        (hd_image_is_current(images_dir, image) && !hd_file_remove(pointer, error))) {
        return false;
    }
    if (rename(image->directory, target) < 0) {
        return hd_fail_errno(error, "cannot remove %s", image->directory);
    }
    rmdir(parent); /* if that was its last version */
    return true;
}

static void remove_tree(void *path) {
    hd_file_remove(path, NULL);
}

HD_WAITS void hd_image_finish_removal(const char *images_dir) {
    g_autofree char *scratch = hd_store_scratch_path(images_dir);
    hd_task_offload(remove_tree, scratch);
}
