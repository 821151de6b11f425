#include "cli/output.h"

#include <stdio.h>
#include <string.h>

enum {
    GAP_COLUMNS = 2
};

static bool reorders_text(gunichar letter) {
    return (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
}

/* `text` follows an ESC. */
static const char *skip_escape(const char *text) {
    if (*text == '[') {
        text += 1 + strspn(text + 1, "0123456789:;<=>? ");
        return text + (g_ascii_isgraph(*text) ? 1 : 0);
    }
    size_t length = strcspn(text, "\a\033");
    if (*text == ']' && text[length]) {
        return text + length +
               (strncmp(text + length, "\033\\", 2) == 0 ? 2 : text[length] == '\a');
    }
    return text;
}

char *hd_output_clean(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *clean = g_string_new(NULL);
    for (const char *next = valid; *next;) {
        gunichar letter = g_utf8_get_char(next);
        next = g_utf8_next_char(next);
        if (letter == '\033') {
            next = skip_escape(next);
        } else if (!reorders_text(letter)) {
            g_string_append_unichar(clean, g_unichar_iscntrl(letter) ? ' ' : letter);
        }
    }
    return g_string_free(clean, FALSE);
}

void hd_output_lines(const char *text) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (GStrv line = lines; *line; line++) {
        g_autofree char *clean = hd_output_clean(*line);
        puts(clean);
    }
}

static size_t width_of(const char *text) {
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar letter = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(letter) ? 0 : 1 + g_unichar_iswide(letter);
    }
    return width;
}

static char *format_plain(const json_t *value) {
    g_autofree char *text = json_is_string(value)
                                ? g_strdup(json_string_value(value))
                                : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    return hd_output_clean(text);
}

static char *format_value(const char *key, const json_t *value) {
    json_int_t width = 0;
    json_int_t height = 0;
    if (!value || json_is_null(value)) {
        return g_strdup("-");
    }
    if (json_is_boolean(value)) {
        return g_strdup(json_is_true(value) ? "yes" : "no");
    }
    if (json_is_integer(value) && g_str_has_suffix(key, "bytes")) {
        return g_format_size_full(json_integer_value(value), G_FORMAT_SIZE_IEC_UNITS);
    }
    if (json_is_real(value)) {
        return g_strdup_printf("%g", json_real_value(value));
    }
    if (json_unpack((json_t *)value, "{s:I, s:I!}", "width", &width, "height", &height) == 0) {
        return g_strdup_printf("%lldx%lld", width, height);
    }
    if (!json_is_array(value)) {
        return format_plain(value);
    }
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(value); i++) {
        g_autofree char *item = format_plain(json_array_get(value, i));
        g_string_append_printf(list, "%s%s", i ? "," : "", item);
    }
    return g_string_free(list, FALSE);
}

/* `cells` holds the rows one after another. */
static char *align(const GPtrArray *cells, guint columns) {
    g_autofree size_t *widths = g_new0(size_t, columns);
    for (guint i = 0; i < cells->len; i++) {
        widths[i % columns] = MAX(widths[i % columns], width_of(cells->pdata[i]));
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < cells->len; i++) {
        const char *cell = cells->pdata[i];
        int padding = (int)(widths[i % columns] - width_of(cell)) + GAP_COLUMNS;
        bool is_last = i % columns == columns - 1;
        g_string_append_printf(text, "%s%*s", cell, is_last ? 0 : padding, is_last ? "\n" : "");
    }
    return g_string_free(text, FALSE);
}

static GPtrArray *choose_columns(const json_t *rows, const char *const *wanted) {
    GPtrArray *columns = g_ptr_array_new();
    const char *key;
    json_t *value;
    json_object_foreach (wanted ? NULL : json_array_get(rows, 0), key, value) {
        g_ptr_array_add(columns, (void *)key);
    }
    for (; wanted && *wanted; wanted++) {
        bool used = json_array_size(rows) == 0;
        for (size_t i = 0; !used && i < json_array_size(rows); i++) {
            used = hd_json_get(json_array_get(rows, i), *wanted) != NULL;
        }
        if (used) {
            g_ptr_array_add(columns, (void *)*wanted);
        }
    }
    return columns;
}

char *hd_output_format_table(const json_t *rows, const char *const *columns) {
    g_autoptr(GPtrArray) keys = choose_columns(rows, columns);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    if (keys->len == 0) {
        return g_strdup("");
    }
    for (guint i = 0; i < keys->len; i++) {
        g_autofree char *heading = g_ascii_strup(keys->pdata[i], -1);
        g_ptr_array_add(cells, hd_output_clean(heading));
    }
    for (size_t row = 0; row < json_array_size(rows); row++) {
        for (guint i = 0; i < keys->len; i++) {
            const char *key = keys->pdata[i];
            g_ptr_array_add(cells,
                            format_value(key, json_object_get(json_array_get(rows, row), key)));
        }
    }
    return align(cells, keys->len);
}

char *hd_output_format_record(const json_t *record) {
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)record, key, value) {
        if (!json_is_null(value)) {
            g_ptr_array_add(cells, hd_output_clean(key));
            g_ptr_array_add(cells, format_value(key, value));
        }
    }
    return align(cells, 2);
}

void hd_output_reply(const HdCall *call, const json_t *reply, const char *const *columns) {
    if (hd_call_has(call, "json")) {
        /* ASCII, because JSON leaves the control characters above 127 as they are. */
        json_dumpf(reply, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
        return;
    }
    const json_t *items = json_object_get(reply, "items");
    g_autofree char *text =
        items ? hd_output_format_table(items, columns) : hd_output_format_record(reply);
    fputs(text, stdout);
}

void hd_output_error(const GError *error) {
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);
    fflush(stdout);
    for (GStrv line = lines; *line; line++) {
        g_autofree char *clean = hd_output_clean(*line);
        fprintf(stderr, "%s%s\n", line == lines ? "hotdesk: " : "  ", clean);
    }
}
