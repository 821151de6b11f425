#include "cli/values.h"

#include <string.h>

/* A whole number that may end in one of `units`, which multiplies it by that one of `factors`. */
static json_t *parse_scaled(const char *text, const char *units, const int64_t *factors) {
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, text[digits]) : NULL;
    if (text[digits] && (!unit || text[digits + 1])) {
        return NULL;
    }
    int64_t factor = unit && factors ? factors[unit - units] : 1;
    g_autofree char *number = g_strndup(text, digits);
    int64_t value = 0;
    return g_ascii_string_to_signed(number, 10, 0, INT64_MAX / factor, &value, NULL)
               ? json_integer(value * factor)
               : NULL;
}

static json_t *parse_count(const char *text) {
    return parse_scaled(text, "", NULL);
}

static json_t *parse_seconds(const char *text) {
    return parse_scaled(text, "smhd", (const int64_t[]){1, 60, 3600, 86400});
}

static json_t *parse_bytes(const char *text) {
    return parse_scaled(text, "KMGT", (const int64_t[]){1 << 10, 1 << 20, 1 << 30, 1LL << 40});
}

static json_t *parse_list(const char *text) {
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    json_t *list = json_array();
    for (GStrv word = words; *word; word++) {
        json_array_append_new(list, hd_json_text(g_strstrip(*word), -1));
    }
    return list;
}

static json_t *parse_size(const char *text) {
    g_auto(GStrv) sides = g_strsplit(text, "x", -1);
    return g_strv_length(sides) == 2 ? json_pack("{s:o, s:o}", "width", parse_count(sides[0]),
                                                 "height", parse_count(sides[1]))
                                     : NULL;
}

static json_t *parse_labels(const char *text) {
    g_auto(GStrv) pairs = g_strsplit(g_str_equal(text, "none") ? "" : text, ",", -1);
    g_autoptr(json_t) labels = json_object();
    for (GStrv pair = pairs; *pair; pair++) {
        const char *equals = strchr(*pair, '=');
        if (!equals || json_object_setn_new(labels, *pair, (size_t)(equals - *pair),
                                            json_string(equals + 1)) != 0) {
            return NULL;
        }
    }
    return g_steal_pointer(&labels);
}

json_t *hd_value_parse(const char *kind, const char *text, const char **expected) {
    static const struct {
        const char *kind;
        json_t *(*parse)(const char *text);
        const char *expected;
    } kinds[] = {
        {"N", parse_count, "a whole number"},
        {"SECONDS", parse_seconds, "a time such as 90, 15m, 2h or 7d"},
        {"BYTES", parse_bytes, "a size such as 4096, 500M or 20G"},
        {"LIST", parse_list, "words with commas between them"},
        {"LABELS", parse_labels, "labels such as run=7,team=tax, or none"},
        {"WxH", parse_size, "a size such as 1280x800"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(kinds[i].kind, kind) == 0) {
            *expected = kinds[i].expected;
            return kinds[i].parse(text);
        }
    }
    *expected = "UTF-8 text";
    return json_string(text);
}
