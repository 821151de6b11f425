#include "desktop/guest/elements.h"

#include <stdlib.h>

enum {
    MAX_KEY_BYTES = 256,
    MAX_NAME_CHARACTERS = 256,
    MAX_VALUE_CHARACTERS = 1024,
    MAX_DEPTH = 128,
    /* How far to the left of its field a label may end, and how far above it. */
    LABEL_REACH_X = 400,
    LABEL_REACH_Y = 24,
    /* By how much neighbours may overlap. */
    SLACK = 4,
};

/* In the order of HdElementState's bits. */
static const char *const state_names[] = {
    "covered",  "disabled",  "password", "focused",  "checked", "mixed",     "pressed", "selected",
    "expanded", "collapsed", "readonly", "required", "invalid", "multiline", "modal"};

static void element_free(void *data) {
    HdElement *element = data;
    g_free(element->key);
    g_free(element->name);
    g_free(element->label);
    g_free(element->value);
    g_free(element);
}

void hd_reading_clear(HdReading *reading) {
    g_clear_pointer(&reading->elements, g_ptr_array_unref);
}

bool hd_element_is(const HdElement *element, const char *role) {
    return g_str_equal(element->role->name, role);
}

const HdElement *hd_element_window(const HdElement *element) {
    while (element->parent) {
        element = element->parent;
    }
    return element;
}

json_t *hd_element_states_to_json(const HdElement *element) {
    json_t *names = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(state_names); i++) {
        if (element->states & 1U << i) {
            json_array_append_new(names, json_string(state_names[i]));
        }
    }
    return names;
}

static unsigned read_states(const json_t *names) {
    unsigned states = 0;
    size_t index;
    const json_t *name;
    json_array_foreach (names, index, name) {
        for (size_t i = 0; i < G_N_ELEMENTS(state_names); i++) {
            states |= g_strcmp0(json_string_value(name), state_names[i]) == 0 ? 1U << i : 0;
        }
    }
    return states;
}

static char *cut(const char *text, long max_characters) {
    return text ? g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), max_characters)) : NULL;
}

static char *read_name(const json_t *item, const char *field) {
    const char *text = json_string_value(json_object_get(item, field));
    return g_strstrip(cut(text ? text : "", MAX_NAME_CHARACTERS));
}

static int read_coordinate(const json_t *list, size_t index) {
    return (int)CLAMP(json_integer_value(json_array_get(list, index)), G_MININT16, G_MAXINT16);
}

static HdElement *read_element(const json_t *item, HdRect screen) {
    const json_t *key = json_object_get(item, "key"), *corners = json_object_get(item, "box");
    int x = read_coordinate(corners, 0), y = read_coordinate(corners, 1);
    HdRect box = hd_rect_intersect(
        (HdRect){x, y, read_coordinate(corners, 2) - x, read_coordinate(corners, 3) - y}, screen);
    if (!json_is_string(key) || json_string_length(key) > MAX_KEY_BYTES || hd_rect_is_empty(box)) {
        return NULL;
    }
    const HdRole *role = hd_role_find(json_string_value(json_object_get(item, "role")));
    HdElement *element = g_new(HdElement, 1);
    *element = (HdElement){
        .key = g_strdup(json_string_value(key)),
        .role = role ? role : hd_role_find("group"),
        .name = read_name(item, "name"),
        .label = read_name(item, "label"),
        .box = box,
        .point = {box.x + box.width / 2, box.y + box.height / 2},
        .states = read_states(json_object_get(item, "states")),
    };
    if (!*element->label) {
        g_clear_pointer(&element->label, g_free);
    }
    if (!(element->states & HD_ELEMENT_PASSWORD)) {
        element->value =
            cut(json_string_value(json_object_get(item, "value")), MAX_VALUE_CHARACTERS);
    }
    const json_t *point = json_object_get(item, "point");
    HdRect spot = {read_coordinate(point, 0), read_coordinate(point, 1), 1, 1};
    if (point && hd_rect_contains(box, spot)) {
        element->point = (HdPoint){spot.x, spot.y};
    }
    return element;
}

static int compare_tops(const void *one, const void *other) {
    return (*(HdElement *const *)one)->box.y - (*(HdElement *const *)other)->box.y;
}

static int compare_lefts(const void *one, const void *other) {
    return (*(HdElement *const *)one)->box.x - (*(HdElement *const *)other)->box.x;
}

/* A line has those that begin above the middle of each earlier one in it. */
static void sort_by_lines(GPtrArray *siblings) {
    g_ptr_array_sort(siblings, compare_tops);
    HdElement **all = (HdElement **)siblings->pdata;
    for (guint start = 0, end = 0; start < siblings->len; start = end) {
        for (int middle = G_MAXINT; end < siblings->len && all[end]->box.y <= middle; end++) {
            middle = MIN(middle, all[end]->box.y + all[end]->box.height / 2);
        }
        qsort(all + start, end - start, sizeof(HdElement *), compare_lefts);
    }
}

/* Toolkits list children in the order in which they were added, or its reverse. Windows stay in
 * the order of their stack, and a web page in that of its text. */
// NOLINTNEXTLINE(misc-no-recursion): down to MAX_DEPTH
static void put_in_reading_order(GHashTable *families, const HdElement *parent, bool is_in_page,
                                 void ***next) {
    GPtrArray *children = g_hash_table_lookup(families, parent);
    if (children && parent && !is_in_page) {
        sort_by_lines(children);
    }
    for (guint i = 0; children && i < children->len; i++) {
        HdElement *child = *(*next)++ = children->pdata[i];
        put_in_reading_order(families, child, is_in_page || hd_element_is(child, "document"), next);
    }
}

static void sort(GPtrArray *elements) {
    g_autoptr(GHashTable) families =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < elements->len; i++) {
        HdElement *element = elements->pdata[i];
        if (!g_hash_table_contains(families, element->parent)) {
            g_hash_table_insert(families, element->parent, g_ptr_array_new());
        }
        g_ptr_array_add(g_hash_table_lookup(families, element->parent), element);
    }
    void **next = elements->pdata;
    put_in_reading_order(families, NULL, false, &next);
}

static void rename_to(HdElement *element, const char *name) {
    g_autofree char *old = element->name;
    element->name = cut(name, MAX_NAME_CHARACTERS);
}

/* From the last element on, so that each has its name before its parent takes that. */
static void name_by_content(const GPtrArray *elements) {
    g_autoptr(GHashTable) nameless = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < elements->len; i++) {
        HdElement *element = elements->pdata[i];
        if (!*element->name && element->role->traits & HD_ROLE_NAMED_BY_CONTENT) {
            g_hash_table_add(nameless, element);
        }
    }
    for (guint i = elements->len; i-- > 0;) {
        const HdElement *part = elements->pdata[i];
        if (*part->name && g_hash_table_contains(nameless, part->parent)) {
            const char *rest = part->parent->name;
            g_autofree char *name = g_strconcat(part->name, *rest ? " " : "", rest, NULL);
            rename_to(part->parent, name);
        }
    }
}

/* A link's own text, or one of the parts that GTK draws a cell with. */
static bool repeats_parent(const HdElement *element) {
    const HdElement *parent = element->parent;
    return parent && parent->parent &&
           ((hd_element_is(element, "text") && g_str_equal(element->name, parent->name)) ||
            (hd_element_is(element, "cell") && hd_element_is(parent, "cell")));
}

/* Only an element with nothing in it goes, so no parent is lost. */
static void drop_repeats(GPtrArray *elements) {
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    for (guint i = elements->len; i-- > 0;) {
        HdElement *element = elements->pdata[i];
        if (repeats_parent(element) && !g_hash_table_contains(parents, element)) {
            element->parent->states |=
                element->states & ~(HD_ELEMENT_COVERED | HD_ELEMENT_DISABLED);
            g_ptr_array_remove_index(elements, i);
        } else {
            g_hash_table_add(parents, element->parent);
        }
    }
}

/* How far `other` is from being the label of `field`, or G_MAXINT. Left is nearer than above. */
static int label_distance(HdRect field, HdRect other) {
    int left = field.x - other.x - other.width, above = field.y - other.y - other.height;
    int middle = other.y + other.height / 2;
    if (left >= -SLACK && left <= LABEL_REACH_X && middle >= field.y &&
        middle < field.y + field.height) {
        return left;
    }
    return above >= -SLACK && above <= LABEL_REACH_Y && ABS(field.x - other.x) <= LABEL_REACH_Y
               ? LABEL_REACH_X + SLACK + 1 + above
               : G_MAXINT;
}

/* The text left of a field, or else above it, unless a control lies between the two. */
static const char *find_label(const GPtrArray *elements, guint window, const HdElement *field) {
    int nearest[2] = {G_MAXINT, G_MAXINT};
    const char *found[2] = {NULL};
    for (guint i = window + 1; i < elements->len; i++) {
        const HdElement *other = elements->pdata[i];
        if (!other->parent) {
            break;
        }
        int distance = label_distance(field->box, other->box);
        bool is_above = distance > LABEL_REACH_X;
        if (!(other->role->traits & HD_ROLE_CONTAINER) && distance < nearest[is_above]) {
            nearest[is_above] = distance;
            found[is_above] = hd_element_is(other, "text") ? other->name : NULL;
        }
    }
    return found[0] ? found[0] : found[1];
}

/* Old programs tie no label to a field. Some toolkits name a combo box by what is chosen in it. */
static void label_fields(const GPtrArray *elements) {
    for (guint i = 0, window = 0; i < elements->len; i++) {
        HdElement *element = elements->pdata[i];
        window = element->parent ? window : i;
        bool is_nameless = !*element->name || (hd_element_is(element, "combobox") &&
                                               g_strcmp0(element->name, element->value) == 0);
        if (is_nameless && !element->label && element->role->traits & HD_ROLE_LABELLED) {
            element->label = g_strdup(find_label(elements, window, element));
        }
        if (is_nameless && element->label) {
            rename_to(element, element->label);
        }
    }
}

HdReading hd_reading_parse(const json_t *reply, HdRect screen) {
    const json_t *items = json_object_get(reply, "elements");
    size_t count = MIN(json_array_size(items), HD_ELEMENTS_MAX);
    HdReading reading = {g_ptr_array_new_with_free_func(element_free),
                         !json_is_false(json_object_get(reply, "truncated")) ||
                             count < json_array_size(items)};
    /* For each item: its element, or else its parent's. */
    g_autofree HdElement **nearest = g_new0(HdElement *, count);
    g_autofree int *depths = g_new0(int, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(items, i), *parent = json_object_get(item, "parent");
        size_t index = (size_t)json_integer_value(parent);
        if (json_is_integer(parent) && index < i) {
            nearest[i] = nearest[index];
            depths[i] = depths[index] + 1;
        }
        HdElement *element = depths[i] <= MAX_DEPTH ? read_element(item, screen) : NULL;
        if (element) {
            element->parent = nearest[i];
            nearest[i] = element;
            g_ptr_array_add(reading.elements, element);
        }
    }
    sort(reading.elements);
    name_by_content(reading.elements);
    drop_repeats(reading.elements);
    label_fields(reading.elements);
    return reading;
}
