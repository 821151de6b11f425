#include "snapshots/volume.h"

#include "common/file.h"
#include "desktop/machine/disk.h"
#include "snapshots/files.h"
#include "snapshots/layer.h"
#include "snapshots/layer_check.h"

#include <sys/stat.h>

HdVolume *hd_volume_new(const HdTemplate *template, const char *directory, const GArray *layers) {
    HdVolume *volume = g_new(HdVolume, 1);
    *volume = (HdVolume){template, g_strdup(directory), g_array_new(FALSE, FALSE, sizeof(HdLayer))};
    if (layers) {
        g_array_append_vals(volume->layers, layers->data, layers->len);
    }
    return volume;
}

void hd_volume_free(HdVolume *volume) {
    g_clear_pointer(&volume->last_state, hd_state_free);
    g_array_unref(volume->layers);
    g_free(volume->directory);
    g_free(volume);
}

bool hd_volume_grow(HdVolume *volume, GError **error) {
    HdLayer top;
    if (!hd_layer_create(volume->directory, volume->template->blank_layer, &top, error)) {
        return false;
    }
    g_array_append_val(volume->layers, top);
    return true;
}

bool hd_volume_is_written(const HdVolume *volume) {
    return hd_layer_is_written(volume->directory, volume->template->blank_layer,
                               &g_array_index(volume->layers, HdLayer, volume->layers->len - 1));
}

static int64_t layer_bytes(const HdVolume *volume, guint index) {
    return hd_files_bytes(volume->directory, g_array_index(volume->layers, HdLayer, index).id.text);
}

bool hd_volume_mend(HdVolume *volume, GError **error) {
    guint top = volume->layers->len - 1;
    hd_autofd int fd = hd_files_open(volume->directory,
                                     g_array_index(volume->layers, HdLayer, top).id.text, error);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        return fd >= 0 && hd_fail_errno(error, "cannot examine the disk's top layer");
    }
    if (status.st_blocks == 0) {
        g_array_set_size(volume->layers, top);
    }
    return (status.st_blocks > 0 && status.st_nlink == 1) || hd_volume_grow(volume, error);
}

static void add_paths(GPtrArray *paths, const char *directory, const GArray *layers) {
    for (guint i = 0; i < layers->len; i++) {
        g_ptr_array_add(paths, hd_files_path(directory, g_array_index(layers, HdLayer, i).id.text));
    }
}

GPtrArray *hd_volume_paths(const HdVolume *volume) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(volume->template->disk));
    add_paths(paths, volume->template->directory, volume->template->state->layers);
    add_paths(paths, volume->directory, volume->layers);
    return paths;
}

typedef struct {
    const HdVolume *volume;
    GError **error;
    bool ok;
} Check;

static void check_frozen_layers(void *data) {
    Check *check = data;
    const HdVolume *volume = check->volume;
    g_autoptr(GArray) frozen = g_array_copy(volume->layers);
    g_array_set_size(frozen, frozen->len - 1);
    check->ok = hd_layers_check(volume->template->checker, volume->directory, frozen, check->error);
}

HD_WAITS bool hd_volume_check(const HdVolume *volume, GError **error) {
    Check check = {volume, error, true};
    if (volume->layers->len > 1) {
        hd_task_offload(check_frozen_layers, &check);
    }
    return check.ok;
}

HD_WAITS bool hd_volume_attach(const HdVolume *volume, HdMachine *machine, GError **error) {
    g_autoptr(GPtrArray) paths = hd_volume_paths(volume);
    return hd_disk_attach(machine, paths, error);
}

HD_WAITS void hd_volume_tidy(const HdVolume *volume, HdMachine *machine) {
    g_autoptr(GPtrArray) paths = hd_volume_paths(volume);
    hd_disk_tidy(machine, paths);
}

/* From the top down, for as long as the next layer is not much larger than those taken: a large
 * layer is then copied again only when as much again has been written. */
bool hd_volume_plan_merge(const HdVolume *volume, HdMerge *merge) {
    guint frozen = volume->layers->len - 1;
    if (frozen <= HD_VOLUME_MERGE_LAYERS || volume->merge.count > 0) {
        return false;
    }
    guint first = frozen;
    int64_t taken_bytes = 0;
    while (first >= HD_VOLUME_MERGE_LAYERS - 1 ||
           (first > 0 && layer_bytes(volume, first - 1) <= 2 * taken_bytes)) {
        taken_bytes += layer_bytes(volume, --first);
    }
    *merge = (HdMerge){first, frozen - first, {hd_id_new("lyr")}};
    return true;
}
