/* The actions of OpenAI's `computer_call`. */
#include "input/dialect.h"

static bool read_scroll(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const double max = HD_SCROLL_UNITS_MAX;
    double x = 0;
    double y = 0;
    if (!hd_json_read_number(parsing->fields, field->name, -max, max, &x, error) ||
        !hd_json_read_number(parsing->fields, field->partner, -max, max, &y, error)) {
        return false;
    }
    parsing->action->scroll_x = hd_notches_from_units(x);
    parsing->action->scroll_y = hd_notches_from_units(y);
    return true;
}

/* Keys are named in capitals here, so ["A"] is the key and not the capital letter. */
static bool read_keys(const HdParsing *parsing, const HdActionField *field, GError **error) {
    if (!hd_field_keys(parsing, field, error)) {
        return false;
    }
    char *keys = parsing->action->keys;
    if (keys[1] == '\0') {
        keys[0] = g_ascii_tolower(keys[0]);
    }
    return true;
}

// clang-format off
#define AT {"x", hd_field_xy, HD_REQUIRED, "y"}
#define HOLDING {"keys", hd_field_keys}

static const HdActionRow rows[] = {
    {"click", {HD_ACTION_CLICK, .count = 1}, {AT, {"button", hd_field_button}, HOLDING}},
    {"double_click", {HD_ACTION_CLICK, .count = 2}, {AT, HOLDING}},
    {"drag", {HD_ACTION_DRAG}, {{"path", hd_field_path, HD_REQUIRED}, HOLDING}},
    {"move", {HD_ACTION_MOVE}, {AT, HOLDING}},
    {"scroll", {HD_ACTION_SCROLL},
        {AT, {"scroll_x", read_scroll, HD_OPTIONAL, "scroll_y"}, HOLDING}},
    {"keypress", {HD_ACTION_KEY, .count = 1}, {{"keys", read_keys, HD_REQUIRED}}},
    {"type", {HD_ACTION_TYPE}, {{"text", hd_field_text, HD_REQUIRED}}},
    {"wait", {HD_ACTION_WAIT, .duration_ms = 1000}},
    {"screenshot", {HD_ACTION_SCREENSHOT}},
    {NULL},
};
// clang-format on

const HdDialect hd_dialect_openai = {"openai", "type", {NULL}, rows};
