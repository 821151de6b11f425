/* Machines that are started ahead of need. */
#include "provisioner/private.h"

#include "common/file.h"
#include "desktop/guest/guest.h"
#include "desktop/input/devices.h"
#include "provisioner/limits/admission.h"
#include "snapshots/files.h"
#include "snapshots/load.h"

#include <stdio.h>

enum {
    /* Whoever has just taken a machine needs the processors for its first moments. */
    HEAD_START_MS = 100,
    RETRY_AFTER_MS = 30000,
    WAITING_WHILE_BUSY = 2,
};

typedef struct {
    HdMachine *machine;
    HdLayer layer;
} Ready;

static void discard_ready(HdTemplateCache *cache, Ready *ready) {
    g_autofree char *path = hd_files_path(cache->provisioner->pool_directory, ready->layer.id.text);
    hd_file_remove(path, NULL);
    if (ready->machine) {
        hd_provisioner_retire(cache->provisioner, ready->machine);
    }
    g_free(ready);
}

void hd_template_cache_drop_ready(HdTemplateCache *cache) {
    for (Ready *ready; (ready = g_queue_pop_head(&cache->ready));) {
        discard_ready(cache, ready);
    }
}

HdMachine *hd_template_cache_take_ready(HdTemplateCache *cache, HdVolume *volume) {
    Ready *ready = g_queue_pop_head(&cache->ready);
    if (!ready) {
        return NULL;
    }
    g_autofree char *from = hd_files_path(cache->provisioner->pool_directory, ready->layer.id.text);
    g_autofree char *to = hd_files_path(volume->directory, ready->layer.id.text);
    HdMachine *machine = NULL;
    if (!hd_machine_fate(ready->machine) && rename(from, to) == 0) {
        machine = g_steal_pointer(&ready->machine);
        g_array_append_val(volume->layers, ready->layer);
    }
    discard_ready(cache, ready);
    hd_template_cache_fill(cache);
    return machine;
}

HdMachine *hd_cached_base_take_waiting(HdTemplateCache *cache, HdCachedBase *cached) {
    HdMachine *machine;
    while ((machine = g_queue_pop_head(&cached->waiting)) && hd_machine_fate(machine)) {
        hd_provisioner_retire(cache->provisioner, machine);
    }
    return machine;
}

/* Under emulation, code is slow the first time that a process runs it. This runs what a new
 * desktop will be asked first. */
static HD_WAITS bool warm_up(HdMachine *machine, GError **error) {
    return !hd_guest_is_present(machine) ||
           (hd_machine_tell(machine, "cont", NULL, error) &&
            hd_guest_refresh(machine, hd_id_new("dsk").text, error) &&
            hd_devices_tap_shift(machine, error) && hd_guest_warm_up(machine, error) &&
            hd_machine_tell(machine, "stop", NULL, error));
}

static HD_WAITS bool add_ready(HdTemplateCache *cache, HdCachedBase *cached, GError **error) {
    HdProvisioner *provisioner = cache->provisioner;
    g_autoptr(HdVolume) volume = hd_volume_new(cache->template, provisioner->pool_directory, NULL);
    if (!hd_volume_grow(volume, error)) {
        return false;
    }
    Ready *ready = g_new(Ready, 1);
    ready->layer = g_array_index(volume->layers, HdLayer, 0);
    ready->machine =
        hd_load_prepare(&provisioner->host, cached->base, &cache->template->state->hardware, error);
    if (!ready->machine || !hd_load(ready->machine, cached->base, NULL, volume, error) ||
        !warm_up(ready->machine, error) || !hd_machine_flush_screen(ready->machine, error)) {
        discard_ready(cache, ready);
        return false;
    }
    g_queue_push_tail(&cache->ready, ready);
    return true;
}

static HD_WAITS bool add_waiting(HdTemplateCache *cache, HdCachedBase *cached, GError **error) {
    HdMachine *machine = hd_load_prepare(&cache->provisioner->host, cached->base,
                                         &cache->template->state->hardware, error);
    if (machine && g_ptr_array_find(cache->bases, cached, NULL)) {
        g_queue_push_tail(&cached->waiting, machine);
    } else if (machine) {
        hd_provisioner_retire(cache->provisioner, machine);
    }
    return machine != NULL;
}

static bool is_pooling(const HdTemplateCache *cache) {
    const HdProvisioner *provisioner = cache->provisioner;
    return !provisioner->closing && provisioner->options.pool_size > 0 &&
           cache->origin.accel == provisioner->options.accel;
}

static guint wanted_ready(const HdTemplateCache *cache) {
    return is_pooling(cache) && cache->is_current && hd_template_was_booted(cache->template)
               ? (guint)cache->provisioner->options.pool_size
               : 0;
}

static guint wanted_waiting(const HdTemplateCache *cache, const HdCachedBase *cached) {
    return !is_pooling(cache) ? 0 : hd_cached_base_is_busy(cached) ? WAITING_WHILE_BUSY : 1;
}

static void shrink(HdTemplateCache *cache) {
    while (cache->ready.length > wanted_ready(cache)) {
        discard_ready(cache, g_queue_pop_head(&cache->ready));
    }
    for (guint i = 0; i < cache->bases->len; i++) {
        HdCachedBase *cached = cache->bases->pdata[i];
        while (cached->waiting.length > wanted_waiting(cache, cached)) {
            hd_provisioner_retire(cache->provisioner, g_queue_pop_head(&cached->waiting));
        }
    }
}

/* Of the cached bases that lack a waiting machine, the one last used. */
static HdCachedBase *neediest_base(const HdTemplateCache *cache) {
    HdCachedBase *neediest = NULL;
    for (guint i = 0; i < cache->bases->len; i++) {
        HdCachedBase *cached = cache->bases->pdata[i];
        if (cached->waiting.length < wanted_waiting(cache, cached) &&
            (!neediest || cached->used_at_us > neediest->used_at_us)) {
            neediest = cached;
        }
    }
    return neediest;
}

static bool lacks_machines(const HdTemplateCache *cache) {
    return cache->ready.length < wanted_ready(cache) || neediest_base(cache);
}

static HD_WAITS bool add_one(HdTemplateCache *cache, GError **error) {
    g_auto(HdAdmission) admission = {0};
    if (!hd_admit(cache->provisioner, 2 * hd_admission_estimate(cache, NULL, false), &admission,
                  error)) {
        return false;
    }
    HdCachedBase *neediest = neediest_base(cache);
    bool for_a_state =
        neediest && (neediest->waiting.length == 0 || cache->ready.length >= wanted_ready(cache));
    g_autoptr(HdCachedBase) cached =
        for_a_state ? hd_cached_base_ref(neediest) : hd_template_cache_first_base(cache, error);
    return cached &&
           (for_a_state ? add_waiting(cache, cached, error) : add_ready(cache, cached, error));
}

static HD_WAITS void fill(void *data) {
    HdTemplateCache *cache = data;
    HdProvisioner *provisioner = cache->provisioner;
    hd_task_sleep_ms(HEAD_START_MS);
    g_autoptr(GError) failure = NULL;
    while (lacks_machines(cache) && !failure) {
        if (provisioner->loads > 0) {
            hd_condition_wait(&provisioner->changed, HD_NO_DEADLINE);
        } else if (!add_one(cache, &failure)) {
            g_message("cannot fill the pool of %s for now: %s", cache->origin.image,
                      failure->message);
            cache->fill_after_us = hd_deadline_after_ms(RETRY_AFTER_MS);
        }
    }
    shrink(cache);
    cache->is_filling = false;
}

void hd_template_cache_fill(HdTemplateCache *cache) {
    shrink(cache);
    if (!cache->is_filling && lacks_machines(cache) &&
        g_get_monotonic_time() >= cache->fill_after_us) {
        cache->is_filling = true;
        hd_provisioner_run_in_background(cache->provisioner, fill, cache);
    }
}
