/* The readers and writers that several actions or dialects share. */
#include "input/dialect.h"

#include <math.h>

static void *member_of(const HdAction *action, const HdActionField *field) {
    return G_STRUCT_MEMBER_P(action, field->member);
}

bool hd_field_switch(const HdParsing *parsing, const HdActionField *field, GError **error) {
    return hd_json_read_bool(parsing->fields, field->name, member_of(parsing->action, field),
                             error);
}

json_t *hd_field_write_switch(const HdAction *action, const HdActionField *field) {
    return json_boolean(*(bool *)member_of(action, field));
}

bool hd_field_integer(const HdParsing *parsing, const HdActionField *field, GError **error) {
    int *member = member_of(parsing->action, field);
    int64_t value = *member;
    bool ok = hd_json_read_int(parsing->fields, field->name, field->min, field->max, &value, error);
    *member = (int)value;
    return ok;
}

json_t *hd_field_write_integer(const HdAction *action, const HdActionField *field) {
    return json_integer(*(int *)member_of(action, field));
}

bool hd_field_short_text(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const char *text = NULL;
    if (!hd_json_read_string(parsing->fields, field->name, HD_ACTION_MESSAGE_MAX, &text, error)) {
        return false;
    }
    *(char **)member_of(parsing->action, field) = g_strdup(text);
    return !text || *text ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" must not be empty", field->name);
}

json_t *hd_field_write_string(const HdAction *action, const HdActionField *field) {
    const char *text = *(char **)member_of(action, field);
    return text ? json_string(text) : NULL;
}

static bool add_point(HdAction *action, const HdScale *scale, const json_t *x, const json_t *y,
                      GError **error) {
    HdPoint point;
    if (!json_is_number(x) || !json_is_number(y)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "a point must be two numbers, x and y");
    }
    if (!hd_scale_to_screen(scale, json_number_value(x), json_number_value(y), &point, error)) {
        return false;
    }
    action->points = g_renew(HdPoint, action->points, action->point_count + 1);
    action->points[action->point_count++] = point;
    return true;
}

static bool add_pair(const HdParsing *parsing, const json_t *pair, GError **error) {
    bool listed = json_array_size(pair) == 2;
    return add_point(parsing->action, parsing->scale,
                     listed ? json_array_get(pair, 0) : json_object_get(pair, "x"),
                     listed ? json_array_get(pair, 1) : json_object_get(pair, "y"), error);
}

bool hd_field_coordinate(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const json_t *pair = hd_json_get(parsing->fields, field->name);
    if (pair && !add_pair(parsing, pair, error)) {
        g_prefix_error(error, "\"%s\": ", field->name);
        return false;
    }
    return true;
}

bool hd_field_read_xy(const HdParsing *parsing, const HdActionField *field, const HdScale *scale,
                      GError **error) {
    const json_t *x = hd_json_get(parsing->fields, field->name);
    const json_t *y = hd_json_get(parsing->fields, field->partner);
    if ((x || y) && !add_point(parsing->action, scale, x, y, error)) {
        g_prefix_error(error, "\"%s\" and \"%s\": ", field->name, field->partner);
        return false;
    }
    return true;
}

bool hd_field_xy(const HdParsing *parsing, const HdActionField *field, GError **error) {
    return hd_field_read_xy(parsing, field, parsing->scale, error);
}

bool hd_field_path(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const json_t *path = hd_json_get(parsing->fields, field->name);
    if (path && (json_array_size(path) < 2 || json_array_size(path) > HD_ACTION_PATH_MAX)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" must be a list of 2 to %d points",
                       field->name, HD_ACTION_PATH_MAX);
    }
    for (size_t i = 0; i < json_array_size(path); i++) {
        if (!add_pair(parsing, json_array_get(path, i), error)) {
            g_prefix_error(error, "\"%s\"[%zu]: ", field->name, i);
            return false;
        }
    }
    return true;
}

bool hd_field_text(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const char *text = "";
    if (!hd_json_read_string(parsing->fields, field->name, SIZE_MAX, &text, error)) {
        return false;
    }
    long length = g_utf8_strlen(text, -1);
    if (length > HD_ACTION_TEXT_MAX) {
        return hd_fail(error, HD_ERROR_TOO_LARGE,
                       "\"%s\" has %ld characters; the limit is %d, so send it in parts",
                       field->name, length, HD_ACTION_TEXT_MAX);
    }
    parsing->action->text = g_strdup(text);
    return true;
}

/* In a string of chords, white space separates; so keys that are or hold some need other names. */
static void append_key_name(GString *chord, const char *name) {
    static const char *const spelled[][2] = {
        {" ", "space"}, {"\t", "Tab"}, {"\n", "Return"}, {"\r", "Return"}};
    for (size_t i = 0; i < G_N_ELEMENTS(spelled); i++) {
        if (g_str_equal(name, spelled[i][0])) {
            name = spelled[i][1];
        }
    }
    for (; *name; name++) {
        if (*name != ' ') {
            g_string_append_c(chord, *name);
        }
    }
}

static bool join_keys(const json_t *value, GString *keys) {
    if (json_is_string(value)) {
        if (json_string_length(value) == 1) {
            append_key_name(keys, json_string_value(value));
        } else {
            g_string_append(keys, json_string_value(value));
        }
        return true;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *name = json_array_get(value, i);
        if (json_string_length(name) == 0) {
            return false;
        }
        g_string_append(keys, i > 0 ? "+" : "");
        append_key_name(keys, json_string_value(name));
    }
    return json_is_array(value);
}

bool hd_field_keys(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const json_t *value = hd_json_get(parsing->fields, field->name);
    g_autoptr(GString) keys = g_string_new(NULL);
    if ((value && !join_keys(value, keys)) || (keys->len == 0 && field->presence == HD_REQUIRED)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"%s\" must name keys, as in \"ctrl+a\" or [\"ctrl\", \"a\"]", field->name);
    }
    if (keys->len > HD_ACTION_MESSAGE_MAX) {
        return hd_fail(error, HD_ERROR_TOO_LARGE, "\"%s\" has %zu bytes; the limit is %d",
                       field->name, keys->len, HD_ACTION_MESSAGE_MAX);
    }
    if (keys->len > 0) {
        g_free(parsing->action->keys);
        parsing->action->keys = g_strdup(keys->str);
    }
    return true;
}

static const struct {
    const char *name;
    HdButton button;
} buttons[] = {
    {"left", HD_BUTTON_LEFT}, {"middle", HD_BUTTON_MIDDLE},   {"right", HD_BUTTON_RIGHT},
    {"back", HD_BUTTON_BACK}, {"forward", HD_BUTTON_FORWARD}, {"wheel", HD_BUTTON_MIDDLE},
};

const char *hd_button_name(HdButton button) {
    for (size_t i = 0; i < G_N_ELEMENTS(buttons); i++) {
        if (buttons[i].button == button) {
            return buttons[i].name;
        }
    }
    g_return_val_if_reached("");
}

bool hd_field_button(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const char *name = hd_button_name(parsing->action->button);
    if (!hd_json_read_string(parsing->fields, field->name, HD_ACTION_MESSAGE_MAX, &name, error)) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(buttons); i++) {
        if (g_ascii_strcasecmp(name, buttons[i].name) == 0) {
            parsing->action->button = buttons[i].button;
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "\"%s\" must be left, middle, wheel, right, back or forward", field->name);
}

bool hd_field_seconds(const HdParsing *parsing, const HdActionField *field, GError **error) {
    double seconds = (double)parsing->action->duration_ms / 1000;
    bool ok = hd_json_read_number(parsing->fields, field->name, 0, HD_ACTION_DURATION_MAX_S,
                                  &seconds, error);
    parsing->action->duration_ms = llround(seconds * 1000);
    return ok;
}

bool hd_field_direction(const HdParsing *parsing, const HdActionField *field, GError **error) {
    static const struct {
        const char *name;
        int x, y;
    } directions[] = {{"up", 0, -1}, {"down", 0, 1}, {"left", -1, 0}, {"right", 1, 0}};
    const char *name = "";
    if (!hd_json_read_string(parsing->fields, field->name, HD_ACTION_MESSAGE_MAX, &name, error)) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(directions); i++) {
        if (g_ascii_strcasecmp(name, directions[i].name) == 0) {
            parsing->action->scroll_x = directions[i].x;
            parsing->action->scroll_y = directions[i].y;
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" must be up, down, left or right",
                   field->name);
}

int hd_notches_from_units(double units) {
    if (units == 0) {
        return 0;
    }
    int notches = MAX((int)lround(fabs(units) / HD_UNITS_PER_NOTCH), 1);
    return units < 0 ? -notches : notches;
}
