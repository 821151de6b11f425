#include "provisioner/store/labels.h"

static bool check_name(const char *name, GError **error) {
    return g_regex_match_simple(HD_LABEL_NAME_FORM, name, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY,
                                0) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "a label's name is up to 63 letters, digits and . _ / -, and starts with a "
                   "letter or a digit");
}

bool hd_labels_check(const json_t *body, const char *name, GError **error) {
    json_t *labels = hd_json_get(body, name), *value;
    if (!labels) {
        return true;
    }
    if (!json_is_object(labels) || json_object_size(labels) > HD_LABELS_MAX_COUNT) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"%s\" must be an object of up to %d strings, as in {\"run\": \"7\"}", name,
                       HD_LABELS_MAX_COUNT);
    }
    const char *label;
    json_object_foreach (labels, label, value) {
        if (!check_name(label, error)) {
            return false;
        }
        /* No URL could ask for a line break. */
        if (!json_is_string(value) || strpbrk(json_string_value(value), "\r\n")) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                           "the label \"%s\" must be a string of one line", label);
        }
    }
    return json_dumpb(labels, NULL, 0, JSON_COMPACT) <= HD_LABELS_MAX_BYTES ||
           hd_fail(error, HD_ERROR_TOO_LARGE, "\"%s\" may have %d bytes in all, as JSON", name,
                   HD_LABELS_MAX_BYTES);
}

json_t *hd_labels_parse(const char *stored) {
    json_t *labels = hd_json_parse(stored, strlen(stored), NULL);
    return labels ? labels : json_object();
}

bool hd_label_selector_check(const char *selector, GError **error) {
    g_autofree char *name = g_strndup(selector, strcspn(selector, "="));
    return check_name(name, error);
}

bool hd_labels_match(const char *stored, const char *selector) {
    g_autoptr(json_t) labels = hd_labels_parse(stored);
    size_t length = strcspn(selector, "=");
    const char *value = json_string_value(json_object_getn(labels, selector, length));
    return value && (!selector[length] || g_str_equal(value, selector + length + 1));
}
