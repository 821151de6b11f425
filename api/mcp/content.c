#include "api/mcp/content.h"

#include <string.h>

/* A route's message speaks to a programmer. These add the way out that a model has. */
static const struct {
    const char *code;
    const char *advice;
} ways_out[] = {
    {"out_of_bounds", "Take a screenshot, and give coordinates inside it."},
    {"control_held", "A person is using the desktop. Call wait, then try again; look at the screen "
                     "first, as they may have changed it."},
    {"screen_private", "A person has the screen in private. Call wait with \"screenshot\": false, "
                       "then try again."},
    {"not_running", "Call start_desktop, then try again."},
    {"forbidden", "Trying again will not help: do without it, or tell the user."},
    {"unauthenticated", "Trying again will not help: tell the user that the token is not valid."},
    {"quota_exceeded", "Delete a snapshot or a desktop that you no longer need, or tell the user."},
    {"too_many_requests", "Pause, then try again with fewer calls at once."},
    {"cancelled", "It may have run in part: take a screenshot before you repeat it."},
    {"rate_limited", "Let that time pass first. Calling again sooner will not help."},
    {"confirmation_required", "Do not do it in another way: tell the user."},
    {"legal_hold", "It must be kept for now: go on without deleting it."},
    {"frozen", "You have been stopped on purpose: do no more, and tell the user."},
    {"budget_spent", "Trying again now will not help: tell the user."},
    {"image_not_found", "Tell the user: no desktop can be made until the image is built."},
};

json_t *hd_content_new(void) {
    return json_pack("{s:[], s:b}", "content", "isError", false);
}

static size_t text_bytes(const json_t *result) {
    size_t bytes = 0, i;
    const json_t *block;
    json_array_foreach (json_object_get(result, "content"), i, block) {
        bytes += json_string_length(json_object_get(block, "text"));
    }
    return bytes;
}

static void add_block(json_t *result, const char *text) {
    json_array_append_new(json_object_get(result, "content"),
                          json_pack("{s:s, s:o}", "type", "text", "text", hd_json_text(text, -1)));
}

void hd_content_add_text(json_t *result, const char *format, ...) {
    size_t used = text_bytes(result);
    if (used > HD_CONTENT_MAX_TEXT_BYTES) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_vprintf(text, format, arguments);
    va_end(arguments);
    if (used + text->len > HD_CONTENT_MAX_TEXT_BYTES) {
        g_string_truncate(text, HD_CONTENT_MAX_TEXT_BYTES - used);
        g_string_append(text, "\n[The rest is cut, as it is too long. Ask for less at a time.]");
    }
    add_block(result, text->str);
}

void hd_content_set_data(json_t *result, json_t *object) {
    g_autofree char *text = hd_json_dump(object);
    hd_content_add_text(result, "%s", text);
    if (strlen(text) <= HD_CONTENT_MAX_TEXT_BYTES) {
        json_object_set(result, "structuredContent", object);
    }
}

void hd_content_add_picture(json_t *result, const char *media_type, json_t *data) {
    json_array_append_new(
        json_object_get(result, "content"),
        json_pack("{s:s, s:s, s:O}", "type", "image", "mimeType", media_type, "data", data));
}

void hd_content_add_failure(json_t *result, const GError *failure) {
    const char *code = hd_error_name(failure);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Error (%s): %.4000s", code, failure->message);
    for (size_t i = 0; i < G_N_ELEMENTS(ways_out); i++) {
        if (g_str_equal(code, ways_out[i].code)) {
            g_string_append_printf(text, "\n%s", ways_out[i].advice);
        }
    }
    add_block(result, text->str);
    json_object_set_new(result, "isError", json_true());
}
