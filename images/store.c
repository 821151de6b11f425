#include "images/store.h"

#include "common/file.h"
#include "common/task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#define LOCK_POLL_MS 100

bool hd_store_is_version(const char *text) {
    return strlen(text) == HD_IMAGE_VERSION_DIGITS &&
           strspn(text, "0123456789abcdef") == HD_IMAGE_VERSION_DIGITS;
}

char *hd_store_scratch_path(const char *images_dir) {
    return g_build_filename(images_dir, HD_STORE_BUILD_AREA, "work", "import", NULL);
}

char *hd_store_template_path(const char *directory, HdAccel accel) {
    return g_strdup_printf("%s/template-%s", directory, hd_accel_name(accel));
}

bool hd_store_describe(const char *directory, const HdImage *image, GError **error) {
    g_autoptr(json_t) json = json_pack(
        "{si ss si si si si sI sI ss ss sb sb}", "format", HD_IMAGE_FORMAT, "keyboard",
        image->keyboard, "screen_width", image->screen_width, "screen_height", image->screen_height,
        "memory_mib", image->memory_mib, "cpus", image->cpus, "disk_bytes",
        (json_int_t)image->disk_bytes, "created_ms", (json_int_t)image->created_ms, "hardware",
        hd_profile_name(image->profile), "firmware", hd_firmware_name(image->firmware),
        "secure_boot", image->has_secure_boot, "tpm", image->has_tpm);
    g_autofree char *text = hd_json_dump(json);
    g_autofree char *path = g_build_filename(directory, HD_IMAGE_DESCRIPTION_FILE, NULL);
    return hd_file_replace(path, text, strlen(text), 0444, error);
}

bool hd_store_write(const char *directory, const char *name, GBytes *content, GError **error) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return hd_file_replace(path, g_bytes_get_data(content, NULL), g_bytes_get_size(content), 0444,
                           error);
}

bool hd_store_publish(const char *from, const char *to, GError **error) {
    g_autofree char *parent = g_path_get_dirname(to);
    if (!hd_file_sync(from, error) || !hd_directory_make(parent, error)) {
        return false;
    }
    if (rename(from, to) < 0) {
        return hd_fail_errno(error, "cannot make %s", to);
    }
    return hd_file_sync(parent, error);
}

bool hd_store_set_current(const char *images_dir, const HdImage *image, GError **error) {
    g_autofree char *path = g_build_filename(images_dir, image->name, "current", NULL);
    g_autofree char *line = g_strconcat(image->version, "\n", NULL);
    return hd_file_replace(path, line, strlen(line), 0644, error);
}

HD_WAITS int hd_store_lock(const char *images_dir, HdBuildProgress progress, void *data,
                           GError **error) {
    g_autofree char *area = g_build_filename(images_dir, HD_STORE_BUILD_AREA, NULL);
    g_autofree char *path = g_build_filename(area, "lock", NULL);
    hd_autofd int fd =
        hd_directory_make(area, error) ? hd_file_open(path, O_RDWR | O_CREAT, error) : -1;
    for (int tries = 0; fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
        if (errno != EWOULDBLOCK) {
            hd_error_set_errno(error, "cannot lock %s", path);
            return -1;
        }
        if (tries == 0 && progress) {
            progress("Waiting for another build to finish", data);
        }
        hd_task_sleep_ms(LOCK_POLL_MS);
    }
    return g_steal_fd(&fd);
}
