/* What a desktop's files need after a change, done where no caller waits for it. */
#include "provisioner/private.h"

#include "common/crash.h"
#include "common/file.h"
#include "provisioner/limits/admission.h"
#include "provisioner/store/record_copy.h"
#include "snapshots/files.h"
#include "snapshots/layer.h"
#include "snapshots/layer_check.h"

enum {
    /* Syncing at once would hold up the flush with which the next snapshot starts. */
    SYNC_DELAY_MS = 1000
};

HD_WAITS void hd_desktop_read_parent_files(HdDesktop *desktop) {
    if (*desktop->record.parent_state_id.text) {
        g_autoptr(HdState) parent = hd_provisioner_read_state(
            desktop->directory, desktop->record.parent_state_id.text, NULL);
        desktop->parent_files = parent ? hd_files_of(parent) : NULL;
    }
}

GPtrArray *hd_desktop_needed_files(const HdDesktop *desktop) {
    GPtrArray *needed = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; desktop->parent_files && i < desktop->parent_files->len; i++) {
        g_ptr_array_add(needed, g_strdup(desktop->parent_files->pdata[i]));
    }
    const HdVolume *volume = desktop->volume;
    for (guint i = 0; i < volume->layers->len; i++) {
        g_ptr_array_add(needed, hd_files_name(g_array_index(volume->layers, HdLayer, i).id.text));
    }
    if (volume->merge.count) {
        g_ptr_array_add(needed, hd_files_name(volume->merge.layer.id.text));
    }
    if (*desktop->merging_into.text) {
        g_ptr_array_add(needed, hd_files_name(desktop->merging_into.text));
    }
    return needed;
}

/* A file that we did not name is somebody's, and is not ours to remove. */
static bool is_ours(const char *name) {
    return g_regex_match_simple("^((lyr|pck|snp)_[a-z2-7]{20}\\.[a-z2]+|record\\.json\\.\\w{6})$",
                                name, G_REGEX_RAW, 0);
}

GStrv hd_desktop_list_spare_files(const HdDesktop *desktop) {
    g_autoptr(GPtrArray) needed = hd_desktop_needed_files(desktop);
    g_autoptr(GStrvBuilder) spare = g_strv_builder_new();
    g_auto(GStrv) names = hd_directory_list(desktop->directory);
    for (char **name = names; *name; name++) {
        if (!g_ptr_array_find_with_equal_func(needed, *name, g_str_equal, NULL) && is_ours(*name)) {
            g_strv_builder_add(spare, *name);
        }
    }
    return g_strv_builder_end(spare);
}

void hd_desktop_remove_spare_files(HdDesktop *desktop) {
    bool knows_its_parent = desktop->parent_files || !*desktop->record.parent_state_id.text;
    if (!knows_its_parent) {
        return;
    }
    g_auto(GStrv) spare = hd_desktop_list_spare_files(desktop);
    for (char **path = spare; *path; path++) {
        g_autofree char *name = *path;
        *path = g_build_filename(desktop->directory, name, NULL);
    }
    hd_provisioner_discard(desktop->provisioner, (const char *const *)spare);
}

/* A file may go only once no record that a power cut could bring back still names it. The first
 * sync does the slow part while the desktop is free; it is held only if it changed meanwhile. */
static HD_WAITS void sync_and_sweep(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    HdProvisioner *provisioner = desktop->provisioner;
    int64_t deadline_us = hd_deadline_after_ms(SYNC_DELAY_MS);
    while (!provisioner->closing && hd_condition_wait(&provisioner->changed, deadline_us)) {
    }
    int64_t revision = desktop->revision;
    bool synced = hd_desktop_sync_with_copy(desktop, NULL);
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
    desktop->write_back_is_due = false;
    if (held && synced &&
        (desktop->revision == revision || hd_desktop_sync_with_copy(desktop, NULL))) {
        hd_desktop_remove_spare_files(desktop);
    }
}

typedef struct {
    HdDesktop *desktop;
    const HdTemplate *template;
    HdMerge merge;
    GArray *inputs;
    GArray *output;
    GError *failure;
} Merging;

static void seal(void *data) {
    Merging *merging = data;
    hd_layers_seal(merging->template->checker, merging->desktop->directory, merging->output,
                   &merging->failure);
}

/* A restore may have given the desktop other layers meanwhile. */
static bool still_fits(const Merging *merging) {
    const HdVolume *volume = merging->desktop->volume;
    bool fits = merging->merge.first + merging->merge.count < volume->layers->len;
    for (guint i = 0; fits && i < merging->merge.count; i++) {
        fits = g_str_equal(g_array_index(volume->layers, HdLayer, merging->merge.first + i).id.text,
                           g_array_index(merging->inputs, HdLayer, i).id.text);
    }
    return fits;
}

/* The result can be as large as all of its inputs. */
static bool check_room(const Merging *merging, GError **error) {
    const HdDesktop *desktop = merging->desktop;
    int64_t bytes = 0;
    for (guint i = 0; i < merging->inputs->len; i++) {
        bytes +=
            hd_files_bytes(desktop->directory, g_array_index(merging->inputs, HdLayer, i).id.text);
    }
    return hd_free_disk_bytes(desktop->provisioner) - bytes >
               desktop->provisioner->options.disk_reserve_bytes ||
           hd_fail(error, HD_ERROR_DISK_FULL,
                   "their %lld MiB would not leave the --disk-reserve free",
                   (long long)(bytes >> 20));
}

static HD_WAITS void merge_layers(void *data) {
    g_autofree Merging *merging = data;
    g_autoptr(HdDesktop) desktop = merging->desktop;
    g_autoptr(GArray) inputs = merging->inputs;
    g_autoptr(GArray) output = g_array_new(FALSE, FALSE, sizeof(HdLayer));
    merging->output = g_array_append_val(output, merging->merge.layer);
    if (check_room(merging, &merging->failure) &&
        hd_layers_merge(desktop->directory, merging->template->blank_layer,
                        (const HdLayer *)inputs->data, inputs->len, &merging->merge.layer,
                        &merging->failure)) {
        hd_task_offload(seal, merging);
    }
    g_autoptr(GError) failure = merging->failure;
    hd_crash_point("layers merged");
    if (!desktop->deleted && still_fits(merging)) {
        if (failure) {
            g_warning("%s: cannot merge disk layers: %s", desktop->record.id.text,
                      failure->message);
        } else {
            merging->merge.layer = g_array_index(output, HdLayer, 0);
            desktop->volume->merge = merging->merge;
        }
    }
    desktop->merging_into = (HdId){0};
    hd_condition_notify(&desktop->changed);
}

void hd_desktop_merge_soon(HdDesktop *desktop) {
    HdMerge merge;
    const HdVolume *volume = desktop->volume;
    if (*desktop->merging_into.text || !hd_volume_plan_merge(volume, &merge)) {
        return;
    }
    Merging *merging = g_new(Merging, 1);
    *merging = (Merging){hd_desktop_ref(desktop), volume->template, merge,
                         g_array_new(FALSE, FALSE, sizeof(HdLayer))};
    g_array_append_vals(merging->inputs, &g_array_index(volume->layers, HdLayer, merge.first),
                        merge.count);
    desktop->merging_into = merge.layer.id;
    hd_task_start(merge_layers, merging);
}

void hd_desktop_write_back_soon(HdDesktop *desktop) {
    if (!desktop->write_back_is_due) {
        desktop->write_back_is_due = true;
        hd_task_start(sync_and_sweep, hd_desktop_ref(desktop));
    }
}
