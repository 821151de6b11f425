/* The operation `element_check`: whether a click at a point would land on an element just now. */
#include "guest/elements/operations.h"
#include "guest/elements/wine.h"

#include <stdlib.h>

#define MAX_DEPTH 128
#define MAX_SIBLINGS 64
#define MAX_KEY_PARTS 5
#define MAX_FIELD_DEPTH 3

typedef struct {
    HdProgram *program;
    int x, y;
} Probe;

static uint64_t states_of(HdProgram *program, const char *path) {
    return hd_take_states(program, hd_ask_about(program, path, "GetState"));
}

static AtspiRole role_of(HdProgram *program, const char *path) {
    return hd_take_integer(program, hd_ask_about(program, path, "GetRole"));
}

/* In Java, a menu's item has a wrong box, and a list's item is wrong about what it contains. */
static bool is_at_point(const Probe *probe, const char *path) {
    HdProgram *program = probe->program;
    HdAsked parent = hd_ask_property(program, path, HD_ATSPI("Accessible"), "Parent");
    HdAsked box = hd_ask_box(program, path);
    if (!(states_of(program, path) & HD_STATE(SHOWING))) {
        return false;
    }
    return role_of(program, hd_take_object(program, parent)) == ATSPI_ROLE_MENU
               ? hd_take_boolean(program, hd_ask_contains(program, path, probe->x, probe->y))
               : hd_box_holds(hd_take_box(program, box), probe->x, probe->y);
}

/* The object, its parent, and so on up to its top-level window. */
static GPtrArray *lineage_of(HdProgram *program, const char *path) {
    GPtrArray *lineage = g_ptr_array_new();
    while (path && !g_str_equal(path, HD_ATSPI_ROOT) && lineage->len < MAX_DEPTH) {
        g_ptr_array_add(lineage, (void *)path);
        path = hd_take_object(program,
                              hd_ask_property(program, path, HD_ATSPI("Accessible"), "Parent"));
    }
    return lineage;
}

/* A browser first answers with a guess, and then asks the page. So it is asked until it repeats
 * itself. Text and pictures may count as a part of their parent. */
static bool page_hits(const Probe *probe, GPtrArray *lineage, const char *document) {
    HdProgram *program = probe->program;
    const char *hit = NULL;
    for (int agreed = 0, tries = 0; agreed < 2 && tries < 8; tries++) {
        g_usleep(tries ? 15000 : 0);
        const char *latest =
            hd_take_object(program, hd_ask_child_at(program, document, probe->x, probe->y));
        agreed = g_strcmp0(latest, hit) == 0 ? agreed + 1 : 0;
        hit = latest;
    }
    g_autoptr(GPtrArray) of_hit = lineage_of(program, hit);
    AtspiRole role = role_of(program, lineage->pdata[0]);
    bool is_part = (role == ATSPI_ROLE_STATIC || role == ATSPI_ROLE_IMAGE) && lineage->len > 1;
    guint height; /* a date's field is hit as a whole, and its spin buttons lie deep inside it */
    if (role == ATSPI_ROLE_SPIN_BUTTON && hit && !g_str_equal(hit, document) &&
        g_ptr_array_find_with_equal_func(lineage, hit, g_str_equal, &height) &&
        height <= MAX_FIELD_DEPTH) {
        return true;
    }
    return g_ptr_array_find_with_equal_func(of_hit, lineage->pdata[0], g_str_equal, NULL) ||
           (is_part && g_strcmp0(hit, lineage->pdata[1]) == 0);
}

/* Toolkits find what is at a point without regard to overlaps, so this goes by the order in which
 * they paint: GTK and Qt the last child on top, and Java the first, in a layered pane. */
static bool is_under_sibling(const Probe *probe, const char *path, const char *parent) {
    HdProgram *program = probe->program;
    AtspiRole role = role_of(program, parent);
    if (states_of(program, parent) & HD_STATE(MANAGES_DESCENDANTS) || role == ATSPI_ROLE_LIST ||
        role == ATSPI_ROLE_ROOT_PANE) {
        return false;
    }
    g_autoptr(GPtrArray) siblings =
        hd_take_objects(program, hd_ask_about(program, parent, "GetChildren"));
    int step = role == ATSPI_ROLE_LAYERED_PANE || role == ATSPI_ROLE_DESKTOP_FRAME ? -1 : 1;
    guint own;
    if (!g_ptr_array_find_with_equal_func(siblings, path, g_str_equal, &own)) {
        return false;
    }
    HdAsked boxes[MAX_SIBLINGS];
    int count = MIN(step > 0 ? (int)(siblings->len - own - 1) : (int)own, MAX_SIBLINGS);
    for (int i = 0; i < count; i++) {
        boxes[i] = hd_ask_box(program, siblings->pdata[(int)own + step * (i + 1)]);
    }
    for (int i = 0; i < count; i++) {
        const char *sibling = siblings->pdata[(int)own + step * (i + 1)];
        if (hd_box_holds(hd_take_box(program, boxes[i]), probe->x, probe->y) &&
            states_of(program, sibling) & HD_STATE(SHOWING)) {
            return true;
        }
    }
    return false;
}

static bool is_on_top(const Probe *probe, const char *path) {
    g_autoptr(GPtrArray) lineage = lineage_of(probe->program, path);
    for (guint i = lineage->len; i-- > 0;) {
        AtspiRole role = role_of(probe->program, lineage->pdata[i]);
        if (role == ATSPI_ROLE_DOCUMENT_WEB) {
            return page_hits(probe, lineage, lineage->pdata[i]);
        }
        if (i > 0 && (role == ATSPI_ROLE_MENU || role == ATSPI_ROLE_POPUP_MENU)) {
            return true; /* an open menu, which Java paints over all else in the window */
        }
    }
    for (guint i = 1; i < lineage->len; i++) {
        if (is_under_sibling(probe, lineage->pdata[i - 1], lineage->pdata[i])) {
            return false;
        }
    }
    return true;
}

/* A combo box leaves the keyboard to a part of it. */
static bool has_keyboard(HdProgram *program, const char *path) {
    bool found = states_of(program, path) & HD_STATE(FOCUSED);
    AtspiRole role = found ? ATSPI_ROLE_INVALID : role_of(program, path);
    if (role == ATSPI_ROLE_COMBO_BOX || role == ATSPI_ROLE_SPIN_BUTTON) {
        g_autoptr(GPtrArray) parts =
            hd_take_objects(program, hd_ask_about(program, path, "GetChildren"));
        for (guint i = 0; !found && i < MIN(parts->len, MAX_SIBLINGS); i++) {
            found = states_of(program, parts->pdata[i]) & HD_STATE(FOCUSED);
        }
    }
    return found;
}

/* `numbers` is a row and perhaps a column. A row is where its cells are, from top to bottom. */
static bool is_at_cell(const Probe *probe, const char *table, char **numbers) {
    HdProgram *program = probe->program;
    int row = (int)strtol(numbers[0], NULL, 10);
    int first = numbers[1] ? (int)strtol(numbers[1], NULL, 10) : 0;
    int end = numbers[1] ? first + 1
                         : hd_take_integer(program, hd_ask_property(program, table,
                                                                    HD_ATSPI("Table"), "NColumns"));
    for (int column = first; column < end; column++) {
        const char *cell = hd_take_object(program, hd_ask_cell(program, table, row, column));
        if (!cell) {
            break;
        }
        HdBox box = hd_take_box(program, hd_ask_box(program, cell));
        if (hd_box_holds(box, numbers[1] ? probe->x : box.x0, probe->y)) {
            return true;
        }
    }
    return false;
}

static const HdSurface *find_surface(const HdStack *stack, const char *id) {
    for (guint i = 0; id && i < stack->surfaces->len; i++) {
        if (hd_stack_get(stack, i)->id == strtoul(id, NULL, 10)) {
            return hd_stack_get(stack, i);
        }
    }
    return NULL;
}

static HdProgram *find_program(HdBus *bus, const HdSurface *surface, const char *name) {
    hd_bus_look_for_programs(bus);
    g_autoptr(GPtrArray) programs = hd_bus_programs(bus, surface->pid);
    for (guint i = 0; i < programs->len; i++) {
        if (g_str_equal(hd_program_name(programs->pdata[i]), name)) {
            return programs->pdata[i];
        }
    }
    return NULL;
}

bool hd_element_check(HdBus *bus, const HdStack *stack, const json_t *request, json_t *reply,
                      GError **error) {
    Probe probe = {0};
    const char *key = NULL;
    if (json_unpack((json_t *)request, "{ss s[ii!]}", "key", &key, "point", &probe.x, &probe.y)) {
        return hd_fail(error, "key must be a string, and point two integers");
    }
    g_auto(GStrv) parts = g_strsplit(key, " ", MAX_KEY_PARTS);
    guint count = g_strv_length(parts);
    const HdSurface *surface = find_surface(stack, parts[0]);
    bool reachable = surface && surface == hd_stack_at(stack, probe.x, probe.y);
    bool focused = surface && (surface->is_focused || surface->is_popup);
    if (surface && count == 3 && g_str_equal(parts[1], HD_WINE_KEY_WORD)) {
        const json_t *element = hd_wine_find(surface, parts[2]);
        reachable = reachable && hd_box_holds(hd_wine_box(element), probe.x, probe.y);
        focused = focused && hd_wine_is_focused(element);
    } else if (surface && count > 1) {
        const char *path = parts[2];
        probe.program =
            path && dbus_validate_path(path, NULL) ? find_program(bus, surface, parts[1]) : NULL;
        reachable = reachable && probe.program &&
                    (count > 3 ? is_at_cell(&probe, path, parts + 3) : is_at_point(&probe, path)) &&
                    (surface->is_popup || is_on_top(&probe, path));
        focused = focused && probe.program && has_keyboard(probe.program, path);
    }
    bool is_sure = !hd_bus_has_missed(bus);
    json_object_set_new(reply, "reachable", json_boolean(reachable && is_sure));
    json_object_set_new(reply, "focused", json_boolean(focused && is_sure));
    return true;
}
