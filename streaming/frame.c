#include "streaming/frame_layout.h"

#include <string.h>

HdBlock *hd_block_new(size_t pixel_count) {
    HdBlock *block = g_malloc(sizeof(HdBlock) + pixel_count * sizeof(uint32_t));
    g_atomic_ref_count_init(&block->references);
    return block;
}

static HdBlock *block_ref(HdBlock *block) {
    if (block) {
        g_atomic_ref_count_inc(&block->references);
    }
    return block;
}

void hd_block_unref(HdBlock *block) {
    if (block && g_atomic_ref_count_dec(&block->references)) {
        g_free(block);
    }
}

static int band_count(int height) {
    return (height + HD_BAND_ROWS - 1) / HD_BAND_ROWS;
}

static size_t band_pixels(const HdFrame *frame) {
    return (size_t)frame->width * HD_BAND_ROWS;
}

static HdFrame *frame_new(int width, int height, const HdFrame *model) {
    HdFrame *frame = g_malloc0(sizeof(HdFrame) + band_count(height) * sizeof(HdBlock *));
    g_atomic_ref_count_init(&frame->references);
    frame->width = width;
    frame->height = height;
    if (model) {
        frame->seq = model->seq;
        frame->cursor = model->cursor;
        block_ref(frame->cursor.sprite);
    }
    return frame;
}

HdFrame *hd_frame_new_black(int width, int height, const HdFrame *model) {
    HdFrame *frame = frame_new(width, height, model);
    HdBlock *black = hd_block_new(band_pixels(frame));
    memset(black->pixels, 0, band_pixels(frame) * sizeof(uint32_t));
    for (int i = 0; i < band_count(height); i++) {
        frame->bands[i] = block_ref(black);
    }
    hd_block_unref(black);
    return frame;
}

HdFrame *hd_frame_unshare(HdFrame *frame) {
    if (g_atomic_ref_count_compare(&frame->references, 1)) {
        return frame;
    }
    HdFrame *copy = frame_new(frame->width, frame->height, frame);
    memcpy(copy->carets, frame->carets, sizeof copy->carets);
    for (int i = 0; i < band_count(frame->height); i++) {
        copy->bands[i] = block_ref(frame->bands[i]);
    }
    hd_frame_unref(frame);
    return copy;
}

uint32_t *hd_frame_own_row(HdFrame *frame, int y) {
    HdBlock **band = &frame->bands[y / HD_BAND_ROWS];
    if (!g_atomic_ref_count_compare(&(*band)->references, 1)) {
        HdBlock *copy = hd_block_new(band_pixels(frame));
        memcpy(copy->pixels, (*band)->pixels, band_pixels(frame) * sizeof(uint32_t));
        hd_block_unref(*band);
        *band = copy;
    }
    return (uint32_t *)hd_frame_row(frame, y);
}

HdFrame *hd_frame_ref(HdFrame *frame) {
    g_atomic_ref_count_inc(&frame->references);
    return frame;
}

void hd_frame_unref(HdFrame *frame) {
    if (!g_atomic_ref_count_dec(&frame->references)) {
        return;
    }
    for (int i = 0; i < band_count(frame->height); i++) {
        hd_block_unref(frame->bands[i]);
    }
    hd_block_unref(frame->cursor.sprite);
    g_free(frame);
}

int hd_frame_width(const HdFrame *frame) {
    return frame->width;
}

int hd_frame_height(const HdFrame *frame) {
    return frame->height;
}

uint64_t hd_frame_seq(const HdFrame *frame) {
    return frame->seq;
}

const uint32_t *hd_frame_row(const HdFrame *frame, int y) {
    return frame->bands[y / HD_BAND_ROWS]->pixels + (size_t)(y % HD_BAND_ROWS) * frame->width;
}

HdRect hd_frame_bounds(const HdFrame *frame) {
    return (HdRect){0, 0, frame->width, frame->height};
}

HdRect hd_frame_cursor_box(const HdFrame *frame) {
    return frame->cursor.shown ? hd_rect_intersect(frame->cursor.box, hd_frame_bounds(frame))
                               : (HdRect){0};
}

static bool is_in_caret(const HdFrame *earlier, const HdFrame *later, int x, int y) {
    for (size_t i = 0; i < HD_FRAME_MAX_CARETS; i++) {
        const HdCaret *caret = &later->carets[i];
        if (caret->since_seq <= earlier->seq &&
            hd_rect_contains(caret->box, (HdRect){x, y, 1, 1})) {
            return true;
        }
    }
    return false;
}

bool hd_frame_differs(const HdFrame *earlier, const HdFrame *later, const HdRect *region) {
    HdRect area = hd_frame_bounds(later);
    if (!hd_rect_equal(hd_frame_bounds(earlier), area)) {
        return true;
    }
    area = region ? hd_rect_intersect(area, *region) : area;
    for (int y = area.y; y < area.y + area.height; y++) {
        const uint32_t *before = hd_frame_row(earlier, y);
        const uint32_t *after = hd_frame_row(later, y);
        if (before == after ||
            memcmp(before + area.x, after + area.x, area.width * sizeof *after) == 0) {
            continue;
        }
        for (int x = area.x; x < area.x + area.width; x++) {
            if (((before[x] ^ after[x]) & HD_COLOUR_MASK) && !is_in_caret(earlier, later, x, y)) {
                return true;
            }
        }
    }
    return false;
}
