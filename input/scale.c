#include "input/scale.h"

#include <math.h>

static bool read_numbers(const json_t *array, size_t count, double *numbers) {
    if (json_array_size(array) != count) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!json_is_number(json_array_get(array, i))) {
            return false;
        }
        numbers[i] = json_number_value(json_array_get(array, i));
    }
    return true;
}

static bool is_side(double side) {
    return side >= HD_SCALE_MIN_SIDE && side <= HD_SCALE_MAX_SIDE && side == trunc(side);
}

bool hd_scale_init(HdScale *scale, int screen_width, int screen_height, const json_t *size,
                   GError **error) {
    double sides[2] = {screen_width, screen_height};
    if (size && !json_is_null(size) &&
        !(read_numbers(size, 2, sides) && is_side(sides[0]) && is_side(sides[1]))) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"size\" must be [width, height], whole numbers from %d to %d",
                       HD_SCALE_MIN_SIDE, HD_SCALE_MAX_SIDE);
    }
    *scale = (HdScale){screen_width, screen_height, (int)sides[0], (int)sides[1]};
    return true;
}

static int scale_down(double value, int from, int to) {
    return MIN((int)floor(value * to / from), to - 1);
}

static int scale_up(double value, int from, int to) {
    return MIN((int)ceil(value * to / from), to);
}

bool hd_scale_to_screen(const HdScale *scale, double x, double y, HdPoint *point, GError **error) {
    int width = scale->picture_width;
    int height = scale->picture_height;
    if (!(x >= 0 && x < width && y >= 0 && y < height)) {
        return hd_fail(error, HD_ERROR_OUT_OF_BOUNDS,
                       "(%g, %g) is off the %dx%d picture, whose last pixel is (%d, %d)", x, y,
                       width, height, width - 1, height - 1);
    }
    if (x <= 1 && y <= 1 && (x != trunc(x) || y != trunc(y))) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "(%g, %g) looks like fractions of the picture, but points are in pixels of "
                       "%dx%d: that would be (%d, %d)",
                       x, y, width, height, scale_down(x, 1, width), scale_down(y, 1, height));
    }
    point->x = scale_down(x, width, scale->screen_width);
    point->y = scale_down(y, height, scale->screen_height);
    return true;
}

/* Rounding up undoes the rounding down on the way in, so a caller reads back the point it gave. */
HdPoint hd_scale_to_picture(const HdScale *scale, HdPoint point) {
    int x = scale_up(point.x, scale->screen_width, scale->picture_width);
    int y = scale_up(point.y, scale->screen_height, scale->picture_height);
    return (HdPoint){MIN(x, scale->picture_width - 1), MIN(y, scale->picture_height - 1)};
}

HdRegion hd_scale_region_to_picture(const HdScale *scale, HdRegion region) {
    return (HdRegion){
        scale_down(region.x0, scale->screen_width, scale->picture_width),
        scale_down(region.y0, scale->screen_height, scale->picture_height),
        scale_up(region.x1, scale->screen_width, scale->picture_width),
        scale_up(region.y1, scale->screen_height, scale->picture_height),
    };
}

bool hd_scale_read_region(const HdScale *scale, const json_t *object, const char *key,
                          HdRegion *region, GError **error) {
    int width = scale->picture_width;
    int height = scale->picture_height;
    double ends[4] = {0, 0, width, height};
    const json_t *field = hd_json_get(object, key);
    if (field &&
        (!read_numbers(field, 4, ends) || ends[2] - ends[0] < 1 || ends[3] - ends[1] < 1)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"%s\" must be [x0, y0, x1, y1] with x0 < x1 and y0 < y1", key);
    }
    if (ends[0] < 0 || ends[1] < 0 || ends[2] > width || ends[3] > height) {
        return hd_fail(error, HD_ERROR_OUT_OF_BOUNDS,
                       "\"%s\" [%g, %g, %g, %g] reaches off the %dx%d picture", key, ends[0],
                       ends[1], ends[2], ends[3], width, height);
    }
    *region = (HdRegion){
        scale_down(ends[0], width, scale->screen_width),
        scale_down(ends[1], height, scale->screen_height),
        scale_up(ends[2], width, scale->screen_width),
        scale_up(ends[3], height, scale->screen_height),
    };
    return true;
}
