#include "common/yaml.h"

#include <string.h>
#include <yaml.h>

#define MAX_DEPTH 16

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

typedef struct {
    yaml_parser_t parser;
    const char *file_name;
    const char *text;
    GHashTable *anchors; /* nodes by name; NULL if aliases are refused */
} Reader;

void hd_yaml_free(HdYaml *node) {
    if (!node) {
        return;
    }
    g_free(node->place);
    g_free(node->key);
    g_free(node->text);
    g_ptr_array_unref(node->children);
    g_free(node);
}

void hd_yaml_blame(const HdYaml *node, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hd_error_set(error, HD_ERROR_INVALID_RECIPE, "%s: %s", node->place, message);
}

static bool fail_at(const Reader *reader, size_t line, const char *problem, GError **error) {
    return hd_fail(error, HD_ERROR_INVALID_RECIPE, "%s:%zu: %s", reader->file_name, line + 1,
                   problem);
}

static bool next_event(Reader *reader, yaml_event_t *event, GError **error) {
    yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(event);
    if (yaml_parser_parse(parser, event)) {
        return true;
    }
    size_t line = parser->problem_mark.line;
    /* A wrong encoding comes with an offset and no line. */
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++) {
        line += reader->text[i] == '\n';
    }
    g_autofree char *problem = parser->context
                                   ? g_strdup_printf("%s, %s from line %zu", parser->problem,
                                                     parser->context, parser->context_mark.line + 1)
                                   : g_strdup(parser->problem ? parser->problem : "out of memory");
    return fail_at(reader, line, problem, error);
}

static HdYaml *read_node(Reader *reader, const yaml_event_t *first, int depth, GError **error);

static bool read_children(Reader *reader, HdYaml *parent, int depth, GError **error) {
    g_auto(yaml_event_t) event = {0};
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    while (next_event(reader, &event, error)) {
        if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT) {
            return true;
        }
        g_autoptr(HdYaml) item = read_node(reader, &event, depth + 1, error);
        if (!item) {
            return false;
        }
        if (parent->kind == HD_YAML_LIST) {
            g_ptr_array_add(parent->children, g_steal_pointer(&item));
            continue;
        }
        if (!hd_yaml_expect(item, HD_YAML_TEXT, error) || !next_event(reader, &event, error)) {
            return false;
        }
        if (g_hash_table_contains(seen, item->text)) {
            return hd_yaml_fail(item, error, "'%s' is given twice", item->text);
        }
        HdYaml *value = read_node(reader, &event, depth + 1, error);
        if (!value) {
            return false;
        }
        g_free(value->place);
        value->place = g_steal_pointer(&item->place);
        value->key = g_steal_pointer(&item->text);
        g_hash_table_add(seen, value->key);
        g_ptr_array_add(parent->children, value);
    }
    return false;
}

static void *copy_node(const void *original, void *unused) {
    const HdYaml *node = original;
    HdYaml copy = {node->kind,          g_strdup(node->place),
                   g_strdup(node->key), g_strdup(node->text),
                   node->is_plain,      g_ptr_array_copy(node->children, copy_node, NULL)};
    return g_memdup2(&copy, sizeof copy);
}

static HdYaml *read_node(Reader *reader, const yaml_event_t *first, int depth, GError **error) {
    const HdYaml *anchored = reader->anchors && first->type == YAML_ALIAS_EVENT
                                 ? g_hash_table_lookup(reader->anchors, first->data.alias.anchor)
                                 : NULL;
    if (anchored) {
        return copy_node(anchored, NULL);
    }
    const yaml_char_t *anchor = NULL;
    g_autoptr(HdYaml) node = g_new0(HdYaml, 1);
    node->place = g_strdup_printf("%s:%zu", reader->file_name, first->start_mark.line + 1);
    node->children = g_ptr_array_new_with_free_func((GDestroyNotify)hd_yaml_free);
    bool ok = false;
    if (depth > MAX_DEPTH) {
        hd_yaml_blame(node, error, "this is nested more than %d deep", MAX_DEPTH);
    } else if (first->type == YAML_ALIAS_EVENT) {
        hd_yaml_blame(node, error, "%s",
                      reader->anchors ? "no anchor has this name"
                                      : "aliases are not supported; write the value out");
    } else if (first->type == YAML_SCALAR_EVENT) {
        node->text = g_strdup((const char *)first->data.scalar.value);
        node->is_plain = first->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        anchor = first->data.scalar.anchor;
        ok = strlen(node->text) == first->data.scalar.length ||
             hd_yaml_fail(node, error, "text cannot hold a NUL character");
    } else {
        node->kind = first->type == YAML_SEQUENCE_START_EVENT ? HD_YAML_LIST : HD_YAML_MAP;
        anchor = node->kind == HD_YAML_LIST ? first->data.sequence_start.anchor
                                            : first->data.mapping_start.anchor;
        ok = read_children(reader, node, depth, error);
    }
    if (ok && anchor && reader->anchors) {
        g_hash_table_insert(reader->anchors, g_strdup((const char *)anchor), copy_node(node, NULL));
    }
    return ok ? g_steal_pointer(&node) : NULL;
}

static HdYaml *read_document(Reader *reader, GError **error) {
    g_autoptr(HdYaml) root = NULL;
    g_auto(yaml_event_t) event = {0};
    while (next_event(reader, &event, error)) {
        if (event.type == YAML_STREAM_END_EVENT) {
            if (!root) {
                fail_at(reader, 0, "the file is empty", error);
            }
            return g_steal_pointer(&root);
        }
        if (event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        if (root) {
            fail_at(reader, event.start_mark.line, "a file holds only one document", error);
            return NULL;
        }
        if (!next_event(reader, &event, error)) {
            return NULL;
        }
        root = read_node(reader, &event, 1, error);
        if (!root) {
            return NULL;
        }
    }
    return NULL;
}

static HdYaml *parse(const char *file_name, GBytes *bytes, GHashTable *anchors, GError **error) {
    gsize size = 0;
    const char *text = g_bytes_get_data(bytes, &size);
    Reader reader = {.file_name = file_name, .text = text ? text : "", .anchors = anchors};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)reader.text, size);
    HdYaml *root = read_document(&reader, error);
    yaml_parser_delete(&reader.parser);
    return root;
}

HdYaml *hd_yaml_parse(const char *file_name, GBytes *bytes, GError **error) {
    return parse(file_name, bytes, NULL, error);
}

static json_t *to_json(const HdYaml *node) {
    if (node->kind == HD_YAML_TEXT) {
        json_t *literal = node->is_plain ? json_loads(node->text, JSON_DECODE_ANY, NULL) : NULL;
        return literal ? literal : json_string(node->text);
    }
    json_t *json = node->kind == HD_YAML_LIST ? json_array() : json_object();
    for (guint i = 0; i < node->children->len; i++) {
        const HdYaml *child = node->children->pdata[i];
        if (node->kind == HD_YAML_LIST) {
            json_array_append_new(json, to_json(child));
        } else if (g_str_equal(child->key, "<<")) {
            json_object_update_missing_new(json, to_json(child));
        } else {
            json_object_set_new(json, child->key, to_json(child));
        }
    }
    return json;
}

json_t *hd_yaml_parse_json(const char *file_name, GBytes *bytes, GError **error) {
    g_autoptr(GHashTable) anchors =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)hd_yaml_free);
    g_autoptr(HdYaml) root = parse(file_name, bytes, anchors, error);
    return root ? to_json(root) : NULL;
}

static char *describe(const HdYaml *node) {
    return node->key ? g_strdup_printf("'%s'", node->key) : g_strdup("this");
}

bool hd_yaml_expect(const HdYaml *node, HdYamlKind kind, GError **error) {
    static const char *const kinds[] = {
        [HD_YAML_TEXT] = "text (quote it if it holds \": \" or starts with a bracket)",
        [HD_YAML_LIST] = "a list",
        [HD_YAML_MAP] = "a map of keys and values",
    };
    g_autofree char *subject = describe(node);
    return node->kind == kind || hd_yaml_fail(node, error, "%s must be %s", subject, kinds[kind]);
}

bool hd_yaml_allow(const HdYaml *node, const char *const *known, GError **error) {
    if (!hd_yaml_expect(node, HD_YAML_MAP, error)) {
        return false;
    }
    for (guint i = 0; i < node->children->len; i++) {
        const HdYaml *child = node->children->pdata[i];
        if (!g_strv_contains(known, child->key)) {
            g_autofree char *keys = g_strjoinv(", ", (char **)known);
            return hd_yaml_fail(child, error, "unknown key '%s'; the keys here are %s", child->key,
                                keys);
        }
    }
    return true;
}

const HdYaml *hd_yaml_get(const HdYaml *map, const char *key) {
    for (guint i = 0; i < map->children->len; i++) {
        const HdYaml *child = map->children->pdata[i];
        if (g_strcmp0(child->key, key) == 0) {
            return child;
        }
    }
    return NULL;
}

bool hd_yaml_require(const HdYaml *map, const char *key, GError **error) {
    return hd_yaml_get(map, key) || hd_yaml_fail(map, error, "'%s' is missing", key);
}

bool hd_yaml_match(const HdYaml *node, const char *pattern, const char *expected, GError **error) {
    if (!hd_yaml_expect(node, HD_YAML_TEXT, error)) {
        return false;
    }
    g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", pattern);
    g_autofree char *subject = describe(node);
    return g_regex_match_simple(whole, node->text, G_REGEX_DOTALL, 0) ||
           hd_yaml_fail(node, error, "%s must be %s, not '%s'", subject, expected, node->text);
}

bool hd_yaml_read_text(const HdYaml *map, const char *key, const char *pattern,
                       const char *expected, const char **value, GError **error) {
    const HdYaml *node = hd_yaml_get(map, key);
    if (!node) {
        return true;
    }
    if (!hd_yaml_match(node, pattern, expected, error)) {
        return false;
    }
    *value = node->text;
    return true;
}

bool hd_yaml_read_int(const HdYaml *map, const char *key, int min, int max, int *value,
                      GError **error) {
    const HdYaml *node = hd_yaml_get(map, key);
    if (!node) {
        return true;
    }
    gint64 number = 0;
    if (!node->text || !g_ascii_string_to_signed(node->text, 10, min, max, &number, NULL)) {
        return hd_yaml_fail(node, error, "'%s' must be a whole number from %d to %d", key, min,
                            max);
    }
    *value = (int)number;
    return true;
}
