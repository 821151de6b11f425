/* Numbered boxes on a picture, for models that choose by number. Any thread. */
#pragma once

#include "streaming/raster.h"

typedef struct {
    HdRect box; /* in the screen's pixels */
    int number; /* above 0 */
} HdMark;

/* `shown` is the part of the screen that the raster shows. The marks are drawn after any scaling,
 * so their digits are equally sharp at every size. */
void hd_marks_draw(HdRaster *raster, HdRect shown, const GArray *marks);
