#include "provisioner/store/settings.h"

#include "common/clock.h"
#include "provisioner/store/record.h"

typedef enum {
    COUNT,
    DEADLINE,
} Kind;

static const struct {
    const char *field;
    Kind kind;
    size_t offset;
    const char *shown_as;
} numbers[] = {
#define NUMBER(field, option, value, help, about, maximum, kind, member, shown_as)                 \
    {field, kind, offsetof(HdDesktopRecord, member), shown_as},
    HD_DESKTOP_SETTINGS(HD_SETTING_SKIP, NUMBER)
#undef NUMBER
};

/* A whole number may be written as 3.0. */
static int64_t whole(const json_t *number) {
    return json_is_integer(number) ? json_integer_value(number) : (int64_t)json_real_value(number);
}

void hd_desktop_record_apply(HdDesktopRecord *record, const json_t *settings) {
    const char *keyboard = json_string_value(json_object_get(settings, "keyboard"));
    if (keyboard) {
        g_strlcpy(record->settings.keyboard, keyboard, sizeof record->settings.keyboard);
    }
    const json_t *labels = hd_json_get(settings, "labels");
    if (labels) {
        g_autofree char *text = hd_json_dump(labels);
        g_strlcpy(record->labels, text, sizeof record->labels);
    }
    const json_t *screen = hd_json_get(settings, "screen");
    if (screen) {
        record->settings.screen_width = (int)whole(json_object_get(screen, "width"));
        record->settings.screen_height = (int)whole(json_object_get(screen, "height"));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        const json_t *given = hd_json_get(settings, numbers[i].field);
        if (given) {
            int64_t number = whole(given);
            G_STRUCT_MEMBER(int64_t, record, numbers[i].offset) =
                number && numbers[i].kind == DEADLINE ? hd_clock_now_ms() + number * 1000 : number;
        }
    }
}

void hd_desktop_record_show_settings(const HdDesktopRecord *record, json_t *desktop) {
    json_object_set_new(desktop, "labels", hd_labels_parse(record->labels));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        int64_t number = G_STRUCT_MEMBER(const int64_t, record, numbers[i].offset);
        json_object_set_new(desktop, numbers[i].shown_as,
                            number == 0                   ? json_null()
                            : numbers[i].kind == DEADLINE ? hd_json_time(number)
                                                          : json_integer(number));
    }
}

json_t *hd_settings_shown_schemas(void) {
    json_t *schemas = json_pack("{s:{s:s, s:{s:s}}}", "labels", "type", "object",
                                "additionalProperties", "type", "string");
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        json_object_set_new(schemas, numbers[i].shown_as,
                            numbers[i].kind == DEADLINE
                                ? json_pack("{s:s}", "$ref", "TimeOrNull")
                                : json_pack("{s:[ss]}", "type", "integer", "null"));
    }
    return schemas;
}
