/* The one description of each action. A row drives the action's parsing and validation, the rights
 * that it needs, what events, the audit record and recordings keep of it, its OpenAPI schema, its
 * MCP tool and its step in a flow. The names are those of Anthropic's computer tool, with our own
 * additions; the other dialects are tables of synonyms for these. */
#include "input/dialect.h"

#include <stdlib.h>

#define DEFAULT_NOTCHES 3

static bool read_region(const HdParsing *parsing, const HdActionField *field, GError **error) {
    return hd_scale_read_region(parsing->scale, parsing->fields, field->name,
                                &parsing->action->region, error);
}

static json_t *write_region(const HdAction *action, const HdActionField *field) {
    HdRegion region = action->region;
    return json_pack("[iiii]", region.x0, region.y0, region.x1, region.y1);
}

static json_t *write_offset(const HdAction *action, const HdActionField *field) {
    return json_pack("[ii]", action->offset.x, action->offset.y);
}

static json_t *write_button(const HdAction *action, const HdActionField *field) {
    return json_string(hd_button_name(action->button));
}

static json_t *write_seconds(const HdAction *action, const HdActionField *field) {
    return json_real((double)action->duration_ms / 1000);
}

static bool read_window_id(const HdParsing *parsing, const HdActionField *field, GError **error) {
    int64_t id = 0;
    if (!hd_json_read_int(parsing->fields, field->name, 1, UINT32_MAX, &id, error)) {
        return false;
    }
    parsing->action->window_id = (uint32_t)id;
    return (id != 0) != (parsing->action->text != NULL) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "give either \"id\" or \"title\"");
}

static json_t *write_window_id(const HdAction *action, const HdActionField *field) {
    return json_integer(action->window_id);
}

static bool read_drag_path(const HdParsing *parsing, const HdActionField *field, GError **error) {
    bool has_path = hd_json_get(parsing->fields, field->name) != NULL;
    if (has_path && parsing->action->point_count > 0) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "give either \"path\" or coordinates");
    }
    return has_path ? hd_field_path(parsing, field, error)
                    : hd_json_require(parsing->fields, "coordinate", error);
}

/* A direction and an amount, or notches on both axes. */
static bool read_scroll(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const json_t *fields = parsing->fields;
    const int64_t max = HD_ACTION_NOTCHES_MAX;
    int64_t x = 0;
    int64_t y = 0;
    if (!hd_json_read_int(fields, "notches_x", -max, max, &x, error) ||
        !hd_json_read_int(fields, "notches_y", -max, max, &y, error)) {
        return false;
    }
    /* Some models fill in every field, with 0 for those that they do not mean. */
    bool has_notches = hd_json_get(fields, "notches_x") || hd_json_get(fields, "notches_y");
    if (!has_notches || (x == 0 && y == 0 && hd_json_get(fields, field->name))) {
        int64_t amount = DEFAULT_NOTCHES;
        if (!hd_field_direction(parsing, field, error) ||
            !hd_json_read_int(fields, field->partner, 0, max, &amount, error)) {
            return false;
        }
        x = parsing->action->scroll_x * amount;
        y = parsing->action->scroll_y * amount;
    }
    parsing->action->scroll_x = (int)x;
    parsing->action->scroll_y = (int)y;
    return true;
}

/* Scrolling is kept as a direction and an amount, unless it is on both axes. */
static bool is_diagonal(const HdAction *action) {
    return action->scroll_x != 0 && action->scroll_y != 0;
}

static json_t *write_direction(const HdAction *action, const HdActionField *field) {
    const char *sideways = action->scroll_x < 0 ? "left" : "right";
    const char *upright = action->scroll_y < 0 ? "up" : "down";
    return is_diagonal(action) ? NULL : json_string(action->scroll_x != 0 ? sideways : upright);
}

static json_t *write_amount(const HdAction *action, const HdActionField *field) {
    return is_diagonal(action) ? NULL : json_integer(abs(action->scroll_x + action->scroll_y));
}

static json_t *write_notches(const HdAction *action, const HdActionField *field) {
    return is_diagonal(action) ? hd_field_write_integer(action, field) : NULL;
}

static json_t *write_wait_for_element(const HdAction *action, const HdActionField *field) {
    return hd_selector_names_element(&action->selector) ? json_integer(action->timeout_ms) : NULL;
}

// clang-format off
#define ACTS HD_TRAIT_ACTS
#define SEES HD_TRAIT_SEES
#define INPUT (HD_TRAIT_ACTS | HD_TRAIT_INPUT)
#define NO_FIELDS {{NULL}}
#define REQUIRED .presence = HD_REQUIRED
#define ALWAYS_KEPT .keeps_default = true
#define RESULTS(...) "{" #__VA_ARGS__ "}"

#define POINT(name, ...) {name, hd_field_coordinate, .shape = HD_SHAPE_POINT, __VA_ARGS__}
#define REGION(...) {"region", read_region, HD_MEMBER(HdRegion, region), \
    .shape = HD_SHAPE_REGION, .write = write_region, ALWAYS_KEPT, __VA_ARGS__}
#define SECONDS(...) {"duration", hd_field_seconds, HD_MEMBER(int64_t, duration_ms), \
    .shape = HD_SHAPE_RANGE("number", 0, HD_ACTION_DURATION_MAX_S), .write = write_seconds, \
    ALWAYS_KEPT, __VA_ARGS__}
#define BUTTON(...) {"button", hd_field_button, HD_MEMBER(HdButton, button), \
    .shape = HD_SHAPE_CHOICE("left", "middle", "right", "back", "forward"), \
    .about = "Default: left.", .write = write_button, __VA_ARGS__}
#define CLICKS(...) HD_INTEGER_FIELD("count", count, 1, HD_ACTION_CLICKS_MAX, __VA_ARGS__)
#define NOTCHES(name, member, ...) {name, HD_MEMBER(int, member), .write = write_notches, \
    .shape = HD_SHAPE_INTEGER(-HD_ACTION_NOTCHES_MAX, HD_ACTION_NOTCHES_MAX), __VA_ARGS__}

#define AT POINT("coordinate", .about = "[x, y] in the screenshot. Default: at the pointer.")
#define HOLDING {"text", hd_field_keys, .shape = HD_SHAPE_TEXT, \
    .about = "Keys to hold meanwhile, as in \"ctrl+shift\"."}, {"key", hd_field_keys}
#define KEYS {"text", hd_field_keys, REQUIRED, .shape = HD_SHAPE_TEXT, \
    .about = "A key or a chord, as in \"Return\", \"Page_Down\" or \"ctrl+s\"."}
#define INTO_FIELD POINT("coordinate", .about = "[x, y] of a field to click first."), \
    {"element", hd_field_element, HD_MEMBER(HdSelector, selector), .shape = HD_SHAPE_SELECTOR, \
     .write = hd_field_write_element, \
     .about = "A field to click first, as in {\"label\":\"Amount\"}; see click_element."}, \
    {"timeout_ms", hd_field_integer, HD_MEMBER(int, timeout_ms), 0, HD_ACTION_TIMEOUT_MAX_MS, \
     HD_SHAPE_INTEGER(0, HD_ACTION_TIMEOUT_MAX_MS), .write = write_wait_for_element, \
     .about = "How long to wait for the element. Default: 30000."}, \
    HD_SWITCH_FIELD("clear", clear, .about = "First empty the field, by ctrl+a and Delete."), \
    HD_SWITCH_FIELD("press_enter", press_enter, .about = "Press Return afterwards.")
#define DEFAULT_TIMEOUT .timeout_ms = HD_ACTION_TIMEOUT_DEFAULT_MS
#define TIMEOUT HD_INTEGER_FIELD("timeout_ms", timeout_ms, 0, HD_ACTION_TIMEOUT_MAX_MS, \
    ALWAYS_KEPT, .about = "When to give up. Default: 30000.")
#define VANISH HD_SWITCH_FIELD("vanish", vanish, .about = "Wait until it is gone instead.")
#define SELECTOR HD_SELECTOR_FIELDS, REGION(.about = "[x0, y0, x1, y1] to look in."), TIMEOUT
#define READING REGION(.about = "[x0, y0, x1, y1] to read. Default: the whole screen."), \
    HD_STRING_FIELD("language", language, hd_field_language, .about = \
        "Tesseract's name, as in \"deu\" or \"jpn+eng\". Default: \"Latin\", the whole script.")
#define LABEL HD_STRING_FIELD("text", text, hd_field_label, REQUIRED, \
        .about = "One or more whole words of one line."), READING, TIMEOUT, \
    HD_SWITCH_FIELD("exact", exact, .about = "Make case and accents count.")

/* A row is: name, kind and defaults, fields, traits, description, and the fields of its result.
 *
 * An action is named by the first row that has its kind, button and click count; failing that, by
 * the last row of its kind. */
static const HdActionRow rows[] = {
    {"left_click", {HD_ACTION_CLICK, .count = 1}, {AT, HOLDING}, INPUT,
        "Click the left mouse button. Aim at the middle of the target."},
    {"double_click", {HD_ACTION_CLICK, .count = 2}, {AT, HOLDING}, INPUT,
        "Double-click, to open an item or select a word."},
    {"triple_click", {HD_ACTION_CLICK, .count = 3}, {AT, HOLDING}, INPUT,
        "Triple-click, to select a line or all of a field."},
    {"right_click", {HD_ACTION_CLICK, .button = HD_BUTTON_RIGHT, .count = 1}, {AT, HOLDING}, INPUT,
        "Click the right mouse button, to open a context menu."},
    {"middle_click", {HD_ACTION_CLICK, .button = HD_BUTTON_MIDDLE, .count = 1}, {AT, HOLDING},
        INPUT,
        "Click the middle mouse button."},
    {"click", {HD_ACTION_CLICK, .count = 1},
        {AT, HOLDING, BUTTON(ALWAYS_KEPT),
         CLICKS(ALWAYS_KEPT, .about = "How many clicks. Default: 1.")},
        INPUT,
        "Click any mouse button, once or several times in quick succession."},
    {"mouse_move", {HD_ACTION_MOVE},
        {POINT("coordinate", REQUIRED, .about = "[x, y] in the screenshot."), HOLDING},
        INPUT | HD_TRAIT_HARMLESS,
        "Move the pointer without clicking, as to show a tooltip or a submenu."},
    {"left_click_drag", {HD_ACTION_DRAG},
        {POINT("start_coordinate", .about = "[x, y] to press at. Default: at the pointer."),
         POINT("coordinate", .about = "[x, y] to release at. Needed unless there is a path."),
         {"path", read_drag_path, .shape = HD_SHAPE_LIST(HD_SHAPE_POINT, 2, HD_ACTION_PATH_MAX),
          .about = "Points to pass through, in place of the two coordinates."},
         HOLDING},
        INPUT,
        "Press the left button, move, and release: to drag, select or draw."},
    {"left_mouse_down", {HD_ACTION_BUTTON_DOWN}, {AT}, INPUT,
        "Press the left button and keep it down. For a plain drag, use left_click_drag."},
    {"mouse_down", {HD_ACTION_BUTTON_DOWN}, {AT, BUTTON(ALWAYS_KEPT)}, INPUT,
        "Press any mouse button and keep it down until mouse_up."},
    {"left_mouse_up", {HD_ACTION_BUTTON_UP}, {AT}, INPUT,
        "Release the left button, after left_mouse_down."},
    {"mouse_up", {HD_ACTION_BUTTON_UP}, {AT, BUTTON(ALWAYS_KEPT)}, INPUT,
        "Release a mouse button, after mouse_down."},
    {"scroll", {HD_ACTION_SCROLL},
        {AT,
         {"scroll_direction", read_scroll, .partner = "scroll_amount", HD_MEMBER(int, scroll_x),
          .shape = HD_SHAPE_CHOICE("up", "down", "left", "right"), .write = write_direction,
          ALWAYS_KEPT, .about = "Needed unless notches are given."},
         {"scroll_amount", HD_MEMBER(int, scroll_y),
          .shape = HD_SHAPE_INTEGER(0, HD_ACTION_NOTCHES_MAX), .write = write_amount, ALWAYS_KEPT,
          .about = "Notches of the wheel, not pixels. Default: 3."},
         NOTCHES("notches_x", scroll_x, .about = "To the right, in place of a direction."),
         NOTCHES("notches_y", scroll_y, .about = "Down, in place of a direction."),
         HOLDING},
        INPUT,
        "Turn the mouse wheel. Give a coordinate inside the part that should scroll."},
    {"type", {HD_ACTION_TYPE, DEFAULT_TIMEOUT},
        {HD_STRING_FIELD("text", text, hd_field_text, REQUIRED,
            .about = "Typed exactly. A line break presses Return, and a tab presses Tab."),
         INTO_FIELD},
        INPUT,
        "Type text, in any script, where the keyboard focus is. For shortcuts and keys "
        "such as Escape, use key.",
        RESULTS("typed": {"type": "integer",
                          "description": "How many characters a failed `type` sent."})},
    {"type_secret", {HD_ACTION_TYPE_SECRET, DEFAULT_TIMEOUT},
        {HD_STRING_FIELD("name", text, hd_field_short_text, REQUIRED,
            .about = "The name that it is stored by."),
         INTO_FIELD},
        ACTS | HD_TRAIT_SECRET,
        "Type a stored password, or the current one-time code, without seeing it. Make "
        "sure that the right field has the keyboard first."},
    {"key", {HD_ACTION_KEY, .count = 1},
        {KEYS, HD_INTEGER_FIELD("repeat", count, 1, HD_ACTION_REPEAT_MAX,
            .about = "How many times. Default: 1.")},
        INPUT,
        "Press a key or a shortcut. Spaces separate several, as in \"ctrl+a Delete\". "
        "To enter text, use type."},
    {"hold_key", {HD_ACTION_HOLD_KEY}, {KEYS, SECONDS(REQUIRED, .about = "Seconds.")}, INPUT,
        "Hold a key or a chord down for a time, then release it."},
    {"key_down", {HD_ACTION_KEY_DOWN}, {KEYS}, INPUT,
        "Press a key and keep it down until key_up. For a shortcut, use key."},
    {"key_up", {HD_ACTION_KEY_UP}, {KEYS}, INPUT,
        "Release a key, after key_down."},
    {"screenshot", {HD_ACTION_SCREENSHOT}, NO_FIELDS, SEES,
        "See the whole screen. All coordinates are pixels of this picture, from its top "
        "left corner.",
        RESULTS("frame": {"$ref": "Frame"})},
    {"zoom", {HD_ACTION_ZOOM}, {REGION(REQUIRED, .about = "[x0, y0, x1, y1] in the screenshot.")},
        SEES,
        "See one part of the screen at its full resolution, to read small text. "
        "Coordinates stay those of the whole screenshot."},
    {"cursor_position", {HD_ACTION_CURSOR_POSITION}, NO_FIELDS, SEES,
        "Tell where the pointer is.",
        RESULTS("coordinate": {"$ref": "Point"})},
    {"wait", {HD_ACTION_WAIT, .duration_ms = 1000}, {SECONDS(.about = "Seconds. Default: 1.")},
        HD_TRAIT_WAITS,
        "Do nothing for a time. Seldom needed: a picture that follows input already "
        "waits for the program to finish."},
    {"wait_for_change", {HD_ACTION_WAIT_FOR_CHANGE, DEFAULT_TIMEOUT},
        {REGION(.about = "[x0, y0, x1, y1] to watch. Default: the whole screen."), TIMEOUT},
        SEES | HD_TRAIT_WAITS,
        "Wait until the screen differs from your last picture, as when a slow job ends."},
    {"read_text", {HD_ACTION_READ_TEXT}, {READING}, SEES,
        "Read the text on the screen by OCR, with each word's box [x0, y0, x1, y1]. It "
        "can misread a character, so check figures that matter with zoom.",
        RESULTS("text": {"type": "string", "description": "All that was read."},
                "words": {"type": "array", "items": {"$ref": "TextBox"}})},
    {"wait_for_text", {HD_ACTION_WAIT_FOR_TEXT, DEFAULT_TIMEOUT},
        {LABEL, VANISH},
        SEES | HD_TRAIT_WAITS,
        "Wait until some text is on the screen, or has vanished from it: the surest way "
        "to wait for a dialog or the end of a slow job.",
        RESULTS("matches": {"type": "array", "items": {"$ref": "TextBox"}})},
    {"click_text", {HD_ACTION_CLICK_TEXT, .count = 1, DEFAULT_TIMEOUT},
        {LABEL, BUTTON(), CLICKS(.about = "2 for a double click. Default: 1."),
         HD_INTEGER_FIELD("occurrence", occurrence, 1, HD_ACTION_MATCHES_MAX,
            .about = "Which of several, in reading order."),
         {"offset", hd_field_offset, HD_MEMBER(HdPoint, offset), .write = write_offset,
          .shape = HD_SHAPE_LIST(HD_SHAPE_RANGE("number", -4095, 4095), 2, 2), .about =
            "[right, down] from the text's middle, as to reach the field beside a label."}},
        ACTS | SEES,
        "Wait for a label, such as a button's or a menu item's, and click it. If it is in "
        "several places, this lists them and clicks none."},
    {"read_elements", {HD_ACTION_READ_ELEMENTS, DEFAULT_TIMEOUT},
        {SELECTOR, HD_SWITCH_FIELD("marks", marks, .about = "Add a picture with the ids drawn in.")},
        SEES,
        "List the buttons, fields, tables and text on the screen, with their exact names, "
        "values and ids: all of them, or the matches and what is in those.",
        RESULTS("elements": {"type": "array", "items": {"$ref": "Element"}},
                "truncated": {"type": "boolean",
                              "description": "A program hangs, or shows too many elements."})},
    {"wait_for_element", {HD_ACTION_WAIT_FOR_ELEMENT, DEFAULT_TIMEOUT}, {SELECTOR, VANISH},
        SEES | HD_TRAIT_WAITS,
        "Wait until an element is on the screen, or has vanished from it."},
    {"click_element", {HD_ACTION_CLICK_ELEMENT, .count = 1, DEFAULT_TIMEOUT},
        {SELECTOR, BUTTON(), CLICKS(.about = "2 for a double click. Default: 1.")},
        ACTS | SEES,
        "Wait for an element, by its whole name or its id, and click it. If several match, "
        "this lists them and clicks none.",
        RESULTS("element": {"$ref": "Element"})},
    {"open", {HD_ACTION_OPEN, DEFAULT_TIMEOUT},
        {HD_STRING_FIELD("target", text, hd_field_short_text, REQUIRED,
            .about = "A URL, a file's path, or a program and its arguments."), TIMEOUT},
        ACTS | SEES,
        "Open a URL, a file or a program, and wait for its window.",
        RESULTS("window": {"$ref": "Window"})},
    {"list_windows", {HD_ACTION_LIST_WINDOWS}, NO_FIELDS, SEES,
        "List the open windows, bottom first, with each one's id, title, box and focus.",
        RESULTS("windows": {"type": "array", "items": {"$ref": "Window"}})},
    {"focus_window", {HD_ACTION_FOCUS_WINDOW},
        {HD_STRING_FIELD("title", text, hd_field_short_text,
            .about = "Its title, or a part of that."),
         {"id", read_window_id, HD_MEMBER(uint32_t, window_id), .write = write_window_id,
          .shape = HD_SHAPE_INTEGER(1, 4294967295),
          .about = "Its id from list_windows, in place of a title."}},
        ACTS | HD_TRAIT_HARMLESS,
        "Bring a window to the front and give it the keyboard. It waits for one that is "
        "still opening.",
        RESULTS("id": {"type": "integer", "description": "The window that got the focus."})},
    {"ask_human", {HD_ACTION_ASK_HUMAN, DEFAULT_TIMEOUT},
        {HD_STRING_FIELD("message", text, hd_field_short_text, REQUIRED,
            .about = "What you need from the person, and why."), TIMEOUT},
        ACTS | HD_TRAIT_HARMLESS,
        "Ask a person who watches this desktop for help, and wait. They answer in words, "
        "or take over and hand back. Use it for a sign-in, a CAPTCHA or a decision that "
        "is not yours, and allow minutes.",
        RESULTS("status": {"type": "string", "enum": ["answered", "handed_back"],
                           "description": "Of `ask_human`."},
                "answer": {"type": ["string", "null"]},
                "took_control": {"type": "boolean",
                                 "description": "True if they answered while in control."},
                "by": {"type": ["string", "null"], "description": "The person who helped."})},
    {NULL},
};
// clang-format on

const HdDialect hd_dialect_native = {"anthropic", "name", {"input"}, rows};
