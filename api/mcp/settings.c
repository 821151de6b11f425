#include "api/mcp/settings.h"

#include "common/id.h"
#include "input/scale.h"

#include <math.h>

enum {
    /* A model's API shrinks a picture that is much larger, and its clicks then miss. */
    DEFAULT_WIDTH = 1280,
    DEFAULT_HEIGHT = 800,
    MIN_SIDE = 200,
};

static bool read_size(const char *text, HdMcpSize *size, GError **error) {
    g_auto(GStrv) sides = g_strsplit(text, "x", -1);
    gint64 width = 0, height = 0;
    if (g_strv_length(sides) != 2 ||
        !g_ascii_string_to_signed(sides[0], 10, MIN_SIDE, HD_SCALE_MAX_SIDE, &width, NULL) ||
        !g_ascii_string_to_signed(sides[1], 10, MIN_SIDE, HD_SCALE_MAX_SIDE, &height, NULL)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"size\" must be WIDTHxHEIGHT, as in 1024x768, each from %d to %d",
                       MIN_SIDE, HD_SCALE_MAX_SIDE);
    }
    *size = (HdMcpSize){(int)width, (int)height};
    return true;
}

static bool read_one(const HdField *field, HdMcpSettings *settings, GError **error) {
    if (g_str_equal(field->name, "desktop")) {
        settings->desktop = field->value;
        return hd_name_check(field->value, "desktop name", error);
    }
    if (g_str_equal(field->name, "image")) {
        settings->image = field->value;
        return hd_name_check(field->value, "image name", error);
    }
    if (g_str_equal(field->name, "size")) {
        return read_size(field->value, &settings->size, error);
    }
    if (g_str_equal(field->name, "tools")) {
        settings->is_compact = g_str_equal(field->value, "compact");
        return settings->is_compact || g_str_equal(field->value, "all") ||
               hd_fail(error, HD_ERROR_INVALID_REQUEST, "\"tools\" must be all or compact");
    }
    return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "unknown parameter \"%.80s\"; those here are: desktop, image, size, tools",
                   field->name);
}

bool hd_mcp_settings_read(const HdField *query, HdMcpSettings *settings, GError **error) {
    *settings = (HdMcpSettings){"default", NULL, {DEFAULT_WIDTH, DEFAULT_HEIGHT}};
    for (const HdField *field = query; field->name; field++) {
        if (field->value && !read_one(field, settings, error)) {
            return false;
        }
    }
    return true;
}

HdMcpSize hd_mcp_picture_size(const HdMcpSettings *settings, HdMcpSize screen) {
    double factor = fmin(1, fmin((double)settings->size.width / screen.width,
                                 (double)settings->size.height / screen.height));
    return (HdMcpSize){(int)lround(screen.width * factor), (int)lround(screen.height * factor)};
}
