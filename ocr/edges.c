#include "ocr/edges.h"

#include <stdlib.h>

enum {
    MIN_CONTRAST = 28,
    /* An upright line that is shorter than this may be a letter's stem; a longer one never is. */
    MIN_BAR_HEIGHT = 13,
    MAX_STEM_HEIGHT = 120,
    /* From this height on it may be the side of a box, whose round corners are no company. */
    MIN_SIDE_HEIGHT = 17,
    CORNER_EDGES = 2, /* in one row */
};

int hd_colour_distance(uint32_t a, uint32_t b) {
    int sum = 0, most = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        int difference = abs((int)(a >> shift & 0xff) - (int)(b >> shift & 0xff));
        sum += difference;
        most = MAX(most, difference);
    }
    return (sum + most) / 4;
}

/* Each cell gets the height of the unbroken column of edges that it is in. */
static void measure_columns(HdEdges *edges) {
    for (int x = 0; x < edges->width; x++) {
        for (int top = 0, y = 0; y <= edges->height; y++) {
            if (y < edges->height && *hd_edges_at(edges, x, y)) {
                continue;
            }
            for (int row = top; row < y; row++) {
                *hd_edges_at(edges, x, row) = (uint8_t)MIN(y - top, UINT8_MAX);
            }
            top = y + 1;
        }
    }
}

static bool has_company(const HdEdges *edges, int x, int y, int height) {
    bool may_be_side = height >= MIN_SIDE_HEIGHT;
    int own_width = may_be_side ? height / 2 : 2;
    int wanted = may_be_side ? CORNER_EDGES + 1 : 1;
    int last = MIN(x + 2 * height, edges->width - 1);
    for (int other = MAX(x - 2 * height, 0); other <= last && wanted > 0; other++) {
        int cell = *hd_edges_at(edges, other, y);
        wanted -= abs(other - x) > own_width && cell && cell < height - 1;
    }
    return wanted == 0;
}

/* A letter's stem ends level with some part of a letter nearby. A caret, or a field's side, sticks
 * out at both ends. */
static bool is_bar(const HdEdges *edges, int x, int top, int height) {
    return height > MAX_STEM_HEIGHT ||
           (height >= MIN_BAR_HEIGHT && !has_company(edges, x, top, height) &&
            !has_company(edges, x, top + height - 1, height));
}

static void remove_bars(HdEdges *edges) {
    for (int x = 0; x < edges->width; x++) {
        for (int y = 0; y < edges->height; y++) {
            int height = *hd_edges_at(edges, x, y);
            bool is_top = height && (y == 0 || !*hd_edges_at(edges, x, y - 1));
            if (!is_top || !is_bar(edges, x, y, height)) {
                continue;
            }
            for (; y < edges->height && *hd_edges_at(edges, x, y); y++) {
                *hd_edges_at(edges, x, y) = 0;
            }
        }
    }
}

HdEdges hd_edges_find(const HdFrame *frame, HdRect region) {
    HdEdges edges = {region.width, region.height,
                     g_malloc0((size_t)region.width * (size_t)region.height)};
    for (int y = 0; y < region.height; y++) {
        const uint32_t *row = hd_frame_row(frame, region.y + y) + region.x;
        for (int x = 1; x < region.width; x++) {
            *hd_edges_at(&edges, x, y) =
                row[x] != row[x - 1] && hd_colour_distance(row[x], row[x - 1]) >= MIN_CONTRAST;
        }
    }
    measure_columns(&edges);
    remove_bars(&edges);
    return edges;
}
