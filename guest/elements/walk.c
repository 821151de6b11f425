/* Turns objects into elements. Siblings are asked about together, in rounds, and each round asks
 * only what the last has shown to be needed. */
#include "guest/elements/walk.h"

#include <string.h>

#define MAX_ELEMENTS 2000
#define MAX_VISITS 20000
#define MAX_DEPTH 128
#define MAX_VALUE_CHARACTERS 1024
#define MAX_WRAPPERS 3
#define EXPANDER_ARROW_PIXELS 18
#define MAX_PAGE_CHILDREN 256 /* of more, only those near the view are looked at */
#define EMBEDDED_OBJECT "\xef\xbf\xbc"

json_t *hd_walk_text(const char *text, long max_characters) {
    long count = MIN(g_utf8_strlen(text, -1), max_characters);
    return count ? json_stringn(text, g_utf8_offset_to_pointer(text, count) - text) : NULL;
}

void hd_walk_set_box(const HdWalk *walk, const HdPlace *place, json_t *element, HdBox box) {
    json_object_set_new(element, "box", json_pack("[iiii]", box.x0, box.y0, box.x1, box.y1));
    HdBox free = hd_stack_uncovered(walk->stack, place->surface, box);
    if (hd_box_is_empty(free)) {
        json_array_append_new(json_object_get(element, "states"), json_string("covered"));
    } else if (hd_box_area(free) < hd_box_area(box)) {
        json_object_set_new(element, "point",
                            json_pack("[ii]", (free.x0 + free.x1) / 2, (free.y0 + free.y1) / 2));
    }
}

int hd_walk_add(HdWalk *walk, const HdPlace *place, json_t *element, HdBox box) {
    if (json_array_size(walk->elements) == MAX_ELEMENTS) {
        walk->is_truncated = true;
        json_decref(element);
        return -1;
    }
    if (place->parent >= 0) {
        json_object_set_new(element, "parent", json_integer(place->parent));
    }
    if (!hd_box_is_empty(box)) {
        hd_walk_set_box(walk, place, element, box);
    }
    json_array_append_new(walk->elements, element);
    return (int)json_array_size(walk->elements) - 1;
}

/* GTK's expander is a button whose box takes in its content, though only its title takes clicks. */
static bool is_expander(const HdPlace *place, const HdNode *node) {
    return node->role == ATSPI_ROLE_TOGGLE_BUTTON && node->states & HD_STATE(EXPANDABLE) &&
           !place->is_in_web;
}

static HdRole role_of(const HdPlace *place, const HdNode *node) {
    HdRole role = hd_role_of(node->role, node->states);
    if (node->role_name) {
        return (HdRole){node->role_name, role.traits & HD_ROLE_LEAF};
    }
    /* GTK and Java call an item a menu if it opens one. Its items are there even while it is shut.
     */
    if (node->role == ATSPI_ROLE_MENU && place->is_in_menu && !place->is_in_combobox) {
        bool is_open = node->states & (HD_STATE(SELECTED) | HD_STATE(EXPANDED)) ||
                       !(node->states & HD_STATE(SELECTABLE));
        return (HdRole){"menuitem", is_open ? HD_ROLE_POPS : HD_ROLE_LEAF};
    }
    if (is_expander(place, node) && node->states & HD_STATE(EXPANDED)) {
        return (HdRole){role.name};
    }
    if (node->role == ATSPI_ROLE_MENU_ITEM && place->is_in_combobox) {
        return (HdRole){"option"};
    }
    if (node->role == ATSPI_ROLE_LABEL && place->item_role && node->states & HD_STATE(SELECTABLE)) {
        return (HdRole){place->item_role};
    }
    if (node->role == ATSPI_ROLE_LABEL && !place->is_in_web) {
        role.traits |= HD_ROLE_LEAF;
    }
    if (node->role == ATSPI_ROLE_COMBO_BOX && place->is_in_web &&
        node->states & HD_STATE(EDITABLE)) {
        role.traits |= HD_ROLE_TEXT;
    }
    if (place->is_in_web && node->role != ATSPI_ROLE_DOCUMENT_WEB) {
        role.traits &= ~HD_ROLE_CLIPS; /* there, anything may overflow */
    }
    return role;
}

static bool has_many(const HdPlace *place, const HdNode *node) {
    return !place->is_in_web && (role_of(place, node).traits & HD_ROLE_MANY ||
                                 node->states & HD_STATE(MANAGES_DESCENDANTS));
}

static void ask_details(const HdPlace *place, HdNode *node) {
    HdProgram *program = place->program;
    HdRole role = role_of(place, node);
    if (role.name) {
        node->asked.name = hd_ask_name(program, node->path);
    }
    if ((role.name && !(role.traits & HD_ROLE_NAMED && !(role.traits & HD_ROLE_LEAF))) ||
        role.traits & HD_ROLE_CLIPS) {
        node->asked.box = hd_ask_box(program, node->path);
    }
    if (!(role.traits & HD_ROLE_LEAF) && !has_many(place, node)) {
        node->asked.children = hd_ask_about(program, node->path, "GetChildren");
    }
    if (role.traits & HD_ROLE_LABELLED) {
        node->asked.relations = hd_ask_about(program, node->path, "GetRelationSet");
    }
    if (role.traits & HD_ROLE_TEXT) {
        node->asked.length =
            hd_ask_property(program, node->path, HD_ATSPI("Text"), "CharacterCount");
    }
}

/* GTK and Java tell what is chosen in a combo box, a browser what is chosen in its list, and Qt
 * gives the choice as the name. */
static const char *read_choice(const HdPlace *place, const HdNode *node) {
    HdProgram *program = place->program;
    g_autoptr(GPtrArray) parts = hd_take_objects(program, node->asked.children);
    const char *list = !place->is_in_web ? node->path : parts->len > 0 ? parts->pdata[0] : NULL;
    int first = 0;
    const char *chosen =
        hd_take_object(program, hd_ask(program, list, HD_ATSPI("Selection"), "GetSelectedChild",
                                       DBUS_TYPE_INT32, &first, DBUS_TYPE_INVALID));
    return hd_take_text(program, chosen || place->is_in_web ? hd_ask_name(program, chosen)
                                                            : node->asked.name);
}

/* A password's role has no kind of value, so a password is never asked for. */
static json_t *read_value(const HdPlace *place, const HdNode *node, HdRole role) {
    HdProgram *program = place->program;
    int start = 0, end = hd_take_integer(program, node->asked.length);
    end = MIN(end, MAX_VALUE_CHARACTERS);
    const char *text = "";
    if (node->role == ATSPI_ROLE_COMBO_BOX && !(role.traits & HD_ROLE_TEXT)) {
        text = read_choice(place, node);
    } else if (end > 0) {
        text = hd_take_text(program, hd_ask(program, node->path, HD_ATSPI("Text"), "GetText",
                                            DBUS_TYPE_INT32, &start, DBUS_TYPE_INT32, &end,
                                            DBUS_TYPE_INVALID));
    }
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, EMBEDDED_OBJECT, "", 0);
    double number;
    if (plain->len == 0 && role.traits & HD_ROLE_NUMBER &&
        hd_take_real(program,
                     hd_ask_property(program, node->path, HD_ATSPI("Value"), "CurrentValue"),
                     &number)) {
        return json_sprintf("%.10g", number);
    }
    return plain->len > 0               ? hd_walk_text(plain->str, MAX_VALUE_CHARACTERS)
           : role.traits & HD_ROLE_TEXT ? json_string("")
                                        : NULL;
}

static json_t *describe(const HdPlace *place, const HdNode *node, HdRole role, const char *name) {
    HdProgram *program = place->program;
    HdAsked label = hd_ask_name(
        program, hd_take_related(program, node->asked.relations, ATSPI_RELATION_LABELLED_BY));
    if (!*name && g_str_equal(role.name, "button")) { /* an icon goes by its tooltip */
        name = hd_take_text(
            program, hd_ask_property(program, node->path, HD_ATSPI("Accessible"), "Description"));
    }
    json_t *value = read_value(place, node, role);
    json_t *key = node->key ? json_string(node->key)
                            : json_sprintf("%u %s %s", place->surface->id, hd_program_name(program),
                                           node->path);
    return json_pack("{so ss so* so* so* so}", "key", key, "role", role.name, "name",
                     hd_walk_text(name, HD_MAX_NAME_CHARACTERS), "label",
                     hd_walk_text(hd_take_text(program, label), HD_MAX_NAME_CHARACTERS), "value",
                     value, "states", hd_states_to_json(node->role, node->states));
}

/* An open menu is a window of its own, though the tree has it under the item that opened it. */
static void move_to_popup(const HdWalk *walk, HdPlace *place, HdBox box) {
    for (const HdSurface *popup = hd_stack_get(walk->stack, 0); popup < place->surface; popup++) {
        if (popup->is_popup && (!popup->pid || popup->pid == place->surface->pid) &&
            hd_box_area(hd_box_intersect(popup->box, box)) * 10 > hd_box_area(box) * 9) {
            place->surface = popup;
            place->clip = hd_box_intersect(popup->box, walk->stack->screen);
            return;
        }
    }
}

/* Java's items name as their parent the item that opened their menu, and count their place on the
 * screen from that one's corner. */
static bool misplaces_items(HdProgram *program, const HdNode *node, const GPtrArray *items) {
    return node->role == ATSPI_ROLE_POPUP_MENU && items->len > 0 &&
           g_strcmp0(hd_take_object(program, hd_ask_property(program, items->pdata[0],
                                                             HD_ATSPI("Accessible"), "Parent")),
                     node->path) != 0;
}

static HdBox read_box(const HdPlace *place, const HdNode *node) {
    if (!place->menu) {
        return hd_take_box(place->program, node->asked.box);
    }
    HdBox box = hd_take_box(place->program,
                            hd_ask_box_from(place->program, node->path, ATSPI_COORD_TYPE_PARENT));
    int x = place->menu->x0, y = place->menu->y0;
    return (HdBox){box.x0 + x, box.y0 + y, box.x1 + x, box.y1 + y};
}

// NOLINTBEGIN(misc-no-recursion): down to MAX_DEPTH
static void descend(HdWalk *walk, HdPlace place, const HdNode *node, HdRole role) {
    g_autoptr(GPtrArray) children = hd_take_objects(place.program, node->asked.children);
    if (role.traits & HD_ROLE_CLIPS) {
        place.clip = hd_box_intersect(place.clip, node->box);
    } else if (role.traits & HD_ROLE_POPS) {
        place.clip = hd_box_intersect(place.surface->box, walk->stack->screen);
    }
    place.depth++;
    place.menu = misplaces_items(place.program, node, children) ? &node->box : NULL;
    place.pane_top = node->role == ATSPI_ROLE_SCROLL_PANE ? place.clip.y0 : place.pane_top;
    if (node->role == ATSPI_ROLE_LIST || node->role == ATSPI_ROLE_TREE) {
        place.item_role = node->role == ATSPI_ROLE_LIST ? "option" : "treeitem";
    }
    place.is_in_web |= node->role == ATSPI_ROLE_DOCUMENT_WEB;
    place.is_in_menu |= role.traits & HD_ROLE_POPS || node->role == ATSPI_ROLE_MENU_BAR;
    if (node->role == ATSPI_ROLE_COMBO_BOX) {
        place.is_in_combobox = true;
        place.is_shut = !(node->states & HD_STATE(EXPANDED));
    }
    if (role.traits & HD_ROLE_LEAF ||
        !(place.is_in_menu || hd_box_overlaps(place.clip, walk->region))) {
        return;
    }
    if (has_many(&place, node)) {
        hd_walk_items(walk, place, node);
    } else if (place.is_in_web && children->len > MAX_PAGE_CHILDREN) {
        hd_walk_long_page(walk, place, children);
    } else {
        hd_walk_children(walk, place, children);
    }
}

static void visit(HdWalk *walk, HdPlace place, HdNode *node) {
    HdRole role = role_of(&place, node);
    const char *name = hd_take_text(place.program, node->asked.name);
    bool is_listed =
        role.name && (*name || !(role.traits & HD_ROLE_NAMED)) && node->states & HD_STATE(SHOWING);
    if (is_listed && !node->asked.box) {
        node->asked.box = hd_ask_box(place.program, node->path);
    }
    node->box = read_box(&place, node);
    if (place.is_in_menu) {
        move_to_popup(walk, &place, node->box);
    }
    if ((place.is_shut && !place.surface->is_popup && g_strcmp0(role.name, "option") == 0) ||
        !(node->states & HD_STATE(SHOWING) || place.is_in_web ||
          node->role == ATSPI_ROLE_PAGE_TAB)) {
        return;
    }
    if (is_expander(&place, node)) {
        node->box = (HdBox){node->box.x0, node->box.y0, node->box.x0 + EXPANDER_ARROW_PIXELS,
                            node->box.y0 + EXPANDER_ARROW_PIXELS};
    }
    HdBox shown = hd_box_intersect(node->box, place.clip);
    if (is_listed && hd_box_overlaps(shown, walk->region)) {
        place.parent = hd_walk_add(walk, &place, describe(&place, node, role, name), shown);
    }
    descend(walk, place, node, role);
}

/* On a web page, what wraps the content may be out of view while the content overflows into it.
 * A notebook of GTK may hide its tabs, which hold its pages. */
static bool may_show(const HdPlace *place, const HdNode *node, size_t siblings) {
    return node->states & HD_STATE(SHOWING) ||
           (place->is_in_web && node->states & HD_STATE(VISIBLE) && siblings <= MAX_WRAPPERS) ||
           (!place->is_in_web && node->states & HD_STATE(SELECTED) && !node->key);
}

bool hd_walk_nodes(HdWalk *walk, HdPlace place, HdNode *nodes, size_t count) {
    HdProgram *program = place.program;
    HdNode *end = nodes + count;
    walk->visits += (int)count;
    walk->is_truncated |= walk->visits > MAX_VISITS || place.depth > MAX_DEPTH;
    if (walk->is_truncated) {
        return false;
    }
    for (HdNode *node = nodes; node < end; node++) {
        node->asked.states = hd_ask_about(program, node->path, "GetState");
    }
    for (HdNode *node = nodes; node < end; node++) {
        node->states = hd_take_states(program, node->asked.states);
        if (may_show(&place, node, count) &&
            (g_hash_table_add(walk->seen, (void *)node->path) || node->key)) {
            node->asked.role = hd_ask_about(program, node->path, "GetRole");
        }
    }
    for (HdNode *node = nodes; node < end; node++) {
        if (node->asked.role) {
            node->role = hd_take_integer(program, node->asked.role);
            ask_details(&place, node);
        }
    }
    size_t listed = json_array_size(walk->elements);
    for (HdNode *node = nodes; node < end && !walk->is_truncated; node++) {
        if (node->asked.role) {
            visit(walk, place, node);
        }
    }
    return json_array_size(walk->elements) > listed;
}

bool hd_walk_children(HdWalk *walk, HdPlace place, const GPtrArray *paths) {
    g_autofree HdNode *nodes = g_new0(HdNode, paths->len);
    for (guint i = 0; i < paths->len; i++) {
        nodes[i].path = paths->pdata[i];
    }
    return paths->len > 0 && hd_walk_nodes(walk, place, nodes, paths->len);
}
// NOLINTEND(misc-no-recursion)
