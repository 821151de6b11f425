/* A YAML file as a tree whose nodes know their line. Every mistake is HD_ERROR_INVALID_RECIPE and
 * starts with "FILE:LINE: ". */
#pragma once

#include "common/error.h"
#include "common/json.h"

typedef enum {
    HD_YAML_TEXT,
    HD_YAML_LIST,
    HD_YAML_MAP,
} HdYamlKind;

typedef struct {
    HdYamlKind kind;
    char *place;         /* "FILE:LINE"; for a map's value, that of its key */
    char *key;           /* NULL unless it is a map's value */
    char *text;          /* NULL unless it is text */
    bool is_plain;       /* text that was written without quotes, and not as a block */
    GPtrArray *children; /* empty for text */
} HdYaml;

/* Takes one document, nested at most 16 deep, with no aliases and no key given twice. */
HdYaml *hd_yaml_parse(const char *file_name, GBytes *bytes, GError **error);
void hd_yaml_free(HdYaml *node);

/* The same as JSON, in which plain text that spells a number, true, false or null is that. Aliases
 * and "<<" work, and nothing bounds what they grow to, so this is only for files of our own. */
json_t *hd_yaml_parse_json(const char *file_name, GBytes *bytes, GError **error);

void hd_yaml_blame(const HdYaml *node, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define hd_yaml_fail(...) (hd_yaml_blame(__VA_ARGS__), hd_false())

bool hd_yaml_expect(const HdYaml *node, HdYamlKind kind, GError **error);

/* Fails unless `node` is a map whose keys are all in the NULL-terminated `known`. */
bool hd_yaml_allow(const HdYaml *node, const char *const *known, GError **error);

/* NULL if the key is absent. */
const HdYaml *hd_yaml_get(const HdYaml *map, const char *key);
bool hd_yaml_require(const HdYaml *map, const char *key, GError **error);

/* Each reader leaves `*value` alone if the key is absent. Text must match the regular expression
 * `pattern` as a whole, which `expected` puts into words; it is borrowed from `map`. */
bool hd_yaml_read_text(const HdYaml *map, const char *key, const char *pattern,
                       const char *expected, const char **value, GError **error);
bool hd_yaml_read_int(const HdYaml *map, const char *key, int min, int max, int *value,
                      GError **error);

/* The same check of text, for a node in hand. */
bool hd_yaml_match(const HdYaml *node, const char *pattern, const char *expected, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdYaml, hd_yaml_free)
