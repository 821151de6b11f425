#include "provisioner/store/record.h"

#include "streaming/screen.h"

typedef enum {
    TEXT,
    INT,
    INT64,
    ACCEL,
} Type;

/* One field of a struct, under its stored name. A field that is absent reads as zero, so a later
 * release may add one. */
typedef struct {
    const char *name;
    Type type;
    size_t offset;
    size_t size;
} Field;

#define FIELD(owner, name, type, member)                                                           \
    { name, type, offsetof(owner, member), sizeof(((owner *)NULL)->member) }

#define ORIGIN_AND_SETTINGS(owner)                                                                 \
    FIELD(owner, "image", TEXT, origin.image),                                                     \
        FIELD(owner, "image_version", TEXT, origin.version),                                       \
        FIELD(owner, "template_accel", ACCEL, origin.accel),                                       \
        FIELD(owner, "template", TEXT, origin.template_id),                                        \
        FIELD(owner, "committed_image", TEXT, committed.name),                                     \
        FIELD(owner, "committed_version", TEXT, committed.version),                                \
        FIELD(owner, "keyboard", TEXT, settings.keyboard),                                         \
        FIELD(owner, "screen_width", INT, settings.screen_width),                                  \
        FIELD(owner, "screen_height", INT, settings.screen_height)

#define SETTING(field, option, value, help, about, maximum, kind, member, shown_as)                \
    FIELD(HdDesktopRecord, #member, INT64, member),

static const Field desktop_fields[] = {
    FIELD(HdDesktopRecord, "id", TEXT, id),
    FIELD(HdDesktopRecord, "identity", TEXT, identity_id),
    FIELD(HdDesktopRecord, "name", TEXT, name),
    FIELD(HdDesktopRecord, "created_ms", INT64, created_ms),
    ORIGIN_AND_SETTINGS(HdDesktopRecord),
    FIELD(HdDesktopRecord, "machine", TEXT, machine_id),
    FIELD(HdDesktopRecord, "parent_state", TEXT, parent_state_id),
    FIELD(HdDesktopRecord, "snapshot", TEXT, snapshot_id),
    FIELD(HdDesktopRecord, "last_snapshot", TEXT, last_snapshot_id),
    FIELD(HdDesktopRecord, "forked_from", TEXT, forked_from),
    FIELD(HdDesktopRecord, "restored_ms", INT64, restored_ms),
    FIELD(HdDesktopRecord, "loss_snapshot", TEXT, loss.snapshot_id),
    FIELD(HdDesktopRecord, "loss_since_ms", INT64, loss.since_ms),
    FIELD(HdDesktopRecord, "loss_at_ms", INT64, loss.at_ms),
    FIELD(HdDesktopRecord, "loss_worker", TEXT, loss.worker),
    FIELD(HdDesktopRecord, "labels", TEXT, labels),
    FIELD(HdDesktopRecord, "pending", INT, pending),
    // clang-format off
    HD_DESKTOP_SETTINGS(HD_SETTING_SKIP, SETTING)
    // clang-format on
    FIELD(HdDesktopRecord, "capabilities", INT, capabilities),
    FIELD(HdDesktopRecord, "knows_capabilities", INT, knows_capabilities),
    FIELD(HdDesktopRecord, "revision", INT64, revision),
    {NULL},
};

static const Field notes_fields[] = {
    ORIGIN_AND_SETTINGS(HdNotes),
    FIELD(HdNotes, "desktop", TEXT, desktop_id),
    FIELD(HdNotes, "input", TEXT, input),
    {NULL},
};

static json_t *write_field(const Field *field, const void *value) {
    switch (field->type) {
    case TEXT:
        return hd_json_text(value, -1);
    case INT:
        return json_integer(*(const int *)value);
    case INT64:
        return json_integer(*(const int64_t *)value);
    case ACCEL:
        return json_string(hd_accel_name(*(const HdAccel *)value));
    }
    g_assert_not_reached();
}

static json_t *write_fields(const Field *fields, const void *owner) {
    json_t *json = json_object();
    for (const Field *field = fields; field->name; field++) {
        json_object_set_new(json, field->name,
                            write_field(field, (const char *)owner + field->offset));
    }
    return json;
}

static void read_field(const Field *field, const json_t *json, void *value) {
    const char *text = json_is_string(json) ? json_string_value(json) : "";
    switch (field->type) {
    case TEXT:
        g_strlcpy(value, text, field->size);
        break;
    case INT:
        *(int *)value = (int)json_integer_value(json);
        break;
    case INT64:
        *(int64_t *)value = json_integer_value(json);
        break;
    case ACCEL:
        *(HdAccel *)value = g_str_equal(text, "kvm") ? HD_ACCEL_KVM : HD_ACCEL_TCG;
        break;
    }
}

static void read_fields(const Field *fields, const json_t *json, void *owner) {
    for (const Field *field = fields; field->name; field++) {
        read_field(field, json_object_get(json, field->name), (char *)owner + field->offset);
    }
}

static bool check_settings(const HdSettings *settings, GError **error) {
    return (MIN(settings->screen_width, settings->screen_height) > 0 &&
            MAX(settings->screen_width, settings->screen_height) <= HD_SCREEN_MAX_SIDE) ||
           hd_fail(error, HD_ERROR_DAMAGED, "the stored screen size is not valid");
}

static json_t *write_status(const HdStatus *status) {
    return json_pack("{s:s, s:s, s:o, s:i}", "state",
                     hd_desktop_state_name(hd_status_state(status)), "cause",
                     hd_cause_name(status->cause), "reason",
                     hd_json_text(hd_status_reason(status), -1), "booting", status->is_booting);
}

static HdStatus read_status(const json_t *json, bool has_machine) {
    const char *state = "", *cause = "", *reason = "";
    int is_booting = 0;
    json_unpack((json_t *)json, "{s?s, s?s, s?s, s?i}", "state", &state, "cause", &cause, "reason",
                &reason, "booting", &is_booting);
    return hd_status_restore(hd_desktop_state_named(state), hd_cause_named(cause), reason,
                             is_booting, has_machine);
}

const char *hd_desktop_record_image(const HdDesktopRecord *record) {
    return *record->committed.name ? record->committed.name : record->origin.image;
}

const char *hd_desktop_record_image_version(const HdDesktopRecord *record) {
    return *record->committed.name ? record->committed.version : record->origin.version;
}

json_t *hd_desktop_record_to_json(const HdDesktopRecord *record) {
    json_t *json = write_fields(desktop_fields, record);
    json_object_update_new(json, write_status(&record->status));
    json_object_set_new(json, "hardware", hd_hardware_to_json(&record->hardware));
    return json;
}

bool hd_desktop_record_from_json(const json_t *json, HdDesktopRecord *record, GError **error) {
    *record = (HdDesktopRecord){0};
    read_fields(desktop_fields, json, record);
    if (!json_object_get(json, "last_snapshot")) {
        record->last_snapshot_id = record->snapshot_id;
    }
    record->status = read_status(json, *record->machine_id.text);
    return hd_hardware_from_json(json_object_get(json, "hardware"), &record->hardware, error) &&
           check_settings(&record->settings, error);
}

json_t *hd_notes_to_json(const HdNotes *notes) {
    return write_fields(notes_fields, notes);
}

bool hd_notes_from_json(const json_t *json, HdNotes *notes, GError **error) {
    *notes = (HdNotes){0};
    read_fields(notes_fields, json, notes);
    return check_settings(&notes->settings, error);
}
