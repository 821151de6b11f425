/* Each round of questions goes to X at once, since a round trip is most of their cost. */
#include "guest/elements/stack.h"

#include <string.h>

#define MAX_WINDOWS 4096 /* the root's children, most of which are hidden */
#define MAX_SURFACES 256
#define MAX_TITLE_BYTES 1024
#define MAX_CUTS 4096 /* of one box by the surfaces above it */

typedef enum {
    CLIENTS,
    ACTIVE,
    NAME,
    PID,
    TYPE,
    DOCK,
    ATOMS
} Atom;

typedef struct {
    xcb_get_geometry_cookie_t geometry;
    xcb_get_property_cookie_t name, plain_name, pid, type;
} Questions;

static const xcb_atom_t *get_atoms(xcb_connection_t *x) {
    static const char *const names[] = {"_NET_CLIENT_LIST",    "_NET_ACTIVE_WINDOW",
                                        "_NET_WM_NAME",        "_NET_WM_PID",
                                        "_NET_WM_WINDOW_TYPE", "_NET_WM_WINDOW_TYPE_DOCK"};
    static xcb_atom_t atoms[ATOMS];
    for (size_t i = 0; i < ATOMS && !atoms[DOCK]; i++) {
        g_autofree xcb_intern_atom_reply_t *reply =
            xcb_intern_atom_reply(x, xcb_intern_atom(x, false, strlen(names[i]), names[i]), NULL);
        atoms[i] = reply ? reply->atom : XCB_NONE;
    }
    return atoms;
}

static xcb_get_property_cookie_t ask(xcb_connection_t *x, xcb_window_t window, xcb_atom_t name,
                                     uint32_t max_bytes) {
    return xcb_get_property(x, false, window, name, XCB_GET_PROPERTY_TYPE_ANY, 0, max_bytes / 4);
}

static uint32_t take_number(xcb_connection_t *x, xcb_get_property_cookie_t cookie) {
    g_autofree xcb_get_property_reply_t *reply = xcb_get_property_reply(x, cookie, NULL);
    return reply && reply->format == 32 && reply->value_len > 0
               ? *(uint32_t *)xcb_get_property_value(reply)
               : 0;
}

static char *take_text(xcb_connection_t *x, xcb_get_property_cookie_t cookie) {
    g_autofree xcb_get_property_reply_t *reply = xcb_get_property_reply(x, cookie, NULL);
    return reply && reply->format == 8
               ? g_utf8_make_valid(xcb_get_property_value(reply), reply->value_len)
               : g_strdup("");
}

/* The programs' windows, by the frames that the window manager has put round them. */
static GHashTable *take_clients(xcb_connection_t *x, xcb_get_property_cookie_t cookie) {
    g_autofree xcb_get_property_reply_t *list = xcb_get_property_reply(x, cookie, NULL);
    size_t count = list && list->format == 32 ? list->value_len : 0;
    const xcb_window_t *clients = count ? xcb_get_property_value(list) : NULL;
    g_autofree xcb_query_tree_cookie_t *asked = g_new(xcb_query_tree_cookie_t, count);
    for (size_t i = 0; i < count; i++) {
        asked[i] = xcb_query_tree(x, clients[i]);
    }
    GHashTable *by_frame = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        g_autofree xcb_query_tree_reply_t *tree = xcb_query_tree_reply(x, asked[i], NULL);
        if (tree) {
            g_hash_table_insert(by_frame, GUINT_TO_POINTER(tree->parent),
                                GUINT_TO_POINTER(clients[i]));
        }
    }
    return by_frame;
}

static void describe(xcb_connection_t *x, const Questions *asked, HdSurface *surface) {
    g_autofree xcb_get_geometry_reply_t *at = xcb_get_geometry_reply(x, asked->geometry, NULL);
    if (at) {
        surface->box = (HdBox){at->x, at->y, at->x + at->width + 2 * at->border_width,
                               at->y + at->height + 2 * at->border_width};
    }
    g_autofree char *name = take_text(x, asked->name);
    g_autofree char *plain_name = take_text(x, asked->plain_name);
    surface->title = g_strdup(*name ? name : plain_name);
    surface->pid = take_number(x, asked->pid);
    surface->is_panel = take_number(x, asked->type) == get_atoms(x)[DOCK];
}

static void surface_clear(void *surface) {
    g_free(((HdSurface *)surface)->title);
}

HdStack hd_stack_read(xcb_connection_t *x) {
    const xcb_atom_t *atoms = get_atoms(x);
    xcb_window_t root = xcb_setup_roots_iterator(xcb_get_setup(x)).data->root;
    xcb_get_property_cookie_t listed = ask(x, root, atoms[CLIENTS], 4 * MAX_WINDOWS);
    xcb_get_property_cookie_t active = ask(x, root, atoms[ACTIVE], 4);
    xcb_get_geometry_cookie_t sized = xcb_get_geometry(x, root);
    g_autofree xcb_query_tree_reply_t *tree =
        xcb_query_tree_reply(x, xcb_query_tree(x, root), NULL);
    g_autofree xcb_get_geometry_reply_t *size = xcb_get_geometry_reply(x, sized, NULL);
    xcb_window_t focused = take_number(x, active);

    size_t count = tree ? MIN(tree->children_len, MAX_WINDOWS) : 0;
    const xcb_window_t *top = tree ? xcb_query_tree_children(tree) + tree->children_len - 1 : NULL;
    g_autofree xcb_get_window_attributes_cookie_t *looked =
        g_new(xcb_get_window_attributes_cookie_t, count);
    for (size_t i = 0; i < count; i++) {
        looked[i] = xcb_get_window_attributes(x, *(top - i));
    }
    g_autoptr(GHashTable) clients = take_clients(x, listed);

    HdStack stack = {{0, 0, size ? size->width : 0, size ? size->height : 0},
                     g_array_new(FALSE, FALSE, sizeof(HdSurface))};
    g_array_set_clear_func(stack.surfaces, surface_clear);
    Questions asked[MAX_SURFACES] = {0};
    for (size_t i = 0; i < count; i++) {
        g_autofree xcb_get_window_attributes_reply_t *look =
            xcb_get_window_attributes_reply(x, looked[i], NULL);
        if (!look || look->map_state != XCB_MAP_STATE_VIEWABLE ||
            look->_class != XCB_WINDOW_CLASS_INPUT_OUTPUT || stack.surfaces->len == MAX_SURFACES) {
            continue;
        }
        xcb_window_t frame = *(top - i);
        xcb_window_t client =
            GPOINTER_TO_UINT(g_hash_table_lookup(clients, GUINT_TO_POINTER(frame)));
        xcb_window_t id = client ? client : frame;
        asked[stack.surfaces->len] =
            (Questions){xcb_get_geometry(x, frame), ask(x, id, atoms[NAME], MAX_TITLE_BYTES),
                        ask(x, id, XCB_ATOM_WM_NAME, MAX_TITLE_BYTES), ask(x, id, atoms[PID], 4),
                        ask(x, id, atoms[TYPE], 4)};
        HdSurface surface = {id, .is_popup = !client, .is_focused = id == focused};
        g_array_append_val(stack.surfaces, surface);
    }
    for (guint i = 0; i < stack.surfaces->len; i++) {
        describe(x, &asked[i], &g_array_index(stack.surfaces, HdSurface, i));
    }
    return stack;
}

void hd_stack_clear(HdStack *stack) {
    g_clear_pointer(&stack->surfaces, g_array_unref);
}

const HdSurface *hd_stack_at(const HdStack *stack, int x, int y) {
    for (guint i = 0; i < stack->surfaces->len; i++) {
        if (hd_box_holds(hd_stack_get(stack, i)->box, x, y)) {
            return hd_stack_get(stack, i);
        }
    }
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each surface at most
static HdBox cut(const HdSurface *above, const HdSurface *surface, HdBox box, int *cuts_left) {
    while (above < surface && !hd_box_overlaps(above->box, box)) {
        above++;
    }
    if (above == surface) {
        return box;
    }
    HdBox cover = hd_box_intersect(above->box, box), best = {0};
    const HdBox sides[] = {{box.x0, box.y0, cover.x0, box.y1},
                           {cover.x1, box.y0, box.x1, box.y1},
                           {box.x0, box.y0, box.x1, cover.y0},
                           {box.x0, cover.y1, box.x1, box.y1}};
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        if (hd_box_area(sides[i]) > hd_box_area(best) && --*cuts_left > 0) {
            HdBox rest = cut(above + 1, surface, sides[i], cuts_left);
            best = hd_box_area(rest) > hd_box_area(best) ? rest : best;
        }
    }
    return best;
}

HdBox hd_stack_uncovered(const HdStack *stack, const HdSurface *surface, HdBox box) {
    int cuts_left = MAX_CUTS;
    return cut(hd_stack_get(stack, 0), surface, hd_box_intersect(box, stack->screen), &cuts_left);
}
