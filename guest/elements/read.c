/* The operation `elements`. X knows which windows show and in what order, and AT-SPI what is in
 * them. Only the process and the place tell which of AT-SPI's windows is which of X's. */
#include "guest/elements/operations.h"
#include "guest/elements/wine.h"

#include <string.h>

#define MAX_TOP_LEVELS 256

/* One of a program's top-level objects. */
typedef struct {
    HdProgram *program;
    const char *path;
    HdAsked states, box, role, name, children;
    const HdSurface *surface;
} TopLevel;

/* The share of two boxes that both have, with a bonus for the title, as windows may lie alike. */
static double likeness(const TopLevel *top, const HdSurface *surface) {
    HdBox box = hd_take_box(top->program, top->box);
    double shared = (double)hd_box_area(hd_box_intersect(box, surface->box));
    return shared == 0 ? 0
                       : shared / (double)hd_box_area(hd_box_union(box, surface->box)) +
                             (*surface->title &&
                              g_str_equal(hd_take_text(top->program, top->name), surface->title));
}

static const TopLevel *top_level_of(const GArray *tops, const HdSurface *surface) {
    for (guint i = 0; i < tops->len; i++) {
        if (g_array_index(tops, TopLevel, i).surface == surface) {
            return &g_array_index(tops, TopLevel, i);
        }
    }
    return NULL;
}

/* Pairs the most alike first. Of twins, the active one is taken to be on top. */
static void pair_up(const HdStack *stack, uint32_t pid, GArray *tops) {
    for (;;) {
        TopLevel *best = NULL;
        const HdSurface *partner = NULL;
        double most = 0.5;
        for (guint i = 0; i < stack->surfaces->len; i++) {
            const HdSurface *surface = hd_stack_get(stack, i);
            bool is_free = surface->pid == pid && !top_level_of(tops, surface);
            for (guint j = 0; is_free && j < tops->len; j++) {
                TopLevel *top = &g_array_index(tops, TopLevel, j);
                uint64_t states = hd_take_states(top->program, top->states);
                double score = likeness(top, surface) + (states & HD_STATE(ACTIVE) ? 0.001 : 0);
                if (!top->surface && states & HD_STATE(SHOWING) && score > most) {
                    best = top;
                    partner = surface;
                    most = score;
                }
            }
        }
        if (!best) {
            return;
        }
        best->surface = partner;
    }
}

/* Java gives a frame no box, so that of its content must do. */
static void measure(TopLevel *top) {
    if (hd_box_is_empty(hd_take_box(top->program, top->box))) {
        g_autoptr(GPtrArray) children = hd_take_objects(top->program, top->children);
        top->box = hd_ask_box(top->program, children->len > 0 ? children->pdata[0] : NULL);
    }
}

static GArray *ask_for_top_levels(HdBus *bus, const HdStack *stack, uint32_t pid) {
    GArray *tops = g_array_new(FALSE, FALSE, sizeof(TopLevel));
    g_autoptr(GPtrArray) programs = hd_bus_programs(bus, pid);
    for (guint i = 0; i < programs->len; i++) {
        HdProgram *program = programs->pdata[i];
        g_autoptr(GPtrArray) paths =
            hd_take_objects(program, hd_ask_about(program, HD_ATSPI_ROOT, "GetChildren"));
        for (guint j = 0; j < MIN(paths->len, MAX_TOP_LEVELS); j++) {
            const char *path = paths->pdata[j];
            TopLevel top = {program,
                            path,
                            hd_ask_about(program, path, "GetState"),
                            hd_ask_box(program, path),
                            hd_ask_about(program, path, "GetRole"),
                            hd_ask_name(program, path),
                            hd_ask_about(program, path, "GetChildren")};
            g_array_append_val(tops, top);
        }
    }
    for (guint i = 0; i < tops->len; i++) {
        measure(&g_array_index(tops, TopLevel, i));
    }
    pair_up(stack, pid, tops);
    return tops;
}

/* The programs that are known already will do, if they account for each of the process's windows.
 */
static GArray *find_top_levels(HdBus *bus, const HdStack *stack, uint32_t pid) {
    GArray *tops = ask_for_top_levels(bus, stack, pid);
    for (guint i = 0; i < stack->surfaces->len; i++) {
        const HdSurface *surface = hd_stack_get(stack, i);
        if (surface->pid == pid && !top_level_of(tops, surface) && hd_bus_look_for_programs(bus)) {
            g_array_unref(tops);
            return ask_for_top_levels(bus, stack, pid);
        }
    }
    return tops;
}

static void walk_top_level(HdWalk *walk, const TopLevel *top, int parent) {
    g_autoptr(GPtrArray) children = hd_take_objects(top->program, top->children);
    HdBox clip = hd_box_intersect(top->surface->box, walk->stack->screen);
    hd_walk_children(walk, (HdPlace){top->program, top->surface, clip, parent}, children);
}

/* A popup is listed under the top window of its program. */
static bool owns(const HdStack *stack, const HdSurface *window, const HdSurface *popup) {
    const HdSurface *first = hd_stack_get(stack, 0);
    while (first->is_popup || first->pid != window->pid) {
        first++;
    }
    return first == window && popup->is_popup && popup->pid == window->pid;
}

static bool is_modal(const TopLevel *top) {
    return top && hd_take_states(top->program, top->states) & HD_STATE(MODAL);
}

/* A program takes no input in the windows beneath its modal dialog. */
static bool is_blocked(const HdStack *stack, const HdSurface *window, const GArray *tops) {
    for (const HdSurface *above = hd_stack_get(stack, 0); above < window; above++) {
        if (!above->is_popup && is_modal(top_level_of(tops, above))) {
            return true;
        }
    }
    return false;
}

static void walk_window(HdWalk *walk, const HdSurface *window, const GArray *tops) {
    const TopLevel *top = top_level_of(tops, window);
    AtspiRole role = top ? hd_take_integer(top->program, top->role) : ATSPI_ROLE_FRAME;
    bool is_dialog =
        role == ATSPI_ROLE_DIALOG || role == ATSPI_ROLE_ALERT || role == ATSPI_ROLE_FILE_CHOOSER;
    json_t *element =
        json_pack("{so ss so* s[s* s* s*]}", "key", json_sprintf("%u", window->id), "role",
                  is_dialog ? "dialog" : "window", "name",
                  hd_walk_text(window->title, HD_MAX_NAME_CHARACTERS), "states",
                  window->is_focused ? "focused" : NULL, is_modal(top) ? "modal" : NULL,
                  is_blocked(walk->stack, window, tops) ? "disabled" : NULL);
    int index = hd_walk_add(walk, &(HdPlace){.surface = window, .parent = -1}, element,
                            hd_box_intersect(window->box, walk->stack->screen));
    g_hash_table_remove_all(walk->seen);
    if (top) {
        walk_top_level(walk, top, index);
    }
    for (guint i = 0; index >= 0 && tops->len == 0 && i < walk->stack->surfaces->len; i++) {
        const HdSurface *surface = hd_stack_get(walk->stack, i);
        if (surface == window || owns(walk->stack, window, surface)) {
            hd_wine_walk(walk, surface, index);
        }
    }
    for (guint i = 0; i < tops->len; i++) {
        const TopLevel *popup = &g_array_index(tops, TopLevel, i);
        if (popup->surface && owns(walk->stack, window, popup->surface)) {
            walk_top_level(walk, popup, index);
        }
    }
}

/* A window that is asked for by its title is read even if it is hidden, so that the host can say
 * why it does not click there. */
static bool is_wanted(const HdWalk *walk, const HdSurface *window, const char *title) {
    if (window->is_popup || window->is_panel ||
        !hd_box_overlaps(window->box, walk->stack->screen)) {
        return false;
    }
    if (!title) {
        return !hd_box_is_empty(hd_stack_uncovered(walk->stack, window, window->box));
    }
    g_autofree char *whole = g_utf8_casefold(window->title, -1);
    g_autofree char *part = g_utf8_casefold(title, -1);
    return strstr(whole, part) != NULL;
}

bool hd_elements_read(HdBus *bus, const HdStack *stack, const json_t *request, json_t *reply,
                      GError **error) {
    HdBox region = stack->screen;
    const char *title = NULL;
    if (json_unpack((json_t *)request, "{s?[iiii!] s?s}", "region", &region.x0, &region.y0,
                    &region.x1, &region.y1, "window", &title) < 0) {
        return hd_fail(error, "region must be four integers, and window a string");
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_pid =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    HdWalk walk = {stack, region, json_array(), seen};
    for (guint i = 0; i < stack->surfaces->len && !walk.is_truncated; i++) {
        const HdSurface *window = hd_stack_get(stack, i);
        void *pid = GUINT_TO_POINTER(window->pid);
        if (!is_wanted(&walk, window, title)) {
            continue;
        }
        if (!g_hash_table_contains(by_pid, pid)) {
            g_hash_table_insert(by_pid, pid, find_top_levels(bus, stack, window->pid));
        }
        walk_window(&walk, window, g_hash_table_lookup(by_pid, pid));
    }
    json_object_set_new(reply, "elements", walk.elements);
    json_object_set_new(reply, "truncated",
                        json_boolean(walk.is_truncated || hd_bus_has_missed(bus)));
    return true;
}
