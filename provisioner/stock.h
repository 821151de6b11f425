/* A stock: all that is kept at hand for one template, so that machines come quickly. That is its
 * base, the bases of promoted snapshots, and on each some machines that wait. A machine leaves the
 * stock once and never returns, so no two identities ever share one. Loop thread only. */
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
} HdShelf;

struct HdStock {
    HdProvisioner *provisioner;
    HdOrigin origin;
    HdSettings settings;
    HdTemplate *template;
    GPtrArray *shelves;
    HdLock building;          /* a base */
    GHashTable *loaded_bytes; /* by state id: what its loads have copied so far */
    bool is_current;          /* its image's current version, and so pooled */
    GQueue ready;             /* machines that have loaded the template */
    bool is_filling;
    int64_t fill_after_us;
};

/* Task only. Stocks last as long as the provisioner. The first gives the very template that
 * `origin` names; the second, that of the image's current version. */
HdStock *hd_stock_open(HdProvisioner *provisioner, const HdOrigin *origin, GError **error);
HdStock *hd_stock_open_current(HdProvisioner *provisioner, const char *image, GError **error);

/* Task only. A paused machine that has loaded `state` (NULL for the template's) on `volume`. */
HdMachine *hd_stock_load(HdStock *stock, const char *identity_id, const HdState *state,
                         const HdVolume *volume, GError **error);

/* Task only. A paused machine that will boot from `volume`, on the hardware of today whatever it
 * was saved under. */
HdMachine *hd_stock_start_cold(HdStock *stock, const HdVolume *volume, GError **error);

/* shelf.c */

HdShelf *hd_shelf_ref(HdShelf *shelf);
void hd_shelf_unref(HdShelf *shelf);

/* Task only. The template's own shelf. */
HdShelf *hd_stock_first_shelf(HdStock *stock, GError **error);

/* Task only. Of the shelves that the identity may use, the nearest to `state`. */
HdShelf *hd_stock_nearest_shelf(HdStock *stock, const char *identity_id, const HdState *state,
                                int64_t *distance_bytes, GError **error);

/* Task only. Says that a state whose files are in `directory` is about to be loaded `count` times,
 * and promotes it if that pays: at once for several loads, in the background for one. */
void hd_stock_expect_loads(HdStock *stock, const char *identity_id, const HdState *state,
                           const char *directory, unsigned count);

/* Drops the shelves of a state that was deleted. */
void hd_stock_forget(HdStock *stock, const char *state_id);

/* For a version that was removed: gives up its machines and memory, and is never found again. */
void hd_stock_close(HdStock *stock);

/* Drops shelves that have long been unused, or have grown. */
void hd_stock_trim(HdStock *stock);

/* pool.c */

/* A ready machine, whose top layer is moved into `volume`, which has none; or NULL. */
HdMachine *hd_stock_take_ready(HdStock *stock, HdVolume *volume);

void hd_stock_drop_ready(HdStock *stock);

/* A waiting machine with the template's hardware, or NULL. */
HdMachine *hd_shelf_take_waiting(HdStock *stock, HdShelf *shelf);

/* In the background, starts or ends machines until the stock holds as many as it should. */
void hd_stock_fill(HdStock *stock);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdShelf, hd_shelf_unref)
