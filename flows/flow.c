#include "flows/flow_private.h"

#include "flows/sheet.h"
#include "input/schema.h"

#include <string.h>

enum {
    DEFAULT_SETTLE_MS = 10000,
    MAX_SETTLE_MS = 300000,
    DEFAULT_MAX_FAILURES = 3,
};

static bool read_size(HdFlow *flow, const HdYaml *node, GError **error) {
    g_autoptr(json_t) schema = json_loads(HD_SHAPE_POINT, 0, NULL);
    flow->size = hd_field_from_yaml(node, schema, error);
    HdScale scale;
    g_autoptr(GError) fault = NULL;
    return flow->size &&
           (hd_scale_init(&scale, HD_SCALE_MAX_SIDE, HD_SCALE_MAX_SIDE, flow->size, &fault) ||
            hd_yaml_fail(node, error, "%s", fault->message));
}

#define NEW_KEYS                                                                                   \
    "encoding", "sheet", "columns", "ignore", "control_total", "short_rows", "saves_to", "verify", \
        "finish"

bool hd_flow_allow_new(const HdFlow *flow, const HdYaml *map, const char *const *keys,
                       GError **error) {
    for (; flow->version == 1 && *keys; keys++) {
        const HdYaml *node = hd_yaml_get(map, *keys);
        if (node) {
            return hd_yaml_fail(node, error, "'%s' needs \"version: 2\"", *keys);
        }
    }
    return true;
}

static bool read_version(HdFlow *flow, const HdYaml *root, GError **error) {
    const char *version = "1";
    bool ok = hd_yaml_require(root, "version", error) &&
              hd_yaml_read_text(root, "version", "1|2", "1 or 2 for this release of Hotdesk",
                                &version, error);
    flow->version = *version - '0';
    return ok && hd_flow_allow_new(flow, root, HD_STRINGS(NEW_KEYS), error) &&
           hd_yaml_allow(root,
                         HD_STRINGS("version", "desktop", "key", "size", "language", "timeout_ms",
                                    "settle_ms", "max_failures", "setup", "row", "recover",
                                    NEW_KEYS),
                         error);
}

static bool read_settings(HdFlow *flow, const HdYaml *root, GError **error) {
    const char *desktop = NULL, *language = NULL, *encoding = NULL, *sheet = NULL, *saves_to = "";
    const HdYaml *size = hd_yaml_get(root, "size");
    bool ok =
        hd_yaml_read_text(root, "desktop", "\\S+", "IDENTITY or IDENTITY/NAME", &desktop, error) &&
        hd_yaml_read_text(root, "language", "[A-Za-z_+]+", "one of Tesseract's, such as deu",
                          &language, error) &&
        hd_yaml_read_text(root, "encoding", "[\\w.:-]+", "a name such as Windows-1250", &encoding,
                          error) &&
        hd_yaml_read_text(root, "sheet", ".+", "a sheet's name", &sheet, error) &&
        hd_yaml_read_text(root, "saves_to", "desktop|server", "desktop or server", &saves_to,
                          error) &&
        hd_field_read_switch(root, "short_rows", &flow->allows_short_rows, error) &&
        hd_yaml_read_int(root, "timeout_ms", 0, HD_ACTION_TIMEOUT_MAX_MS, &flow->timeout_ms,
                         error) &&
        hd_yaml_read_int(root, "settle_ms", 0, MAX_SETTLE_MS, &flow->settle_ms, error) &&
        hd_yaml_read_int(root, "max_failures", 1, HD_SHEET_MAX_ROWS, &flow->max_failures, error) &&
        (!size || read_size(flow, size, error));
    flow->desktop = g_strdup(desktop);
    flow->language = g_strdup(language);
    flow->encoding = g_strdup(encoding);
    flow->sheet = g_strdup(sheet);
    flow->saves_to_server = g_str_equal(saves_to, "server");
    return ok;
}

static bool check_without_rows(const HdYaml *root, GError **error) {
    const char *const *keys = HD_STRINGS("key", "encoding", "sheet", "columns", "ignore",
                                         "control_total", "short_rows", "verify", "recover");
    for (; *keys; keys++) {
        if (hd_yaml_get(root, *keys)) {
            return hd_yaml_fail(hd_yaml_get(root, *keys), error, "'%s' needs 'row'", *keys);
        }
    }
    return hd_yaml_get(root, "setup") || hd_yaml_get(root, "finish") ||
           hd_yaml_fail(root, error, "a flow needs 'row', 'setup' or 'finish'");
}

/* In this order, a name is read before it is used. */
static bool read_steps(HdFlowReader reader, const HdYaml *root, GError **error) {
    static const char *const keys[HD_SECTIONS] = {"setup", "row", "verify", "recover", "finish"};
    HdFlow *flow = reader.flow;
    for (reader.section = 0; reader.section < HD_SECTIONS; reader.section++) {
        const HdYaml *list = hd_yaml_get(root, keys[reader.section]);
        if (list && !(flow->steps[reader.section] = hd_steps_parse(&reader, list, error))) {
            return false;
        }
    }
    const HdYaml *row = hd_yaml_get(root, "row");
    if (!row) {
        return flow->version == 1 ? hd_yaml_require(root, "row", error)
                                  : check_without_rows(root, error);
    }
    if (flow->has_lines && !hd_yaml_get(root, "key")) {
        return hd_yaml_fail(row, error, "'for_each' needs a 'key', which a document's lines share");
    }
    return flow->columns->len > 0 || (flow->version > 1 && hd_yaml_get(root, "key")) ||
           hd_yaml_fail(row, error, "no step uses a row's values: write one as \"{{Column}}\"%s",
                        flow->version > 1 ? ", or put the steps under 'setup'" : "");
}

static int compare_names(const void *a, const void *b, void *data) {
    HdColumn *const *columns = data;
    g_autofree char *first = hd_sheet_fold_name(columns[*(const guint *)a]->name);
    g_autofree char *second = hd_sheet_fold_name(columns[*(const guint *)b]->name);
    return strcmp(first, second);
}

static bool add_key_column(HdFlow *flow, const HdYaml *node, GError **error) {
    guint index = 0;
    bool ok = hd_yaml_match(node, "[^{}]+", "a column's name, without braces", error) &&
              hd_flow_use_column(flow, node, node->text, &index, error);
    if (ok) {
        g_array_append_val(flow->key, index);
        ((HdColumn *)flow->columns->pdata[index])->is_of_whole_row = true;
    }
    return ok;
}

static bool read_key(HdFlow *flow, const HdYaml *key, GError **error) {
    bool is_list = key && key->kind == HD_YAML_LIST && key->children->len > 0;
    bool ok = !key || is_list || add_key_column(flow, key, error);
    for (guint i = 0; ok && is_list && i < key->children->len; i++) {
        ok = add_key_column(flow, key->children->pdata[i], error);
    }
    for (guint i = 0; !key && i < flow->columns->len; i++) {
        g_array_append_val(flow->key, i);
    }
    flow->has_own_key = key != NULL;
    if (ok) {
        g_array_sort_with_data(flow->key, compare_names, flow->columns->pdata);
    }
    return ok;
}

HdYaml *hd_flow_parse_yaml(const char *file_name, GBytes *bytes, GError **error) {
    g_autoptr(HdYaml) root = hd_yaml_parse(file_name, bytes, error);
    return root && hd_yaml_expect(root, HD_YAML_MAP, error) ? g_steal_pointer(&root) : NULL;
}

/* Either may stand in a text, so they are blamed only once something is wrong. */
void hd_flow_explain(const char *file_name, GBytes *bytes, GError **error) {
    static const struct {
        const char *pattern, *cause;
    } causes[] = {
        {"^(\xef\xbb\xbf)?(```|~~~)", "this is a Markdown fence: remove it, and the closing one"},
        {"(^[ -]*|^[^\"'#\n]*[:,{] *)\xc2\xa0",
         "this line has a no-break space, as text from a web page may: type plain spaces"},
    };
    gsize size = 0;
    const char *text = g_bytes_get_data(bytes, &size);
    for (size_t i = 0; size > 0 && i < G_N_ELEMENTS(causes); i++) {
        g_autoptr(GRegex) regex =
            g_regex_new(causes[i].pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        int start = 0, line = 1;
        if (g_regex_match_full(regex, text, (gssize)size, 0, 0, &match, NULL) &&
            g_match_info_fetch_pos(match, 0, &start, NULL)) {
            for (int at = 0; at < start; at++) {
                line += text[at] == '\n';
            }
            g_prefix_error(error, "%s:%d: %s\n", file_name, line, causes[i].cause);
            return;
        }
    }
}

HdFlow *hd_flow_parse(const char *file_name, GBytes *bytes, HdFlowLoad load, GError **error) {
    g_autoptr(HdFlow) flow = g_new(HdFlow, 1);
    *flow = (HdFlow){
        .timeout_ms = HD_ACTION_TIMEOUT_DEFAULT_MS,
        .settle_ms = DEFAULT_SETTLE_MS,
        .max_failures = DEFAULT_MAX_FAILURES,
        .columns = g_ptr_array_new_with_free_func(hd_column_free),
        .key = g_array_new(FALSE, FALSE, sizeof(guint)),
        .names = json_object(),
    };
    HdFlowGrowth growth = {0};
    HdFlowReader reader = {flow, load, &growth, file_name};
    g_autoptr(HdYaml) root = hd_flow_parse_yaml(file_name, bytes, error);
    if (root && read_version(flow, root, error) && read_settings(flow, root, error) &&
        hd_columns_parse(flow, root, error) && hd_row_patterns_parse(&reader, root, error) &&
        read_steps(reader, root, error) && read_key(flow, hd_yaml_get(root, "key"), error)) {
        return g_steal_pointer(&flow);
    }
    hd_flow_explain(file_name, bytes, error);
    return NULL;
}

const char **hd_flow_column_names(const HdFlow *flow) {
    const char **names = g_new0(const char *, flow->columns->len + 1);
    for (guint i = 0; i < flow->columns->len; i++) {
        names[i] = ((const HdColumn *)flow->columns->pdata[i])->name;
    }
    return names;
}

void hd_flow_free(HdFlow *flow) {
    g_free(flow->desktop);
    g_free(flow->encoding);
    g_free(flow->sheet);
    g_free(flow->language);
    json_decref(flow->size);
    g_ptr_array_unref(flow->columns);
    g_array_unref(flow->key);
    g_clear_pointer(&flow->ignored, g_ptr_array_unref);
    g_clear_pointer(&flow->total_row, hd_row_pattern_free);
    for (HdSection section = 0; section < HD_SECTIONS; section++) {
        g_clear_pointer(&flow->steps[section], g_ptr_array_unref);
    }
    json_decref(flow->names);
    g_free(flow);
}
