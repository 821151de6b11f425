/* An action's native name and form. */
#include "input/dialect.h"

#include <stdlib.h>

const HdActionRow *hd_action_row(const HdAction *action) {
    const HdActionRow *last = NULL;
    for (const HdActionRow *row = hd_dialect_native.rows; row->name; row++) {
        if (row->defaults.kind != action->kind) {
            continue;
        }
        last = row;
        if (row->defaults.button == action->button && row->defaults.count == action->count) {
            break;
        }
    }
    g_assert(last);
    return last;
}

const char *hd_action_name(const HdAction *action) {
    return hd_action_row(action)->name;
}

bool hd_action_has(const HdAction *action, HdActionTrait trait) {
    return hd_action_row(action)->traits & trait;
}

static json_t *point_to_json(HdPoint point) {
    return json_pack("[i, i]", point.x, point.y);
}

static void write_points(json_t *object, const HdAction *action) {
    size_t count = action->point_count;
    if (count > 2) {
        json_t *path = json_array();
        for (size_t i = 0; i < count; i++) {
            json_array_append_new(path, point_to_json(action->points[i]));
        }
        json_object_set_new(object, "path", path);
        return;
    }
    if (count == 2) {
        json_object_set_new(object, "start_coordinate", point_to_json(action->points[0]));
    }
    if (count > 0) {
        json_object_set_new(object, "coordinate", point_to_json(action->points[count - 1]));
    }
}

static int compare_members(const void *one, const void *other) {
    return (int)((const HdActionField *)one)->member - (int)((const HdActionField *)other)->member;
}

json_t *hd_action_to_json(const HdAction *action) {
    HdActionRow row = *hd_action_row(action);
    json_t *object = json_pack("{s:s, s:s*}", "action", row.name, "text", action->keys);
    write_points(object, action);
    qsort(row.fields, HD_ROW_FIELDS, sizeof *row.fields, compare_members);
    for (const HdActionField *field = row.fields; field < row.fields + HD_ROW_FIELDS; field++) {
        if (!field->write) {
            continue;
        }
        g_autoptr(json_t) value = field->write(action, field);
        g_autoptr(json_t) usual = field->write(&row.defaults, field);
        if (value && (field->keeps_default || !json_equal(value, usual))) {
            json_object_set(object, field->name, value);
        }
    }
    return object;
}
