#include "flows/draft.h"

#include "flows/elements.h"

#include <string.h>

/* While it is made, a draft is an array of actions. One may have a NOTE, or be nothing else. */
#define NOTE "#"

static bool is(const json_t *object, const char *key, const char *text) {
    return g_str_equal(hd_text_of(object, key), text);
}

static json_t *last_of(const json_t *draft) {
    return json_array_get(draft, json_array_size(draft) - 1);
}

static void note(json_t *action, const char *text) {
    json_object_set_new(action, NOTE, json_string(text));
}

/* The same click on the element that was there; NULL if it is no plain click, or none was. */
static json_t *click_by_selector(const json_t *action, json_t *selector) {
    static const struct {
        const char *name, *fields;
    } clicks[] = {
        {"left_click", "{}"},
        {"double_click", "{\"count\": 2}"},
        {"triple_click", "{\"count\": 3}"},
        {"right_click", "{\"button\": \"right\"}"},
    };
    if (hd_json_get(action, "text") || !selector) {
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(clicks); i++) {
        if (is(action, "action", clicks[i].name)) {
            json_t *click = json_pack("{s:s}", "action", "click_element");
            json_object_update(click, selector);
            json_object_update_new(click, json_loads(clicks[i].fields, 0, NULL));
            return click;
        }
    }
    return NULL;
}

/* Pauses split a person's typing, and slips are mended, but the flow types the outcome. */
static bool goes_on_typing(json_t *last, const json_t *action) {
    const char *text = hd_text_of(last, "text");
    if (!is(last, "action", "type") || hd_json_get(last, "press_enter") ||
        g_str_has_suffix(text, "\n")) {
        return false;
    }
    if (is(action, "action", "type") && json_object_size(action) == 2) {
        json_object_set_new(last, "text", json_sprintf("%s%s", text, hd_text_of(action, "text")));
        return true;
    }
    int64_t erased = 1;
    glong length = g_utf8_strlen(text, -1);
    if (!is(action, "action", "key") || !is(action, "text", "BackSpace") ||
        !hd_json_read_int(action, "repeat", 1, length, &erased, NULL) || erased > length) {
        return false;
    }
    const char *end = g_utf8_offset_to_pointer(text, length - erased);
    json_object_set_new(last, "text", json_stringn(text, (size_t)(end - text)));
    return true;
}

static bool clicks_field(const json_t *action) {
    return is(action, "action", "click_element") && is(action, "role", "textbox") &&
           !hd_json_get(action, "count") && !hd_json_get(action, "button");
}

static void add_step(json_t *draft, const json_t *step) {
    const json_t *action = hd_json_get(step, "action");
    json_t *last = last_of(draft);
    if (is(step, "kind", "private")) {
        json_array_append_new(draft, json_pack("{s:s}", NOTE,
                                               "What was done in private is missing here. For a "
                                               "password, use type_secret."));
    }
    if (!action || json_is_false(json_object_get(step, "ok")) || goes_on_typing(last, action)) {
        return;
    }
    json_t *added = click_by_selector(action, hd_json_get(hd_json_get(step, "details"), "element"));
    json_array_append_new(draft, added ? added : json_deep_copy(action));
}

/* Drops typing that was all erased, and makes one step of a click on a field and its text. */
static void tidy_typing(json_t *draft) {
    for (size_t i = json_array_size(draft); i-- > 0;) {
        json_t *action = json_array_get(draft, i), *before = json_array_get(draft, i - 1);
        if (!is(action, "action", "type") || json_object_size(action) != 2) {
            continue;
        }
        if (is(action, "text", "")) {
            json_array_remove(draft, i);
        } else if (clicks_field(before)) {
            json_object_del(before, "action");
            json_object_set(action, "element", before);
            json_array_remove(draft, --i);
        }
    }
}

static bool splits_word(const char *text, const char *at) {
    return at > text && g_unichar_isalnum(g_utf8_get_char(g_utf8_prev_char(at))) &&
           g_unichar_isalnum(g_utf8_get_char(at));
}

/* The column of the longest value that stands here. Of equal values, one that is still unused. */
static const char *column_at(const char *text, const char *at, const json_t *values,
                             const json_t *unused) {
    const char *best = NULL, *column;
    json_t *value;
    json_object_foreach ((json_t *)values, column, value) {
        size_t size = json_string_length(value);
        size_t best_size = best ? strlen(hd_text_of(values, best)) : 0;
        bool is_better =
            size > best_size || (best && size == best_size && !hd_json_get(unused, best) &&
                                 hd_json_get(unused, column));
        if (is_better && g_str_has_prefix(at, json_string_value(value)) && !splits_word(text, at) &&
            !splits_word(text, at + size)) {
            best = column;
        }
    }
    return best;
}

/* Turns the field into a template, and tells whether a value was in it. */
static bool insert_placeholders(json_t *object, const char *key, const json_t *values,
                                json_t *unused) {
    const char *text = hd_text_of(object, key);
    g_autoptr(GString) template = g_string_new(NULL);
    bool has_value = false;
    for (const char *at = text; *at;) {
        const char *column = column_at(text, at, values, unused);
        const char *next = column                       ? at + strlen(hd_text_of(values, column))
                           : g_str_has_prefix(at, "{{") ? at + 2
                                                        : g_utf8_next_char(at);
        if (column) {
            g_string_append_printf(template, "{{%s}}", column);
            json_object_del(unused, column);
            has_value = true;
        } else {
            g_string_append(template, g_str_has_prefix(at, "{{") ? "{{" : "");
            g_string_append_len(template, at, next - at);
        }
        at = next;
    }
    if (*text) {
        json_object_set_new(object, key, json_string(template->str));
    }
    return has_value;
}

static void generalize(json_t *action, const json_t *values, json_t *unused) {
    if (is(action, "action", "type") && !insert_placeholders(action, "text", values, unused)) {
        note(action, "the same for every row");
    }
    /* A choice from a list is a value too. A field's own name is not. */
    bool is_choice = g_strv_contains(HD_STRINGS("option", "radio", "menuitem", "cell", "listitem"),
                                     hd_text_of(action, "role"));
    if (is_choice && insert_placeholders(action, "name", values, unused)) {
        json_object_del(action, "occurrence");
    }
    if (is(action, "action", "key") &&
        g_strv_contains(HD_STRINGS("ctrl+v", "shift+Insert"), hd_text_of(action, "text"))) {
        note(action, "pastes whatever is on the clipboard: type a placeholder instead");
    }
}

static void write_text(GString *yaml, const char *text) {
    if (g_regex_match_simple("\\A[A-Za-z][\\w+]*\\z", text, G_REGEX_RAW, 0) &&
        g_str_is_ascii(text)) {
        g_string_append(yaml, text);
        return;
    }
    g_string_append_c(yaml, '"');
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (strchr("\"\\\n\t", *at)) {
            g_string_append_printf(yaml, "\\%c", *at == '\n' ? 'n' : *at == '\t' ? 't' : *at);
        } else if (character == ' ' ||
                   (g_unichar_isgraph(character) && !g_unichar_isspace(character))) {
            g_string_append_unichar(yaml, character);
        } else {
            g_string_append_printf(yaml, "\\U%08X", character);
        }
    }
    g_string_append_c(yaml, '"');
}

static void write_value(GString *yaml, const json_t *value) {
    if (json_is_string(value)) {
        write_text(yaml, json_string_value(value));
        return;
    }
    if (!json_is_object(value)) {
        g_autofree char *plain = hd_json_dump(value);
        g_string_append(yaml, plain);
        return;
    }
    const char *separator = "{", *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member) {
        if (!g_str_equal(key, NOTE)) {
            g_string_append_printf(yaml, "%s%s: ", separator, key);
            write_value(yaml, member);
            separator = ", ";
        }
    }
    g_string_append_c(yaml, '}');
}

static char *write_flow(const char *desktop, const json_t *screen, const json_t *draft,
                        const json_t *unused) {
    GString *yaml =
        g_string_new("# A draft. Add `key`, put `saves: true` on the step that saves the row, and "
                     "end where the\n"
                     "# next row begins. Then try it with `hotdesk flow run --limit 1 --step`.\n");
    const char *column;
    json_t *action;
    json_object_foreach ((json_t *)unused, column, action) {
        g_string_append_printf(yaml, "# No step has the value of %s.\n", column);
    }
    g_string_append(yaml, "version: 2\ndesktop: ");
    write_text(yaml, desktop);
    g_autoptr(json_t) size =
        json_pack("[OO]", json_object_get(screen, "width"), json_object_get(screen, "height"));
    if (size) {
        g_string_append(yaml, "\nsize: ");
        write_value(yaml, size);
    }
    g_string_append(yaml, "\nrow:\n");
    size_t index;
    json_array_foreach (draft, index, action) {
        if (hd_json_get(action, "action")) {
            g_string_append(yaml, "  - ");
            write_value(yaml, action);
        }
        g_string_append_printf(yaml, "%s%s\n", hd_json_get(action, NOTE) ? "  # " : "",
                               hd_text_of(action, NOTE));
    }
    return g_string_free(yaml, FALSE);
}

char *hd_flow_draft(const char *desktop, const json_t *steps, const json_t *values,
                    GError **error) {
    g_autoptr(json_t) draft = json_array();
    g_autoptr(json_t) unused = json_copy((json_t *)values);
    const json_t *screen = NULL;
    size_t index;
    json_t *step;
    json_array_foreach (steps, index, step) {
        add_step(draft, step);
        screen = hd_json_get(step, "action") ? json_object_get(step, "screen") : screen;
    }
    if (!screen) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "no key or click was recorded in those steps");
        return NULL;
    }
    tidy_typing(draft);
    json_array_foreach (draft, index, step) {
        generalize(step, values, unused);
    }
    return write_flow(desktop, screen, draft, unused);
}
