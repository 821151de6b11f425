#include "router/merge.h"

void hd_merge_json(json_t *sum, json_t *part) {
    const char *key;
    json_t *value;
    json_object_foreach (part, key, value) {
        json_t *so_far = hd_json_get(sum, key);
        if (!so_far) {
            json_object_set(sum, key, value);
        } else if (json_is_integer(so_far)) {
            json_integer_set(so_far, json_integer_value(so_far) + json_integer_value(value));
        } else if (json_is_array(so_far)) {
            json_array_extend(so_far, value);
        } else {
            hd_merge_json(json_is_object(so_far) ? so_far : NULL, value);
        }
    }
}

static int compare_ids(const void *one, const void *other) {
    return g_strcmp0(json_string_value(json_object_get(one, "id")),
                     json_string_value(json_object_get(other, "id")));
}

void hd_merge_cut_page(json_t *page, size_t limit) {
    g_autoptr(GList) all = NULL;
    size_t i;
    json_t *item = NULL, *items = json_array();
    json_array_foreach (json_object_get(page, "items"), i, item) {
        all = g_list_prepend(all, item);
    }
    all = g_list_sort(all, compare_ids);
    GList *rest = all;
    for (; rest && json_array_size(items) < limit; rest = rest->next) {
        json_array_append(items, item = rest->data);
    }
    if (rest || hd_json_get(page, "next")) {
        json_object_set(page, "next", json_object_get(item, "id"));
    }
    json_object_set_new(page, "items", items);
}

/* A family is an array of its lines, under its name. */
void hd_merge_metrics(json_t *families, const char *worker, GBytes *text) {
    g_autofree char *copy = g_strndup(g_bytes_get_data(text, NULL), g_bytes_get_size(text));
    json_t *family = NULL;
    char *rest = NULL;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (g_str_has_prefix(line, "# HELP ")) {
            g_autofree char *name = g_strndup(line + 7, strcspn(line + 7, " "));
            if (!json_object_get(families, name)) {
                json_object_set_new(families, name, json_pack("[s]", line));
            }
            family = json_object_get(families, name);
        } else if (line[0] != '#') {
            int length = (int)strcspn(line, "{ ");
            bool has_labels = line[length] == '{';
            json_array_append_new(family,
                                  json_sprintf("%.*s{worker=\"%s\"%s%s", length, line, worker,
                                               has_labels ? "," : "}", line + length + has_labels));
        } else if (json_array_size(family) == 1) {
            json_array_append_new(family, json_string(line));
        }
    }
}

GBytes *hd_merge_metrics_text(json_t *families) {
    GString *text = g_string_new(NULL);
    const char *name;
    const json_t *family, *line;
    json_object_foreach (families, name, family) {
        size_t i;
        json_array_foreach (family, i, line) {
            g_string_append_c(g_string_append(text, json_string_value(line)), '\n');
        }
    }
    return g_string_free_to_bytes(text);
}
