/* Where the colour changes from left to right. Text has many such edges, whatever its colours are;
 * a rule or a shaded button has none. Private to this folder. */
#pragma once

#include "streaming/frame.h"

typedef struct {
    int width;
    int height;
    uint8_t *cells; /* by row; not 0 where a pixel differs from the one to its left */
} HdEdges;

/* Of `region`, without the upright lines of frames, fields and carets. The caller frees `cells`. */
HdEdges hd_edges_find(const HdFrame *frame, HdRect region);

/* How different two pixels look, from 0 to 255. */
int hd_colour_distance(uint32_t a, uint32_t b);

static inline uint8_t *hd_edges_at(const HdEdges *edges, int x, int y) {
    return &edges->cells[(size_t)y * (size_t)edges->width + (size_t)x];
}
