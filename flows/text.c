/* Comparing and trimming the texts of cells. */
#include "flows/sheet.h"

#include <string.h>

enum {
    MAX_NAME_BYTES = 1024,
    MAX_QUOTED_CHARACTERS = 200,
};

static bool is_invisible(gunichar character) {
    return g_unichar_isspace(character) || g_unichar_type(character) == G_UNICODE_FORMAT;
}

bool hd_sheet_is_blank(const char *value) {
    while (*value && is_invisible(g_utf8_get_char(value))) {
        value = g_utf8_next_char(value);
    }
    return *value == '\0';
}

char *hd_sheet_fold_name(const char *name) {
    if (strlen(name) > MAX_NAME_BYTES) {
        return g_strdup(name);
    }
    g_autofree char *lower = g_utf8_casefold(name, -1);
    g_autofree char *normal = g_utf8_normalize(lower, -1, G_NORMALIZE_NFKC);
    GString *folded = g_string_new(NULL);
    for (const char *at = normal; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!is_invisible(character) && character != '_' && character != '-') {
            g_string_append_unichar(folded, character);
        }
    }
    return g_string_free(folded, FALSE);
}

char *hd_sheet_trim(const char *value) {
    const char *end = value + strlen(value);
    while (value < end && is_invisible(g_utf8_get_char(value))) {
        value = g_utf8_next_char(value);
    }
    while (value < end && is_invisible(g_utf8_get_char(g_utf8_prev_char(end)))) {
        end = g_utf8_prev_char(end);
    }
    return g_strndup(value, (size_t)(end - value));
}

static char *fold_text(const char *text) {
    g_autofree char *trimmed = hd_sheet_trim(text);
    g_autofree char *lower = g_utf8_casefold(trimmed, -1);
    return g_utf8_normalize(lower, -1, G_NORMALIZE_NFC);
}

bool hd_sheet_is_same_text(const char *first, const char *second) {
    g_autofree char *a = fold_text(first);
    g_autofree char *b = fold_text(second);
    return g_str_equal(a, b);
}

char *hd_sheet_abridge(const char *value) {
    return g_utf8_substring(value, 0, MIN(g_utf8_strlen(value, -1), MAX_QUOTED_CHARACTERS));
}
