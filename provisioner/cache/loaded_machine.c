#include "provisioner/cache/loaded_machine.h"

#include "provisioner/limits/admission.h"
#include "snapshots/files.h"

#include <stdio.h>
#include <sys/stat.h>

struct HdLoadedMachine {
    HdProvisioner *provisioner;
    HdMachine *machine;
    char *directory; /* in the pool: links to the state's files, and the top layer */
    HdLayer top;
    uint64_t stamp;
};

/* Changes when one of the files does, so that damage is refused as it is by any other load. */
static uint64_t stamp_files(const HdSource *source) {
    g_autoptr(GPtrArray) names = hd_files_of(source->state);
    uint64_t stamp = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(source->directory, names->pdata[i], NULL);
        struct stat status = {0};
        stat(path, &status);
        stamp += status.st_ino + status.st_size + status.st_mtim.tv_sec + status.st_mtim.tv_nsec;
    }
    return stamp;
}

HD_WAITS HdLoadedMachine *hd_loaded_machine_new(const char *identity_id, const HdSource *source,
                                                HdCachedBase *near) {
    HdTemplateCache *cache = source->cache;
    HdProvisioner *provisioner = cache->provisioner;
    HdLoadedMachine *loaded = g_new(HdLoadedMachine, 1);
    *loaded = (HdLoadedMachine){
        .provisioner = provisioner,
        .directory = g_build_filename(provisioner->pool_directory, hd_id_new("sby").text, NULL),
        .stamp = stamp_files(source),
    };
    g_autoptr(HdVolume) volume =
        hd_volume_new(cache->template, loaded->directory, source->state->layers);
    g_auto(HdAdmission) admission = {0};
    int64_t bytes = 2 * hd_admission_estimate(cache, source->state, false);
    if (hd_admit(provisioner, bytes, &admission, NULL) &&
        hd_files_link(source->state, source->directory, loaded->directory, NULL) &&
        hd_volume_grow(volume, NULL)) {
        loaded->top = g_array_index(volume->layers, HdLayer, volume->layers->len - 1);
        loaded->machine =
            hd_template_cache_load_on(cache, near, identity_id, source->state, volume, NULL);
    }
    if (!loaded->machine) {
        g_clear_pointer(&loaded, hd_loaded_machine_free);
    }
    return loaded;
}

HdMachine *hd_loaded_machine_take(HdLoadedMachine *loaded, const HdSource *source,
                                  HdVolume *volume) {
    g_autofree char *from = hd_files_path(loaded->directory, loaded->top.id.text);
    g_autofree char *to = hd_files_path(volume->directory, loaded->top.id.text);
    HdMachine *machine = NULL;
    if (!hd_machine_fate(loaded->machine) && loaded->stamp == stamp_files(source) &&
        rename(from, to) == 0) {
        machine = g_steal_pointer(&loaded->machine);
        g_array_append_val(volume->layers, loaded->top);
    }
    hd_loaded_machine_free(loaded);
    return machine;
}

void hd_loaded_machine_free(HdLoadedMachine *loaded) {
    if (loaded->machine) {
        hd_provisioner_retire(loaded->provisioner, loaded->machine);
    }
    hd_provisioner_discard(loaded->provisioner, HD_STRINGS(loaded->directory));
    g_free(loaded->directory);
    g_free(loaded);
}

HD_WAITS void hd_loaded_machine_end(HdLoadedMachine *loaded) {
    g_autoptr(HdMachine) machine = g_steal_pointer(&loaded->machine);
    hd_machine_end(machine);
    hd_loaded_machine_free(loaded);
}
