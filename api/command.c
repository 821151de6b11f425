#include "api/command.h"

#include "common/base64.h"

enum {
    MAX_ARGUMENTS = 4096,
    MAX_ARGUMENT_BYTES = 1024 * 1024, /* of them all */
    MAX_AUDITED_VARIABLES = 16,
};

bool hd_command_check_arguments(const json_t *body, const char *name, GError **error) {
    const json_t *list = json_object_get(body, name);
    if (hd_json_get(body, "command")) {
        return !hd_json_get(body, name) ||
               hd_fail(error, HD_ERROR_INVALID_REQUEST, "give either \"argv\" or \"command\"");
    }
    size_t count = 0, bytes = 0, longest_bytes = 0;
    for (; json_is_string(json_array_get(list, count)); count++) {
        bytes += json_string_length(json_array_get(list, count));
        longest_bytes = MAX(longest_bytes, json_string_length(json_array_get(list, count)));
    }
    if (count != json_array_size(list) || json_string_length(json_array_get(list, 0)) == 0) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"argv\" must list a program and its arguments, as in "
                       "[\"sh\", \"-c\", \"ls | wc\"]");
    }
    return (count <= MAX_ARGUMENTS && bytes <= MAX_ARGUMENT_BYTES &&
            longest_bytes <= HD_COMMAND_MAX_WORD_BYTES) ||
           hd_fail(error, HD_ERROR_TOO_LARGE,
                   "\"argv\" may have %d strings, each under 128 KiB, of 1 MiB in all",
                   MAX_ARGUMENTS);
}

bool hd_command_check_variables(const json_t *body, const char *name, GError **error) {
    json_t *variables = hd_json_get(body, name);
    if (variables && !json_is_object(variables)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"env\" must be an object, as in {\"TZ\": \"UTC\"}");
    }
    size_t bytes = 0;
    const char *key;
    const json_t *value;
    json_object_foreach (variables, key, value) {
        if (!json_is_string(value) || !*key || g_ascii_isdigit(*key) ||
            key[strspn(key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")]) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                           "env: \"%.80s\" must be a name of letters, digits and _, and have a "
                           "string as its value",
                           key);
        }
        bytes += strlen(key) + strlen("=") + json_string_length(value);
    }
    return bytes <= HD_COMMAND_MAX_WORD_BYTES ||
           hd_fail(error, HD_ERROR_TOO_LARGE, "\"env\" must take under 128 KiB in all");
}

bool hd_command_read_input(const HdContext *context, const char *name, GBytes **input,
                           GError **error) {
    const char *text = hd_context_text(context, name);
    if (!text) {
        return true;
    }
    *input = *text && hd_context_boolean(context, "base64")
                 ? hd_base64_decode(text, strlen(text), name, error)
                 : g_bytes_new(text, strlen(text));
    return *input && (g_bytes_get_size(*input) <= (size_t)HD_EXEC_INPUT_MAX_BYTES ||
                      hd_fail(error, HD_ERROR_TOO_LARGE,
                              "\"%s\" may have 4 MiB at most: write more to a file", name));
}

void hd_asked_command_clear(HdAskedCommand *command) {
    g_free((void *)command->argv);
    g_clear_pointer(&command->input, g_bytes_unref);
}

bool hd_command_read(HdContext *context, HdAskedCommand *command, GError **error) {
    const json_t *list = json_object_get(context->body, "argv");
    const char **argv = g_new0(const char *, json_array_size(list) + 1);
    for (size_t i = 0; i < json_array_size(list); i++) {
        argv[i] = json_string_value(json_array_get(list, i));
    }
    json_t *variables = json_object_get(context->body, "env");
    *command = (HdAskedCommand){
        argv,
        .timeout_ms = hd_context_integer(context, "timeout_ms"),
        .cwd = hd_context_text(context, "cwd"),
        .env = json_object_size(variables) > 0 ? variables : NULL,
        .line = hd_context_text(context, "command"),
        .as_root = hd_context_boolean(context, "root"),
    };
    HdTarget target = {hd_desktop_owner_id(context->desktop), hd_desktop_id(context->desktop)};
    return (!command->as_root || hd_context_authorize(context, HD_OPERATION_ROOT, target, error)) &&
           hd_command_read_input(context, "stdin", &command->input, error);
}

/* The variables' values and the input may hold passwords. */
void hd_command_audit(const HdContext *context, json_t *details) {
    const char *key;
    const json_t *value;
    g_autoptr(json_t) names = json_array();
    json_object_foreach (json_object_get(context->body, "env"), key, value) {
        if (json_array_size(names) < MAX_AUDITED_VARIABLES) {
            json_array_append_new(names, hd_json_text(key, (gssize)MIN(strlen(key), 64)));
        }
    }
    if (json_array_size(names) > 0) {
        json_object_set(details, "env", names);
    }
    if (json_string_length(json_object_get(context->body, "stdin")) > 0) {
        json_object_set_new(details, "stdin", json_true());
    }
}

json_t *hd_command_output_to_json(GBytes *output, bool base64) {
    size_t size = 0;
    const void *data = g_bytes_get_data(output, &size);
    g_autofree char *encoded = base64 ? g_base64_encode(data, size) : NULL;
    return base64 ? json_string(encoded) : hd_json_text(data, (gssize)size);
}
