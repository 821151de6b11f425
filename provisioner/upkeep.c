/* What a desktop's files need after a change, done where no caller waits for it. */
#include "provisioner/private.h"

#include "common/crash.h"
#include "common/file.h"
#include "snapshots/files.h"
#include "snapshots/layer.h"
#include "snapshots/layer_check.h"

enum {
    /* Syncing at once would hold up the flush with which the next snapshot starts. */
    SYNC_DELAY_MS = 1000
};

void hd_desktop_remove_spare_files(HdDesktop *desktop) {
    bool knows_its_parent = desktop->parent_files || !*desktop->record.parent_state_id.text;
    if (!knows_its_parent) {
        return;
    }
    g_autoptr(GHashTable) needed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; desktop->parent_files && i < desktop->parent_files->len; i++) {
        g_hash_table_add(needed, g_strdup(desktop->parent_files->pdata[i]));
    }
    const HdVolume *volume = desktop->volume;
    for (guint i = 0; i < volume->layers->len; i++) {
        g_hash_table_add(needed, hd_files_name(g_array_index(volume->layers, HdLayer, i).id.text));
    }
    g_hash_table_add(needed, hd_files_name(volume->merge.count ? volume->merge.layer.id.text : ""));
    g_hash_table_add(needed, hd_files_name(desktop->merging_into.text));
    g_autoptr(GPtrArray) spare = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    g_auto(GStrv) names = hd_directory_list(desktop->directory);
    for (char **name = names; *name; name++) {
        if (!g_hash_table_contains(needed, *name)) {
            g_ptr_array_add(spare, g_build_filename(desktop->directory, *name, NULL));
        }
    }
    hd_provisioner_discard(desktop->provisioner, (const char *const *)spare->pdata);
}

/* A file may go only once no record that a power cut could bring back still names it. The first
 * sync does the slow part while the desktop is free; it is held only if it changed meanwhile. */
static void sync_and_sweep(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    hd_task_sleep_ms(SYNC_DELAY_MS);
    uint64_t revision = desktop->revision;
    bool synced = hd_provisioner_sync(desktop->provisioner, desktop->directory, NULL);
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
    desktop->upkeep_is_due = false;
    if (held && synced &&
        (desktop->revision == revision ||
         hd_provisioner_sync(desktop->provisioner, desktop->directory, NULL))) {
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

static void merge_layers(void *data) {
    g_autofree Merging *merging = data;
    g_autoptr(HdDesktop) desktop = merging->desktop;
    g_autoptr(GArray) inputs = merging->inputs;
    g_autoptr(GArray) output = g_array_new(FALSE, FALSE, sizeof(HdLayer));
    merging->output = g_array_append_val(output, merging->merge.layer);
    if (hd_layers_merge(desktop->directory, merging->template->blank_layer,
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

void hd_desktop_upkeep_soon(HdDesktop *desktop) {
    if (!desktop->upkeep_is_due) {
        desktop->upkeep_is_due = true;
        hd_task_start(sync_and_sweep, hd_desktop_ref(desktop));
    }
}
