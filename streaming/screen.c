#include "streaming/screen.h"

#include "streaming/history.h"

#define EVERYWHERE ((HdRect){0, 0, HD_SCREEN_MAX_SIDE, HD_SCREEN_MAX_SIDE})

enum {
    MAX_BOXES = HD_SCREEN_MAX_SIDE / HD_PATCH_GAP_ROWS + 1
};

typedef struct {
    int x;
    int y;
    int hot_x;
    int hot_y;
    bool visible;
} Pointer;

struct HdScreen {
    HdFrame *frame;
    bool on;
    Pointer pointer;
    HdHistory history;
    uint64_t beat_seq; /* only later changes make a beat */
    GHookList listeners;
    HdCondition changed;
};

HdScreen *hd_screen_new(int width, int height, uint64_t seq) {
    g_assert(width > 0 && height > 0 && MAX(width, height) <= HD_SCREEN_MAX_SIDE);
    HdScreen *screen = g_new0(HdScreen, 1);
    screen->frame = hd_frame_new_black(width, height, NULL);
    screen->frame->seq = seq;
    g_hook_list_init(&screen->listeners, sizeof(GHook));
    return screen;
}

void hd_screen_free(HdScreen *screen) {
    g_hook_list_clear(&screen->listeners);
    hd_frame_unref(screen->frame);
    g_free(screen);
}

static void emit(HdScreen *screen, HdScreenEvent event, HdRect box) {
    if (event != HD_SCREEN_CURSOR) {
        hd_condition_notify(&screen->changed);
    }
    for (GHook *hook = g_hook_first_valid(&screen->listeners, TRUE); hook;
         hook = g_hook_next_valid(&screen->listeners, hook, TRUE)) {
        ((HdScreenListener)hook->func)(event, box, hook->data);
    }
}

static HdFrame *own_frame(HdScreen *screen) {
    screen->frame = hd_frame_unshare(screen->frame);
    return screen->frame;
}

static bool check_pixels(const HdPixels *pixels, const char *what, int max_side, GError **error) {
    if (pixels->width < 1 || pixels->height < 1 || MAX(pixels->width, pixels->height) > max_side) {
        return hd_fail(error, HD_ERROR_OUT_OF_BOUNDS,
                       "the guest's %s is %dx%d, and each side must be from 1 to %d", what,
                       pixels->width, pixels->height, max_side);
    }
    size_t row_bytes = (size_t)pixels->width * sizeof(uint32_t);
    if (pixels->stride_bytes < row_bytes || pixels->size_bytes < row_bytes ||
        (pixels->size_bytes - row_bytes) / pixels->stride_bytes < (size_t)pixels->height - 1) {
        return hd_fail(error, HD_ERROR_OUT_OF_BOUNDS,
                       "the guest's %s of %dx%d does not fit its %zu bytes with a stride of %zu",
                       what, pixels->width, pixels->height, pixels->size_bytes,
                       pixels->stride_bytes);
    }
    return true;
}

static HdPatch patch_at(int x, int y, const HdPixels *pixels) {
    return (HdPatch){{x, y, pixels->width, pixels->height}, pixels->stride_bytes, pixels->data};
}

static void apply_changes(HdScreen *screen, const HdPatch *patch) {
    HdRect box = hd_patch_next_change(patch, screen->frame, patch->area.y);
    if (hd_rect_is_empty(box)) {
        return;
    }
    HdFrame *frame = own_frame(screen);
    frame->seq++;
    int64_t now_us = g_get_monotonic_time();
    HdRect boxes[MAX_BOXES];
    size_t count = 0;
    for (; !hd_rect_is_empty(box); box = hd_patch_next_change(patch, frame, box.y + box.height)) {
        hd_history_add(&screen->history, frame, patch, box, now_us);
        hd_patch_apply(patch, box, frame);
        boxes[count++] = box;
    }
    for (size_t i = 0; i < count; i++) {
        emit(screen, HD_SCREEN_PIXELS, boxes[i]);
    }
}

static HdFrame *start_afresh(HdScreen *screen, int width, int height) {
    HdFrame *frame = hd_frame_new_black(width, height, screen->frame);
    frame->seq++;
    hd_history_add(&screen->history, frame, NULL, EVERYWHERE, g_get_monotonic_time());
    hd_frame_unref(screen->frame);
    screen->frame = frame;
    return frame;
}

/* Brings the frame's cursor in line with the pointer. `sprite_changed` says that it looks different
 * even if its box stays. */
static void place_cursor(HdScreen *screen, HdRect sprite_box, bool sprite_changed) {
    const Pointer *pointer = &screen->pointer;
    sprite_box.x = pointer->x - pointer->hot_x;
    sprite_box.y = pointer->y - pointer->hot_y;
    HdRect before = hd_frame_cursor_box(screen->frame);
    HdCursor *cursor = &own_frame(screen)->cursor;
    bool moved = !hd_rect_equal(cursor->box, sprite_box);
    cursor->box = sprite_box;
    cursor->shown = screen->on && pointer->visible && cursor->sprite;
    HdRect after = hd_frame_cursor_box(screen->frame);
    if (!sprite_changed && !moved && hd_rect_equal(before, after)) {
        return;
    }
    cursor->serial++;
    if (!hd_rect_is_empty(before)) {
        emit(screen, HD_SCREEN_CURSOR, before);
    }
    if (!hd_rect_is_empty(after)) {
        emit(screen, HD_SCREEN_CURSOR, after);
    }
}

static void announce_power(HdScreen *screen) {
    place_cursor(screen, screen->frame->cursor.box, false);
    emit(screen, HD_SCREEN_POWER, hd_frame_bounds(screen->frame));
}

bool hd_screen_set(HdScreen *screen, const HdPixels *pixels, GError **error) {
    if (!check_pixels(pixels, "screen", HD_SCREEN_MAX_SIDE, error)) {
        return false;
    }
    bool was_on = screen->on;
    screen->on = true;
    HdPatch patch = patch_at(0, 0, pixels);
    if (hd_rect_equal(patch.area, hd_frame_bounds(screen->frame))) {
        apply_changes(screen, &patch);
    } else {
        hd_patch_apply(&patch, patch.area, start_afresh(screen, pixels->width, pixels->height));
        emit(screen, HD_SCREEN_RESIZED, patch.area);
    }
    if (!was_on) {
        announce_power(screen);
    }
    return true;
}

bool hd_screen_update(HdScreen *screen, int x, int y, const HdPixels *pixels, GError **error) {
    if (!screen->on) {
        return true;
    }
    if (!check_pixels(pixels, "update", HD_SCREEN_MAX_SIDE, error)) {
        return false;
    }
    HdPatch patch = patch_at(x, y, pixels);
    if (!hd_rect_contains(hd_frame_bounds(screen->frame), patch.area)) {
        return hd_fail(error, HD_ERROR_OUT_OF_BOUNDS,
                       "the guest's update of %dx%d at (%d, %d) leaves its screen of %dx%d",
                       pixels->width, pixels->height, x, y, screen->frame->width,
                       screen->frame->height);
    }
    apply_changes(screen, &patch);
    return true;
}

void hd_screen_turn_off(HdScreen *screen) {
    if (!screen->on) {
        return;
    }
    screen->on = false;
    HdFrame *frame = start_afresh(screen, screen->frame->width, screen->frame->height);
    emit(screen, HD_SCREEN_PIXELS, hd_frame_bounds(frame));
    announce_power(screen);
}

bool hd_screen_set_cursor(HdScreen *screen, const HdPixels *sprite, int hot_x, int hot_y,
                          GError **error) {
    if (!check_pixels(sprite, "cursor", HD_CURSOR_MAX_SIDE, error)) {
        return false;
    }
    if (hot_x < 0 || hot_y < 0 || hot_x > sprite->width || hot_y > sprite->height) {
        return hd_fail(error, HD_ERROR_OUT_OF_BOUNDS,
                       "the guest's cursor of %dx%d has its hot spot outside, at (%d, %d)",
                       sprite->width, sprite->height, hot_x, hot_y);
    }
    HdPatch patch = patch_at(0, 0, sprite);
    HdBlock *block = hd_block_new((size_t)sprite->width * sprite->height);
    for (int y = 0; y < sprite->height; y++) {
        memcpy(block->pixels + y * sprite->width, hd_patch_at(&patch, 0, y),
               sprite->width * sizeof(uint32_t));
    }
    HdCursor *cursor = &own_frame(screen)->cursor;
    hd_block_unref(cursor->sprite);
    cursor->sprite = block;
    screen->pointer.hot_x = hot_x;
    screen->pointer.hot_y = hot_y;
    place_cursor(screen, patch.area, true);
    return true;
}

void hd_screen_move_cursor(HdScreen *screen, int x, int y, bool visible) {
    const int far = 2 * HD_SCREEN_MAX_SIDE;
    screen->pointer.x = CLAMP(x, -far, far);
    screen->pointer.y = CLAMP(y, -far, far);
    screen->pointer.visible = visible;
    place_cursor(screen, screen->frame->cursor.box, false);
}

bool hd_screen_is_on(const HdScreen *screen) {
    return screen->on;
}

int hd_screen_width(const HdScreen *screen) {
    return screen->frame->width;
}

int hd_screen_height(const HdScreen *screen) {
    return screen->frame->height;
}

uint64_t hd_screen_seq(const HdScreen *screen) {
    return screen->frame->seq;
}

HdFrame *hd_screen_frame(HdScreen *screen) {
    return hd_frame_ref(screen->frame);
}

int64_t hd_screen_last_change_us(const HdScreen *screen, const HdRect *region) {
    return hd_screen_last_change_outside_us(screen, region, NULL);
}

int64_t hd_screen_last_change_outside_us(const HdScreen *screen, const HdRect *region,
                                         const HdAnimations *ignored) {
    return hd_history_last_significant(&screen->history, region ? *region : EVERYWHERE, ignored)
        ->time_us;
}

int64_t hd_screen_beat_us(const HdScreen *screen, const HdRect *region,
                          const HdAnimations *ignored) {
    return hd_history_beat_us(&screen->history, region ? *region : EVERYWHERE, ignored,
                              screen->beat_seq);
}

HdAnimations hd_screen_animations(const HdScreen *screen, int64_t since_us) {
    return hd_history_animations(&screen->history, since_us);
}

void hd_screen_forget_beat(HdScreen *screen) {
    screen->beat_seq = screen->frame->seq;
}

HdCondition *hd_screen_condition(HdScreen *screen) {
    return &screen->changed;
}

void hd_screen_listen(HdScreen *screen, HdScreenListener listener, void *data) {
    GHook *hook = g_hook_alloc(&screen->listeners);
    hook->func = (void *)listener;
    hook->data = data;
    g_hook_append(&screen->listeners, hook);
}

void hd_screen_unlisten(HdScreen *screen, HdScreenListener listener, void *data) {
    GHook *hook = g_hook_find_func_data(&screen->listeners, TRUE, (void *)listener, data);
    if (hook) {
        g_hook_destroy_link(&screen->listeners, hook);
    }
}
