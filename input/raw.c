/* The keys and pointer of a person, in a browser or a VNC viewer. */
#include "input/gestures.h"
#include "input/sources.h"
#include "input/typing.h"

#define WHEEL_BITS                                                                                 \
    (HD_MASK_WHEEL_UP | HD_MASK_WHEEL_DOWN | HD_MASK_WHEEL_LEFT | HD_MASK_WHEEL_RIGHT)

static const unsigned button_bits[HD_BUTTONS] = {
    [HD_BUTTON_LEFT] = HD_MASK_LEFT,       [HD_BUTTON_MIDDLE] = HD_MASK_MIDDLE,
    [HD_BUTTON_RIGHT] = HD_MASK_RIGHT,     [HD_BUTTON_BACK] = HD_MASK_BACK,
    [HD_BUTTON_FORWARD] = HD_MASK_FORWARD,
};

static const uint8_t shift_keys[] = {KEY_LEFTSHIFT, KEY_RIGHTSHIFT};

/* These have done their work on the person's side: the symbols that follow show it. */
static bool only_picks_symbols(xkb_keysym_t keysym) {
    return keysym == XKB_KEY_Caps_Lock || keysym == XKB_KEY_Num_Lock ||
           keysym == XKB_KEY_ISO_Level3_Shift || keysym == XKB_KEY_Mode_switch;
}

static bool is_shortcut(const HdPeripherals *devices) {
    for (int key = 1; key < HD_KEY_CODES; key++) {
        if (devices->down.keys[key] && hd_layout_is_modifier(devices->layout, key) &&
            key != KEY_LEFTSHIFT && key != KEY_RIGHTSHIFT) {
            return true;
        }
    }
    return false;
}

/* Lifts or presses again the Shift keys that are among `lifted`. */
static HD_WAITS bool set_shift(HdPeripherals *devices, const HdSink *sink, const HdPressed *lifted,
                               bool down, GError **error) {
    HdBatch batch = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(shift_keys); i++) {
        if (lifted->keys[shift_keys[i]]) {
            hd_batch_add(&batch, HD_INPUT_KEY, shift_keys[i], down);
        }
    }
    return hd_peripherals_send(devices, sink, &batch, error);
}

static HD_WAITS bool tap(HdPeripherals *devices, const HdSink *sink, const HdChord *chord,
                         GError **error) {
    HdBatch batch = {0};
    hd_batch_tap(&batch, devices, chord->keys, chord->count);
    return hd_peripherals_set_locks(devices, sink, chord->caps_lock, chord->num_lock, error) &&
           hd_peripherals_send(devices, sink, &batch, error);
}

/* The person may need Shift for a symbol that has none in the guest, as `/` on a German keyboard.
 */
static HD_WAITS bool give_character(HdPeripherals *devices, const HdSink *sink,
                                    const HdChord *chord, gunichar character, GError **error) {
    if (chord->count == 2 && chord->keys[0] == KEY_LEFTSHIFT) {
        return tap(devices, sink, chord, error);
    }
    char text[8] = "";
    size_t typed = 0;
    g_unichar_to_utf8(character, text);
    if (!hd_typing_check(devices->layout, text, sink->type_text != NULL, NULL)) {
        return true;
    }
    HdPressed before = devices->down;
    bool ok = set_shift(devices, sink, &before, false, error) &&
              (chord->count > 0 ? tap(devices, sink, chord, error)
                                : hd_typing_type(devices, sink, text, &typed, error));
    return set_shift(devices, sink, &before, true, ok ? error : NULL) && ok;
}

static HD_WAITS bool send_key(HdPerformer *performer, const HdSink *sink, const char *source,
                              xkb_keysym_t keysym, bool down, GError **error) {
    HdPeripherals *devices = &performer->devices;
    bool shortcut = is_shortcut(devices);
    HdChord chord = {0};
    if (only_picks_symbols(keysym)) {
        return true;
    }
    if (hd_chord_add(&chord, devices->layout, keysym, shortcut) && chord.count == 1 &&
        hd_layout_is_modifier(devices->layout, chord.keys[0])) {
        int key = chord.keys[0];
        hd_performer_source_state(performer, source)->pressed.keys[key] = down;
        return !down || devices->down.keys[key] ||
               hd_peripherals_send_one(devices, sink, HD_INPUT_KEY, key, true, error);
    }
    if (!down) {
        return true;
    }
    gunichar character = hd_keysym_character(keysym);
    return character > ' ' && !shortcut ? give_character(devices, sink, &chord, character, error)
                                        : tap(devices, sink, &chord, error);
}

static int axis(unsigned bits, unsigned less, unsigned more) {
    return ((bits & more) != 0) - ((bits & less) != 0);
}

/* A press that the window manager still holds would arrive wherever the pointer has gone since. */
static HD_WAITS bool press_button(HdPeripherals *devices, const HdSink *sink, int button,
                                  GError **error) {
    return hd_peripherals_send_one(devices, sink, HD_INPUT_BUTTON, button, true, error) &&
           (!sink->sync || hd_peripherals_sync(devices, sink, true, error));
}

static HD_WAITS bool send_pointer(HdPerformer *performer, const HdSink *sink, const char *source,
                                  HdPoint point, unsigned mask, GError **error) {
    HdPeripherals *devices = &performer->devices;
    HdSourceState *state = hd_performer_source_state(performer, source);
    unsigned turned = mask & WHEEL_BITS & ~state->wheel_mask;
    state->wheel_mask = mask & WHEEL_BITS;
    for (int button = 0; button < HD_BUTTONS; button++) {
        state->pressed.buttons[button] = (mask & button_bits[button]) != 0;
    }
    if (!hd_peripherals_move(devices, sink, point, error)) {
        return false;
    }
    for (int button = 0; button < HD_BUTTONS; button++) {
        if ((mask & button_bits[button]) && !devices->down.buttons[button] &&
            !press_button(devices, sink, button, error)) {
            return false;
        }
    }
    return hd_gesture_scroll(devices, sink, axis(turned, HD_MASK_WHEEL_LEFT, HD_MASK_WHEEL_RIGHT),
                             axis(turned, HD_MASK_WHEEL_UP, HD_MASK_WHEEL_DOWN), error);
}

static HD_WAITS bool finish(HdPerformer *performer, const HdSink *sink, bool ok, GError **failure,
                            GError **error) {
    if (!hd_performer_finish(performer, sink, ok, failure)) {
        g_propagate_error(error, *failure);
        return false;
    }
    return true;
}

HD_WAITS bool hd_performer_raw_key(HdPerformer *performer, const HdSink *sink, const char *source,
                                   uint32_t keysym, bool down, GError **error) {
    GError *failure = NULL;
    bool ok = send_key(performer, sink, source, keysym, down, &failure);
    return finish(performer, sink, ok, &failure, error);
}

HD_WAITS bool hd_performer_raw_pointer(HdPerformer *performer, const HdSink *sink,
                                       const char *source, HdPoint point, unsigned mask,
                                       GError **error) {
    GError *failure = NULL;
    bool ok = send_pointer(performer, sink, source, point, mask, &failure);
    return finish(performer, sink, ok, &failure, error);
}
