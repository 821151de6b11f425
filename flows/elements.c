#include "flows/elements.h"

#include "flows/sheet.h"

#include <string.h>

enum {
    MAX_VALUE_CHARACTERS = 1024, /* where a reading cuts a value off */
    MAX_NAME_CHARACTERS = 256,
};

#define FIELDS "textbox", "spinbutton", "combobox"
#define SWITCHES "checkbox", "radio", "menuitemcheckbox", "menuitemradio"
#define CELLS "cell", "columnheader", "rowheader"

static bool has_role(const json_t *element, const char *const *roles) {
    return g_strv_contains(roles, hd_text_of(element, "role"));
}

static bool has_state(const json_t *element, const char *wanted) {
    size_t index;
    json_t *state;
    json_array_foreach (json_object_get(element, "states"), index, state) {
        if (g_strcmp0(json_string_value(state), wanted) == 0) {
            return true;
        }
    }
    return false;
}

static char *content_of(const json_t *element, GError **error) {
    if (has_state(element, "password")) {
        hd_error_set(error, HD_ERROR_CONFLICT, "the element is a password, which cannot be read");
        return NULL;
    }
    if (has_role(element, HD_STRINGS(SWITCHES))) {
        return g_strdup(has_state(element, "checked") ? "true" : "false");
    }
    bool has_value = hd_json_get(element, "value") || has_role(element, HD_STRINGS(FIELDS));
    const char *text = hd_text_of(element, has_value ? "value" : "name");
    if (g_utf8_strlen(text, -1) >= (has_value ? MAX_VALUE_CHARACTERS : MAX_NAME_CHARACTERS)) {
        hd_error_set(error, HD_ERROR_CONFLICT,
                     "the element's text is too long to be read whole: use read_field");
        return NULL;
    }
    return g_strdup(text);
}

/* Without the marks that a selector ignores. */
static char *bare_name(const char *name) {
    char *bare = hd_sheet_trim(name);
    for (char *end = bare + strlen(bare); end > bare && strchr(":. ", end[-1]);) {
        *--end = '\0';
    }
    return bare;
}

static bool fits_wholly(const json_t *element, const json_t *selector) {
    const char *const keys[] = {"role", "name", "label"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *wanted = bare_name(hd_text_of(selector, keys[i]));
        g_autofree char *found = bare_name(hd_text_of(element, keys[i]));
        if (*wanted && !hd_sheet_is_same_text(wanted, found)) {
            return false;
        }
    }
    return true;
}

static json_t *whole_matches(const json_t *elements, const json_t *selector) {
    json_t *matches = json_array();
    size_t index;
    json_t *element;
    json_array_foreach (elements, index, element) {
        if (fits_wholly(element, selector)) {
            json_array_append(matches, element);
        }
    }
    return matches;
}

static bool is_one(const json_t *matches, const char *noun, GError **error) {
    size_t count = json_array_size(matches);
    return count == 1 ||
           (count == 0 ? hd_fail(error, HD_ERROR_NOT_FOUND, "no %s matches", noun)
                       : hd_fail(error, HD_ERROR_AMBIGUOUS,
                                 "%zu %ss match: give 'window' or 'occurrence'", count, noun));
}

char *hd_elements_value(const json_t *matches, const json_t *selector, GError **error) {
    size_t occurrence = (size_t)json_integer_value(json_object_get(selector, "occurrence"));
    if (json_array_get(matches, occurrence - 1)) {
        return content_of(json_array_get(matches, occurrence - 1), error);
    }
    g_autoptr(json_t) whole = whole_matches(matches, selector);
    const json_t *best = json_array_size(whole) > 0 ? whole : matches;
    return is_one(occurrence ? NULL : best, "element", error)
               ? content_of(json_array_get(best, 0), error)
               : NULL;
}

/* A reading is depth first, so each row's cells follow it. */
char *hd_elements_table(const json_t *elements, GError **error) {
    g_autoptr(json_t) selector = json_pack("{s:s}", "role", "table");
    g_autoptr(json_t) tables = whole_matches(elements, selector);
    if (!is_one(tables, "table", error)) {
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    const json_t *row = NULL;
    size_t index;
    json_t *cell;
    json_array_foreach (elements, index, cell) {
        if (!has_role(cell, HD_STRINGS(CELLS))) {
            continue;
        }
        g_autofree char *content = content_of(cell, error);
        if (!content) {
            return NULL;
        }
        const json_t *parent = json_object_get(cell, "parent");
        g_string_append(text, !row ? "" : json_equal(row, parent) ? "\t" : "\n");
        g_string_append(text, g_strdelimit(content, "\t\r\n", ' '));
        row = parent;
    }
    return g_strdup(text->str);
}

bool hd_elements_check_selector(const json_t *action, GError **error) {
    const json_t *selector =
        hd_json_get(action, "element") ? hd_json_get(action, "element") : action;
    const char *const keys[] = {"name", "label", "window"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (hd_json_get(selector, keys[i]) && hd_sheet_is_blank(hd_text_of(selector, keys[i]))) {
            return hd_fail(error, HD_ERROR_CONFLICT, "the step's '%s' is blank", keys[i]);
        }
    }
    return true;
}
