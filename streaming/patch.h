/* New pixels from the guest, and what they would really change in a frame. */
#pragma once

#include "streaming/frame_layout.h"

#include <string.h>

/* Changes that lie this many rows apart get boxes of their own. */
#define HD_PATCH_GAP_ROWS 32

/* `area` lies within the frame that it is used with. Places below are the frame's. */
typedef struct {
    HdRect area;
    size_t stride_bytes;
    const unsigned char *data;
} HdPatch;

static inline const unsigned char *hd_patch_at(const HdPatch *patch, int x, int y) {
    return patch->data + (size_t)(y - patch->area.y) * patch->stride_bytes +
           (size_t)(x - patch->area.x) * sizeof(uint32_t);
}

static inline uint32_t hd_patch_colour(const HdPatch *patch, int x, int y) {
    uint32_t pixel;
    memcpy(&pixel, hd_patch_at(patch, x, y), sizeof pixel);
    return pixel & HD_COLOUR_MASK;
}

/* The tight box round the first run of changes from row `top` down; empty if there is none. */
HdRect hd_patch_next_change(const HdPatch *patch, const HdFrame *frame, int top);

/* Copies `box` into a frame that nobody else holds. */
void hd_patch_apply(const HdPatch *patch, HdRect box, HdFrame *frame);
