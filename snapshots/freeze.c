#include "snapshots/freeze.h"

#include "common/crash.h"
#include "desktop/machine/tpm.h"

static HD_WAITS bool plan(HdFreeze *freeze, GError **error) {
    const HdVolume *volume = freeze->volume;
    HdMerge merge = volume->merge;
    bool is_written = hd_volume_is_written(volume);
    if (!is_written && merge.count == 0) {
        return true;
    }
    g_autoptr(HdVolume) next = hd_volume_new(volume->template, volume->directory, volume->layers);
    g_array_set_size(next->layers, next->layers->len - !is_written);
    if (merge.count > 0) {
        g_array_remove_range(next->layers, merge.first, merge.count);
        g_array_insert_val(next->layers, merge.first, merge.layer);
    }
    if (!hd_volume_grow(next, error)) {
        return false;
    }
    freeze->layers = g_array_ref(next->layers);
    freeze->merged_count = merge.count;
    g_autoptr(GPtrArray) paths = hd_volume_paths(next);
    freeze->change = hd_disk_change_new(freeze->machine, paths, error);
    return freeze->change != NULL;
}

/* A guest may yet write to an empty top layer, and a TPM's state goes into it in the pause. */
HD_WAITS bool hd_freeze_prepare(HdFreeze *freeze, GError **error) {
    return hd_machine_hardware(freeze->machine)->has_tpm || !hd_volume_is_written(freeze->volume) ||
           plan(freeze, error);
}

static bool swap_and_store(HdFreeze *freeze, GError **error) {
    GArray *before = freeze->volume->layers;
    freeze->volume->layers = freeze->layers;
    freeze->layers = before;
    return freeze->store(freeze->data, error);
}

HD_WAITS bool hd_freeze_start(HdFreeze *freeze, GError **error) {
    if (!freeze->change) {
        return true;
    }
    if (!swap_and_store(freeze, error)) {
        swap_and_store(freeze, NULL);
        return false;
    }
    hd_crash_point("layers stored");
    freeze->is_started = true;
    hd_disk_change_send(freeze->change);
    return true;
}

HD_WAITS bool hd_freeze_end(HdFreeze *freeze, bool ok, GError **error) {
    if (ok && !freeze->is_started) {
        ok = hd_tpm_store(freeze->machine, error) && plan(freeze, error) &&
             hd_freeze_start(freeze, error);
    }
    ok = ok && (!freeze->is_started || hd_disk_change_await(freeze->change, error));
    if (ok) {
        freeze->volume->merge.count -= freeze->merged_count; /* another may have ended meanwhile */
    } else if (freeze->is_started) {
        /* QEMU may have made the change, or may still come to it. It takes this order after that
         * one, and before the guest runs again. */
        swap_and_store(freeze, NULL);
        hd_volume_attach(freeze->volume, freeze->machine, NULL);
    }
    g_clear_pointer(&freeze->change, hd_disk_change_free);
    g_clear_pointer(&freeze->layers, g_array_unref);
    return ok;
}
