/* A performer's state, and the ways to let go. */
#include "input/sources.h"

#include <string.h>

/* An export is numbers between spaces: these, and then each key that is down. */
enum {
    EXPORT_VERSION,
    EXPORT_X,
    EXPORT_Y,
    EXPORT_CAPS_LOCK,
    EXPORT_NUM_LOCK,
    EXPORT_KEYS
};
#define VERSION 1

HdPerformer *hd_performer_new(HdLayout *layout, int screen_width, int screen_height) {
    HdPerformer *performer = g_new0(HdPerformer, 1);
    performer->devices.layout = hd_layout_ref(layout);
    performer->devices.pointer = (HdPoint){screen_width / 2, screen_height / 2};
    performer->states = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    hd_performer_set_screen(performer, screen_width, screen_height);
    return performer;
}

void hd_performer_free(HdPerformer *performer) {
    if (!performer) {
        return;
    }
    hd_layout_unref(performer->devices.layout);
    g_hash_table_unref(performer->states);
    g_free(performer);
}

void hd_performer_set_layout(HdPerformer *performer, HdLayout *layout) {
    g_autoptr(HdLayout) old = performer->devices.layout;
    performer->devices.layout = hd_layout_ref(layout);
}

void hd_performer_set_screen(HdPerformer *performer, int width, int height) {
    performer->devices.screen_width = MAX(width, 1);
    performer->devices.screen_height = MAX(height, 1);
}

HdPoint hd_performer_pointer(const HdPerformer *performer) {
    const HdPeripherals *devices = &performer->devices;
    return (HdPoint){MIN(devices->pointer.x, devices->screen_width - 1),
                     MIN(devices->pointer.y, devices->screen_height - 1)};
}

HdSourceState *hd_performer_source_state(HdPerformer *performer, const char *source) {
    HdSourceState *state = g_hash_table_lookup(performer->states, source);
    if (!state) {
        state = g_new0(HdSourceState, 1);
        g_hash_table_insert(performer->states, g_strdup(source), state);
    }
    return state;
}

void hd_performer_disown(HdPerformer *performer, HdInputType type, int code) {
    GHashTableIter iterator;
    void *value;
    g_hash_table_iter_init(&iterator, performer->states);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        HdPressed *pressed = &((HdSourceState *)value)->pressed;
        (type == HD_INPUT_KEY ? pressed->keys : pressed->buttons)[code] = false;
    }
}

static bool any_pressed(const HdPressed *pressed) {
    return memchr(pressed->keys, true, HD_KEY_CODES) || memchr(pressed->buttons, true, HD_BUTTONS);
}

bool hd_performer_holds(const HdPerformer *performer, const char *source) {
    if (!source) {
        return any_pressed(&performer->devices.down);
    }
    const HdSourceState *state = g_hash_table_lookup(performer->states, source);
    return state && any_pressed(&state->pressed);
}

/* Adds what a source holds to `data`, and says whether it is empty. */
static gboolean gather(void *source, void *value, void *data) {
    const HdSourceState *state = value;
    HdPressed *kept = data;
    for (int key = 0; key < HD_KEY_CODES; key++) {
        kept->keys[key] |= state->pressed.keys[key];
    }
    for (int button = 0; button < HD_BUTTONS; button++) {
        kept->buttons[button] |= state->pressed.buttons[button];
    }
    return !any_pressed(&state->pressed) && state->wheel_mask == 0;
}

HD_WAITS bool hd_performer_finish(HdPerformer *performer, const HdSink *sink, bool ok,
                                  GError **error) {
    HdPressed kept = {0};
    g_hash_table_foreach_remove(performer->states, gather, &kept);
    bool guest_answers = ok || hd_error_is(*error, HD_ERROR_CANCELLED);
    if (guest_answers &&
        hd_peripherals_restore(&performer->devices, sink, &kept, ok ? error : NULL)) {
        return ok;
    }
    HdSink blind = {sink->data, sink->send, sink->pause};
    size_t unacknowledged = performer->devices.unacknowledged;
    hd_peripherals_restore(&performer->devices, &blind, &kept, NULL);
    /* A guest that is stuck has still not taken those, however long we paused. */
    performer->devices.unacknowledged = MAX(performer->devices.unacknowledged, unacknowledged);
    return false;
}

static HD_WAITS bool let_go(HdPerformer *performer, const HdSink *sink, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (!hd_performer_finish(performer, sink, true, &failure)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return performer->devices.unacknowledged == 0 ||
           hd_peripherals_sync(&performer->devices, sink, false, error);
}

HD_WAITS bool hd_performer_release(HdPerformer *performer, const HdSink *sink, const char *source,
                                   GError **error) {
    if (source) {
        g_hash_table_remove(performer->states, source);
    } else {
        g_hash_table_remove_all(performer->states);
    }
    return let_go(performer, sink, error);
}

char *hd_performer_export(const HdPerformer *performer) {
    const HdPeripherals *devices = &performer->devices;
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%d %d %d %d %d", VERSION, devices->pointer.x, devices->pointer.y,
                    devices->locks.caps_lock, devices->locks.num_lock);
    for (int key = 1; key < HD_KEY_CODES; key++) {
        if (devices->down.keys[key]) {
            g_string_append_printf(line, " %d", key);
        }
    }
    return g_string_free(line, false);
}

static bool import(HdPeripherals *devices, const char *exported) {
    int numbers[EXPORT_KEYS + HD_KEY_CODES] = {0};
    g_auto(GStrv) words = g_strsplit(exported, " ", G_N_ELEMENTS(numbers));
    size_t count = 0;
    for (; words[count]; count++) {
        guint64 number = 0;
        if (!g_ascii_string_to_unsigned(words[count], 10, 0, HD_TABLET_MAX, &number, NULL) ||
            (count >= EXPORT_KEYS && !hd_keyboard_has((int)number))) {
            return false;
        }
        numbers[count] = (int)number;
    }
    if (count < EXPORT_KEYS || numbers[EXPORT_VERSION] != VERSION) {
        return false;
    }
    devices->pointer = (HdPoint){numbers[EXPORT_X], numbers[EXPORT_Y]};
    devices->locks = (HdKeyLocks){numbers[EXPORT_CAPS_LOCK] != 0, numbers[EXPORT_NUM_LOCK] != 0};
    for (size_t i = EXPORT_KEYS; i < count; i++) {
        devices->down.keys[numbers[i]] = true;
    }
    return true;
}

/* The guest ignores the release of a key that is up, so it is safe to presume too much. */
HD_WAITS bool hd_performer_reset(HdPerformer *performer, const HdSink *sink, const char *exported,
                                 GError **error) {
    HdPeripherals *devices = &performer->devices;
    g_hash_table_remove_all(performer->states);
    *devices = (HdPeripherals){devices->layout, devices->screen_width, devices->screen_height,
                               devices->pointer};
    bool known = exported && import(devices, exported);
    for (int key = 1; key < HD_KEY_CODES; key++) {
        devices->down.keys[key] |=
            known ? hd_layout_is_modifier(devices->layout, key) : hd_keyboard_has(key);
    }
    memset(devices->down.buttons, true, HD_BUTTONS);
    return let_go(performer, sink, error);
}
