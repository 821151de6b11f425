/* A delta is a Head, the cursor's sprite if that is new, and then for each band that changed an
 * HdRect and its pixels. */
#include "recording/delta.h"

#include "streaming/frame_layout.h"
#include "streaming/screen.h"

#include <string.h>

typedef struct {
    int32_t width;
    int32_t height;
    HdRect cursor;
    int32_t shows_cursor;
    int32_t has_sprite;
} Head;

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN && sizeof(Head) == 32);

static bool is_base_of(const HdFrame *base, int width, int height) {
    return base && base->width == width && base->height == height;
}

static size_t bytes_of(HdRect box) {
    return (size_t)box.width * box.height * sizeof(uint32_t);
}

static HdRect band_at(const HdFrame *frame, int y) {
    return (HdRect){0, y, frame->width, MIN(HD_BAND_ROWS, frame->height - y)};
}

static bool shares_band(const HdFrame *base, const HdFrame *frame, int y) {
    return base->bands[y / HD_BAND_ROWS] == frame->bands[y / HD_BAND_ROWS];
}

size_t hd_frame_delta_unshared_bytes(const HdFrame *base, const HdFrame *frame) {
    bool has_base = is_base_of(base, frame->width, frame->height);
    size_t bytes = 0;
    for (int y = 0; y < frame->height; y += HD_BAND_ROWS) {
        bytes += has_base && shares_band(base, frame, y) ? 0 : bytes_of(band_at(frame, y));
    }
    return bytes;
}

static HdRect changed_part(const HdFrame *base, const HdFrame *frame, HdRect band) {
    HdRect changed = {0};
    for (int y = band.y; y < band.y + band.height && !shares_band(base, frame, y); y++) {
        const uint32_t *before = hd_frame_row(base, y);
        const uint32_t *after = hd_frame_row(frame, y);
        if (memcmp(before, after, band.width * sizeof *after) == 0) {
            continue;
        }
        int left = 0, right = band.width;
        while (before[left] == after[left]) {
            left++;
        }
        while (before[right - 1] == after[right - 1]) {
            right--;
        }
        changed = hd_rect_union(changed, (HdRect){left, y, right - left, 1});
    }
    return changed;
}

static void append(GByteArray *delta, const void *data, size_t size) {
    g_byte_array_append(delta, data, (guint)size);
}

GBytes *hd_frame_delta_encode(const HdFrame *base, const HdFrame *frame) {
    base = is_base_of(base, frame->width, frame->height) ? base : NULL;
    const HdCursor *cursor = &frame->cursor;
    Head head = {frame->width, frame->height, cursor->box, cursor->shown,
                 cursor->sprite && (!base || base->cursor.sprite != cursor->sprite)};
    GByteArray *delta = g_byte_array_new();
    append(delta, &head, sizeof head);
    if (head.has_sprite) {
        append(delta, cursor->sprite->pixels, bytes_of(cursor->box));
    }
    for (int top = 0; top < frame->height; top += HD_BAND_ROWS) {
        HdRect box = base ? changed_part(base, frame, band_at(frame, top)) : band_at(frame, top);
        append(delta, &box, hd_rect_is_empty(box) ? 0 : sizeof box);
        for (int y = box.y; y < box.y + box.height; y++) {
            append(delta, hd_frame_row(frame, y) + box.x, box.width * sizeof(uint32_t));
        }
    }
    if (base && delta->len == sizeof head && base->cursor.shown == cursor->shown &&
        hd_rect_equal(base->cursor.box, cursor->box)) {
        g_byte_array_set_size(delta, 0);
    }
    return g_byte_array_free_to_bytes(delta);
}

typedef struct {
    const char *next;
    size_t left;
} Input;

static bool take(Input *input, void *target, size_t size) {
    if (size > input->left) {
        return false;
    }
    memcpy(target, input->next, size);
    *input = (Input){input->next + size, input->left - size};
    return true;
}

static bool is_size(int width, int height, int max_side) {
    return width > 0 && height > 0 && width <= max_side && height <= max_side;
}

static bool take_cursor(Input *input, const Head *head, HdCursor *cursor) {
    HdRect box = head->cursor;
    if (head->has_sprite) {
        if (!is_size(box.width, box.height, HD_CURSOR_MAX_SIDE)) {
            return false;
        }
        hd_block_unref(cursor->sprite);
        cursor->sprite = hd_block_new((size_t)box.width * box.height);
        cursor->box = box;
    }
    cursor->box.x = CLAMP(box.x, G_MININT16, G_MAXINT16);
    cursor->box.y = CLAMP(box.y, G_MININT16, G_MAXINT16);
    cursor->shown = head->shows_cursor && cursor->sprite;
    return !head->has_sprite || take(input, cursor->sprite->pixels, bytes_of(box));
}

static bool take_box(Input *input, HdFrame *frame) {
    HdRect box = {0};
    bool ok = take(input, &box, sizeof box) && hd_rect_contains(hd_frame_bounds(frame), box);
    for (int y = box.y; ok && y < box.y + box.height; y++) {
        ok = take(input, hd_frame_own_row(frame, y) + box.x, box.width * sizeof(uint32_t));
    }
    return ok;
}

HdFrame *hd_frame_delta_apply(HdFrame *base, const void *delta, size_t size, GError **error) {
    if (size == 0 && base) {
        return hd_frame_ref(base);
    }
    Input input = {delta, size};
    Head head;
    g_autoptr(HdFrame) frame = NULL;
    bool ok =
        take(&input, &head, sizeof head) && is_size(head.width, head.height, HD_SCREEN_MAX_SIDE);
    if (ok) {
        frame = is_base_of(base, head.width, head.height)
                    ? hd_frame_unshare(hd_frame_ref(base))
                    : hd_frame_new_black(head.width, head.height, NULL);
        ok = take_cursor(&input, &head, &frame->cursor);
    }
    while (ok && input.left > 0) {
        ok = take_box(&input, frame);
    }
    if (!ok) {
        hd_error_set(error, HD_ERROR_DAMAGED, "a recorded picture is malformed");
        return NULL;
    }
    return g_steal_pointer(&frame);
}
