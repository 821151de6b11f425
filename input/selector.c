/* The roles, and the fields of a selector. */
#include "common/nearest.h"
#include "input/dialect.h"

#define CONTAINER HD_ROLE_CONTAINER
#define CONTENT HD_ROLE_NAMED_BY_CONTENT
#define LABELLED HD_ROLE_LABELLED
#define FIELD (HD_ROLE_LABELLED | HD_ROLE_FIELD)

// clang-format off
static const HdRole roles[] = {
    {"alert", CONTAINER | CONTENT}, {"article", CONTAINER}, {"button"}, {"cell", CONTENT},
    {"checkbox", LABELLED}, {"columnheader", CONTENT}, {"combobox", FIELD}, {"dialog", CONTAINER},
    {"document", CONTAINER}, {"form", CONTAINER}, {"group", CONTAINER}, {"heading", CONTENT},
    {"img"}, {"link", CONTENT}, {"list", CONTAINER}, {"listbox", CONTAINER | LABELLED},
    {"listitem", CONTENT}, {"menu", CONTAINER}, {"menubar", CONTAINER}, {"menuitem"},
    {"menuitemcheckbox"}, {"menuitemradio"}, {"meter", LABELLED}, {"option", CONTENT},
    {"progressbar", LABELLED}, {"radio", LABELLED}, {"row", CONTAINER | CONTENT},
    {"rowheader", CONTENT}, {"scrollbar"}, {"slider", LABELLED}, {"spinbutton", FIELD},
    {"status", CONTAINER | CONTENT}, {"tab"}, {"table", CONTAINER}, {"tablist", CONTAINER},
    {"text"}, {"textbox", FIELD}, {"toolbar", CONTAINER}, {"tooltip", CONTAINER | CONTENT},
    {"tree", CONTAINER}, {"treeitem", CONTENT}, {"window", CONTAINER},
};

static const HdActionField nested_fields[] = {HD_SELECTOR_FIELDS};
// clang-format on

const HdRole *hd_role_find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
        if (g_strcmp0(name, roles[i].name) == 0) {
            return &roles[i];
        }
    }
    return NULL;
}

/* Some models fill in every field, with "" or 0 for those that they do not mean. */
bool hd_field_selector_text(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const char *text = json_string_value(json_object_get(parsing->fields, field->name));
    return (text && !g_regex_match_simple("\\S", text, 0, 0)) ||
           hd_field_short_text(parsing, field, error);
}

bool hd_field_role(const HdParsing *parsing, const HdActionField *field, GError **error) {
    if (!hd_field_selector_text(parsing, field, error)) {
        return false;
    }
    const char *role = parsing->action->selector.role;
    if (!role || hd_role_find(role)) {
        return true;
    }
    g_autofree char *start = g_utf8_substring(role, 0, MIN(g_utf8_strlen(role, -1), 32));
    HdNearest nearest = {start};
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
        hd_nearest_offer(&nearest, roles[i].name);
    }
    return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "no element has the role \"%s\"; the nearest is \"%s\"", start, nearest.name);
}

bool hd_field_element_id(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const HdAction *action = parsing->action;
    return hd_field_integer(parsing, field, error) &&
           (action->kind == HD_ACTION_READ_ELEMENTS ||
            hd_selector_names_element(&action->selector) ||
            (action->kind == HD_ACTION_WAIT_FOR_ELEMENT && action->selector.window) ||
            hd_fail(error, HD_ERROR_INVALID_REQUEST,
                    "say which element: give a \"role\", a \"name\", a \"label\" or an \"id\""));
}

bool hd_field_element(const HdParsing *parsing, const HdActionField *field, GError **error) {
    HdParsing nested = {hd_json_get(parsing->fields, field->name), parsing->scale, parsing->action};
    if (!nested.fields) {
        return true;
    }
    if (parsing->action->point_count > 0) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "give either \"coordinate\" or \"element\"");
    }
    bool ok =
        (json_is_object(nested.fields) ||
         hd_fail(error, HD_ERROR_INVALID_REQUEST,
                 "it must be a selector, as in {\"label\":\"Amount\"}")) &&
        hd_json_allow(nested.fields,
                      HD_STRINGS("role", "name", "label", "window", "occurrence", "id"), error);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(nested_fields); i++) {
        ok = nested_fields[i].read(&nested, &nested_fields[i], error);
    }
    if (!ok) {
        g_prefix_error(error, "\"%s\": ", field->name);
    }
    return ok;
}

json_t *hd_field_write_element(const HdAction *action, const HdActionField *field) {
    g_autoptr(json_t) selector = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(nested_fields); i++) {
        g_autoptr(json_t) value = nested_fields[i].write(action, &nested_fields[i]);
        if (json_is_string(value) || json_integer_value(value) > 0) {
            json_object_set(selector, nested_fields[i].name, value);
        }
    }
    return json_object_size(selector) > 0 ? g_steal_pointer(&selector) : NULL;
}
