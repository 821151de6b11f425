/* A saved state: a machine's memory, devices and disk at one moment (docs/internals/storage.md).
 *
 * It is one small file that names the page packs and disk layers beside it. Those never change, so
 * states share them by hard links, and removing one state's directory can harm no other. Everything
 * here blocks, and may run on any thread. */
#pragma once

#include "common/id.h"
#include "desktop/hardware/hardware.h"

#define HD_STATE_MAX_PACKS 255
#define HD_STATE_MAX_LAYERS 64

/* A page of main memory that differs from the template's. Stored as it is, little-endian. */
typedef struct {
    uint64_t checksum; /* 0 for zeroes, which take no slot */
    uint32_t number;
    uint32_t slot : 24;
    uint32_t pack : 8; /* an index into the state's packs */
} HdPage;

typedef struct {
    HdId id;
    uint64_t checksum; /* 0 while it may still be written */
} HdLayer;

/* The parts of a migration stream that we keep as QEMU wrote them. */
typedef enum {
    HD_PART_PREAMBLE,     /* up to the end of the list of memory blocks */
    HD_PART_SMALL_BLOCKS, /* the pages of firmware and tables */
    HD_PART_DEVICES,
    HD_PART_COUNT,
} HdPart;

typedef struct {
    HdId id;
    HdId template_id; /* a template's own state has the empty id here */
    HdHardware hardware;
    json_t *notes;                /* whatever its owner must know to use it again */
    GArray *layers;               /* of HdLayer, from the template's up */
    GArray *packs;                /* of HdId */
    GArray *pages;                /* of HdPage, by number */
    uint32_t memory_section;      /* the id of the stream's section for memory */
    GBytes *parts[HD_PART_COUNT]; /* compressed */
} HdState;

HdState *hd_state_new(HdId id, HdId template_id, const HdHardware *hardware);
void hd_state_free(HdState *state);

/* Shares all that a child takes from its parent: the id and the memory. Neither may change that. */
HdState *hd_state_share_memory(const HdState *state);

void hd_state_set_part(HdState *state, HdPart part, GBytes *content);
GBytes *hd_state_get_part(const HdState *state, HdPart part, GError **error);

/* NULL if the page is as the template has it. */
const HdPage *hd_state_find_page(const HdState *state, uint32_t number);

/* Where in the file the pages can go, whatever layers the state is still given. */
size_t hd_state_place_pages(const HdState *state);

/* The file's content in pieces, as GBytes that may point into the state. `pages_offset` is from the
 * function above, or 0 for no padding. */
GPtrArray *hd_state_encode(const HdState *state, size_t pages_offset);

/* Checks the checksum, and that every id and index is in range. */
HdState *hd_state_decode(GBytes *bytes, GError **error);

/* Layers as JSON, which is also how a desktop's record keeps them. */
json_t *hd_layers_to_json(const GArray *layers);
GArray *hd_layers_from_json(const json_t *json, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdState, hd_state_free)
