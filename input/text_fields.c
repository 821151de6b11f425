/* The fields of the actions that read the screen. */
#include "input/dialect.h"

#include <math.h>

bool hd_field_label(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const char *text = "";
    if (!hd_json_read_string(parsing->fields, field->name, HD_ACTION_MESSAGE_MAX, &text, error)) {
        return false;
    }
    parsing->action->text = g_strdup(text);
    return g_regex_match_simple("\\S", text, 0, 0) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"%s\" must not be empty", field->name);
}

bool hd_field_language(const HdParsing *parsing, const HdActionField *field, GError **error) {
    const char *text = NULL;
    if (!hd_json_read_string(parsing->fields, field->name, HD_ACTION_LANGUAGE_MAX, &text, error)) {
        return false;
    }
    parsing->action->language = g_strdup(text);
    return !text || g_regex_match_simple("^[A-Za-z_]+(\\+[A-Za-z_]+){0,3}\\z", text, 0, 0) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "\"%s\" must be one of Tesseract's, such as \"deu\" or \"Latin\", or up to four "
                   "of them, as in \"jpn+eng\"",
                   field->name);
}

bool hd_field_offset(const HdParsing *parsing, const HdActionField *field, GError **error) {
    json_t *offset = hd_json_get(parsing->fields, field->name);
    const HdScale *scale = parsing->scale;
    double x = 0, y = 0;
    if (offset && (json_unpack(offset, "[FF!]", &x, &y) < 0 || fabs(x) >= scale->picture_width ||
                   fabs(y) >= scale->picture_height)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"%s\" must be [right, down], in pixels and smaller than the screen",
                       field->name);
    }
    parsing->action->offset = (HdPoint){(int)(x * scale->screen_width / scale->picture_width),
                                        (int)(y * scale->screen_height / scale->picture_height)};
    return true;
}
