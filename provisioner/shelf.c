/* Bases, and which snapshots are promoted to one. */
#include "provisioner/private.h"

#include "provisioner/admission.h"
#include "provisioner/lineage.h"
#include "provisioner/tables.h"
#include "snapshots/files.h"

enum {
    MAX_PROMOTED = 3, /* for each stock */
    MAX_COUNTED_STATES = 10000,
};

#define UNUSED_US ((int64_t)10 * 60 * G_USEC_PER_SEC)

/* Nearer than the first, a load is as quick as it gets. Past the second, one load is too slow. */
#define NEAR_BYTES ((int64_t)4 * 1024 * 1024)
#define FAR_BYTES ((int64_t)96 * 1024 * 1024)

HdShelf *hd_shelf_ref(HdShelf *shelf) {
    return g_rc_box_acquire(shelf);
}

static void shelf_clear(void *data) {
    HdShelf *shelf = data;
    g_assert(g_queue_is_empty(&shelf->waiting));
    hd_base_free(shelf->base);
}

void hd_shelf_unref(HdShelf *shelf) {
    g_rc_box_release_full(shelf, shelf_clear);
}

/* Machines that run on it keep its memory. */
static void drop(HdStock *stock, HdShelf *shelf) {
    HdMachine *machine;
    while ((machine = g_queue_pop_head(&shelf->waiting))) {
        hd_provisioner_retire(stock->provisioner, machine);
    }
    g_ptr_array_remove(stock->shelves, shelf);
}

/* A committed image may have one for each identity that uses it. */
static HdShelf *find(HdStock *stock, const char *state_id, const char *identity_id) {
    for (guint i = 0; i < stock->shelves->len; i++) {
        HdShelf *shelf = stock->shelves->pdata[i];
        if (g_str_equal(shelf->state_id.text, state_id) &&
            (!identity_id || g_str_equal(shelf->identity_id.text, identity_id))) {
            return shelf;
        }
    }
    return NULL;
}

typedef struct {
    HdStock *stock;
    HdId identity_id;
    HdId state_id;
    char *directory;
    HdId lineage_id;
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
            hd_base_new(build->stock->template, (HdSaved){state, build->directory}, build->error);
    }
}

static HdShelf *find_or_build(Build *build) {
    HdStock *stock = build->stock;
    HdShelf *shelf = find(stock, build->state_id.text, build->identity_id.text);
    if (shelf) {
        return shelf;
    }
    g_autoptr(HdLock) held = hd_lock_acquire(&stock->building);
    shelf = find(stock, build->state_id.text, build->identity_id.text);
    if (shelf) {
        return shelf;
    }
    hd_task_offload(build_base, build);
    if (build->base) {
        shelf = g_rc_box_new(HdShelf);
        *shelf = (HdShelf){build->base, build->state_id, build->identity_id,
                           .used_at_us = g_get_monotonic_time(), build->lineage_id};
        g_ptr_array_add(stock->shelves, shelf);
    }
    return shelf;
}

HdShelf *hd_stock_first_shelf(HdStock *stock, GError **error) {
    HdShelf *shelf = find_or_build(&(Build){stock, .error = error});
    return shelf ? hd_shelf_ref(shelf) : NULL;
}

static bool is_in_line(const HdStock *stock, const HdShelf *shelf, const HdState *state) {
    HdDatabase *database = stock->provisioner->database;
    return hd_lineage_descends(database, hd_lineage_of_state(database, state).text,
                               shelf->lineage_id.text);
}

HdShelf *hd_stock_nearest_shelf(HdStock *stock, const char *identity_id, const HdState *state,
                                int64_t *distance_bytes, GError **error) {
    g_autoptr(HdShelf) first = hd_stock_first_shelf(stock, error);
    HdShelf *nearest = first;
    *distance_bytes = state ? (int64_t)state->pages->len * HD_PAGE_BYTES : 0;
    for (guint i = 0; first && state && i < stock->shelves->len; i++) {
        HdShelf *shelf = stock->shelves->pdata[i];
        int64_t bytes = g_str_equal(shelf->identity_id.text, identity_id)
                            ? hd_base_distance_bytes(shelf->base, state)
                            : G_MAXINT64;
        if (bytes < *distance_bytes && is_in_line(stock, shelf, state)) {
            nearest = shelf;
            *distance_bytes = bytes;
        }
    }
    return nearest ? hd_shelf_ref(nearest) : NULL;
}

static void drop_least_used(HdStock *stock) {
    HdShelf *oldest = NULL;
    guint promoted = 0;
    for (guint i = 0; i < stock->shelves->len; i++) {
        HdShelf *shelf = stock->shelves->pdata[i];
        if (*shelf->state_id.text) {
            promoted++;
            oldest = !oldest || shelf->used_at_us < oldest->used_at_us ? shelf : oldest;
        }
    }
    if (promoted > MAX_PROMOTED) {
        drop(stock, oldest);
    }
}

static int64_t base_bytes(const HdStock *stock) {
    return (int64_t)stock->template->state->pages->len * HD_PAGE_BYTES;
}

/* Only ever a saving, so a failure is no error: loads go on from the bases that there are. */
static void promote(void *data) {
    g_autofree Build *build = data;
    G_GNUC_UNUSED g_autofree char *directory = build->directory;
    HdStock *stock = build->stock;
    g_auto(HdAdmission) admission = {0};
    if (hd_admit(stock->provisioner, 2 * base_bytes(stock), &admission, NULL) &&
        find_or_build(build)) {
        drop_least_used(stock);
        hd_stock_fill(stock);
    }
    /* The snapshot may have been deleted meanwhile. */
    if (!*hd_tables_owner(stock->provisioner->database, build->state_id.text).text) {
        hd_stock_forget(stock, build->state_id.text);
    }
}

/* A promotion copies all memory once. It is made when the loads so far have copied as much, so it
 * never costs more than twice the best choice in hindsight. */
void hd_stock_expect_loads(HdStock *stock, const char *identity_id, const HdState *state,
                           const char *directory, unsigned count) {
    int64_t distance_bytes = 0;
    g_autoptr(HdShelf) nearest =
        hd_stock_nearest_shelf(stock, identity_id, state, &distance_bytes, NULL);
    if (distance_bytes < NEAR_BYTES) {
        return;
    }
    size_t copied = GPOINTER_TO_SIZE(g_hash_table_lookup(stock->loaded_bytes, state->id.text)) +
                    (size_t)distance_bytes * count;
    if (distance_bytes < FAR_BYTES && copied < (size_t)base_bytes(stock)) {
        if (g_hash_table_size(stock->loaded_bytes) >= MAX_COUNTED_STATES) {
            g_hash_table_remove_all(stock->loaded_bytes);
        }
        g_hash_table_insert(stock->loaded_bytes, g_strdup(state->id.text),
                            GSIZE_TO_POINTER(copied));
        return;
    }
    g_hash_table_remove(stock->loaded_bytes, state->id.text);
    Build *build = g_new(Build, 1);
    *build = (Build){stock, hd_id_from(identity_id), state->id, g_strdup(directory),
                     hd_lineage_of_state(stock->provisioner->database, state)};
    if (count > 1) {
        promote(build);
    } else {
        hd_task_start(promote, build);
    }
}

void hd_stock_forget(HdStock *stock, const char *state_id) {
    for (HdShelf *shelf; (shelf = find(stock, state_id, NULL));) {
        drop(stock, shelf);
    }
}

void hd_stock_close(HdStock *stock) {
    stock->origin.version[0] = '\0';
    stock->is_current = false;
    while (stock->shelves->len > 0) {
        drop(stock, stock->shelves->pdata[0]);
    }
    hd_stock_fill(stock);
}

static bool has_machines(const HdStock *stock) {
    const GPtrArray *desktops = stock->provisioner->desktops;
    for (guint i = 0; i < desktops->len; i++) {
        const HdDesktop *desktop = desktops->pdata[i];
        if (desktop->stock == stock && desktop->machine) {
            return true;
        }
    }
    return false;
}

/* Nothing can empty the holes that guests have filled. Under a limit, a fresh base is worth more
 * than the time that it takes to build. */
static bool is_swollen(const HdStock *stock, const HdShelf *shelf) {
    return stock->provisioner->options.memory_limit_bytes && !*shelf->state_id.text &&
           stock->provisioner->loads == 0 && !has_machines(stock) &&
           hd_memory_base_of_file(shelf->base->fd).bytes > base_bytes(stock) + FAR_BYTES;
}

void hd_stock_trim(HdStock *stock) {
    for (guint i = stock->shelves->len; i-- > 0;) {
        HdShelf *shelf = stock->shelves->pdata[i];
        /* Building the template's base again while machines map the old one would hold it twice. */
        bool is_pooled = stock->is_current && stock->provisioner->options.pool_size > 0;
        bool kept = !*shelf->state_id.text && (is_pooled || has_machines(stock));
        if (is_swollen(stock, shelf)) {
            hd_stock_drop_ready(stock);
            drop(stock, shelf);
        } else if (!kept && g_get_monotonic_time() - shelf->used_at_us > UNUSED_US) {
            drop(stock, shelf);
        }
    }
}
