#include "ocr/lines.h"

#include "ocr/edges.h"

enum {
    LETTER_GAP = 4,       /* edges this near each other are of one blot */
    MAX_SPECK_HEIGHT = 4, /* of a dot, an accent or a dash */
    MIN_MARK_REACH = 3,
    MIN_REACH = 32,
    MIN_LINE_WIDTH = 4,
    MIN_LINE_HEIGHT = 6,
    MIN_RULE_HEIGHT = 20,
    MAX_LINE_HEIGHT = 160,
    /* A photograph has any number of these; no screen of text has so many. */
    MAX_BLOTS = 100000,
    MAX_LINES = 8192,
};

typedef struct {
    int x, y;
} Cell;

static void visit(HdEdges *edges, GArray *stack, int x, int y) {
    if (x >= 0 && y >= 0 && x < edges->width && y < edges->height && *hd_edges_at(edges, x, y)) {
        *hd_edges_at(edges, x, y) = 0;
        g_array_append_vals(stack, &(Cell){x, y}, 1);
    }
}

/* Erases the blot that has this cell, and gives its box. */
static HdRect take_blot(HdEdges *edges, GArray *stack, int x, int y) {
    HdRect box = {0};
    visit(edges, stack, x, y);
    while (stack->len > 0) {
        Cell cell = g_array_index(stack, Cell, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        box = hd_rect_union(box, (HdRect){cell.x, cell.y, 1, 1});
        for (int step = -LETTER_GAP; step <= LETTER_GAP; step++) {
            visit(edges, stack, cell.x + step, cell.y);
        }
        for (int step = -1; step <= 1; step++) {
            visit(edges, stack, cell.x + step, cell.y - 1);
            visit(edges, stack, cell.x + step, cell.y + 1);
        }
    }
    return box;
}

static int count_edges(const HdEdges *edges, HdRect box, int y) {
    int count = 0;
    for (int x = box.x; x < box.x + box.width; x++) {
        count += *hd_edges_at(edges, x, y) != 0;
    }
    return count;
}

/* Where tails of one line touch the next, a nearly empty row lies between two full ones. */
static int find_valley(const HdEdges *edges, HdRect box) {
    int counts[MAX_LINE_HEIGHT];
    int rows = MIN(box.height, MAX_LINE_HEIGHT), valley = 0, above = 0;
    for (int row = 0; row < rows; row++) {
        counts[row] = count_edges(edges, box, box.y + row);
    }
    for (int row = 0; row + MIN_LINE_HEIGHT < rows; row++) {
        int below = 0;
        for (int later = row + 1; later < rows; later++) {
            below = MAX(below, counts[later]);
        }
        bool is_valley = row > MIN_LINE_HEIGHT && counts[row] * 5 <= MIN(above, below);
        valley = is_valley && (!valley || counts[row] < counts[valley]) ? row : valley;
        above = MAX(above, counts[row]);
    }
    return valley;
}

static void add_blot(GArray *blots, const HdEdges *edges, HdRect box) {
    int valley = find_valley(edges, box);
    if (valley) {
        add_blot(blots, edges, (HdRect){box.x, box.y, box.width, valley});
        add_blot(blots, edges, (HdRect){box.x, box.y + valley, box.width, box.height - valley});
    } else if (box.height <= MAX_LINE_HEIGHT) {
        g_array_append_val(blots, box);
    }
}

static int compare_lefts(const void *a, const void *b) {
    return ((const HdRect *)a)->x - ((const HdRect *)b)->x;
}

static GArray *find_blots(const HdEdges *edges) {
    GArray *blots = g_array_new(FALSE, FALSE, sizeof(HdRect));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(Cell));
    HdEdges rest = *edges;
    rest.cells = g_memdup2(edges->cells, (size_t)edges->width * (size_t)edges->height);
    for (int y = 0; y < rest.height && blots->len < MAX_BLOTS; y++) {
        for (int x = 0; x < rest.width; x++) {
            if (*hd_edges_at(&rest, x, y)) {
                add_blot(blots, edges, take_blot(&rest, stack, x, y));
            }
        }
    }
    g_free(rest.cells);
    return blots;
}

static bool continues(HdRect line, HdRect blot) {
    int lower = MIN(line.height, blot.height), higher = MAX(line.height, blot.height);
    int overlap = MIN(line.y + line.height, blot.y + blot.height) - MAX(line.y, blot.y);
    int gap = blot.x - (line.x + line.width);
    int higher_width = line.height > blot.height ? line.width : blot.width;
    bool is_rule =
        higher >= MIN_RULE_HEIGHT && higher_width < MIN_LINE_WIDTH && lower * 5 < higher * 3;
    if (is_rule) {
        return false;
    }
    if (lower <= MAX_SPECK_HEIGHT) {
        return overlap > 0 && higher > MAX_SPECK_HEIGHT && gap <= higher;
    }
    return overlap * 10 >= lower * 6 && higher * 2 <= lower * 5 && gap <= higher;
}

/* Takes `blots`. They are met from left to right, so a line that is out of one's reach is over. */
static GArray *join_blots(GArray *blots) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(HdRect));
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(HdRect));
    g_array_sort(blots, compare_lefts);
    for (guint i = 0; i < blots->len; i++) {
        HdRect blot = g_array_index(blots, HdRect, i);
        for (guint j = open->len; j-- > 0;) {
            HdRect line = g_array_index(open, HdRect, j);
            if (blot.x - (line.x + line.width) > MAX(line.height * 3, MIN_REACH)) {
                g_array_append_val(lines, line);
            } else if (continues(line, blot)) {
                blot = hd_rect_union(line, blot);
            } else {
                continue;
            }
            g_array_remove_index_fast(open, j);
        }
        g_array_append_val(open, blot);
    }
    g_array_unref(blots);
    return g_array_append_vals(lines, open->data, open->len);
}

static bool is_mark_of(HdRect line, HdRect mark) {
    int apart = MAX(line.y - (mark.y + mark.height), mark.y - (line.y + line.height));
    int aside = MAX(line.x - (mark.x + mark.width), mark.x - (line.x + line.width));
    bool is_small = mark.height < MIN_LINE_HEIGHT
                        ? mark.width <= line.width
                        : mark.height * 2 < line.height && line.width > line.height &&
                              (mark.width < line.height || hd_rect_contains(line, mark));
    bool may_be_underscore = mark.y > line.y && mark.height * 6 <= line.height;
    bool is_near = apart <= MAX(MIN_MARK_REACH, line.height / (may_be_underscore ? 3 : 6)) &&
                   aside <= (apart < 0 ? line.height / 2 : 0);
    return is_small && is_near;
}

/* Accents, underscores, and the commas of large text are clear of their line, or much lower. */
static GArray *absorb_marks(GArray *pieces) {
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(HdRect));
    for (guint i = 0; i < pieces->len && lines->len < MAX_LINES; i++) {
        if (g_array_index(pieces, HdRect, i).height >= MIN_LINE_HEIGHT) {
            g_array_append_val(lines, g_array_index(pieces, HdRect, i));
        }
    }
    GArray *grown = g_array_copy(lines);
    for (guint i = 0; i < pieces->len; i++) {
        HdRect mark = g_array_index(pieces, HdRect, i);
        for (guint j = 0; j < lines->len; j++) {
            HdRect *line = &g_array_index(grown, HdRect, j);
            if (is_mark_of(g_array_index(lines, HdRect, j), mark)) {
                *line = hd_rect_union(*line, mark);
            }
        }
    }
    g_array_unref(pieces);
    return grown;
}

static bool is_inside_another(const GArray *lines, guint index) {
    HdRect mark = g_array_index(lines, HdRect, index);
    for (guint i = 0; i < lines->len; i++) {
        HdRect line = g_array_index(lines, HdRect, i);
        if (hd_rect_contains(line, mark) && is_mark_of(line, mark)) {
            return true;
        }
    }
    return false;
}

GArray *hd_ocr_find_lines(const HdFrame *frame, HdRect region) {
    HdEdges edges = hd_edges_find(frame, region);
    g_autoptr(GArray) found = join_blots(absorb_marks(join_blots(find_blots(&edges))));
    g_free(edges.cells);
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(HdRect));
    for (guint i = 0; i < found->len; i++) {
        HdRect line = g_array_index(found, HdRect, i);
        if (line.width >= MIN_LINE_WIDTH && !is_inside_another(found, i)) {
            /* The last edge is where the ground begins again. */
            line = (HdRect){region.x + line.x, region.y + line.y, line.width - 1, line.height};
            g_array_append_val(lines, line);
        }
    }
    return lines;
}
