#include "snapshots/delta.h"

#include "snapshots/checksum.h"
#include "snapshots/pack.h"

/* While a state is built, this index stands for its own pack, and the others for the parent's. */
enum {
    NEW_PACK = HD_STATE_MAX_PACKS
};

typedef struct {
    HdPage page;
    bool has_slot;
} Change;

struct HdDelta {
    char *directory;
    const uint64_t *template_checksums;
    uint32_t page_count;
    const HdState *parent;
    HdId pack_id;
    HdPackWriter *pack;
    GArray *changes;       /* of Change */
    GHashTable *positions; /* by a page's number, 1 + its index in `changes` */
};

HdDelta *hd_delta_new(const char *directory, const uint64_t *template_checksums,
                      uint32_t page_count, const HdState *parent, GError **error) {
    g_autoptr(HdDelta) delta = g_new(HdDelta, 1);
    *delta =
        (HdDelta){g_strdup(directory), template_checksums, page_count, parent, hd_id_new("pck")};
    delta->changes = g_array_new(FALSE, TRUE, sizeof(Change));
    delta->positions = g_hash_table_new(NULL, NULL);
    delta->pack = hd_pack_writer_new(directory, delta->pack_id.text, error);
    return delta->pack ? g_steal_pointer(&delta) : NULL;
}

void hd_delta_free(HdDelta *delta) {
    g_clear_pointer(&delta->pack, hd_pack_writer_free);
    g_array_unref(delta->changes);
    g_hash_table_unref(delta->positions);
    g_free(delta->directory);
    g_free(delta);
}

bool hd_delta_add(uint32_t number, const void *content, void *data, GError **error) {
    HdDelta *delta = data;
    if (number >= delta->page_count) {
        return hd_fail(error, HD_ERROR_MACHINE_FAILED,
                       "QEMU sent a page beyond the guest's memory");
    }
    uint64_t checksum = content ? hd_checksum_page(content) : 0;
    uint64_t in_template = delta->template_checksums[number];
    guint position =
        GPOINTER_TO_UINT(g_hash_table_lookup(delta->positions, GUINT_TO_POINTER(number)));
    if (!position) {
        const HdPage *inherited = delta->parent ? hd_state_find_page(delta->parent, number) : NULL;
        if (checksum == (inherited ? inherited->checksum : in_template)) {
            return true;
        }
        position = delta->changes->len + 1;
        g_array_set_size(delta->changes, position);
        g_hash_table_insert(delta->positions, GUINT_TO_POINTER(number), GUINT_TO_POINTER(position));
    }
    Change *change = &g_array_index(delta->changes, Change, position - 1);
    change->page = (HdPage){checksum, number, change->page.slot, NEW_PACK};
    if (checksum == 0 || checksum == in_template) {
        return true;
    }
    uint32_t slot = change->has_slot ? change->page.slot : hd_pack_writer_count(delta->pack);
    change->page.slot = slot;
    change->has_slot = true;
    return hd_pack_writer_put(delta->pack, slot, content, error);
}

static int compare_changes(const void *left, const void *right) {
    uint32_t one = ((const Change *)left)->page.number,
             other = ((const Change *)right)->page.number;
    return (one > other) - (one < other);
}

/* The parent's pages with the changes laid over them, less those that equal the template's. */
static void merge(HdDelta *delta, GArray *pages) {
    g_array_sort(delta->changes, compare_changes);
    guint count = delta->parent ? delta->parent->pages->len : 0, next = 0;
    const HdPage *inherited = count ? (const HdPage *)delta->parent->pages->data : NULL;
    g_array_set_size(pages, count + delta->changes->len);
    HdPage *merged = (HdPage *)pages->data;
    guint length = 0;
    for (guint i = 0; i < delta->changes->len; i++) {
        const HdPage *changed = &g_array_index(delta->changes, Change, i).page;
        while (next < count && inherited[next].number < changed->number) {
            merged[length++] = inherited[next++];
        }
        next += next < count && inherited[next].number == changed->number;
        if (changed->checksum != delta->template_checksums[changed->number]) {
            merged[length++] = *changed;
        }
    }
    while (next < count) {
        merged[length++] = inherited[next++];
    }
    g_array_set_size(pages, length);
}

static guint count_live_pages(const GArray *pages, guint live[NEW_PACK + 1]) {
    guint packs = 0;
    memset(live, 0, (NEW_PACK + 1) * sizeof *live);
    for (guint i = 0; i < pages->len; i++) {
        const HdPage *page = &g_array_index(pages, HdPage, i);
        packs += page->checksum && live[page->pack]++ == 0;
    }
    return packs;
}

/* Empties `live` for the parent's smallest packs, until half of the limit are left. */
static void choose_packs_to_fold(guint live[NEW_PACK + 1], guint packs) {
    for (; packs > HD_DELTA_MAX_PACKS / 2; packs--) {
        guint *smallest = NULL;
        for (guint *count = live; count < live + NEW_PACK; count++) {
            if (*count && (!smallest || *count < *smallest)) {
                smallest = count;
            }
        }
        g_assert(smallest);
        *smallest = 0;
    }
}

static bool fold(HdDelta *delta, GArray *pages, GError **error) {
    guint live[NEW_PACK + 1];
    guint packs = count_live_pages(pages, live);
    if (packs <= HD_DELTA_MAX_PACKS) {
        return true;
    }
    choose_packs_to_fold(live, packs);
    g_autoptr(HdPackReader) reader = hd_pack_reader_new(delta->directory, delta->parent);
    for (guint i = 0; i < pages->len; i++) {
        HdPage *page = &g_array_index(pages, HdPage, i);
        if (!page->checksum || live[page->pack]) {
            continue;
        }
        const void *content =
            hd_pack_reader_get(reader, hd_state_find_page(delta->parent, page->number), error);
        uint32_t slot = hd_pack_writer_count(delta->pack);
        if (!content || !hd_pack_writer_put(delta->pack, slot, content, error)) {
            return false;
        }
        page->pack = NEW_PACK;
        page->slot = slot;
    }
    return true;
}

static void list_packs(const HdDelta *delta, HdState *state) {
    guint live[NEW_PACK + 1], index[NEW_PACK + 1] = {0};
    count_live_pages(state->pages, live);
    for (guint pack = 0; pack <= NEW_PACK; pack++) {
        if (live[pack]) {
            index[pack] = state->packs->len;
            g_array_append_vals(state->packs,
                                pack == NEW_PACK ? &delta->pack_id
                                                 : &g_array_index(delta->parent->packs, HdId, pack),
                                1);
        }
    }
    for (guint i = 0; i < state->pages->len; i++) {
        HdPage *page = &g_array_index(state->pages, HdPage, i);
        page->pack = index[page->pack];
    }
}

bool hd_delta_finish(HdDelta *delta, HdState *state, int64_t *stored_bytes, GError **error) {
    merge(delta, state->pages);
    if (!fold(delta, state->pages, error) || !hd_pack_writer_flush(delta->pack, error)) {
        return false;
    }
    list_packs(delta, state);
    *stored_bytes = (int64_t)hd_pack_writer_count(delta->pack) * HD_PAGE_BYTES;
    return true;
}
