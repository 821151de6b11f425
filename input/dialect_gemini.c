/* The function calls of Gemini's computer use tool, present and older. */
#include "input/dialect.h"

/* Points are on a grid of this many steps each way, whatever the picture's size. */
#define GRID 1000
#define DEFAULT_SCROLL_PIXELS 300
#define DEFAULT_SCROLL_STEPS 800

static bool read_point(const HdParsing *parsing, const HdActionField *field, GError **error) {
    HdScale grid = {parsing->scale->screen_width, parsing->scale->screen_height, GRID, GRID};
    return hd_field_read_xy(parsing, field, &grid, error);
}

static bool read_drag(const HdParsing *parsing, const HdActionField *field, GError **error) {
    static const HdActionField ends[2][2] = {
        {{"start_x", .partner = "start_y"}, {"end_x", .partner = "end_y"}},
        {{"x", .partner = "y"}, {"destination_x", .partner = "destination_y"}},
    };
    bool older = !hd_json_get(parsing->fields, "start_x") && hd_json_get(parsing->fields, "x");
    for (size_t i = 0; i < 2; i++) {
        if (!hd_json_require(parsing->fields, ends[older][i].name, error) ||
            !read_point(parsing, &ends[older][i], error)) {
            return false;
        }
    }
    return true;
}

/* `magnitude` is in steps of the grid. A default of 0 pixels stands for DEFAULT_SCROLL_STEPS. */
static bool read_distance(const HdParsing *parsing, double pixels, GError **error) {
    HdAction *action = parsing->action;
    double steps = DEFAULT_SCROLL_STEPS;
    if (!hd_json_read_number(parsing->fields, "magnitude", 0, 10 * GRID, &steps, error)) {
        return false;
    }
    if (pixels == 0 || hd_json_get(parsing->fields, "magnitude")) {
        int side = action->scroll_x ? parsing->scale->screen_width : parsing->scale->screen_height;
        pixels = steps * side / GRID;
    }
    if (!hd_json_read_number(parsing->fields, "magnitude_in_pixels", 0, HD_SCROLL_UNITS_MAX,
                             &pixels, error)) {
        return false;
    }
    action->scroll_x *= hd_notches_from_units(pixels);
    action->scroll_y *= hd_notches_from_units(pixels);
    return true;
}

static bool read_scroll(const HdParsing *parsing, const HdActionField *field, GError **error) {
    return hd_field_direction(parsing, field, error) &&
           read_distance(parsing, DEFAULT_SCROLL_PIXELS, error);
}

static bool read_scroll_at(const HdParsing *parsing, const HdActionField *field, GError **error) {
    return hd_field_direction(parsing, field, error) && read_distance(parsing, 0, error);
}

/* The document is taken to be what is in the middle of the screen. */
static bool read_scroll_document(const HdParsing *parsing, const HdActionField *field,
                                 GError **error) {
    HdPoint middle = {parsing->scale->screen_width / 2, parsing->scale->screen_height / 2};
    parsing->action->points = g_memdup2(&middle, sizeof middle);
    parsing->action->point_count = 1;
    return read_scroll_at(parsing, field, error);
}

// clang-format off
#define AT {"x", read_point, HD_REQUIRED, "y"}
#define MAYBE_AT {"x", read_point, HD_OPTIONAL, "y"}
#define KEY {"key", hd_field_keys, HD_REQUIRED}
#define KEYS {"keys", hd_field_keys, HD_REQUIRED}
#define TYPING \
    {"text", hd_field_text, HD_REQUIRED}, HD_SWITCH_FIELD("press_enter", press_enter), \
    HD_SWITCH_FIELD("clear_before_typing", clear)
#define ONLY_IN(place) \
    .refusal = "it is for a " place ", and this is a desktop; set the tool's environment to " \
               "the desktop, or list it in excluded_predefined_functions"

static const HdActionRow rows[] = {
    {"click", {HD_ACTION_CLICK, .count = 1}, {AT}},
    {"double_click", {HD_ACTION_CLICK, .count = 2}, {AT}},
    {"triple_click", {HD_ACTION_CLICK, .count = 3}, {AT}},
    {"middle_click", {HD_ACTION_CLICK, .button = HD_BUTTON_MIDDLE, .count = 1}, {AT}},
    {"right_click", {HD_ACTION_CLICK, .button = HD_BUTTON_RIGHT, .count = 1}, {AT}},
    {"mouse_down", {HD_ACTION_BUTTON_DOWN}, {MAYBE_AT}},
    {"mouse_up", {HD_ACTION_BUTTON_UP}, {MAYBE_AT}},
    {"move", {HD_ACTION_MOVE}, {AT}},
    {"drag_and_drop", {HD_ACTION_DRAG}, {{"start_x", read_drag}}},
    {"scroll", {HD_ACTION_SCROLL}, {MAYBE_AT, {"direction", read_scroll}}},
    {"type", {HD_ACTION_TYPE}, {MAYBE_AT, TYPING}},
    {"press_key", {HD_ACTION_KEY, .count = 1}, {KEY}},
    {"hotkey", {HD_ACTION_KEY, .count = 1}, {KEYS}},
    {"key_down", {HD_ACTION_KEY_DOWN}, {KEY}},
    {"key_up", {HD_ACTION_KEY_UP}, {KEY}},
    {"wait", {HD_ACTION_WAIT, .duration_ms = 1000}, {{"seconds", hd_field_seconds}}},
    {"take_screenshot", {HD_ACTION_SCREENSHOT}},

    {"click_at", {HD_ACTION_CLICK, .count = 1}, {AT}},
    {"hover_at", {HD_ACTION_MOVE}, {AT}},
    {"type_text_at", {HD_ACTION_TYPE, .clear = true, .press_enter = true}, {AT, TYPING}},
    {"scroll_at", {HD_ACTION_SCROLL}, {AT, {"direction", read_scroll_at}}},
    {"scroll_document", {HD_ACTION_SCROLL}, {{"direction", read_scroll_document}}},
    {"key_combination", {HD_ACTION_KEY, .count = 1}, {KEYS}},
    {"wait_5_seconds", {HD_ACTION_WAIT, .duration_ms = 5000}},

    {"open_web_browser", ONLY_IN("browser")},
    {"navigate", ONLY_IN("browser")},
    {"search", ONLY_IN("browser")},
    {"go_back", ONLY_IN("browser")},
    {"go_forward", ONLY_IN("browser")},
    {"open_app", ONLY_IN("phone")},
    {"list_apps", ONLY_IN("phone")},
    {"long_press", ONLY_IN("phone")},
    {NULL},
};
// clang-format on

const HdDialect hd_dialect_gemini = {"gemini", "name", {"args", "arguments"}, rows};
