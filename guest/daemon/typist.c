#include "guest/daemon/typist.h"

#include "guest/daemon/client.h"

#include <X11/XKBlib.h>
#include <X11/extensions/XTest.h>
#include <X11/keysym.h>

#define MAX_CHARACTERS 256
#define MAX_KEYS (2 * MAX_CHARACTERS)
#define MAX_RECIPIENTS 32
#define CATCH_UP_TIMEOUT_MS 10000
#define COURTESY_MS 2000
#define UNICODE_KEYSYMS 0x1000000
#define HIGH_SURROGATES 0xd800
#define LOW_SURROGATES 0xdc00
/* Wine drops keys for which it has no virtual key, and runs out of those after the first few. */
#define MAX_WINE_SLOTS 4
#define XTEST_KEYBOARD_ID 5
#define LEFT_SHIFT_KEY 50

struct HdTypist {
    HdDisplay *display;
    int max_slots; /* for the client being typed into */
    /* Keys are sent in numbered batches. */
    uint64_t batch;
    uint64_t settled_batch;
    uint64_t last_batch_of[XkbMaxLegalKeyCode + 1];
    /* The windows that were sent keys after `settled_batch`. */
    Window recipients[MAX_RECIPIENTS];
    size_t recipient_count;
};

/* Keys that can be sent with one state of the keymap. */
typedef struct {
    KeyCode keys[MAX_KEYS];
    bool is_shifted[MAX_KEYS];
    size_t count;
    int first_bound; /* 0 if the keymap stays as it is */
    int last_bound;
    bool must_settle;
} Batch;

static void free_keymap(XkbDescRec *keymap) {
    XkbFreeKeyboard(keymap, 0, True);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XkbDescRec, free_keymap)

HdTypist *hd_typist_new(HdDisplay *display) {
    HdTypist *typist = g_new0(HdTypist, 1);
    typist->display = display;
    return typist;
}

void hd_typist_free(HdTypist *typist) {
    g_free(typist);
}

bool hd_typist_settle(HdTypist *typist, GError **error) {
    HdDisplay *display = typist->display;
    int64_t deadline_us = hd_deadline_us(CATCH_UP_TIMEOUT_MS);
    for (; typist->recipient_count > 0; typist->recipient_count--) {
        Window window = typist->recipients[typist->recipient_count - 1];
        if (!hd_client_catch_up(display, window, deadline_us)) {
            /* One that hangs in the background is reported once, and then holds nobody up. */
            typist->recipient_count -= window != hd_client_focused(display);
            return hd_fail(error, "window %lu has not taken its earlier keys within %d ms", window,
                           CATCH_UP_TIMEOUT_MS);
        }
    }
    typist->settled_batch = typist->batch;
    return true;
}

static void note_recipient(HdTypist *typist) {
    Window window = hd_client_focused(typist->display);
    for (size_t i = 0; i < typist->recipient_count; i++) {
        if (typist->recipients[i] == window) {
            return;
        }
    }
    typist->recipients[typist->recipient_count++] = window;
}

static KeySym keysym_for(gunichar character) {
    if (character == '\n') {
        return XK_Return;
    }
    if (character == '\t') {
        return XK_Tab;
    }
    if (g_unichar_iscntrl(character)) {
        return NoSymbol;
    }
    return character <= 0xff ? character : UNICODE_KEYSYMS | character;
}

/* A bound slot has the alphabetic type with one symbol on both levels. No layout has such a key, so
 * slots are known by sight even after this program has been restarted. */
static bool is_slot(const XkbDescRec *keymap, int key) {
    if (XkbKeyNumGroups(keymap, key) == 0) {
        return keymap->map->modmap[key] == 0;
    }
    return XkbKeyNumGroups(keymap, key) == 1 &&
           XkbKeyKeyTypeIndex(keymap, key, 0) == XkbAlphabeticIndex &&
           XkbKeySym(keymap, key, 0) == XkbKeySym(keymap, key, 1);
}

static bool holds(const XkbDescRec *keymap, int key, KeySym symbol) {
    return XkbKeyNumGroups(keymap, key) > 0 && XkbKeySym(keymap, key, 0) == symbol;
}

/* The slot that holds `symbol`, else the one used longest ago, else 0. */
static int choose_slot(const HdTypist *typist, const XkbDescRec *keymap, KeySym symbol) {
    int oldest = 0;
    int seen = 0;
    for (int key = keymap->min_key_code; key <= keymap->max_key_code; key++) {
        if (!is_slot(keymap, key) || ++seen > typist->max_slots) {
            continue;
        }
        if (holds(keymap, key, symbol)) {
            return key;
        }
        if (oldest == 0 || typist->last_batch_of[key] < typist->last_batch_of[oldest]) {
            oldest = key;
        }
    }
    return oldest;
}

static bool bind_slot(XkbDescRec *keymap, int key, KeySym symbol) {
    int types[XkbNumKbdGroups] = {XkbAlphabeticIndex};
    if (XkbChangeTypesOfKey(keymap, key, 1, XkbGroup1Mask, types, NULL) != Success) {
        return false;
    }
    XkbKeySym(keymap, key, 0) = symbol;
    XkbKeySym(keymap, key, 1) = symbol;
    return true;
}

/* The key that gives an ASCII symbol alone or with Shift, or 0. */
static int find_in_layout(XkbDescRec *layout, int group, KeySym symbol, bool *is_shifted) {
    for (int key = layout->min_key_code;
         (symbol <= XK_asciitilde || symbol == XK_Return || symbol == XK_Tab) &&
         key <= layout->max_key_code;
         key++) {
        for (unsigned shift = 0; shift <= ShiftMask && !is_slot(layout, key); shift++) {
            KeySym given = NoSymbol;
            XkbTranslateKeyCode(layout, key, XkbBuildCoreState(shift, group), NULL, &given);
            if (given == symbol) {
                *is_shifted = shift;
                return key;
            }
        }
    }
    return 0;
}

/* Takes as many symbols as there are keys and slots for, and binds the slots in our copy of the
 * keymap. `layout` is that of the keyboard that XTEST presses, which may differ. */
static Batch plan_batch(HdTypist *typist, XkbDescRec *keymap, XkbDescRec *layout,
                        const KeySym *symbols, size_t count) {
    Batch batch = {.must_settle = typist->recipient_count == MAX_RECIPIENTS};
    uint64_t number = typist->batch + 1;
    XkbStateRec state = {0};
    XkbGetState(typist->display->x, XkbUseCoreKbd, &state);
    for (; batch.count < count; batch.count++) {
        KeySym symbol = symbols[batch.count];
        batch.keys[batch.count] =
            find_in_layout(layout, state.group, symbol, &batch.is_shifted[batch.count]);
        if (batch.keys[batch.count]) {
            continue;
        }
        int key = choose_slot(typist, keymap, symbol);
        if (key == 0) {
            break;
        }
        if (!holds(keymap, key, symbol)) {
            if (typist->last_batch_of[key] == number || !bind_slot(keymap, key, symbol)) {
                break;
            }
            batch.must_settle |= typist->last_batch_of[key] > typist->settled_batch;
            batch.first_bound = batch.first_bound ? MIN(batch.first_bound, key) : key;
            batch.last_bound = MAX(batch.last_bound, key);
        }
        typist->last_batch_of[key] = number;
        batch.keys[batch.count] = key;
    }
    return batch;
}

static void change_keymap(HdDisplay *display, XkbDescRec *keymap, const Batch *batch) {
    /* Xlib forgets a change that it hears of while it is fetching an earlier one. A client that is
     * too busy to catch up is not doing that, so it is no reason to fail. */
    if (!batch->must_settle) {
        hd_client_catch_up(display, hd_client_focused(display), hd_deadline_us(COURTESY_MS));
    }
    XkbMapChangesRec changes = {
        .changed = XkbKeySymsMask,
        .first_key_sym = batch->first_bound,
        .num_key_syms = batch->last_bound - batch->first_bound + 1,
    };
    XkbChangeMap(display->x, keymap, &changes);
}

/* Caps Lock is off meanwhile, because GTK capitalises under it whatever the key's type. So is
 * auto-repeat, which would start if X stalled between a press and its release. */
static void press_keys(Display *x, const Batch *batch) {
    XkbStateRec state = {0};
    XkbGetState(x, XkbUseCoreKbd, &state);
    unsigned lock = state.locked_mods & LockMask;
    XKeyboardState keyboard = {0};
    XGetKeyboardControl(x, &keyboard);
    unsigned repeat = keyboard.global_auto_repeat ? XkbRepeatKeysMask : 0;
    XkbLockModifiers(x, XkbUseCoreKbd, lock, 0);
    XkbChangeEnabledControls(x, XkbUseCoreKbd, repeat, 0);
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->is_shifted[i]) {
            XTestFakeKeyEvent(x, LEFT_SHIFT_KEY, True, CurrentTime);
        }
        XTestFakeKeyEvent(x, batch->keys[i], True, CurrentTime);
        XTestFakeKeyEvent(x, batch->keys[i], False, CurrentTime);
        if (batch->is_shifted[i]) {
            XTestFakeKeyEvent(x, LEFT_SHIFT_KEY, False, CurrentTime);
        }
    }
    XkbChangeEnabledControls(x, XkbUseCoreKbd, repeat, repeat);
    XkbLockModifiers(x, XkbUseCoreKbd, lock, lock);
    XSync(x, False);
}

static bool send_batch(HdTypist *typist, XkbDescRec *keymap, const Batch *batch, GError **error) {
    bool ready = !batch->must_settle || hd_typist_settle(typist, error);
    typist->batch++;
    if (!ready) {
        return false;
    }
    if (batch->count == 0) {
        return hd_fail(error, "the keyboard layout leaves no keycode free");
    }
    if (batch->first_bound != 0) {
        change_keymap(typist->display, keymap, batch);
    }
    note_recipient(typist);
    press_keys(typist->display->x, batch);
    return true;
}

static bool check_text(const char *text, size_t length, GError **error) {
    size_t count = 0;
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at), count++) {
        if (count == MAX_CHARACTERS) {
            return hd_fail(error, "text must have at most %d characters", MAX_CHARACTERS);
        }
        if (keysym_for(g_utf8_get_char(at)) == NoSymbol) {
            return hd_fail(error, "the control character U+%04X at offset %zu cannot be typed",
                           g_utf8_get_char(at), count);
        }
    }
    return true;
}

/* Java keeps only the low 16 bits of a key's character, but joins surrogates. */
static size_t to_symbols(const char *text, HdToolkit toolkit, KeySym symbols[MAX_KEYS]) {
    size_t count = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character > 0xffff && toolkit == HD_TOOLKIT_JAVA) {
            symbols[count++] = keysym_for(HIGH_SURROGATES + ((character - 0x10000) >> 10));
            character = LOW_SURROGATES + (character & 0x3ff);
        }
        symbols[count++] = keysym_for(character);
    }
    return count;
}

static size_t count_characters(const KeySym *symbols, size_t count) {
    size_t characters = 0;
    for (size_t i = 0; i < count; i++) {
        characters += (symbols[i] & ~0x3ffUL) != keysym_for(HIGH_SURROGATES);
    }
    return characters;
}

bool hd_typist_type(HdTypist *typist, const char *text, size_t length, GError **error) {
    if (!check_text(text, length, error)) {
        return false;
    }
    HdToolkit toolkit = hd_client_focused_toolkit(typist->display);
    typist->max_slots = toolkit == HD_TOOLKIT_WINE ? MAX_WINE_SLOTS : XkbMaxLegalKeyCode;
    KeySym symbols[MAX_KEYS];
    size_t count = to_symbols(text, toolkit, symbols);
    g_autoptr(XkbDescRec) keymap =
        XkbGetMap(typist->display->x, XkbAllClientInfoMask | XkbKeyActionsMask, XkbUseCoreKbd);
    g_autoptr(XkbDescRec) layout =
        XkbGetMap(typist->display->x, XkbAllClientInfoMask, XTEST_KEYBOARD_ID);
    if (!keymap || !layout) {
        return hd_fail(error, "cannot read the keymap");
    }
    for (size_t typed = 0; typed < count;) {
        Batch batch = plan_batch(typist, keymap, layout, symbols + typed, count - typed);
        if (!send_batch(typist, keymap, &batch, error)) {
            g_prefix_error(error, "typed %zu of %zu characters: ", count_characters(symbols, typed),
                           count_characters(symbols, count));
            return false;
        }
        typed += batch.count;
    }
    return true;
}
