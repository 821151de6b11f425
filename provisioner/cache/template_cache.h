/* A template cache: all that is kept at hand for one template, so that machines come quickly. That
 * is its base, the bases of promoted snapshots, and on each some machines that wait. A machine
 * leaves the cache once and never returns, so no two identities ever share one. Loop thread only.
 */
#pragma once

#include "provisioner/desktop_private.h"
#include "snapshots/base.h"

/* One base, and the machines that wait on it for a state. */
typedef struct {
    HdBase *base;
    HdId state_id;    /* that was promoted; empty for the template */
    HdId identity_id; /* whose that is: nobody else's machine may map it */
    GQueue waiting;   /* of HdMachine */
    int64_t used_at_us;
    HdId lineage_id; /* whose data it holds: only machines that erasing it would end may map it */
} HdCachedBase;

struct HdTemplateCache {
    HdProvisioner *provisioner;
    HdOrigin origin;
    HdSettings settings;
    HdTemplate *template;
    GPtrArray *bases;
    HdLock building;          /* a base */
    GHashTable *loaded_bytes; /* by state id: what its loads have copied so far */
    bool is_current;          /* its image's current version, and so pooled */
    GQueue ready;             /* machines that have loaded the template */
    GQueue image_pools;       /* image_pool.c: the one last used comes first */
    bool is_filling;
    int64_t fill_after_us;
};

/* Caches last as long as the provisioner. The first gives the very template that `origin` names;
 * the second, that of the image's current version. */
HD_WAITS HdTemplateCache *hd_template_cache_open(HdProvisioner *provisioner, const HdOrigin *origin,
                                                 GError **error);
HD_WAITS HdTemplateCache *hd_template_cache_open_current(HdProvisioner *provisioner,
                                                         const char *image, GError **error);

/* A paused machine that has loaded `state` (NULL for the template's) on `volume`. */
HD_WAITS HdMachine *hd_template_cache_load(HdTemplateCache *cache, const char *identity_id,
                                           const HdState *state, const HdVolume *volume,
                                           GError **error);

/* The same on `near`, which hd_template_cache_bring_near gave. With NULL it takes the nearest. */
HD_WAITS HdMachine *hd_template_cache_load_on(HdTemplateCache *cache, HdCachedBase *near,
                                              const char *identity_id, const HdState *state,
                                              const HdVolume *volume, GError **error);

/* A paused machine that will boot from `volume`, on the hardware of today whatever it was saved
 * under. */
HD_WAITS HdMachine *hd_template_cache_start_cold(HdTemplateCache *cache, const HdVolume *volume,
                                                 GError **error);

/* bases.c */

HdCachedBase *hd_cached_base_ref(HdCachedBase *cached);
void hd_cached_base_unref(HdCachedBase *cached);

/* Whether a machine was loaded on it in the last minute. */
bool hd_cached_base_is_busy(const HdCachedBase *cached);

/* The template's own cached base. */
HD_WAITS HdCachedBase *hd_template_cache_first_base(HdTemplateCache *cache, GError **error);

/* Of the cached bases that the identity may use, the nearest to `state`. */
HD_WAITS HdCachedBase *hd_template_cache_nearest_base(HdTemplateCache *cache,
                                                      const char *identity_id, const HdState *state,
                                                      int64_t *distance_bytes, GError **error);

/* A base on which a load of the state would copy little, or NULL. It promotes a far state if there
 * is room. */
HD_WAITS HdCachedBase *hd_template_cache_bring_near(HdTemplateCache *cache, const char *identity_id,
                                                    const HdState *state, const char *directory);

/* Says that a state whose files are in `directory` is about to be loaded `count` times, and
 * promotes it if that pays: at once for several loads, in the background for one. */
HD_WAITS void hd_template_cache_expect_loads(HdTemplateCache *cache, const char *identity_id,
                                             const HdState *state, const char *directory,
                                             unsigned count);

/* Drops the cached bases and the pools of a state that was deleted. */
void hd_template_caches_forget(HdProvisioner *provisioner, const char *state_id);

/* For a version that was removed: gives up its machines and memory, and is never found again. */
void hd_template_cache_close(HdTemplateCache *cache);

/* Drops cached bases and pools that have long been unused, or have grown. */
void hd_template_cache_trim(HdTemplateCache *cache);

/* pool.c */

/* A ready machine, whose top layer is moved into `volume`, which has none; or NULL. */
HdMachine *hd_template_cache_take_ready(HdTemplateCache *cache, HdVolume *volume);

void hd_template_cache_drop_ready(HdTemplateCache *cache);

/* A waiting machine with the template's hardware, or NULL. */
HdMachine *hd_cached_base_take_waiting(HdTemplateCache *cache, HdCachedBase *cached);

/* In the background, starts or ends machines until the cache holds as many as it should. */
void hd_template_cache_fill(HdTemplateCache *cache);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdCachedBase, hd_cached_base_unref)
