/* One reading of the programs' trees, as it goes.
 *
 * An element's key is "WINDOW PROGRAM PATH": its X window, its program's name on the bus and its
 * object. A window's is "WINDOW". Toolkits make and drop cells at will, so a row or a cell has its
 * table's key, followed by " ROW" or " ROW COLUMN". */
#pragma once

#include "guest/elements/roles.h"
#include "guest/elements/stack.h"

typedef struct {
    const HdStack *stack;
    HdBox region;
    json_t *elements;
    GHashTable *seen; /* the current program's paths, as a popup can hang in two places */
    int visits;
    bool is_truncated;
} HdWalk;

/* What an object hands down to its children. */
typedef struct {
    HdProgram *program;
    const HdSurface *surface;
    HdBox clip;
    int parent; /* the index of the nearest element above; -1 for none */
    int depth;
    int pane_top;          /* where the scroll pane round it begins */
    const char *item_role; /* that a label has here if it can be selected; may be NULL */
    const HdBox *menu;     /* of the parent, if that is a menu whose items misplace themselves */
    bool is_in_web;
    bool is_in_menu; /* it may be in a popup window, and a menu in it is a menu's item */
    bool is_in_combobox;
    bool is_shut; /* that combo box is, unless its list is in a popup window */
} HdPlace;

/* An object of a program. The caller sets the first three, and all else to zero. */
typedef struct {
    const char *path;
    const char *key;       /* NULL for the usual one */
    const char *role_name; /* NULL for that of its role */
    uint64_t states;
    AtspiRole role;
    HdBox box; /* empty if it is not showing */
    struct {
        HdAsked states, role, box, name, children, relations, length;
    } asked;
} HdNode;

/* walk.c. Lists what shows of these siblings and their descendants. False if none of them shows. */
bool hd_walk_nodes(HdWalk *walk, HdPlace place, HdNode *nodes, size_t count);
bool hd_walk_children(HdWalk *walk, HdPlace place, const GPtrArray *paths);

/* walk.c. Takes `element`, adds its place to it, and gives its index; or -1 if the list is full. */
int hd_walk_add(HdWalk *walk, const HdPlace *place, json_t *element, HdBox box);
void hd_walk_set_box(const HdWalk *walk, const HdPlace *place, json_t *element, HdBox box);

/* walk.c. Valid text, cut to so many characters. NULL for none. */
json_t *hd_walk_text(const char *text, long max_characters);

/* items.c. Each lists those children that are scrolled into view: of a toolkit's table or list, and
 * of a part of a web page. */
void hd_walk_items(HdWalk *walk, HdPlace place, const HdNode *node);
void hd_walk_long_page(HdWalk *walk, HdPlace place, GPtrArray *children);

#define HD_MAX_NAME_CHARACTERS 256
