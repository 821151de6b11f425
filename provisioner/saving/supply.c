#include "provisioner/saving/supply.h"

#include "common/file.h"
#include "common/home.h"
#include "images/store.h"
#include "images/transfer.h"
#include "provisioner/private.h"
#include "provisioner/store/disposal.h"
#include "provisioner/store/tables.h"

enum {
    BORROWED_IDLE_MS = 15 * 60 * 1000
};

struct HdSupply {
    HdSupplier supplier;
    GHashTable *borrowed; /* a Borrowed for each id */
    GHashTable *fetching; /* ids */
    HdCondition fetched;
};

typedef struct {
    HdSnapshot snapshot;
    int64_t kept_until_us;
} Borrowed;

void hd_supply_set(HdProvisioner *provisioner, const HdSupplier *supplier) {
    provisioner->supply = g_new(HdSupply, 1);
    *provisioner->supply =
        (HdSupply){*supplier, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                   g_hash_table_new(g_str_hash, g_str_equal)};
}

/* The right to fetch one thing, and a place in the trash to do it in. An erasure waits for it. */
typedef struct {
    HdProvisioner *provisioner;
    const char *id;
    char *staging;
} Fetch;

static HD_WAITS Fetch fetch_begin(HdProvisioner *provisioner, const char *id) {
    HdSupply *supply = provisioner->supply;
    while (g_hash_table_contains(supply->fetching, id)) {
        hd_condition_wait(&supply->fetched, HD_NO_DEADLINE);
    }
    g_hash_table_add(supply->fetching, (char *)id);
    provisioner->background_tasks++;
    return (Fetch){provisioner, id,
                   g_build_filename(provisioner->trash_directory, hd_id_new("new").text, NULL)};
}

static void fetch_end(Fetch *fetch) {
    HdProvisioner *provisioner = fetch->provisioner;
    hd_provisioner_discard(provisioner, HD_STRINGS(fetch->staging));
    g_free(fetch->staging);
    provisioner->background_tasks--;
    g_hash_table_remove(provisioner->supply->fetching, fetch->id);
    hd_condition_notify(&provisioner->supply->fetched);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fetch, fetch_end)

static HdImage *find_build(const HdProvisioner *provisioner, const HdOrigin *origin) {
    return hd_image_find_build(provisioner->options.images, origin->image, origin->accel,
                               origin->template_id.text);
}

HD_WAITS HdImage *hd_supply_build(HdProvisioner *provisioner, const HdOrigin *origin,
                                  GError **error) {
    const char *images = provisioner->options.images;
    if (!provisioner->supply) {
        return hd_image_open(images, origin->image, origin->version, error);
    }
    const HdSupplier *supplier = &provisioner->supply->supplier;
    HdImage *image = find_build(provisioner, origin);
    if (image) {
        return image;
    }
    g_auto(Fetch) fetch = fetch_begin(provisioner, origin->template_id.text);
    image = find_build(provisioner, origin);
    return !image && supplier->fetch_build(supplier->data, origin, fetch.staging, error)
               ? hd_image_add_build(images, origin->image, origin->version, origin->accel,
                                    origin->template_id.text, fetch.staging, error)
               : image;
}

HD_WAITS bool hd_supply_image(HdProvisioner *provisioner, const char *name, GError **error) {
    const HdSupply *supply = provisioner->supply;
    return !supply || supply->supplier.update_image(supply->supplier.data, name, error);
}

/* One that has since become this home's own is borrowed no longer. */
static Borrowed *find_borrowed(HdProvisioner *provisioner, const char *id) {
    Borrowed *borrowed =
        provisioner->supply ? g_hash_table_lookup(provisioner->supply->borrowed, id) : NULL;
    return borrowed && !*hd_tables_owner(provisioner->database, id).text ? borrowed : NULL;
}

HD_WAITS bool hd_supply_state(HdProvisioner *provisioner, const char *id, const char *identity_id,
                              const char *directory, GError **error) {
    if (!provisioner->supply || g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        return true;
    }
    const HdSupplier *supplier = &provisioner->supply->supplier;
    g_auto(Fetch) fetch = fetch_begin(provisioner, id);
    if (g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        return true;
    }
    return supplier->fetch_state(supplier->data, id, identity_id, fetch.staging, error) &&
           (find_borrowed(provisioner, id) || *hd_tables_owner(provisioner->database, id).text ||
            hd_fail(error, HD_ERROR_NOT_FOUND, "it was deleted meanwhile")) &&
           hd_store_publish(fetch.staging, directory, error);
}

HD_WAITS json_t *hd_supply_read_needs(const char *directory, const char *id, HdOrigin *origin,
                                      GError **error) {
    g_autoptr(HdState) state = hd_provisioner_read_state(directory, id, error);
    HdNotes notes;
    if (!state || !hd_notes_from_json(state->notes, &notes, error)) {
        return NULL;
    }
    *origin = notes.origin;
    return hd_hardware_to_json(&state->hardware);
}

void hd_supply_borrow(HdProvisioner *provisioner, const HdSnapshot *snapshot) {
    Borrowed *borrowed = g_new(Borrowed, 1);
    *borrowed = (Borrowed){*snapshot, hd_deadline_after_ms(BORROWED_IDLE_MS)};
    g_hash_table_replace(provisioner->supply->borrowed, borrowed->snapshot.id.text, borrowed);
}

bool hd_supply_find_borrowed(HdProvisioner *provisioner, const char *id, HdSnapshot *snapshot) {
    const Borrowed *borrowed = find_borrowed(provisioner, id);
    if (borrowed) {
        *snapshot = borrowed->snapshot;
    }
    return borrowed != NULL;
}

char *hd_supply_borrowed_directory(HdProvisioner *provisioner, const char *id) {
    return find_borrowed(provisioner, id) ? g_build_filename(provisioner->trash_directory, id, NULL)
                                          : NULL;
}

static void discard_state(HdProvisioner *provisioner, const char *folder, const char *id) {
    hd_template_caches_forget(provisioner, id);
    g_autofree char *directory = g_build_filename(folder, id, NULL);
    hd_provisioner_discard(provisioner, HD_STRINGS(directory));
}

/* `id` is NULL for those that are idle. */
static void give_back(HdProvisioner *provisioner, const char *id) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, provisioner->supply->borrowed);
    for (Borrowed *borrowed; g_hash_table_iter_next(&iterator, NULL, (void **)&borrowed);) {
        const HdSnapshot *snapshot = &borrowed->snapshot;
        if (id ? g_strv_contains(HD_STRINGS(snapshot->id.text, snapshot->desktop_id.text,
                                            snapshot->identity_id.text),
                                 id)
               : borrowed->kept_until_us < g_get_monotonic_time() &&
                     g_hash_table_size(provisioner->supply->fetching) == 0) {
            discard_state(provisioner, provisioner->trash_directory, snapshot->id.text);
            g_hash_table_iter_remove(&iterator);
        }
    }
}

void hd_supply_give_back(HdProvisioner *provisioner, const char *id) {
    if (provisioner->supply) {
        give_back(provisioner, id);
    }
}

static bool has_children(HdProvisioner *provisioner, const char *id) {
    g_autoptr(HdQuery) query = hd_database_query(
        provisioner->database, "SELECT 1 FROM snapshots WHERE parent_id = ?", "s", id);
    bool has = hd_query_next(query);
    for (guint i = 0; !has && i < provisioner->desktops->len; i++) {
        has = g_str_equal(hd_desktop_record(provisioner->desktops->pdata[i])->snapshot_id.text, id);
    }
    return has;
}

void hd_supply_follow_deletion(HdProvisioner *provisioner, const char *id, const char *parent_id) {
    if (!hd_id_is_valid(id, "snp") || *hd_tables_owner(provisioner->database, id).text) {
        return;
    }
    if (has_children(provisioner, id)) {
        HdSnapshot deleted = {hd_id_from(id), .parent_id = hd_id_from(parent_id)};
        hd_supply_borrow(provisioner, &deleted);
        hd_snapshot_destroy(provisioner, &deleted, NULL);
    }
    give_back(provisioner, id);
}

/* One that is disposable is being made or removed by this home. */
void hd_supply_sweep(HdProvisioner *provisioner) {
    if (!provisioner->supply) {
        return;
    }
    give_back(provisioner, NULL);
    g_autofree char *parent = hd_home_path(provisioner->options.home, HD_HOME_IDENTITIES);
    g_auto(GStrv) owners = hd_directory_list(parent);
    for (char **owner = owners; *owner; owner++) {
        g_autofree char *folder = g_build_filename(parent, *owner, HD_HOME_IMAGES, NULL);
        g_auto(GStrv) ids = hd_directory_list(folder);
        for (char **id = ids; *id; id++) {
            if (hd_id_is_valid(*id, "snp") && !*hd_tables_owner(provisioner->database, *id).text &&
                !hd_disposable_has(provisioner->database, *id)) {
                discard_state(provisioner, folder, *id);
            }
        }
    }
}
