#include "snapshots/state.h"

#include "desktop/machine/memory.h"
#include "snapshots/checksum.h"

#include <inttypes.h>
#include <zstd.h>

#define MAGIC "HDSTATE"

enum {
    VERSION = 1,
    PART_MAX_BYTES = 512 * 1024 * 1024,
    LAYER_JSON_BYTES = sizeof(HdId) + sizeof "{'id':'','checksum':'0123456789abcdef'},",
    /* The file's sections: these two, then the parts. */
    SECTION_DESCRIPTION = 0,
    SECTION_PAGES = 1,
    SECTION_FIRST_PART = 2,
    SECTION_COUNT = SECTION_FIRST_PART + HD_PART_COUNT,
};

typedef struct {
    char magic[8];
    uint64_t version;
    uint64_t section_bytes[SECTION_COUNT];
} Header;

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN && sizeof(HdPage) == 16);

HdState *hd_state_new(HdId id, HdId template_id, const HdHardware *hardware) {
    HdState *state = g_new(HdState, 1);
    *state = (HdState){
        .id = id,
        .template_id = template_id,
        .hardware = *hardware,
        .notes = json_object(),
        .layers = g_array_new(FALSE, FALSE, sizeof(HdLayer)),
        .packs = g_array_new(FALSE, FALSE, sizeof(HdId)),
        .pages = g_array_new(FALSE, FALSE, sizeof(HdPage)),
    };
    return state;
}

void hd_state_free(HdState *state) {
    json_decref(state->notes);
    g_array_unref(state->layers);
    g_array_unref(state->packs);
    g_array_unref(state->pages);
    for (size_t i = 0; i < HD_PART_COUNT; i++) {
        g_bytes_unref(state->parts[i]);
    }
    g_free(state);
}

HdState *hd_state_share_memory(const HdState *state) {
    HdState *shared = g_new(HdState, 1);
    *shared = *state;
    shared->notes = json_object();
    shared->layers = g_array_new(FALSE, FALSE, sizeof(HdLayer));
    g_array_ref(shared->packs);
    g_array_ref(shared->pages);
    g_bytes_ref(shared->parts[HD_PART_PREAMBLE]);
    g_bytes_ref(shared->parts[HD_PART_SMALL_BLOCKS]);
    shared->parts[HD_PART_DEVICES] = NULL;
    return shared;
}

void hd_state_set_part(HdState *state, HdPart part, GBytes *content) {
    size_t size = 0;
    const void *data = g_bytes_get_data(content, &size);
    size_t capacity = ZSTD_compressBound(size);
    void *packed = g_malloc(capacity);
    size_t packed_size = ZSTD_compress(packed, capacity, data, size, 1);
    g_assert(!ZSTD_isError(packed_size));
    g_bytes_unref(state->parts[part]);
    state->parts[part] = g_bytes_new_take(g_realloc(packed, packed_size), packed_size);
}

static bool fail_damaged(GError **error, const char *how) {
    return hd_fail(error, HD_ERROR_DAMAGED, "the saved state is damaged: %s", how);
}

GBytes *hd_state_get_part(const HdState *state, HdPart part, GError **error) {
    size_t packed_size = 0;
    const void *packed = g_bytes_get_data(state->parts[part], &packed_size);
    unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);
    g_autofree void *content = size <= PART_MAX_BYTES ? g_malloc(size + 1) : NULL;
    if (!content || ZSTD_decompress(content, size, packed, packed_size) != size) {
        fail_damaged(error, "a part of it does not unpack");
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&content), size);
}

static int compare_number(const void *key, const void *item) {
    uint32_t left = *(const uint32_t *)key, right = ((const HdPage *)item)->number;
    return (left > right) - (left < right);
}

const HdPage *hd_state_find_page(const HdState *state, uint32_t number) {
    const GArray *pages = state->pages;
    return pages->len ? bsearch(&number, pages->data, pages->len, sizeof(HdPage), compare_number)
                      : NULL;
}

json_t *hd_layers_to_json(const GArray *layers) {
    json_t *list = json_array();
    for (guint i = 0; i < layers->len; i++) {
        const HdLayer *layer = &g_array_index(layers, HdLayer, i);
        json_array_append_new(list, json_pack("{s:s, s:o}", "id", layer->id.text, "checksum",
                                              json_sprintf("%016" PRIx64, layer->checksum)));
    }
    return list;
}

GArray *hd_layers_from_json(const json_t *json, GError **error) {
    g_autoptr(GArray) layers = g_array_new(FALSE, FALSE, sizeof(HdLayer));
    bool ok = json_is_array(json) && json_array_size(json) <= HD_STATE_MAX_LAYERS;
    for (size_t i = 0; ok && i < json_array_size(json); i++) {
        const char *id = NULL, *checksum = "";
        json_unpack(json_array_get(json, i), "{s:s, s:s}", "id", &id, "checksum", &checksum);
        HdLayer layer = {hd_id_from(id), g_ascii_strtoull(checksum, NULL, 16)};
        g_array_append_val(layers, layer);
        ok = hd_id_is_valid(id, "lyr");
    }
    if (!ok) {
        fail_damaged(error, "its list of disk layers is not valid");
        return NULL;
    }
    return g_steal_pointer(&layers);
}

/* Spaces pad it to `least_bytes`. */
static GBytes *describe(const HdState *state, int least_bytes) {
    json_t *packs = json_array();
    for (guint i = 0; i < state->packs->len; i++) {
        json_array_append_new(packs, json_string(g_array_index(state->packs, HdId, i).text));
    }
    g_autoptr(json_t) description =
        json_pack("{s:s, s:s, s:o, s:O, s:o, s:o, s:I}", "id", state->id.text, "template",
                  state->template_id.text, "hardware", hd_hardware_to_json(&state->hardware),
                  "notes", state->notes, "layers", hd_layers_to_json(state->layers), "packs", packs,
                  "memory_section", (json_int_t)state->memory_section);
    g_autofree char *text = hd_json_dump(description);
    char *padded = g_strdup_printf("%-*s", least_bytes, text);
    return g_bytes_new_take(padded, strlen(padded));
}

size_t hd_state_place_pages(const HdState *state) {
    g_autoptr(GBytes) description = describe(state, 0);
    return sizeof(Header) + g_bytes_get_size(description) + HD_STATE_MAX_LAYERS * LAYER_JSON_BYTES;
}

GPtrArray *hd_state_encode(const HdState *state, size_t pages_offset) {
    GPtrArray *pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_add(pieces, describe(state, MAX((int)pages_offset - (int)sizeof(Header), 0)));
    g_ptr_array_add(pieces,
                    g_bytes_new_static(state->pages->data, state->pages->len * sizeof(HdPage)));
    for (size_t part = 0; part < HD_PART_COUNT; part++) {
        g_ptr_array_add(pieces, g_bytes_ref(state->parts[part]));
    }
    Header header = {MAGIC, VERSION};
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        header.section_bytes[i] = g_bytes_get_size(pieces->pdata[i]);
    }
    g_ptr_array_insert(pieces, 0, g_bytes_new(&header, sizeof header));
    uint64_t checksum = hd_checksum_pieces(pieces);
    g_ptr_array_add(pieces, g_bytes_new(&checksum, sizeof checksum));
    return pieces;
}

static bool read_header(GBytes *bytes, Header *header, GError **error) {
    size_t size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    uint64_t checksum;
    if (size < sizeof *header + sizeof checksum || memcmp(data, MAGIC, sizeof MAGIC) != 0) {
        return fail_damaged(error, "its header is missing");
    }
    memcpy(header, data, sizeof *header);
    size -= sizeof checksum;
    memcpy(&checksum, data + size, sizeof checksum);
    if (checksum != hd_checksum(data, size)) {
        return fail_damaged(error, "its checksum is wrong");
    }
    if (header->version != VERSION) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "the saved state has format %" PRIu64 ", from a later Hotdesk: upgrade",
                       header->version);
    }
    uint64_t total = sizeof *header;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        total += MIN(header->section_bytes[i], size);
    }
    return (total == size && header->section_bytes[SECTION_PAGES] % sizeof(HdPage) == 0) ||
           fail_damaged(error, "its sections do not add up");
}

static HdState *read_description(const char *text, size_t size, GError **error) {
    g_autoptr(json_t) description = hd_json_parse(text, size, NULL);
    const char *id = NULL, *template_id = NULL;
    json_t *hardware_json = NULL, *notes = NULL, *layers_json = NULL, *packs = NULL;
    json_int_t section = 0;
    if (json_unpack(description, "{s:s, s:s, s:o, s:o, s:o, s:o, s:I}", "id", &id, "template",
                    &template_id, "hardware", &hardware_json, "notes", &notes, "layers",
                    &layers_json, "packs", &packs, "memory_section", &section) != 0 ||
        !(hd_id_is_valid(id, "snp") || hd_id_is_valid(id, "tpl")) || !json_is_object(notes) ||
        json_array_size(packs) > HD_STATE_MAX_PACKS) {
        fail_damaged(error, "its description is not valid");
        return NULL;
    }
    HdHardware hardware;
    g_autoptr(GArray) layers = hd_layers_from_json(layers_json, error);
    if (!layers || !hd_hardware_from_json(hardware_json, &hardware, error)) {
        return NULL;
    }
    g_autoptr(HdState) state = hd_state_new(hd_id_from(id), hd_id_from(template_id), &hardware);
    state->memory_section = (uint32_t)section;
    json_object_update(state->notes, notes);
    g_array_append_vals(state->layers, layers->data, layers->len);
    for (size_t i = 0; i < json_array_size(packs); i++) {
        const char *name = json_string_value(json_array_get(packs, i));
        if (!hd_id_is_valid(name, "pck")) {
            fail_damaged(error, "its list of packs is not valid");
            return NULL;
        }
        HdId pack = hd_id_from(name);
        g_array_append_val(state->packs, pack);
    }
    return g_steal_pointer(&state);
}

static bool check_pages(const HdState *state, GError **error) {
    int64_t page_count = ((int64_t)state->hardware.memory_mib << 20) / HD_PAGE_BYTES;
    int64_t previous = -1;
    for (guint i = 0; i < state->pages->len; i++) {
        const HdPage *page = &g_array_index(state->pages, HdPage, i);
        if (page->number <= previous || page->number >= page_count ||
            (page->checksum && page->pack >= state->packs->len)) {
            return fail_damaged(error, "its list of pages is not valid");
        }
        previous = page->number;
    }
    return true;
}

HdState *hd_state_decode(GBytes *bytes, GError **error) {
    Header header;
    if (!read_header(bytes, &header, error)) {
        return NULL;
    }
    const char *next = (const char *)g_bytes_get_data(bytes, NULL) + sizeof header;
    g_autoptr(HdState) state =
        read_description(next, header.section_bytes[SECTION_DESCRIPTION], error);
    if (!state) {
        return NULL;
    }
    next += header.section_bytes[SECTION_DESCRIPTION];
    g_array_append_vals(state->pages, next,
                        (guint)(header.section_bytes[SECTION_PAGES] / sizeof(HdPage)));
    next += header.section_bytes[SECTION_PAGES];
    for (size_t part = 0; part < HD_PART_COUNT; part++) {
        state->parts[part] = g_bytes_new(next, header.section_bytes[SECTION_FIRST_PART + part]);
        next += header.section_bytes[SECTION_FIRST_PART + part];
    }
    return check_pages(state, error) ? g_steal_pointer(&state) : NULL;
}
