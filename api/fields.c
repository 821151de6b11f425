/* A body's fields, by their route's description. */
#include "api/route.h"

static const HdParameter *find(const HdContext *context, const char *name) {
    const HdParameter *field = hd_parameters_find(context->route->fields, name);
    if (!field) {
        g_error("%s describes no field \"%s\"", context->route->name, name);
    }
    return field;
}

bool hd_context_check_field(const HdContext *context, const char *name, GError **error) {
    return hd_parameter_check(find(context, name), context->body, error);
}

bool hd_context_check_fields(const HdContext *context, GError **error) {
    for (const HdParameter *field = context->route->fields; field && field->name; field++) {
        if (!(field->flags & HD_IS_DEFERRED) && !hd_parameter_check(field, context->body, error)) {
            return false;
        }
    }
    return true;
}

const char *hd_context_text(const HdContext *context, const char *name) {
    const char *text = find(context, name)->fallback_text;
    hd_json_read_string(context->body, name, SIZE_MAX, &text, NULL);
    return text;
}

int64_t hd_context_integer_or(const HdContext *context, const char *name, int64_t fallback) {
    hd_json_read_int(context->body, name, find(context, name)->min, G_MAXINT64, &fallback, NULL);
    return fallback;
}

int64_t hd_context_integer(const HdContext *context, const char *name) {
    return hd_context_integer_or(context, name, find(context, name)->fallback);
}

bool hd_context_boolean(const HdContext *context, const char *name) {
    bool value = find(context, name)->fallback;
    hd_json_read_bool(context->body, name, &value, NULL);
    return value;
}
