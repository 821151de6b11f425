/* Telling a line's ink from its ground. */
#include "ocr/edges.h"
#include "ocr/lines.h"

enum {
    MIN_CARET_HEIGHT = 13,
    SAME_GROUND = 24, /* the most that a shaded ground differs from itself */
};

/* By Boyer and Moore's vote, among the pixels just outside the box and in it. */
static uint32_t commonest_colour(const HdFrame *frame, HdRect box) {
    HdRect screen = {0, 0, hd_frame_width(frame), hd_frame_height(frame)};
    HdRect area =
        hd_rect_intersect(screen, (HdRect){box.x - 1, box.y - 1, box.width + 2, box.height + 2});
    uint32_t leader = 0;
    int lead = 0;
    for (int y = area.y; y < area.y + area.height; y++) {
        const uint32_t *row = hd_frame_row(frame, y);
        for (int x = area.x; x < area.x + area.width; x++) {
            leader = lead == 0 ? row[x] : leader;
            lead += hd_colour_distance(row[x], leader) <= SAME_GROUND ? 1 : -1;
        }
    }
    return leader;
}

/* A selection gives a part of a line a ground of its own, which shows both above and below it. */
static uint32_t ground_at(const HdFrame *frame, HdRect box, int x, uint32_t usual) {
    if (box.y == 0 || box.y + box.height == hd_frame_height(frame)) {
        return usual;
    }
    uint32_t above = hd_frame_row(frame, box.y - 1)[x];
    uint32_t below = hd_frame_row(frame, box.y + box.height)[x];
    bool is_seen_inside = false;
    for (int y = box.y; y < box.y + box.height && !is_seen_inside; y++) {
        is_seen_inside = hd_colour_distance(hd_frame_row(frame, y)[x], above) <= SAME_GROUND;
    }
    return is_seen_inside && hd_colour_distance(above, below) <= SAME_GROUND ? above : usual;
}

static uint8_t *ink_at(uint8_t *ink, HdRect box, int x, int y) {
    return &ink[(size_t)y * (size_t)box.width + (size_t)x];
}

/* A field's side passes both rows, and does not count. */
static bool sticks_out(uint8_t *ink, HdRect box, int x, int top, int bottom, int dark) {
    for (int other = MAX(x - box.height, 0); other < MIN(x + box.height, box.width); other++) {
        if ((*ink_at(ink, box, other, top) >= dark / 2) !=
            (*ink_at(ink, box, other, bottom) >= dark / 2)) {
            return false;
        }
    }
    return true;
}

/* A caret that touches a letter is in the line's box: a thin column that sticks out at both ends.
 */
static void erase_caret(uint8_t *ink, HdRect box, int x, int dark) {
    int top = box.height / 2, end = top;
    while (end < box.height && *ink_at(ink, box, x, end) >= dark) {
        end++;
    }
    while (top > 0 && *ink_at(ink, box, x, top - 1) >= dark) {
        top--;
    }
    bool is_wide = x + 1 < box.width && *ink_at(ink, box, x + 1, top) >= dark / 2;
    is_wide |= x > 0 && *ink_at(ink, box, x - 1, top) >= dark / 2;
    if (end - top >= MIN_CARET_HEIGHT && !is_wide && sticks_out(ink, box, x, top, end - 1, dark)) {
        for (int y = top; y < end; y++) {
            *ink_at(ink, box, x, y) = 0;
        }
    }
}

GBytes *hd_ocr_line_ink(const HdFrame *frame, HdRect box) {
    size_t size = (size_t)box.width * (size_t)box.height;
    uint8_t *ink = g_malloc0(size);
    uint32_t usual = commonest_colour(frame, box);
    int darkest = 1;
    for (int x = 0; x < box.width; x++) {
        uint32_t ground = ground_at(frame, box, box.x + x, usual);
        for (int y = 0; y < box.height; y++) {
            int distance = hd_colour_distance(hd_frame_row(frame, box.y + y)[box.x + x], ground);
            *ink_at(ink, box, x, y) = (uint8_t)distance;
            darkest = MAX(darkest, distance);
        }
    }
    for (int x = 0; x < box.width; x++) {
        erase_caret(ink, box, x, darkest / 2);
    }
    for (size_t i = 0; i < size; i++) {
        ink[i] = (uint8_t)(UINT8_MAX - ink[i] * UINT8_MAX / darkest);
    }
    return g_bytes_new_take(ink, size);
}
