#include "desktop/guest/element_search.h"

#include <string.h>

typedef enum {
    FIT_NONE,
    FIT_PART,
    FIT_WHOLE
} Fit;

/* Without case, with single spaces, and without the marks that end a label or a menu's item. */
static char *fold(const char *text) {
    if (!text) {
        return NULL;
    }
    g_autofree char *normal = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    g_autofree char *lower = g_utf8_casefold(normal ? normal : "", -1);
    GString *folded = g_string_new(NULL);
    for (const char *next = lower; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        if (!g_unichar_isspace(character)) {
            g_string_append_unichar(folded, character == 0x2019 ? '\'' : character);
        } else if (folded->len > 0 && folded->str[folded->len - 1] != ' ') {
            g_string_append_c(folded, ' ');
        }
    }
    size_t end = folded->len;
    while (end > 0 && strchr(" :.*", folded->str[end - 1])) {
        end--;
    }
    return g_string_free(end > 0 ? g_string_truncate(folded, end) : folded, FALSE);
}

/* A part must not begin or end inside a word or a number, where the script has spaces. */
static bool joins(const char *start, const char *place) {
    if (place == start || !*place) {
        return false;
    }
    gunichar before = g_utf8_get_char(g_utf8_prev_char(place)), after = g_utf8_get_char(place);
    return g_unichar_isalnum(before) && g_unichar_isalnum(after) && !g_unichar_iswide(before) &&
           !g_unichar_iswide(after);
}

static Fit fit_text(const char *text, const char *wanted) {
    g_autofree char *folded = fold(text);
    if (g_strcmp0(folded, wanted) == 0) {
        return FIT_WHOLE;
    }
    for (const char *at = folded; at && *wanted && (at = strstr(at, wanted)); at++) {
        if (!joins(folded, at) && !joins(folded, at + strlen(wanted))) {
            return FIT_PART;
        }
    }
    return FIT_NONE;
}

static Fit fit_either(const char *one, const char *other, const char *wanted) {
    Fit first = wanted ? fit_text(one, wanted) : FIT_WHOLE;
    Fit second = wanted ? fit_text(other, wanted) : FIT_WHOLE;
    return MAX(first, second);
}

/* A row also answers to the name of any of its cells. */
static Fit fit_name(const GPtrArray *elements, guint index, const char *wanted, bool is_row) {
    const HdElement *element = elements->pdata[index];
    Fit fit = fit_either(element->name, element->label, wanted);
    for (guint i = index + 1; is_row && fit != FIT_WHOLE && i < elements->len; i++) {
        const HdElement *cell = elements->pdata[i];
        if (hd_element_is(cell, "row")) {
            break;
        }
        if (cell->parent == element && fit_text(cell->name, wanted) == FIT_WHOLE) {
            fit = FIT_WHOLE;
        }
    }
    return fit;
}

static bool is_candidate(const HdElement *element, const HdSearch *search) {
    const HdSelector *selector = search->selector;
    unsigned traits = element->role->traits;
    return !(element->states & HD_ELEMENT_COVERED) != search->wants_covered &&
           hd_rect_overlaps(element->box, search->region) &&
           (hd_selector_names_element(selector) || !element->parent) &&
           (!selector->id || element->id == selector->id) &&
           (!selector->role || hd_element_is(element, selector->role)) &&
           (search->purpose != HD_SEARCH_TO_TYPE || traits & HD_ROLE_FIELD) &&
           (search->purpose != HD_SEARCH_TO_CLICK || !(traits & HD_ROLE_CONTAINER) ||
            selector->role || selector->id);
}

static bool is_in_window(const HdElement *element, const char *part) {
    g_autofree char *title = part ? g_utf8_casefold(hd_element_window(element)->name, -1) : NULL;
    return !part || strstr(title, part);
}

/* "Amount" means the field and not the text that labels it, and the link and not its cell. */
static void prefer_controls(GPtrArray *matches) {
    bool has_control = false;
    for (guint i = 0; i < matches->len; i++) {
        const HdElement *match = matches->pdata[i];
        has_control |= !hd_element_is(match, "text") && !(match->role->traits & HD_ROLE_CONTAINER);
    }
    g_autoptr(GHashTable) outer = g_hash_table_new(NULL, NULL);
    for (guint i = matches->len; i-- > 0;) {
        const HdElement *match = matches->pdata[i];
        if ((has_control && hd_element_is(match, "text")) || g_hash_table_contains(outer, match)) {
            g_ptr_array_remove_index(matches, i);
            continue;
        }
        for (HdElement *above = match->parent; above; above = above->parent) {
            g_hash_table_add(outer, above);
        }
    }
}

/* "OK" means the one in the dialog, and not that in the window which the dialog blocks. */
static void prefer_unblocked(GPtrArray *matches) {
    bool has_unblocked = false;
    for (guint i = 0; i < matches->len; i++) {
        has_unblocked |= !hd_element_is_blocked(matches->pdata[i]);
    }
    for (guint i = matches->len; has_unblocked && i-- > 0;) {
        if (hd_element_is_blocked(matches->pdata[i])) {
            g_ptr_array_remove_index(matches, i);
        }
    }
}

GPtrArray *hd_elements_find(const HdReading *reading, const HdSearch *search) {
    const HdSelector *selector = search->selector;
    g_autofree char *name = fold(selector->name), *label = fold(selector->label);
    g_autofree char *window = selector->window ? g_utf8_casefold(selector->window, -1) : NULL;
    GPtrArray *matches = g_ptr_array_new();
    Fit best = search->purpose == HD_SEARCH_TO_SEE ? FIT_PART : FIT_WHOLE;
    for (guint i = 0; i < reading->elements->len; i++) {
        HdElement *element = reading->elements->pdata[i];
        if (!is_candidate(element, search) || !is_in_window(element, window)) {
            continue;
        }
        Fit by_name = fit_name(reading->elements, i, name, g_strcmp0(selector->role, "row") == 0);
        Fit by_label = fit_either(
            element->label, element->role->traits & HD_ROLE_LABELLED ? element->name : NULL, label);
        Fit fit = MIN(by_name, by_label);
        if (fit > best) {
            best = fit;
            g_ptr_array_set_size(matches, 0);
        }
        if (fit == best) {
            g_ptr_array_add(matches, element);
        }
    }
    if (search->purpose != HD_SEARCH_TO_SEE) {
        prefer_unblocked(matches);
    }
    if (!selector->role) {
        prefer_controls(matches);
    }
    return matches;
}

/* These lie over their window's other elements. */
static bool is_popup_item(const HdElement *element) {
    return hd_element_is(element, "option") || g_str_has_prefix(element->role->name, "menuitem");
}

static bool is_above(const HdElement *one, const HdElement *other) {
    return is_popup_item(one) != is_popup_item(other)
               ? is_popup_item(one)
               : (int64_t)one->box.width * one->box.height <=
                     (int64_t)other->box.width * other->box.height;
}

/* The smallest control there, in the topmost window that has the point. */
static const HdElement *control_at(const HdReading *reading, HdPoint point) {
    const HdElement *best = NULL;
    bool is_in_window = false;
    for (guint i = 0; i < reading->elements->len; i++) {
        const HdElement *element = reading->elements->pdata[i];
        if (is_in_window && !element->parent) {
            break;
        }
        if (!hd_rect_overlaps(element->box, (HdRect){point.x, point.y, 1, 1})) {
            continue;
        }
        is_in_window = true;
        /* On these, it matters where the click lands, or else what holds them takes it. */
        bool is_control =
            !(element->role->traits & HD_ROLE_CONTAINER) &&
            !g_strv_contains(HD_STRINGS("text", "img", "slider", "scrollbar"), element->role->name);
        best = is_control && (!best || is_above(element, best)) ? element : best;
    }
    return best;
}

json_t *hd_elements_selector_at(const HdReading *reading, HdRect screen, HdPoint point) {
    const HdElement *control = control_at(reading, point);
    if (!control) {
        return NULL;
    }
    g_autofree char *name = g_strstrip(g_strdup(control->label ? control->label : control->name));
    for (size_t end = strlen(name); end > 1 && strchr(" :.*", name[end - 1]);) {
        name[--end] = '\0';
    }
    HdSelector selector = {(char *)control->role->name};
    *(control->label ? &selector.label : &selector.name) = name;
    g_autoptr(GPtrArray) matches =
        hd_elements_find(reading, &(HdSearch){&selector, screen, HD_SEARCH_TO_CLICK});
    guint index;
    if (!*name || !g_ptr_array_find(matches, control, &index)) {
        return NULL;
    }
    return json_pack("{s:s, s:s*, s:s*, s:o*}", "role", selector.role, "name", selector.name,
                     "label", selector.label, "occurrence",
                     matches->len > 1 ? json_integer(index + 1) : NULL);
}

GPtrArray *hd_elements_within(const HdReading *reading, const GPtrArray *roots, HdRect region) {
    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < roots->len; i++) {
        g_hash_table_add(inside, roots->pdata[i]);
    }
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < reading->elements->len; i++) {
        HdElement *element = reading->elements->pdata[i];
        if (g_hash_table_contains(inside, element->parent)) {
            g_hash_table_add(inside, element);
        }
        if (g_hash_table_contains(inside, element) && !(element->states & HD_ELEMENT_COVERED) &&
            hd_rect_overlaps(element->box, region)) {
            g_ptr_array_add(found, element);
        }
    }
    return found;
}
