#include "provisioner/private.h"

#include "images/image.h"
#include "provisioner/saving/supply.h"
#include "snapshots/load.h"
#include "snapshots/template_start.h"

typedef struct {
    const char *disk;
    const char *directory;
    GError **error;
    HdTemplate *template;
} Opening;

static void open_template(void *data) {
    Opening *opening = data;
    opening->template = hd_template_open(opening->disk, opening->directory, opening->error);
}

static HdTemplateCache *find(HdProvisioner *provisioner, const char *image, const char *version,
                             HdAccel accel) {
    for (guint i = 0; i < provisioner->caches->len; i++) {
        HdTemplateCache *cache = provisioner->caches->pdata[i];
        if (g_str_equal(cache->origin.image, image) &&
            g_str_equal(cache->origin.version, version) && cache->origin.accel == accel) {
            return cache;
        }
    }
    return NULL;
}

static void cached_base_release(void *cached) {
    hd_cached_base_unref(cached);
}

static HD_WAITS HdTemplateCache *open_image(HdProvisioner *provisioner, const HdImage *image,
                                            HdAccel accel, GError **error) {
    g_autoptr(HdLock) held = hd_lock_acquire(&provisioner->opening_cache);
    HdTemplateCache *cache = find(provisioner, image->name, image->version, accel);
    if (cache) {
        return cache;
    }
    g_autofree char *directory = hd_image_template_directory(image, accel, error);
    Opening opening = {image->disk_path, directory, error};
    if (directory) {
        hd_task_offload(open_template, &opening);
    }
    if (!opening.template) {
        return NULL;
    }
    cache = g_new(HdTemplateCache, 1);
    *cache = (HdTemplateCache){
        .provisioner = provisioner,
        .origin = {.accel = accel, .template_id = opening.template->state->id},
        .settings = {.screen_width = image->screen_width, .screen_height = image->screen_height},
        .template = opening.template,
        .bases = g_ptr_array_new_with_free_func(cached_base_release),
        .loaded_bytes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_strlcpy(cache->origin.image, image->name, sizeof cache->origin.image);
    g_strlcpy(cache->origin.version, image->version, sizeof cache->origin.version);
    g_strlcpy(cache->settings.keyboard, image->keyboard, sizeof cache->settings.keyboard);
    g_ptr_array_add(provisioner->caches, cache);
    return cache;
}

HD_WAITS HdTemplateCache *hd_template_cache_open(HdProvisioner *provisioner, const HdOrigin *origin,
                                                 GError **error) {
    HdTemplateCache *cache = find(provisioner, origin->image, origin->version, origin->accel);
    if (!cache || !g_str_equal(cache->origin.template_id.text, origin->template_id.text)) {
        g_autoptr(HdImage) image = hd_supply_build(provisioner, origin, error);
        cache = image ? open_image(provisioner, image, origin->accel, error) : NULL;
    }
    /* Two builds from the same inputs have one version, and not the same bytes. */
    if (cache && !g_str_equal(cache->origin.template_id.text, origin->template_id.text)) {
        hd_error_set(error, HD_ERROR_IMAGE_NOT_FOUND,
                     "this stands on another build of the image %s/%s than the one in %s: put that "
                     "build back there",
                     origin->image, origin->version, provisioner->options.images);
        return NULL;
    }
    return cache;
}

HD_WAITS HdTemplateCache *hd_template_cache_open_current(HdProvisioner *provisioner,
                                                         const char *name, GError **error) {
    g_autoptr(HdImage) image = hd_image_open(provisioner->options.images, name, NULL, error);
    HdTemplateCache *current =
        image ? open_image(provisioner, image, provisioner->options.accel, error) : NULL;
    for (guint i = 0; current && i < provisioner->caches->len; i++) {
        HdTemplateCache *cache = provisioner->caches->pdata[i];
        if (g_str_equal(cache->origin.image, name)) {
            cache->is_current = cache == current;
            hd_template_cache_fill(cache);
        }
    }
    return current;
}

/* QEMU cannot be asked whether it will take a state; it shows that by starting and loading. */
static void blame_version(const HdState *state, GError **error) {
    bool is_refusal =
        hd_error_is(*error, HD_ERROR_MACHINE_FAILED) &&
        g_regex_match_simple(
            "unsupported machine type|unable to find CPU model|load of migration failed",
            (*error)->message, 0, 0);
    if (is_refusal) {
        (*error)->code = HD_ERROR_INCOMPATIBLE;
        g_prefix_error(
            error, "this QEMU cannot load what was saved as %s: ", state->hardware.machine_type);
    }
}

static HD_WAITS HdMachine *load(HdTemplateCache *cache, HdCachedBase *near, const char *identity_id,
                                const HdState *state, const HdVolume *volume, GError **error) {
    const HdHardware *usual = &cache->template->state->hardware;
    const HdHardware *hardware = state ? &state->hardware : usual;
    if (hardware->memory_mib != usual->memory_mib) {
        hd_error_set(error, HD_ERROR_DAMAGED,
                     "the saved state is damaged: its memory is not its image's size");
        return NULL;
    }
    if (!hd_hardware_check(hardware, cache->provisioner->options.accel, error)) {
        return NULL;
    }
    int64_t distance_bytes;
    g_autoptr(HdCachedBase) cached =
        near ? hd_cached_base_ref(near)
             : hd_template_cache_nearest_base(cache, identity_id, state, &distance_bytes, error);
    if (!cached) {
        return NULL;
    }
    cached->used_at_us = g_get_monotonic_time();
    g_autoptr(HdMachine) machine =
        hd_hardware_equal(hardware, usual) ? hd_cached_base_take_waiting(cache, cached) : NULL;
    if (!machine) {
        machine = hd_load_prepare(&cache->provisioner->host, cached->base, hardware, error);
    }
    if (machine && !(hd_load(machine, cached->base, state, volume, error) &&
                     hd_machine_flush_screen(machine, error))) {
        hd_machine_end(machine);
        return NULL;
    }
    return g_steal_pointer(&machine);
}

HD_WAITS HdMachine *hd_template_cache_load_on(HdTemplateCache *cache, HdCachedBase *near,
                                              const char *identity_id, const HdState *state,
                                              const HdVolume *volume, GError **error) {
    HdProvisioner *provisioner = cache->provisioner;
    GError *failure = NULL;
    provisioner->loads++;
    HdMachine *machine = load(cache, near, identity_id, state, volume, &failure);
    provisioner->loads--;
    hd_condition_notify(&provisioner->changed);
    hd_template_cache_fill(cache);
    if (!machine) {
        blame_version(state ? state : cache->template->state, &failure);
        g_propagate_error(error, failure);
    }
    return machine;
}

HD_WAITS HdMachine *hd_template_cache_load(HdTemplateCache *cache, const char *identity_id,
                                           const HdState *state, const HdVolume *volume,
                                           GError **error) {
    return hd_template_cache_load_on(cache, NULL, identity_id, state, volume, error);
}

/* The guest overwrites what it finds in memory, so any base will do. The template's costs nothing.
 */
HD_WAITS HdMachine *hd_template_cache_start_cold(HdTemplateCache *cache, const HdVolume *volume,
                                                 GError **error) {
    HdProvisioner *provisioner = cache->provisioner;
    HdHardware hardware =
        hd_hardware_renew(&cache->template->state->hardware, provisioner->options.accel);
    g_autoptr(HdCachedBase) cached = hd_template_cache_first_base(cache, error);
    return cached ? hd_template_start_machine(&provisioner->host, cached->base, &hardware, volume,
                                              error)
                  : NULL;
}
