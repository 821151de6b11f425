/* Tables and long lists. They may have millions of items, so the reading starts at the first that
 * is in view, and ends when no more show. */
#include "guest/elements/walk.h"

#define MAX_COLUMNS 256
#define MAX_ANCESTORS 32
#define PROBES 16
#define PROBE_STEP_PIXELS 8
#define BATCH 32

static HdAsked ask_numbered(const HdPlace *place, const HdNode *node, const char *interface,
                            const char *method, int number) {
    return hd_ask(place->program, node->path, interface, method, DBUS_TYPE_INT32, &number,
                  DBUS_TYPE_INVALID);
}

static int count_of(const HdPlace *place, const HdNode *node, const char *interface,
                    const char *property) {
    return hd_take_integer(place->program,
                           hd_ask_property(place->program, node->path, interface, property));
}

/* The index of that child of `node` which is `path` or has it inside, or -1. */
static int index_of(HdProgram *program, const HdNode *node, const char *path) {
    for (int i = 0; path && i < MAX_ANCESTORS && !g_str_equal(path, node->path); i++) {
        const char *parent = hd_take_object(
            program, hd_ask_property(program, path, HD_ATSPI("Accessible"), "Parent"));
        if (g_strcmp0(parent, node->path) == 0) {
            return hd_take_integer(program, hd_ask_about(program, path, "GetIndexInParent"));
        }
        path = parent;
    }
    return -1;
}

/* The index of a child near the top of what shows. Not every toolkit tells where a child that is
 * out of view lies, so this asks what is at a point. */
static int first_in_view(const HdWalk *walk, const HdPlace *place, const HdNode *node) {
    HdProgram *program = place->program;
    HdBox box = hd_take_box(program, hd_ask_box(program, node->path));
    HdBox view = hd_box_intersect(hd_box_intersect(box, place->clip), walk->region);
    for (int i = 0; i < PROBES && !hd_box_is_empty(view); i++) {
        int x = i % 2 ? (view.x0 + view.x1) / 2 : view.x0 + PROBE_STEP_PIXELS;
        HdAsked hit = hd_ask_child_at(program, node->path, x, view.y0 + 1 + i * PROBE_STEP_PIXELS);
        int index = index_of(program, node, hd_take_object(program, hit));
        if (index >= 0) {
            return index;
        }
    }
    return 0;
}

// NOLINTBEGIN(misc-no-recursion): hd_walk_nodes limits the depth
static void walk_list(HdWalk *walk, HdPlace place, const HdNode *node) {
    int count = count_of(&place, node, HD_ATSPI("Accessible"), "ChildCount");
    int first = count > BATCH ? first_in_view(walk, &place, node) : 0;
    for (int start = MAX(first - BATCH / 4, 0); start < count; start += BATCH) {
        HdAsked asked[BATCH];
        HdNode nodes[BATCH] = {0};
        int size = MIN(count - start, BATCH);
        for (int i = 0; i < size; i++) {
            asked[i] =
                ask_numbered(&place, node, HD_ATSPI("Accessible"), "GetChildAtIndex", start + i);
        }
        for (int i = 0; i < size; i++) {
            nodes[i].path = hd_take_object(place.program, asked[i]);
        }
        if (!hd_walk_nodes(walk, place, nodes, size) || size < BATCH) {
            break;
        }
    }
}

/* Row -1 has the headers. Gives the box of what shows, and lists nothing if that is empty. */
static HdBox walk_row(HdWalk *walk, HdPlace place, const HdNode *table, int row, int columns) {
    HdProgram *program = place.program;
    g_autofree char *key = g_strdup_printf("%u %s %s %d", place.surface->id,
                                           hd_program_name(program), table->path, row);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autofree HdNode *cells = g_new0(HdNode, columns);
    json_t *element = json_pack("{ss ss s[]}", "key", key, "role", "row", "states");
    place.parent = hd_walk_add(walk, &place, element, (HdBox){0});
    if (place.parent < 0) {
        return (HdBox){0};
    }
    /* Java has one object for all headers, which is the one that was last asked for. */
    int together = row < 0 ? 1 : columns;
    bool shows = false;
    for (int start = 0; start < columns; start += together) {
        HdAsked asked[MAX_COLUMNS];
        for (int i = start; i < start + together; i++) {
            asked[i] = hd_ask_cell(program, table->path, row, i);
        }
        for (int i = start; i < start + together; i++) {
            g_ptr_array_add(keys, g_strdup_printf("%s %d", key, i));
            cells[i] = (HdNode){hd_take_object(program, asked[i]), keys->pdata[i],
                                row < 0 ? "columnheader" : "cell"};
        }
        shows |= hd_walk_nodes(walk, place, cells + start, together);
    }
    if (!shows) {
        json_array_remove(walk->elements, place.parent);
        return (HdBox){0};
    }
    HdBox box = {0};
    bool is_selected = true;
    for (int i = 0; i < columns; i++) {
        HdBox shown = hd_box_intersect(cells[i].box, place.clip);
        box = hd_box_union(box, shown);
        is_selected &= hd_box_is_empty(shown) || cells[i].states & HD_STATE(SELECTED);
    }
    if (is_selected) {
        json_array_append_new(json_object_get(element, "states"), json_string("selected"));
    }
    hd_walk_set_box(walk, &place, element, box);
    return box;
}

static void walk_table(HdWalk *walk, HdPlace place, const HdNode *node, int columns) {
    int rows = count_of(&place, node, HD_ATSPI("Table"), "NRows");
    HdPlace above = place;
    above.clip.y0 = place.pane_top; /* Java has the headers outside the table */
    HdBox headers = walk_row(walk, above, node, -1, columns);
    place.clip.y0 = MAX(place.clip.y0, headers.y1);
    int index = rows > 0 ? first_in_view(walk, &place, node) : 0;
    int first = hd_take_integer(
        place.program, ask_numbered(&place, node, HD_ATSPI("Table"), "GetRowAtIndex", index));
    /* Rows can be hidden, so a few that do not show are not yet the end. */
    for (int row = MAX(first, 1) - 1, misses = 0; row < rows && misses < BATCH; row++) {
        HdBox box = walk_row(walk, place, node, row, columns);
        misses = hd_box_is_empty(box) ? misses + 1 : 0;
        if (walk->is_truncated || box.y1 >= MIN(place.clip.y1, walk->region.y1)) {
            break;
        }
    }
}

/* How many of the children, which run down the page, end above `y`. */
static guint count_above(HdProgram *program, const GPtrArray *children, int y) {
    guint low = 0, high = children->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (hd_take_box(program, hd_ask_box(program, children->pdata[middle])).y1 < y) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* A bar or a dialog that stays in view is most often among the first children or the last. */
void hd_walk_long_page(HdWalk *walk, HdPlace place, GPtrArray *children) {
    HdBox view = hd_box_intersect(place.clip, walk->region);
    guint start = count_above(place.program, children, view.y0);
    guint end = count_above(place.program, children, view.y1) + BATCH;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (guint i = 0; i < children->len; i++) {
        if ((i + BATCH >= start && i < end) || i < BATCH || i + BATCH >= children->len) {
            g_ptr_array_add(kept, children->pdata[i]);
        }
    }
    hd_walk_children(walk, place, kept);
}

void hd_walk_items(HdWalk *walk, HdPlace place, const HdNode *node) {
    bool has_rows = node->role == ATSPI_ROLE_TABLE || node->role == ATSPI_ROLE_TREE ||
                    node->role == ATSPI_ROLE_TREE_TABLE;
    int columns = has_rows ? count_of(&place, node, HD_ATSPI("Table"), "NColumns") : 0;
    if (columns > 0) {
        walk_table(walk, place, node, MIN(columns, MAX_COLUMNS));
    } else {
        walk_list(walk, place, node);
    }
}
// NOLINTEND(misc-no-recursion)
