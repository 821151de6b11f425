/* Rectangles of the screen's pixels. The ends are excluded. */
#pragma once

#include "guest/daemon/request.h"

typedef struct {
    int x0, y0, x1, y1;
} HdBox;

static inline bool hd_box_is_empty(HdBox box) {
    return box.x1 <= box.x0 || box.y1 <= box.y0;
}

static inline int64_t hd_box_area(HdBox box) {
    return hd_box_is_empty(box) ? 0 : (int64_t)(box.x1 - box.x0) * (box.y1 - box.y0);
}

static inline HdBox hd_box_intersect(HdBox a, HdBox b) {
    return (HdBox){MAX(a.x0, b.x0), MAX(a.y0, b.y0), MIN(a.x1, b.x1), MIN(a.y1, b.y1)};
}

static inline bool hd_box_overlaps(HdBox a, HdBox b) {
    return !hd_box_is_empty(hd_box_intersect(a, b));
}

static inline HdBox hd_box_union(HdBox a, HdBox b) {
    if (hd_box_is_empty(a) || hd_box_is_empty(b)) {
        return hd_box_is_empty(a) ? b : a;
    }
    return (HdBox){MIN(a.x0, b.x0), MIN(a.y0, b.y0), MAX(a.x1, b.x1), MAX(a.y1, b.y1)};
}

static inline bool hd_box_holds(HdBox box, int x, int y) {
    return x >= box.x0 && x < box.x1 && y >= box.y0 && y < box.y1;
}
