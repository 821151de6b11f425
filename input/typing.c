#include "input/typing.h"

#define WINE_MAX_WAITS 12

static const HdStroke *find_stroke(const HdLayout *layout, gunichar character) {
    if (character == '\n' || character == '\r') {
        return hd_layout_find(layout, XKB_KEY_Return);
    }
    return hd_layout_find(layout, xkb_utf32_to_keysym(character));
}

/* Gives the number of strokes, or 0 if the keyboard is not the way. What a dead key does is up to
 * each program, so dead keys are only used where there is no guest program. */
static size_t spell(const HdLayout *layout, gunichar character, bool has_guest_program,
                    const HdStroke *strokes[2]) {
    strokes[0] = find_stroke(layout, character);
    if (strokes[0]) {
        return 1;
    }
    return !has_guest_program && hd_layout_compose(layout, character, strokes) ? 2 : 0;
}

bool hd_typing_check(const HdLayout *layout, const char *text, bool has_guest_program,
                     GError **error) {
    for (size_t offset = 0; *text; text = g_utf8_next_char(text), offset++) {
        gunichar character = g_utf8_get_char(text);
        const HdStroke *strokes[2];
        if (g_unichar_iscntrl(character) && character != '\n' && character != '\r' &&
            character != '\t') {
            return hd_fail(error, HD_ERROR_UNTYPABLE_TEXT,
                           "the control character U+%04X at offset %zu can't be typed; press keys "
                           "with \"key\"",
                           character, offset);
        }
        if (!has_guest_program && spell(layout, character, false, strokes) == 0) {
            return hd_fail(error, HD_ERROR_UNTYPABLE_TEXT,
                           "\"%.*s\" (U+%04X) at offset %zu is not on the layout \"%s\", and the "
                           "guest program that would type it is not running; choose a layout that "
                           "has it",
                           (int)(g_utf8_next_char(text) - text), text, character, offset,
                           hd_layout_name(layout));
        }
    }
    return true;
}

/* The start of the text, made ready to send. */
typedef struct {
    const char *end;
    size_t characters;
} Piece;

static void take_character(Piece *piece) {
    size_t count = g_str_has_prefix(piece->end, "\r\n") ? 2 : 1;
    piece->end = g_utf8_offset_to_pointer(piece->end, (long)count);
    piece->characters += count;
}

/* Whether the text's first character is typed with AltGr. */
static bool needs_altgr(const HdLayout *layout, const char *text) {
    const HdStroke *stroke = find_stroke(layout, g_utf8_get_char(text));
    const HdStroke *shift = hd_layout_find(layout, XKB_KEY_Shift_L);
    return stroke && stroke->count > 1 && shift && stroke->keys[0] != hd_stroke_key(shift);
}

/* The guest is asked only about a text that Wine could get wrong. */
static HD_WAITS bool needs_care_for_wine(const HdLayout *layout, const HdSink *sink,
                                         const char *text) {
    while (*text && find_stroke(layout, g_utf8_get_char(text)) && !needs_altgr(layout, text)) {
        text = g_utf8_next_char(text);
    }
    return *text && sink->is_wine_focused && sink->is_wine_focused(sink->data);
}

/* Takes as many characters as the guest has room for, or one if it can't say. */
static void fill_batch(const HdPeripherals *devices, const HdSink *sink, bool for_wine,
                       Piece *piece, HdBatch *batch) {
    while (*piece->end && (sink->sync || batch->count == 0)) {
        const HdStroke *strokes[2];
        size_t count =
            spell(devices->layout, g_utf8_get_char(piece->end), sink->type_text != NULL, strokes);
        size_t events = 0;
        for (size_t i = 0; i < count; i++) {
            events += 2 * strokes[i]->count;
        }
        if (count == 0 || batch->count + events > HD_BATCH_EVENTS ||
            (for_wine && needs_altgr(devices->layout, piece->end))) {
            return;
        }
        for (size_t i = 0; i < count; i++) {
            hd_batch_tap(batch, devices, strokes[i]->keys, strokes[i]->count);
        }
        take_character(piece);
    }
}

static HD_WAITS bool send_batch(HdPeripherals *devices, const HdSink *sink, const HdBatch *batch,
                                GError **error) {
    return hd_peripherals_prepare(devices, sink, HD_KEYBOARD, batch->count + 1, error) &&
           hd_peripherals_send(devices, sink, batch, error);
}

/* Wine's own keys need the care of send_to_wine, and a held key belongs to the keyboard. */
static bool guest_types_all(const HdPeripherals *devices, const HdSink *sink, bool for_wine) {
    return !for_wine && sink->types_all && sink->types_all(sink->data) &&
           !memchr(devices->down.keys, true, sizeof devices->down.keys);
}

/* However it ends, the piece counts the characters that went in. */
static HD_WAITS bool send_through_guest(HdPeripherals *devices, const HdSink *sink, bool takes_all,
                                        Piece *piece, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    while (*piece->end && piece->characters < HD_SINK_TEXT_CHARACTERS &&
           (takes_all || !find_stroke(devices->layout, g_utf8_get_char(piece->end)))) {
        g_string_append_unichar(text, *piece->end == '\r' ? '\n' : g_utf8_get_char(piece->end));
        take_character(piece);
    }
    size_t typed = 0;
    bool ok = (devices->unacknowledged == 0 || hd_peripherals_sync(devices, sink, false, error)) &&
              sink->pause(sink->data, 0, error) &&
              sink->type_text(sink->data, text->str, &typed, error);
    if (!ok) {
        piece->characters = MIN(typed, piece->characters);
    }
    return ok;
}

/* Only a wait that ends early has seen the program catch up. */
static HD_WAITS bool await_programs(HdPeripherals *devices, const HdSink *sink, GError **error) {
    if (!hd_peripherals_sync(devices, sink, false, error)) {
        return false;
    }
    for (int waits = 0; waits < WINE_MAX_WAITS; waits++) {
        int64_t began_us = g_get_monotonic_time();
        if (!sink->pause(sink->data, 0, error) || !sink->await_programs(sink->data, error)) {
            return false;
        }
        if ((g_get_monotonic_time() - began_us) / 1000 < HD_SINK_PROGRAMS_PATIENCE_MS) {
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_GUEST_REFUSED,
                   "the window has not taken its earlier keys within %d s; once it responds, send "
                   "the text from the offset `typed` on",
                   WINE_MAX_WAITS * HD_SINK_PROGRAMS_PATIENCE_MS / 1000);
}

/* Wine turns a key into a character long after it has read it, and goes by the keymap and by AltGr
 * as they are then. So those change only while it has no key left to turn. */
static HD_WAITS bool send_to_wine(HdPeripherals *devices, const HdSink *sink, Piece *piece,
                                  GError **error) {
    if (!await_programs(devices, sink, error)) {
        return false;
    }
    const HdStroke *stroke = find_stroke(devices->layout, g_utf8_get_char(piece->end));
    if (!stroke) {
        return send_through_guest(devices, sink, false, piece, error);
    }
    bool was_down = devices->down.keys[stroke->keys[0]];
    HdBatch batch = {0};
    hd_batch_press(&batch, devices, stroke->keys, 1);
    hd_batch_tap(&batch, devices, stroke->keys + 1, stroke->count - 1);
    if (!send_batch(devices, sink, &batch, error)) {
        return false;
    }
    take_character(piece);
    return await_programs(devices, sink, error) &&
           (was_down ||
            hd_peripherals_send_one(devices, sink, HD_INPUT_KEY, stroke->keys[0], false, error));
}

/* A program in the guest may have changed the locks. Asking would delay every key. */
static HD_WAITS bool refresh_locks(HdPeripherals *devices, const HdSink *sink, GError **error) {
    bool known = devices->unacknowledged == 0 && sink->knows_locks && sink->knows_locks(sink->data);
    return known || !sink->sync || hd_peripherals_sync(devices, sink, false, error);
}

/* Caps Lock is turned off rather than undone with Shift, which gives no `é` or `ß` under it.
 * Num Lock changes only the keypad, and text never uses that. */
HD_WAITS bool hd_typing_type(HdPeripherals *devices, const HdSink *sink, const char *text,
                             size_t *typed, GError **error) {
    if (*text && !(refresh_locks(devices, sink, error) &&
                   hd_peripherals_set_locks(devices, sink, HD_LOCK_OFF, HD_LOCK_ANY, error))) {
        return false;
    }
    bool for_wine = needs_care_for_wine(devices->layout, sink, text);
    while (*text) {
        Piece piece = {text};
        HdBatch batch = {0};
        bool takes_all = guest_types_all(devices, sink, for_wine);
        if (!takes_all) {
            fill_batch(devices, sink, for_wine, &piece, &batch);
        }
        if (batch.count > 0 && !send_batch(devices, sink, &batch, error)) {
            return false;
        }
        if (batch.count == 0 &&
            !(for_wine ? send_to_wine(devices, sink, &piece, error)
                       : send_through_guest(devices, sink, takes_all, &piece, error))) {
            *typed += piece.characters;
            return false;
        }
        *typed += piece.characters;
        text = piece.end;
    }
    return hd_peripherals_restore_locks(devices, sink, error);
}

static HD_WAITS bool tap_chord(HdPeripherals *devices, const HdSink *sink, const HdChord *chord,
                               int repeat, GError **error) {
    if (chord->count == 0) {
        g_autoptr(GString) text = g_string_new(NULL);
        size_t typed = 0;
        for (int i = 0; i < repeat; i++) {
            g_string_append_unichar(text, chord->character);
        }
        return hd_typing_type(devices, sink, text->str, &typed, error);
    }
    if ((chord->caps_lock || chord->num_lock) &&
        !(refresh_locks(devices, sink, error) &&
          hd_peripherals_set_locks(devices, sink, chord->caps_lock, chord->num_lock, error))) {
        return false;
    }
    HdBatch batch = {0};
    hd_batch_tap(&batch, devices, chord->keys, chord->count);
    for (int i = 0; i < repeat; i++) {
        if (!send_batch(devices, sink, &batch, error)) {
            return false;
        }
    }
    return hd_peripherals_restore_locks(devices, sink, error);
}

HD_WAITS bool hd_typing_tap(HdPeripherals *devices, const HdSink *sink, const GArray *chords,
                            int repeat, GError **error) {
    if (chords->len == 1) {
        return tap_chord(devices, sink, &g_array_index(chords, HdChord, 0), repeat, error);
    }
    for (size_t i = 0; i < chords->len * (size_t)repeat; i++) {
        /* The chord before may have moved the focus. */
        if ((i > 0 && !hd_peripherals_sync(devices, sink, true, error)) ||
            !tap_chord(devices, sink, &g_array_index(chords, HdChord, i % chords->len), 1, error)) {
            return false;
        }
    }
    return true;
}

HD_WAITS bool hd_typing_press(HdPeripherals *devices, const HdSink *sink, const GArray *chords,
                              GError **error) {
    for (size_t i = 0; i < chords->len; i++) {
        const HdChord *chord = &g_array_index(chords, HdChord, i);
        HdBatch batch = {0};
        hd_batch_press(&batch, devices, chord->keys, chord->count);
        if (!send_batch(devices, sink, &batch, error)) {
            return false;
        }
    }
    return true;
}
