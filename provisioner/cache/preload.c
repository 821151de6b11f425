#include "provisioner/cache/preload.h"

#include "provisioner/limits/admission.h"
#include "snapshots/files.h"

#include <stdio.h>
#include <sys/stat.h>

struct HdPreload {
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

HD_WAITS HdPreload *hd_preload_new(const char *identity_id, const HdSource *source) {
    HdTemplateCache *cache = source->cache;
    HdProvisioner *provisioner = cache->provisioner;
    HdPreload *preload = g_new(HdPreload, 1);
    *preload = (HdPreload){
        .provisioner = provisioner,
        .directory = g_build_filename(provisioner->pool_directory, hd_id_new("sby").text, NULL),
        .stamp = stamp_files(source),
    };
    g_autoptr(HdVolume) volume =
        hd_volume_new(cache->template, preload->directory, source->state->layers);
    g_auto(HdAdmission) admission = {0};
    int64_t bytes = 2 * hd_admission_estimate(cache, source->state, false);
    if (hd_admit(provisioner, bytes, &admission, NULL) &&
        hd_files_link(source->state, source->directory, preload->directory, NULL) &&
        hd_volume_grow(volume, NULL)) {
        preload->top = g_array_index(volume->layers, HdLayer, volume->layers->len - 1);
        preload->machine = hd_template_cache_load(cache, identity_id, source->state, volume, NULL);
    }
    if (!preload->machine) {
        g_clear_pointer(&preload, hd_preload_free);
    }
    return preload;
}

HdMachine *hd_preload_take(HdPreload *preload, const HdSource *source, HdVolume *volume) {
    g_autofree char *from = hd_files_path(preload->directory, preload->top.id.text);
    g_autofree char *to = hd_files_path(volume->directory, preload->top.id.text);
    HdMachine *machine = NULL;
    if (!hd_machine_fate(preload->machine) && preload->stamp == stamp_files(source) &&
        rename(from, to) == 0) {
        machine = g_steal_pointer(&preload->machine);
        g_array_append_val(volume->layers, preload->top);
    }
    hd_preload_free(preload);
    return machine;
}

void hd_preload_free(HdPreload *preload) {
    if (preload->machine) {
        hd_provisioner_retire(preload->provisioner, preload->machine);
    }
    hd_provisioner_discard(preload->provisioner, HD_STRINGS(preload->directory));
    g_free(preload->directory);
    g_free(preload);
}

HD_WAITS void hd_preload_end(HdPreload *preload) {
    g_autoptr(HdMachine) machine = g_steal_pointer(&preload->machine);
    hd_machine_end(machine);
    hd_preload_free(preload);
}
