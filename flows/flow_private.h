/* What the files that read a flow share. */
#pragma once

#include "common/yaml.h"
#include "flows/flow.h"

/* What sub-flows have made of the flow so far. */
typedef struct {
    size_t steps, includes, text_bytes;
} HdFlowGrowth;

/* Where in the flow a node is read. */
typedef struct {
    HdFlow *flow;
    HdFlowLoad load;
    HdFlowGrowth *growth;
    const char *file_name;
    HdSection section;
    bool is_in_loop;
    int depth;              /* of sub-flows */
    const json_t *bindings; /* the sub-flow's templates, by folded name; may be NULL */
} HdFlowReader;

static inline bool hd_flow_has_row(const HdFlowReader *reader) {
    return reader->section == HD_SECTION_ROW || reader->section == HD_SECTION_VERIFY;
}

/* flow.c. The root of a flow or a sub-flow. */
HdYaml *hd_flow_parse_yaml(const char *file_name, GBytes *bytes, GError **error);

/* Puts the true cause first, where the file was spoilt by pasting. */
void hd_flow_explain(const char *file_name, GBytes *bytes, GError **error);

/* Fails if the flow is of version 1 and the map has one of these keys. */
bool hd_flow_allow_new(const HdFlow *flow, const HdYaml *map, const char *const *keys,
                       GError **error);

/* placeholders.c. Adds the column to the flow unless it is there, and gives its index. */
bool hd_flow_use_column(HdFlow *flow, const HdYaml *node, const char *name, guint *index,
                        GError **error);

/* Adds the name in `node` as one that a step reads into, and gives its first spelling. */
char *hd_flow_declare(const HdFlowReader *reader, const HdYaml *node, GError **error);

/* The template for a text, or for one name without braces. Both add the columns that they use. */
char *hd_flow_template(const HdFlowReader *reader, const HdYaml *node, GError **error);
char *hd_flow_template_of_name(const HdFlowReader *reader, const HdYaml *node, GError **error);

/* Takes the template. */
HdOperand hd_flow_operand(const HdFlow *flow, char *template);

/* Whether this field of this action is text that values may go into. With `action` NULL, it is
 * a field of a selector. */
bool hd_flow_field_takes_values(const char *action, const char *field);

/* conditions.c. The test that one of HD_TEST_KEYS in `map` gives, else that it is filled. It takes
 * the template `subject`. */
#define HD_TEST_KEYS "equals", "matches", "above", "below"
HdTest *hd_test_parse(const HdFlowReader *reader, const HdYaml *map, char *subject, GError **error);
void hd_test_free(HdTest *test);

/* columns.c. Reads `columns`, which must come before the steps, and then the rest. */
bool hd_columns_parse(HdFlow *flow, const HdYaml *root, GError **error);
bool hd_row_patterns_parse(const HdFlowReader *reader, const HdYaml *root, GError **error);
void hd_column_free(void *column);
void hd_row_pattern_free(void *pattern);

/* steps.c. `list` may be NULL, for no steps. */
GPtrArray *hd_steps_parse(const HdFlowReader *reader, const HdYaml *list, GError **error);

/* An element's id lasts only for one reading, so a flow has no use for it. */
#define HD_SELECTOR_KEYS "role", "name", "label", "window", "occurrence"

/* action_steps.c. A step that has the key `action`. */
bool hd_step_read_action(const HdFlowReader *reader, const HdYaml *node, HdStep *step,
                         GError **error);

/* fields.c. A node as the JSON value that `schema` describes. */
json_t *hd_field_from_yaml(const HdYaml *node, const json_t *schema, GError **error);

/* These leave their result alone if the key is absent. */
bool hd_field_read_switch(const HdYaml *map, const char *key, bool *value, GError **error);
bool hd_field_read_pattern(const HdYaml *map, const char *key, bool is_whole, GRegex **pattern,
                           GError **error);

/* The key is required. */
bool hd_field_read_template(const HdFlowReader *reader, const HdYaml *map, const char *key,
                            char **template, GError **error);

/* The fields of the native action `name` in the map `node`, which may also have the keys `others`.
 * The flow's language and time-out fill in for absent ones. */
json_t *hd_action_from_yaml(const HdFlowReader *reader, const HdYaml *node, const char *name,
                            const char *const *others, GError **error);
