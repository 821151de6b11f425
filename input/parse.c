/* Finds each action's row in its dialect, and runs the row's readers. */
#include "common/nearest.h"
#include "input/dialect.h"

#define NAME_MAX_BYTES 64
#define CAUTION_MAX_CHARACTERS 500

static const HdDialect *const dialects[] = {&hd_dialect_native, &hd_dialect_openai,
                                            &hd_dialect_gemini, &hd_dialect_osworld};

/* One action as the caller wrote it. */
typedef struct {
    const HdDialect *dialect;
    const char *name;
    const json_t *fields;
} Call;

void hd_action_free(HdAction *action) {
    g_free(action->points);
    g_free(action->text);
    g_free(action->keys);
    g_free(action->selector.role);
    g_free(action->selector.name);
    g_free(action->selector.label);
    g_free(action->selector.window);
    g_free(action->language);
    g_free(action->caution);
    g_free(action);
}

static const HdDialect *find_dialect(const char *name, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        if (!name || g_str_equal(name, dialects[i]->name)) {
            return dialects[i];
        }
    }
    hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                 "\"dialect\" must be anthropic, openai, gemini or osworld");
    return NULL;
}

static bool unwrap(const json_t *value, const HdDialect *dialect, Call *call, GError **error) {
    *call = (Call){dialect, NULL, value};
    /* OSWorld writes three of its actions as bare words. */
    if (dialect == &hd_dialect_osworld && json_is_string(value) &&
        g_strv_contains(HD_STRINGS("WAIT", "DONE", "FAIL"), json_string_value(value))) {
        call->name = json_string_value(value);
        return true;
    }
    /* A whole `tool_use` block of the older tool has the native action as its input. */
    const json_t *native = hd_json_get(value, "action") ? value : hd_json_get(value, "input");
    if (hd_json_get(native, "action")) {
        *call = (Call){&hd_dialect_native, NULL, native};
        return hd_json_read_string(native, "action", NAME_MAX_BYTES, &call->name, error);
    }
    if (!hd_json_get(value, dialect->name_field)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "expected an object with \"action\", or with \"%s\" as in the dialect %s; "
                       "for another model's actions, set \"dialect\"",
                       dialect->name_field, dialect->name);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(dialect->nested_fields); i++) {
        const char *key = dialect->nested_fields[i];
        const json_t *nested = key ? hd_json_get(value, key) : NULL;
        if (nested && !json_is_object(nested)) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" must be an object", key);
        }
        call->fields = nested ? nested : call->fields;
    }
    return hd_json_read_string(value, dialect->name_field, NAME_MAX_BYTES, &call->name, error);
}

static const HdActionRow *find_row(const Call *call, GError **error) {
    HdNearest nearest = {call->name};
    for (const HdActionRow *row = call->dialect->rows; row->name; row++) {
        if (g_str_equal(row->name, call->name)) {
            return row;
        }
        if (!row->refusal) {
            hd_nearest_offer(&nearest, row->name);
        }
    }
    hd_error_set(error, HD_ERROR_UNKNOWN_ACTION,
                 "unknown action \"%s\" in the dialect %s; the nearest is \"%s\"", call->name,
                 call->dialect->name, nearest.name);
    return NULL;
}

static bool takes_point(const HdAction *action) {
    const HdActionField *fields = hd_action_row(action)->fields;
    for (size_t i = 0; i < HD_ROW_FIELDS; i++) {
        if (fields[i].read == hd_field_coordinate) {
            return true;
        }
    }
    return false;
}

/* Unknown fields are ignored, as vendors add their own. But a point that is given in the wrong
 * field must not turn into a click wherever the pointer happens to be. */
static bool refuse_stray_point(const Call *call, const HdAction *action, GError **error) {
    static const char *const strays[] = {"x",     "y",        "coordinate", "coordinates",
                                         "point", "position", "target",     "args"};
    if (action->point_count > 0 || !takes_point(action)) {
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(strays); i++) {
        if (hd_json_get(call->fields, strays[i])) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" is not a field of it%s",
                           strays[i],
                           call->dialect == &hd_dialect_native
                               ? "; give \"coordinate\": [x, y], or set \"dialect\""
                               : " in this dialect");
        }
    }
    return true;
}

static bool read_fields(const Call *call, const HdActionRow *row, const HdScale *scale,
                        HdAction *action, GError **error) {
    if (row->refusal) {
        return hd_fail(error, HD_ERROR_UNKNOWN_ACTION, "%s", row->refusal);
    }
    *action = row->defaults;
    action->region = (HdRegion){0, 0, scale->screen_width, scale->screen_height};
    HdParsing parsing = {call->fields, scale, action};
    for (size_t i = 0; i < HD_ROW_FIELDS && row->fields[i].name; i++) {
        const HdActionField *field = &row->fields[i];
        if ((field->presence == HD_REQUIRED &&
             !hd_json_require(call->fields, field->name, error)) ||
            (field->read && !field->read(&parsing, field, error))) {
            return false;
        }
    }
    return refuse_stray_point(call, action, error);
}

/* Gemini's `safety_decision`, or the first of OpenAI's `pending_safety_checks`. */
static char *read_caution(const json_t *fields) {
    const json_t *decision = json_object_get(fields, "safety_decision");
    const json_t *check = json_array_get(json_object_get(fields, "pending_safety_checks"), 0);
    const char *verdict = json_string_value(
        json_is_object(decision) ? json_object_get(decision, "decision") : decision);
    if (!check && !(verdict && g_ascii_strcasecmp(verdict, "require_confirmation") == 0)) {
        return NULL;
    }
    const char *why = json_string_value(check ? json_object_get(check, "message")
                                              : json_object_get(decision, "explanation"));
    why = why && *why ? why : "it gave no reason";
    return g_utf8_substring(why, 0, MIN(g_utf8_strlen(why, -1), CAUTION_MAX_CHARACTERS));
}

/* `*name` is set once the action is known to the dialect. */
static HdAction *parse(const json_t *value, const HdDialect *dialect, const HdScale *scale,
                       const char **name, GError **error) {
    Call call;
    const HdActionRow *row = unwrap(value, dialect, &call, error) ? find_row(&call, error) : NULL;
    if (!row) {
        return NULL;
    }
    *name = row->name;
    g_autoptr(HdAction) action = g_new0(HdAction, 1);
    if (!read_fields(&call, row, scale, action, error)) {
        return NULL;
    }
    action->caution = read_caution(call.fields);
    return g_steal_pointer(&action);
}

HdAction *hd_action_parse(const json_t *value, const HdScale *scale, GError **error) {
    const char *name;
    return parse(value, &hd_dialect_native, scale, &name, error);
}

GPtrArray *hd_actions_parse(const json_t *actions, const char *dialect_name, const HdScale *scale,
                            GError **error) {
    const HdDialect *dialect = find_dialect(dialect_name, error);
    if (!dialect) {
        return NULL;
    }
    if (actions && !json_is_null(actions) && !json_is_array(actions)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "\"actions\" must be a list");
        return NULL;
    }
    if (json_array_size(actions) > HD_ACTIONS_MAX) {
        hd_error_set(error, HD_ERROR_TOO_LARGE,
                     "\"actions\" has %zu items; the limit is %d, so send several requests",
                     json_array_size(actions), HD_ACTIONS_MAX);
        return NULL;
    }
    g_autoptr(GPtrArray) parsed = g_ptr_array_new_with_free_func((GDestroyNotify)hd_action_free);
    for (size_t i = 0; i < json_array_size(actions); i++) {
        const char *name = NULL;
        HdAction *action = parse(json_array_get(actions, i), dialect, scale, &name, error);
        if (!action) {
            g_autofree char *which = name ? g_strdup_printf(" (%s)", name) : g_strdup("");
            g_prefix_error(error, "actions[%zu]%s: ", i, which);
            return NULL;
        }
        g_ptr_array_add(parsed, action);
    }
    return g_steal_pointer(&parsed);
}
