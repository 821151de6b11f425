#include "input/chord.h"

#include "input/key_names.h"

#include <string.h>

#define SPACES " \t\r\n"

/* Where a layout lacks the first, its key has the second. */
static const xkb_keysym_t stand_ins[][2] = {
    {XKB_KEY_Alt_R, XKB_KEY_Alt_L},
    {XKB_KEY_Meta_L, XKB_KEY_Alt_L},
    {XKB_KEY_Meta_R, XKB_KEY_Alt_L},
    {XKB_KEY_Control_R, XKB_KEY_Control_L},
    {XKB_KEY_ISO_Level3_Shift, XKB_KEY_Alt_R},
    {XKB_KEY_KP_Decimal, XKB_KEY_KP_Separator},
    {XKB_KEY_KP_Separator, XKB_KEY_KP_Decimal},
    {XKB_KEY_asciicircum, XKB_KEY_dead_circumflex},
    {XKB_KEY_grave, XKB_KEY_dead_grave},
    {XKB_KEY_asciitilde, XKB_KEY_dead_tilde},
};

/* On a layout without Latin letters, shortcuts are where a US keyboard has them. */
static int us_letter_key(xkb_keysym_t keysym) {
    static const struct {
        const char *letters;
        int first_key;
    } rows[] = {{"qwertyuiop", KEY_Q}, {"asdfghjkl", KEY_A}, {"zxcvbnm", KEY_Z}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows) && keysym >= 'a' && keysym <= 'z'; i++) {
        const char *letter = strchr(rows[i].letters, (int)keysym);
        if (letter) {
            return rows[i].first_key + (int)(letter - rows[i].letters);
        }
    }
    return 0;
}

static const HdStroke *find_stand_in(const HdLayout *layout, xkb_keysym_t keysym) {
    for (size_t i = 0; i < G_N_ELEMENTS(stand_ins); i++) {
        if (stand_ins[i][0] == keysym) {
            return hd_layout_find(layout, stand_ins[i][1]);
        }
    }
    return NULL;
}

bool hd_chord_add(HdChord *chord, const HdLayout *layout, xkb_keysym_t keysym, bool combined) {
    keysym = combined ? xkb_keysym_to_lower(keysym) : keysym;
    const HdStroke *stroke = hd_layout_find(layout, keysym);
    if (!stroke && (combined || !hd_keysym_character(keysym))) {
        stroke = find_stand_in(layout, keysym);
    }
    HdStroke us_letter = {{(uint8_t)us_letter_key(keysym)}, 1, HD_LOCK_OFF};
    if (!stroke && combined && us_letter.keys[0]) {
        stroke = &us_letter;
    }
    if (!stroke) {
        return false;
    }
    memcpy(chord->keys + chord->count, stroke->keys, stroke->count);
    chord->count += stroke->count;
    chord->caps_lock = stroke->caps_lock ? stroke->caps_lock : chord->caps_lock;
    chord->num_lock = stroke->num_lock ? stroke->num_lock : chord->num_lock;
    return true;
}

static xkb_keysym_t key_named(const char *text, size_t length) {
    g_autofree char *name = g_strndup(text, length);
    return hd_key_from_name(name);
}

static bool is_modifier(xkb_keysym_t keysym) {
    return (keysym >= XKB_KEY_Shift_L && keysym <= XKB_KEY_Control_R) ||
           (keysym >= XKB_KEY_Meta_L && keysym <= XKB_KEY_Hyper_R) ||
           keysym == XKB_KEY_ISO_Level3_Shift;
}

/* A `+` where a name is due is a name. A `-` after a modifier joins as `+` does, so "ctrl-l" is no
 * way to write Control_L; but "alt-gr" is one key. */
static size_t measure_word(const char *text) {
    size_t length = *text == '+' ? 1 : strcspn(text, "+" SPACES);
    size_t head = strcspn(text, "-");
    bool is_joined = head + 1 < length && is_modifier(key_named(text, head)) &&
                     (!key_named(text, length) || key_named(text + head + 1, length - head - 1));
    return is_joined ? head : length;
}

/* Words are one name where they can't be several: "Page Down", since "Page" is no key. So are a
 * side and a modifier where `may_have_side`, as in "left ctrl", unless the side is written as X
 * writes the arrow and the modifier is not: "Left ctrl+a". */
static size_t measure_name(const char *text, bool may_have_side) {
    size_t first = measure_word(text);
    size_t all = strcspn(text, "+");
    if (!key_named(text, first) && key_named(text, all)) {
        return all;
    }
    size_t gap = strspn(text + first, " ");
    const char *next = text + first + gap;
    size_t second = gap > 0 && *next != '+' ? measure_word(next) : 0;
    xkb_keysym_t whole = second > 0 ? key_named(text, first + gap + second) : XKB_KEY_NoSymbol;
    if (!whole) {
        return first;
    }
    bool has_side = may_have_side && is_modifier(whole) && is_modifier(key_named(next, second)) &&
                    g_ascii_isupper(*text) == g_ascii_isupper(*next);
    return has_side || !key_named(text, first) || !key_named(next, second) ? first + gap + second
                                                                           : first;
}

/* Takes the names of one chord from the front of `*text`. In "ctrl+left shift+end", "left" is the
 * arrow: only a chord that begins with a side has more of them. */
static GPtrArray *take_names(const char **text, GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *at = *text;; at++) {
        at += strspn(at, SPACES);
        size_t length = measure_name(at, names->len == 0 || strchr(names->pdata[0], ' '));
        if (length == 0) {
            hd_error_set(error, HD_ERROR_UNKNOWN_KEY,
                         "a key's name is missing; write chords as in \"ctrl+a\" or \"ctrl++\"");
            return NULL;
        }
        if (names->len == HD_CHORD_NAMES_MAX) {
            hd_error_set(error, HD_ERROR_INVALID_REQUEST, "a chord has at most %d keys",
                         HD_CHORD_NAMES_MAX);
            return NULL;
        }
        g_ptr_array_add(names, g_strndup(at, length));
        at += length;
        bool has_hyphen = *at == '-';
        at += strspn(at, SPACES);
        if (*at != '+' && !has_hyphen) {
            *text = at;
            return g_steal_pointer(&names);
        }
    }
}

static bool add_name(HdChord *chord, const HdLayout *layout, const char *name, bool combined,
                     bool allow_character, GError **error) {
    xkb_keysym_t keysym = hd_key_from_name(name);
    if (keysym == XKB_KEY_NoSymbol) {
        g_autofree char *shown = g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), 40));
        return hd_fail(error, HD_ERROR_UNKNOWN_KEY,
                       "unknown key \"%s\"; the nearest is \"%s\" (to enter text, use \"type\")",
                       shown, hd_key_nearest_name(name));
    }
    if (hd_chord_add(chord, layout, keysym, combined)) {
        return true;
    }
    chord->character = allow_character && !combined ? hd_keysym_character(keysym) : 0;
    return chord->character || hd_fail(error, HD_ERROR_UNKNOWN_KEY,
                                       "the keyboard, with layout \"%s\", has no key \"%s\"",
                                       hd_layout_name(layout), name);
}

GArray *hd_chords_parse(const HdLayout *layout, const char *text, bool allow_characters,
                        GError **error) {
    g_autoptr(GArray) chords = g_array_new(false, true, sizeof(HdChord));
    size_t name_count = 0;
    do {
        g_autoptr(GPtrArray) names = take_names(&text, error);
        if (!names) {
            return NULL;
        }
        name_count += names->len;
        if (name_count > HD_CHORDS_MAX_NAMES) {
            hd_error_set(error, HD_ERROR_TOO_LARGE,
                         "an action names at most %d keys: use \"repeat\", or several actions",
                         HD_CHORDS_MAX_NAMES);
            return NULL;
        }
        HdChord chord = {0};
        for (size_t i = 0; i < names->len; i++) {
            if (!add_name(&chord, layout, names->pdata[i], names->len > 1, allow_characters,
                          error)) {
                return NULL;
            }
        }
        g_array_append_val(chords, chord);
    } while (*text);
    return g_steal_pointer(&chords);
}
