#include "provisioner/cache/image_pool.h"

#include "provisioner/cache/loaded_machine.h"
#include "provisioner/store/commit_table.h"

enum {
    /* Whoever has just taken a machine needs the processors for its first moments. */
    HEAD_START_MS = 150,
    MAX_POOLS = 4, /* for each cache */
    KEEP_UNUSED_MS = 10 * 60 * 1000,
};

typedef struct {
    HdProvisioner *provisioner;
    HdId identity_id;
    HdId state_id;
    HdCommitLabel image;
    GQueue ready; /* of HdLoadedMachine */
    int64_t wanted_until_us;
    bool is_filling; /* then its task frees it, should it end meanwhile */
    bool has_ended;
} Pool;

static void end(Pool *pool) {
    pool->has_ended = true;
    for (HdLoadedMachine *loaded; (loaded = g_queue_pop_head(&pool->ready));) {
        hd_loaded_machine_free(loaded);
    }
    if (!pool->is_filling) {
        g_free(pool);
    }
}

static HD_WAITS bool add_one(Pool *pool) {
    g_auto(HdOpenSnapshot) open = {0};
    if (!hd_image_source_open(pool->provisioner, pool->identity_id.text, pool->image.name, &open,
                              NULL) ||
        !open.state || !g_str_equal(open.state->id.text, pool->state_id.text)) {
        return false;
    }
    HdLoadedMachine *loaded = hd_loaded_machine_new(pool->identity_id.text, &open.source, NULL);
    if (loaded) {
        g_queue_push_tail(&pool->ready, loaded);
    }
    return loaded != NULL;
}

/* After a failure, the next taker tries again. */
static HD_WAITS void fill(void *data) {
    Pool *pool = data;
    HdProvisioner *provisioner = pool->provisioner;
    hd_task_sleep_ms(HEAD_START_MS);
    while (!pool->has_ended && pool->ready.length < (guint)provisioner->options.pool_size) {
        if (provisioner->loads > 0) {
            hd_condition_wait(&provisioner->changed, HD_NO_DEADLINE);
        } else if (!add_one(pool)) {
            break;
        }
    }
    pool->is_filling = false;
    if (pool->has_ended) {
        end(pool);
    }
}

/* Takes it off the cache's list. NULL if the state is not a committed image's. */
static Pool *find_or_make(const char *identity_id, const HdSource *source) {
    HdTemplateCache *cache = source->cache;
    for (GList *link = cache->image_pools.head; link; link = link->next) {
        Pool *pool = link->data;
        if (g_str_equal(pool->identity_id.text, identity_id) &&
            g_str_equal(pool->state_id.text, source->state->id.text)) {
            g_queue_delete_link(&cache->image_pools, link);
            return pool;
        }
    }
    HdNotes notes;
    if (!hd_commit_table_has_state(cache->provisioner->database, source->state->id.text) ||
        !hd_notes_from_json(source->state->notes, &notes, NULL)) {
        return NULL;
    }
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){cache->provisioner, hd_id_from(identity_id), source->state->id, notes.committed};
    return pool;
}

HdMachine *hd_image_pool_take(const char *identity_id, const HdSource *source, HdVolume *volume) {
    HdTemplateCache *cache = source->cache;
    bool is_pooled = cache->provisioner->options.pool_size > 0 && !source->disk_only;
    Pool *pool = is_pooled ? find_or_make(identity_id, source) : NULL;
    if (!pool) {
        return NULL;
    }
    HdLoadedMachine *loaded = g_queue_pop_head(&pool->ready);
    pool->wanted_until_us = hd_deadline_after_ms(KEEP_UNUSED_MS);
    if (!pool->is_filling) {
        pool->is_filling = true;
        hd_provisioner_run_in_background(cache->provisioner, fill, pool);
    }
    g_queue_push_head(&cache->image_pools, pool);
    hd_image_pools_trim(cache);
    return loaded ? hd_loaded_machine_take(loaded, source, volume) : NULL;
}

void hd_image_pools_trim(HdTemplateCache *cache) {
    HdProvisioner *provisioner = cache->provisioner;
    for (guint i = cache->image_pools.length; i-- > 0;) {
        const Pool *pool = g_queue_peek_nth(&cache->image_pools, i);
        if (i >= MAX_POOLS || provisioner->closing ||
            g_get_monotonic_time() > pool->wanted_until_us ||
            !hd_commit_table_has_state(provisioner->database, pool->state_id.text)) {
            end(g_queue_pop_nth(&cache->image_pools, i));
        }
    }
}

HdPoolCount hd_image_pools_count(const HdProvisioner *provisioner, const char *state_id) {
    HdPoolCount count = {0};
    for (guint i = 0; i < provisioner->caches->len; i++) {
        const HdTemplateCache *cache = provisioner->caches->pdata[i];
        for (const GList *link = cache->image_pools.head; link; link = link->next) {
            const Pool *pool = link->data;
            if (!state_id || g_str_equal(pool->state_id.text, state_id)) {
                count.size += provisioner->options.pool_size;
                count.ready += (int)pool->ready.length;
            }
        }
    }
    return count;
}
