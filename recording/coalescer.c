#include "recording/coalescer.h"

#include "input/performer.h"

#include <stdlib.h>
#include <xkbcommon/xkbcommon.h>

enum {
    DOUBLE_CLICK_MS = 400,
    SLIP_PIXELS = 4,
    MAX_CLICKS = 3,
};

static const struct {
    xkb_keysym_t left, right;
    const char *name; /* NULL for those that only pick the symbols that follow */
} modifiers[] = {
    {XKB_KEY_Control_L, XKB_KEY_Control_R, "ctrl"},  {XKB_KEY_Alt_L, XKB_KEY_Alt_R, "alt"},
    {XKB_KEY_Super_L, XKB_KEY_Super_R, "super"},     {XKB_KEY_Meta_L, XKB_KEY_Meta_R, "meta"},
    {XKB_KEY_Shift_L, XKB_KEY_Shift_R, "shift"},     {XKB_KEY_Caps_Lock, XKB_KEY_Num_Lock},
    {XKB_KEY_ISO_Level3_Shift, XKB_KEY_Mode_switch},
};

#define SHORTCUT_MODIFIERS 0xfU /* the rows before Shift */

static const unsigned button_bits[] = {
    [HD_BUTTON_LEFT] = HD_MASK_LEFT,       [HD_BUTTON_MIDDLE] = HD_MASK_MIDDLE,
    [HD_BUTTON_RIGHT] = HD_MASK_RIGHT,     [HD_BUTTON_BACK] = HD_MASK_BACK,
    [HD_BUTTON_FORWARD] = HD_MASK_FORWARD,
};

json_t *hd_coalescer_finish(HdCoalescer *coalescer) {
    if (!coalescer->is_open) {
        return NULL;
    }
    coalescer->is_open = false;
    HdAction action = coalescer->action;
    action.points = coalescer->points;
    action.text = coalescer->text;
    action.keys = *coalescer->keys ? coalescer->keys : NULL;
    if (action.kind == HD_ACTION_BUTTON_DOWN && action.count > 0) {
        action.kind = HD_ACTION_CLICK;
        action.count++;
    }
    return hd_action_to_json(&action);
}

static bool begin(HdCoalescer *coalescer, HdAction action, const char *keys, json_t **finished) {
    *finished = hd_coalescer_finish(coalescer);
    coalescer->is_open = true;
    coalescer->action = action;
    coalescer->text[0] = '\0';
    g_strlcpy(coalescer->keys, keys, sizeof coalescer->keys);
    return true;
}

static bool is_open(const HdCoalescer *coalescer, HdActionKind kind) {
    return coalescer->is_open && coalescer->action.kind == kind;
}

/* The modifiers that are held, and then `key`, which may be NULL. */
static char *chord_of(const HdCoalescer *coalescer, const char *key) {
    const char *names[G_N_ELEMENTS(modifiers) + 2] = {NULL};
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(modifiers); i++) {
        if ((coalescer->modifiers >> i & 1) && modifiers[i].name) {
            names[count++] = modifiers[i].name;
        }
    }
    names[count] = key;
    return g_strjoinv("+", (char **)names);
}

static bool feed_character(HdCoalescer *coalescer, gunichar character, json_t **finished) {
    bool continues = is_open(coalescer, HD_ACTION_TYPE) &&
                     !g_str_has_suffix(coalescer->text, "\n") &&
                     strlen(coalescer->text) < HD_COALESCER_MAX_TEXT_BYTES;
    if (!continues) {
        begin(coalescer, (HdAction){HD_ACTION_TYPE}, "", finished);
    }
    char *end = coalescer->text + strlen(coalescer->text);
    end[g_unichar_to_utf8(character, end)] = '\0';
    return !continues;
}

static bool feed_key(HdCoalescer *coalescer, xkb_keysym_t keysym, bool down, json_t **finished) {
    for (size_t i = 0; i < G_N_ELEMENTS(modifiers); i++) {
        if (keysym == modifiers[i].left || keysym == modifiers[i].right) {
            coalescer->modifiers =
                down ? coalescer->modifiers | 1U << i : coalescer->modifiers & ~(1U << i);
            return false;
        }
    }
    if (!down) {
        return false;
    }
    gunichar character = xkb_keysym_to_utf32(keysym);
    if (keysym == XKB_KEY_Return && !coalescer->modifiers && is_open(coalescer, HD_ACTION_TYPE) &&
        !g_str_has_suffix(coalescer->text, "\n")) {
        return feed_character(coalescer, '\n', finished);
    }
    if (!(coalescer->modifiers & SHORTCUT_MODIFIERS) && g_unichar_validate(character) &&
        !g_unichar_iscntrl(character)) {
        return feed_character(coalescer, character, finished);
    }
    char name[64];
    xkb_keysym_get_name(keysym, name, sizeof name);
    g_autofree char *chord = chord_of(coalescer, name);
    if (is_open(coalescer, HD_ACTION_KEY) && g_str_equal(coalescer->keys, chord) &&
        coalescer->action.count < HD_ACTION_REPEAT_MAX) {
        coalescer->action.count++;
        return false;
    }
    return begin(coalescer, (HdAction){HD_ACTION_KEY, .count = 1}, chord, finished);
}

static bool is_near(HdPoint a, HdPoint b) {
    return llabs((long long)a.x - b.x) <= SLIP_PIXELS && llabs((long long)a.y - b.y) <= SLIP_PIXELS;
}

static bool begin_at(HdCoalescer *coalescer, HdAction action, HdPoint point, json_t **finished) {
    g_autofree char *held = chord_of(coalescer, NULL);
    action.point_count = 1;
    begin(coalescer, action, held, finished);
    coalescer->points[0] = point;
    return true;
}

/* While a button is down, `count` is the clicks before this press. */
static bool feed_press(HdCoalescer *coalescer, HdButton button, HdPoint point, int64_t now_ms,
                       json_t **finished) {
    bool repeats = is_open(coalescer, HD_ACTION_CLICK) && coalescer->action.button == button &&
                   coalescer->action.count < MAX_CLICKS && is_near(coalescer->points[0], point) &&
                   now_ms - coalescer->pressed_ms <= DOUBLE_CLICK_MS;
    coalescer->pressed_ms = now_ms;
    if (repeats) {
        coalescer->action.kind = HD_ACTION_BUTTON_DOWN;
        return false;
    }
    return begin_at(coalescer, (HdAction){HD_ACTION_BUTTON_DOWN, .button = button}, point,
                    finished);
}

static bool feed_release(HdCoalescer *coalescer, HdButton button, HdPoint point,
                         json_t **finished) {
    HdAction *action = &coalescer->action;
    bool is_pressed = is_open(coalescer, HD_ACTION_BUTTON_DOWN) && action->button == button;
    if (is_pressed && is_near(coalescer->points[0], point)) {
        action->kind = HD_ACTION_CLICK;
        action->count++;
        return false;
    }
    if (is_pressed && button == HD_BUTTON_LEFT && action->count == 0) {
        *action = (HdAction){HD_ACTION_DRAG, .point_count = 2};
        coalescer->points[1] = point;
        return false;
    }
    return begin_at(coalescer, (HdAction){HD_ACTION_BUTTON_UP, .button = button}, point, finished);
}

static bool feed_wheel(HdCoalescer *coalescer, unsigned turned, HdPoint point, json_t **finished) {
    int x = !!(turned & HD_MASK_WHEEL_RIGHT) - !!(turned & HD_MASK_WHEEL_LEFT);
    int y = !!(turned & HD_MASK_WHEEL_DOWN) - !!(turned & HD_MASK_WHEEL_UP);
    HdAction *action = &coalescer->action;
    int so_far = action->scroll_x * x + action->scroll_y * y;
    if (is_open(coalescer, HD_ACTION_SCROLL) && so_far > 0 && so_far < HD_ACTION_NOTCHES_MAX) {
        action->scroll_x += x;
        action->scroll_y += y;
        return false;
    }
    return (x || y) &&
           begin_at(coalescer, (HdAction){HD_ACTION_SCROLL, .scroll_x = x, .scroll_y = y}, point,
                    finished);
}

/* Of several buttons that change at once, the others count with the next event. */
bool hd_coalescer_feed(HdCoalescer *coalescer, const HdRawEvent *event, int64_t now_ms,
                       json_t **finished) {
    *finished = NULL;
    if (event->keysym) {
        return feed_key(coalescer, event->keysym, event->down, finished);
    }
    unsigned changed = coalescer->buttons ^ event->mask;
    for (HdButton button = 0; button < G_N_ELEMENTS(button_bits); button++) {
        if (changed & button_bits[button]) {
            coalescer->buttons ^= button_bits[button];
            return event->mask & button_bits[button]
                       ? feed_press(coalescer, button, event->point, now_ms, finished)
                       : feed_release(coalescer, button, event->point, finished);
        }
    }
    coalescer->buttons = event->mask;
    return feed_wheel(coalescer, changed & event->mask, event->point, finished);
}
