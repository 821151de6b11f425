#include "streaming/raster.h"

#include "streaming/frame_layout.h"

#include <pixman.h>
#include <string.h>

enum {
    /* How far the scaling filter reaches, counted once in the frame's pixels and once in the
     * raster's. */
    FILTER_REACH = 2
};

static uint32_t blend(uint32_t over, uint32_t under) {
    uint32_t transparency = 255 - (over >> 24);
    uint32_t result = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        uint32_t sum =
            ((over >> shift) & 255) + (((under >> shift) & 255) * transparency + 127) / 255;
        result |= MIN(sum, 255) << shift;
    }
    return result;
}

/* Copies only the rows that the cursor crosses. */
static void draw_cursor(HdRaster *raster, const HdFrame *frame, HdRect region) {
    const HdCursor *cursor = &frame->cursor;
    HdRect box = hd_rect_intersect(hd_frame_cursor_box(frame), region);
    raster->drawn = g_new(uint32_t, (size_t)box.height * region.width);
    for (int y = box.y; y < box.y + box.height; y++) {
        uint32_t *row = raster->drawn + (size_t)(y - box.y) * region.width;
        const uint32_t *sprite = cursor->sprite->pixels + (y - cursor->box.y) * cursor->box.width;
        memcpy(row, hd_frame_row(frame, y) + region.x, region.width * sizeof *row);
        for (int x = box.x; x < box.x + box.width; x++) {
            row[x - region.x] = blend(sprite[x - cursor->box.x], row[x - region.x]);
        }
        raster->rows[y - region.y] = row;
    }
}

/* Samples each output pixel at its centre, and keeps flat colours exact. */
static uint32_t *resample(uint32_t *pixels, HdRect from, HdRect to) {
    uint32_t *result = g_new(uint32_t, (size_t)to.width * to.height);
    pixman_image_t *source =
        pixman_image_create_bits(PIXMAN_a8r8g8b8, from.width, from.height, pixels, from.width * 4);
    pixman_image_t *target =
        pixman_image_create_bits(PIXMAN_a8r8g8b8, to.width, to.height, result, to.width * 4);
    pixman_transform_t transform;
    pixman_transform_init_scale(&transform, pixman_int_to_fixed(from.width) / to.width,
                                pixman_int_to_fixed(from.height) / to.height);
    if (!source || !target || !pixman_image_set_transform(source, &transform)) {
        g_error("no memory to scale a picture");
    }
    pixman_image_set_filter(source, PIXMAN_FILTER_BILINEAR, NULL, 0);
    pixman_image_set_repeat(source, PIXMAN_REPEAT_PAD);
    pixman_image_composite32(PIXMAN_OP_SRC, source, NULL, target, 0, 0, 0, 0, 0, 0, to.width,
                             to.height);
    pixman_image_unref(source);
    pixman_image_unref(target);
    return result;
}

/* The filter looks at two pixels each way, so shrinking goes in steps of at most a half: else thin
 * strokes would fall between its samples. */
static int next_side(int side, int goal) {
    return MAX(goal, (side + 1) / 2);
}

static void scale(HdRaster *raster, int width, int height) {
    uint32_t *pixels = g_new(uint32_t, (size_t)raster->width * raster->height);
    for (int y = 0; y < raster->height; y++) {
        memcpy(pixels + (size_t)y * raster->width, raster->rows[y], raster->width * sizeof *pixels);
    }
    while (raster->width != width || raster->height != height) {
        HdRect from = {0, 0, raster->width, raster->height};
        HdRect to = {0, 0, next_side(from.width, width), next_side(from.height, height)};
        g_autofree uint32_t *previous = pixels;
        pixels = resample(previous, from, to);
        raster->width = to.width;
        raster->height = to.height;
    }
    g_free(raster->drawn);
    raster->drawn = pixels;
    raster->rows = g_renew(const uint32_t *, raster->rows, height);
    for (int y = 0; y < height; y++) {
        raster->rows[y] = pixels + (size_t)y * width;
    }
}

static bool is_scaled(HdRect region, const HdPictureOptions *options) {
    return options->width && (options->width != region.width || options->height != region.height);
}

HdRaster *hd_raster_new(const HdFrame *frame, const HdPictureOptions *options) {
    HdRect region = hd_rect_is_empty(options->region) ? hd_frame_bounds(frame) : options->region;
    HdRaster *raster = g_new(HdRaster, 1);
    *raster = (HdRaster){region.width, region.height, g_new(const uint32_t *, region.height)};
    for (int y = 0; y < region.height; y++) {
        raster->rows[y] = hd_frame_row(frame, region.y + y) + region.x;
    }
    if (options->cursor) {
        draw_cursor(raster, frame, region);
    }
    if (is_scaled(region, options)) {
        scale(raster, options->width, options->height);
    }
    return raster;
}

void hd_raster_free(HdRaster *raster) {
    g_free(raster->rows);
    g_free(raster->drawn);
    g_free(raster);
}

HdRect hd_raster_map(const HdFrame *frame, const HdPictureOptions *options, HdRect box) {
    if (!is_scaled(hd_frame_bounds(frame), options)) {
        return box;
    }
    int left = (box.x - FILTER_REACH) * options->width / frame->width - FILTER_REACH;
    int top = (box.y - FILTER_REACH) * options->height / frame->height - FILTER_REACH;
    int right = (box.x + box.width + FILTER_REACH) * options->width / frame->width + FILTER_REACH;
    int bottom =
        (box.y + box.height + FILTER_REACH) * options->height / frame->height + FILTER_REACH;
    return hd_rect_intersect((HdRect){left, top, right - left, bottom - top},
                             (HdRect){0, 0, options->width, options->height});
}
