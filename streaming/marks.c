#include "streaming/marks.h"

#include <string.h>

enum {
    DOT = 2, /* pixels on each side of a digit's dots */
    COLUMNS = 4,
    ROWS = 6,
    ADVANCE = (COLUMNS + 1) * DOT,
    TAG_HEIGHT = (ROWS + 2) * DOT,
    WHITE = 0xffffff,
};

/* One hexadecimal digit for each row of dots, from the top. */
static const uint32_t digits[] = {0x699996, 0x262227, 0x69124f, 0xe1611e, 0x26af22,
                                  0xf8e11e, 0x68e996, 0xf12444, 0x696996, 0x699716};

/* Neighbours differ, which shows whose number is whose. */
static const uint32_t colours[] = {0xc00020, 0x0040c0, 0x006820, 0x8000a0, 0x904000};

static void fill(HdRaster *raster, HdRect box, uint32_t colour) {
    box = hd_rect_intersect(box, (HdRect){0, 0, raster->width, raster->height});
    for (int y = box.y; y < box.y + box.height; y++) {
        for (int x = box.x; x < box.x + box.width; x++) {
            raster->drawn[(size_t)y * raster->width + x] = colour;
        }
    }
}

static void draw_outline(HdRaster *raster, HdRect box, uint32_t colour) {
    fill(raster, (HdRect){box.x, box.y, box.width, 1}, colour);
    fill(raster, (HdRect){box.x, box.y + box.height - 1, box.width, 1}, colour);
    fill(raster, (HdRect){box.x, box.y, 1, box.height}, colour);
    fill(raster, (HdRect){box.x + box.width - 1, box.y, 1, box.height}, colour);
}

/* In the top right corner, where it hides the least of a name that is written from the left. */
static void draw_number(HdRaster *raster, HdRect box, int number, uint32_t colour) {
    char text[16];
    int width = g_snprintf(text, sizeof text, "%d", number) * ADVANCE + DOT;
    int x = MAX(box.x + box.width - width, 0), y = MAX(box.y - TAG_HEIGHT / 2, 0);
    fill(raster, (HdRect){x, y, width, TAG_HEIGHT}, colour);
    for (const char *next = text; *next; next++, x += ADVANCE) {
        for (int dot = 0; dot < COLUMNS * ROWS; dot++) {
            if (digits[*next - '0'] >> (COLUMNS * ROWS - 1 - dot) & 1) {
                fill(raster,
                     (HdRect){x + (1 + dot % COLUMNS) * DOT, y + (1 + dot / COLUMNS) * DOT, DOT,
                              DOT},
                     WHITE);
            }
        }
    }
}

static void copy_rows(HdRaster *raster) {
    g_autofree uint32_t *earlier = raster->drawn;
    raster->drawn = g_new(uint32_t, (size_t)raster->width * raster->height);
    for (int y = 0; y < raster->height; y++) {
        raster->rows[y] = memcpy(raster->drawn + (size_t)y * raster->width, raster->rows[y],
                                 raster->width * sizeof *raster->drawn);
    }
}

static void draw_each(HdRaster *raster, HdRect shown, const GArray *marks, bool numbers) {
    for (guint i = 0; i < marks->len; i++) {
        const HdMark *mark = &g_array_index(marks, HdMark, i);
        HdRect part = hd_rect_intersect(mark->box, shown);
        HdRect box = {(part.x - shown.x) * raster->width / shown.width,
                      (part.y - shown.y) * raster->height / shown.height,
                      part.width * raster->width / shown.width,
                      part.height * raster->height / shown.height};
        uint32_t colour = colours[mark->number % G_N_ELEMENTS(colours)];
        if (hd_rect_is_empty(box)) {
            continue;
        }
        if (numbers) {
            draw_number(raster, box, mark->number, colour);
        } else {
            draw_outline(raster, box, colour);
        }
    }
}

/* All outlines go first, so that none crosses a number. */
void hd_marks_draw(HdRaster *raster, HdRect shown, const GArray *marks) {
    copy_rows(raster);
    draw_each(raster, shown, marks, false);
    draw_each(raster, shown, marks, true);
}
