/* Between the picture that a caller works in and the screen's own pixels. */
#pragma once

#include "common/json.h"

#define HD_SCALE_MIN_SIDE 16
#define HD_SCALE_MAX_SIDE 4096

typedef struct {
    int x, y;
} HdPoint;

/* The ends are excluded. */
typedef struct {
    int x0, y0, x1, y1;
} HdRegion;

typedef struct {
    int screen_width, screen_height;
    int picture_width, picture_height;
} HdScale;

/* `size` is a request's [width, height], or NULL to work in the screen's pixels. */
bool hd_scale_init(HdScale *scale, int screen_width, int screen_height, const json_t *size,
                   GError **error);

/* A point of the picture, on the screen. One off the picture is HD_ERROR_OUT_OF_BOUNDS, and one
 * that is given in fractions of the picture is refused too. */
bool hd_scale_to_screen(const HdScale *scale, double x, double y, HdPoint *point, GError **error);

/* A point of the screen, in the picture. */
HdPoint hd_scale_to_picture(const HdScale *scale, HdPoint point);

/* The smallest region of the picture that covers a region of the screen. */
HdRegion hd_scale_region_to_picture(const HdScale *scale, HdRegion region);

/* Reads the field `key`, a picture's [x0, y0, x1, y1], as the smallest region of the screen that
 * covers it. An absent field gives the whole screen. */
bool hd_scale_read_region(const HdScale *scale, const json_t *object, const char *key,
                          HdRegion *region, GError **error);
