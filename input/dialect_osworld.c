/* OSWorld's `computer_13` action space. */
#include "input/dialect.h"

/* As in pyautogui: notches, and a positive `dy` is up. */
static bool read_scroll(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const int64_t max = HD_ACTION_NOTCHES_MAX;
    int64_t right = 0;
    int64_t up = 0;
    if (!hd_json_get(parsing->fields, field->name) &&
        !hd_json_get(parsing->fields, field->partner)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"dx\" or \"dy\" is required");
    }
    if (!hd_json_read_int(parsing->fields, field->name, -max, max, &right, error) ||
        !hd_json_read_int(parsing->fields, field->partner, -max, max, &up, error)) {
        return false;
    }
    parsing->action->scroll_x = (int)right;
    parsing->action->scroll_y = (int)-up;
    return true;
}

// clang-format off
#define AT {"x", hd_field_xy, HD_REQUIRED, "y"}
#define MAYBE_AT {"x", hd_field_xy, HD_OPTIONAL, "y"}
#define BUTTON {"button", hd_field_button}
#define KEY {"key", hd_field_keys, HD_REQUIRED}
#define VERDICT .refusal = "it is the agent's verdict on its task; end your loop on it instead"

static const HdActionRow rows[] = {
    {"MOVE_TO", {HD_ACTION_MOVE}, {AT}},
    {"CLICK", {HD_ACTION_CLICK, .count = 1},
        {MAYBE_AT, BUTTON, HD_INTEGER_FIELD("num_clicks", count, 1, HD_ACTION_CLICKS_MAX)}},
    {"RIGHT_CLICK", {HD_ACTION_CLICK, .button = HD_BUTTON_RIGHT, .count = 1}, {MAYBE_AT}},
    {"DOUBLE_CLICK", {HD_ACTION_CLICK, .count = 2}, {MAYBE_AT}},
    {"MOUSE_DOWN", {HD_ACTION_BUTTON_DOWN}, {BUTTON}},
    {"MOUSE_UP", {HD_ACTION_BUTTON_UP}, {BUTTON}},
    {"DRAG_TO", {HD_ACTION_DRAG}, {AT}},
    {"SCROLL", {HD_ACTION_SCROLL}, {{"dx", read_scroll, HD_OPTIONAL, "dy"}}},
    {"TYPING", {HD_ACTION_TYPE}, {{"text", hd_field_text, HD_REQUIRED}}},
    {"PRESS", {HD_ACTION_KEY, .count = 1}, {KEY}},
    {"KEY_DOWN", {HD_ACTION_KEY_DOWN}, {KEY}},
    {"KEY_UP", {HD_ACTION_KEY_UP}, {KEY}},
    {"HOTKEY", {HD_ACTION_KEY, .count = 1}, {{"keys", hd_field_keys, HD_REQUIRED}}},
    {"WAIT", {HD_ACTION_WAIT, .duration_ms = 2000}},
    {"DONE", VERDICT},
    {"FAIL", VERDICT},
    {NULL},
};
// clang-format on

const HdDialect hd_dialect_osworld = {"osworld", "action_type", {"parameters"}, rows};
