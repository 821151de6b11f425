/* Bases, and which snapshots are promoted to one. */
#include "provisioner/private.h"

#include "provisioner/cache/image_pool.h"
#include "provisioner/limits/admission.h"
#include "provisioner/store/lineage.h"
#include "provisioner/store/tables.h"
#include "snapshots/files.h"

enum {
    MAX_PROMOTED = 3, /* for each cache */
    MAX_COUNTED_STATES = 10000,
};

#define BUSY_US ((int64_t)60 * G_USEC_PER_SEC)
#define UNUSED_US ((int64_t)10 * 60 * G_USEC_PER_SEC)

/* Nearer than the first, a load is as quick as it gets. Past the second, one load is too slow. */
#define NEAR_BYTES ((int64_t)4 * 1024 * 1024)
#define FAR_BYTES ((int64_t)96 * 1024 * 1024)

HdCachedBase *hd_cached_base_ref(HdCachedBase *cached) {
    return g_rc_box_acquire(cached);
}

static void cached_base_clear(void *data) {
    HdCachedBase *cached = data;
    g_assert(g_queue_is_empty(&cached->waiting));
    hd_base_free(cached->base);
}

void hd_cached_base_unref(HdCachedBase *cached) {
    g_rc_box_release_full(cached, cached_base_clear);
}

bool hd_cached_base_is_busy(const HdCachedBase *cached) {
    return g_get_monotonic_time() - cached->used_at_us < BUSY_US;
}

/* Machines that run on it keep its memory. */
static void drop(HdTemplateCache *cache, HdCachedBase *cached) {
    HdMachine *machine;
    while ((machine = g_queue_pop_head(&cached->waiting))) {
        hd_provisioner_retire(cache->provisioner, machine);
    }
    g_ptr_array_remove(cache->bases, cached);
}

/* A committed image may have one for each identity that uses it. */
static HdCachedBase *find(HdTemplateCache *cache, const char *state_id, const char *identity_id) {
    for (guint i = 0; i < cache->bases->len; i++) {
        HdCachedBase *cached = cache->bases->pdata[i];
        if (g_str_equal(cached->state_id.text, state_id) &&
            (!identity_id || g_str_equal(cached->identity_id.text, identity_id))) {
            return cached;
        }
    }
    return NULL;
}

typedef struct {
    HdTemplateCache *cache;
    HdId identity_id;
    HdId state_id;
    char *directory;
    HdId lineage_id;
    int64_t own_bytes; /* that the state has beyond the template */
    HdBase *base;
    GError **error;
} Build;

static void build_base(void *data) {
    Build *build = data;
    g_autoptr(HdState) state =
        build->directory ? hd_files_read_state(build->directory, build->state_id.text, build->error)
                         : NULL;
    if (state || !build->directory) {
        build->base =
            hd_base_new(build->cache->template, (HdSaved){state, build->directory}, build->error);
    }
}

static HD_WAITS HdCachedBase *find_or_build(Build *build) {
    HdTemplateCache *cache = build->cache;
    HdCachedBase *cached = find(cache, build->state_id.text, build->identity_id.text);
    if (cached) {
        return cached;
    }
    g_autoptr(HdLock) held = hd_lock_acquire(&cache->building);
    cached = find(cache, build->state_id.text, build->identity_id.text);
    if (cached) {
        return cached;
    }
    hd_task_offload(build_base, build);
    if (build->base) {
        cached = g_rc_box_new(HdCachedBase);
        *cached = (HdCachedBase){build->base, build->state_id, build->identity_id,
                                 .used_at_us = g_get_monotonic_time(), build->lineage_id};
        g_ptr_array_add(cache->bases, cached);
    }
    return cached;
}

HD_WAITS HdCachedBase *hd_template_cache_first_base(HdTemplateCache *cache, GError **error) {
    HdCachedBase *cached = find_or_build(&(Build){cache, .error = error});
    return cached ? hd_cached_base_ref(cached) : NULL;
}

static bool is_in_line(const HdTemplateCache *cache, const HdCachedBase *cached,
                       const HdState *state) {
    HdDatabase *database = cache->provisioner->database;
    return hd_lineage_descends(database, hd_lineage_of_state(database, state).text,
                               cached->lineage_id.text);
}

HD_WAITS HdCachedBase *hd_template_cache_nearest_base(HdTemplateCache *cache,
                                                      const char *identity_id, const HdState *state,
                                                      int64_t *distance_bytes, GError **error) {
    g_autoptr(HdCachedBase) first = hd_template_cache_first_base(cache, error);
    HdCachedBase *nearest = first;
    *distance_bytes = state ? (int64_t)state->pages->len * HD_PAGE_BYTES : 0;
    for (guint i = 0; first && state && i < cache->bases->len; i++) {
        HdCachedBase *cached = cache->bases->pdata[i];
        int64_t bytes = g_str_equal(cached->identity_id.text, identity_id)
                            ? hd_base_distance_bytes(cached->base, state)
                            : G_MAXINT64;
        if (bytes < *distance_bytes && is_in_line(cache, cached, state)) {
            nearest = cached;
            *distance_bytes = bytes;
        }
    }
    return nearest ? hd_cached_base_ref(nearest) : NULL;
}

/* The least used promoted base, if there are more than `kept`. */
static HdCachedBase *find_surplus(const HdTemplateCache *cache, guint kept) {
    HdCachedBase *oldest = NULL;
    guint promoted = 0;
    for (guint i = 0; i < cache->bases->len; i++) {
        HdCachedBase *cached = cache->bases->pdata[i];
        if (*cached->state_id.text) {
            promoted++;
            oldest = !oldest || cached->used_at_us < oldest->used_at_us ? cached : oldest;
        }
    }
    return promoted > kept ? oldest : NULL;
}

static int64_t base_bytes(const HdTemplateCache *cache) {
    return (int64_t)cache->template->state->pages->len * HD_PAGE_BYTES;
}

/* Only ever a saving, so a failure is no error: loads go on from the bases that there are. */
static HD_WAITS void promote(void *data) {
    g_autofree Build *build = data;
    G_GNUC_UNUSED g_autofree char *directory = build->directory;
    HdTemplateCache *cache = build->cache;
    g_auto(HdAdmission) admission = {0};
    if (hd_admit(cache->provisioner, 2 * base_bytes(cache) + build->own_bytes, &admission, NULL) &&
        find_or_build(build)) {
        HdCachedBase *surplus = find_surplus(cache, MAX_PROMOTED);
        if (surplus) {
            drop(cache, surplus);
        }
        hd_template_cache_fill(cache);
    }
    /* The snapshot may have been deleted meanwhile. */
    if (!*hd_tables_owner(cache->provisioner->database, build->state_id.text).text) {
        hd_template_caches_forget(cache->provisioner, build->state_id.text);
    }
}

static Build *plan_promotion(HdTemplateCache *cache, const char *identity_id, const HdState *state,
                             const char *directory) {
    Build *build = g_new(Build, 1);
    *build = (Build){cache,
                     hd_id_from(identity_id),
                     state->id,
                     g_strdup(directory),
                     hd_lineage_of_state(cache->provisioner->database, state),
                     (int64_t)state->pages->len * HD_PAGE_BYTES};
    return build;
}

/* It takes no base that is busy, or many large desktops would copy all their memory at each
 * snapshot. */
HD_WAITS HdCachedBase *hd_template_cache_bring_near(HdTemplateCache *cache, const char *identity_id,
                                                    const HdState *state, const char *directory) {
    hd_lock_release(hd_lock_acquire(&cache->building)); /* which may be the base that it needs */
    int64_t distance_bytes;
    g_autoptr(HdCachedBase) nearest =
        hd_template_cache_nearest_base(cache, identity_id, state, &distance_bytes, NULL);
    if (distance_bytes < FAR_BYTES) {
        return g_steal_pointer(&nearest);
    }
    const HdCachedBase *surplus = find_surplus(cache, MAX_PROMOTED - 1);
    if (!surplus || !hd_cached_base_is_busy(surplus)) {
        promote(plan_promotion(cache, identity_id, state, directory));
    }
    HdCachedBase *promoted = find(cache, state->id.text, identity_id);
    return promoted ? hd_cached_base_ref(promoted) : NULL;
}

/* A promotion copies all memory once. It is made when the loads so far have copied as much, so it
 * never costs more than twice the best choice in hindsight. */
HD_WAITS void hd_template_cache_expect_loads(HdTemplateCache *cache, const char *identity_id,
                                             const HdState *state, const char *directory,
                                             unsigned count) {
    int64_t distance_bytes;
    g_autoptr(HdCachedBase) nearest =
        hd_template_cache_nearest_base(cache, identity_id, state, &distance_bytes, NULL);
    if (distance_bytes < NEAR_BYTES) {
        return;
    }
    size_t copied = GPOINTER_TO_SIZE(g_hash_table_lookup(cache->loaded_bytes, state->id.text)) +
                    (size_t)distance_bytes * count;
    if (distance_bytes < FAR_BYTES && copied < (size_t)base_bytes(cache)) {
        if (g_hash_table_size(cache->loaded_bytes) >= MAX_COUNTED_STATES) {
            g_hash_table_remove_all(cache->loaded_bytes);
        }
        g_hash_table_insert(cache->loaded_bytes, g_strdup(state->id.text),
                            GSIZE_TO_POINTER(copied));
        return;
    }
    g_hash_table_remove(cache->loaded_bytes, state->id.text);
    Build *build = plan_promotion(cache, identity_id, state, directory);
    if (count > 1) {
        promote(build);
    } else {
        hd_task_start(promote, build);
    }
}

void hd_template_caches_forget(HdProvisioner *provisioner, const char *state_id) {
    for (guint i = 0; i < provisioner->caches->len; i++) {
        HdTemplateCache *cache = provisioner->caches->pdata[i];
        hd_image_pools_trim(cache);
        for (HdCachedBase *cached; (cached = find(cache, state_id, NULL));) {
            drop(cache, cached);
        }
    }
}

void hd_template_cache_close(HdTemplateCache *cache) {
    cache->origin.version[0] = '\0';
    cache->is_current = false;
    while (cache->bases->len > 0) {
        drop(cache, cache->bases->pdata[0]);
    }
    hd_template_cache_fill(cache);
}

static bool has_machines(const HdTemplateCache *cache) {
    const GPtrArray *desktops = cache->provisioner->desktops;
    for (guint i = 0; i < desktops->len; i++) {
        const HdDesktop *desktop = desktops->pdata[i];
        if (desktop->cache == cache && desktop->machine) {
            return true;
        }
    }
    return false;
}

/* Nothing can empty the holes that guests have filled. Under a limit, a fresh base is worth more
 * than the time that it takes to build. */
static bool is_swollen(const HdTemplateCache *cache, const HdCachedBase *cached) {
    return cache->provisioner->options.memory_limit_bytes && !*cached->state_id.text &&
           cache->provisioner->loads == 0 && !has_machines(cache) &&
           hd_base_usage_of_file(cached->base->fd).bytes > base_bytes(cache) + FAR_BYTES;
}

void hd_template_cache_trim(HdTemplateCache *cache) {
    hd_image_pools_trim(cache);
    for (guint i = cache->bases->len; i-- > 0;) {
        HdCachedBase *cached = cache->bases->pdata[i];
        /* Building the template's base again while machines map the old one would hold it twice. */
        bool is_pooled = cache->is_current && cache->provisioner->options.pool_size > 0;
        bool kept = !*cached->state_id.text && (is_pooled || has_machines(cache));
        if (is_swollen(cache, cached)) {
            hd_template_cache_drop_ready(cache);
            drop(cache, cached);
        } else if (!kept && g_get_monotonic_time() - cached->used_at_us > UNUSED_US) {
            drop(cache, cached);
        }
    }
}
