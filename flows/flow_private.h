/* What the files that read a flow share. */
#pragma once

#include "common/yaml.h"
#include "flows/flow.h"

/* placeholders.c. Adds the column to the flow unless it is there, and gives its index. */
bool hd_flow_use_column(HdFlow *flow, const HdYaml *node, const char *name, guint *index,
                        GError **error);

/* Checks the placeholders in a text, and adds their columns. */
bool hd_flow_use_text(HdFlow *flow, const HdYaml *node, bool has_row, GError **error);

/* Whether this field of this action is text that a row's values may go into. */
bool hd_flow_field_takes_values(const char *action, const char *field);

/* steps.c. `list` may be NULL, for no steps. */
GPtrArray *hd_steps_parse(HdFlow *flow, const HdYaml *list, bool has_row, GError **error);

/* fields.c. A node as the JSON value that `schema` describes. */
json_t *hd_field_from_yaml(const HdYaml *node, const json_t *schema, GError **error);

/* The fields of the native action `name` in the map `node`, which may also have the keys `others`.
 * The flow's language and time-out fill in for absent ones. */
json_t *hd_action_from_yaml(HdFlow *flow, const HdYaml *node, const char *name,
                            const char *const *others, bool has_row, GError **error);
