#include "desktop/guest/data.h"

#include "desktop/machine/private.h"

bool hd_data_is_running(const HdMachine *machine) {
    return machine->data.open;
}

static bool fail_as_unsupported(const HdMachine *machine, GError **error) {
    return hd_fail(error, HD_ERROR_UNSUPPORTED,
                   machine->hardware.profile == HD_PROFILE_COMPATIBLE
                       ? "this needs Hotdesk's guest program, in a version that can do it, and "
                         "this imported guest runs none"
                       : "this desktop's image is too old for this: build the image again, and "
                         "create a new desktop from it");
}

static bool fail_with_reply(const HdMachine *machine, const json_t *reply, GError **error) {
    const char *words = json_string_value(json_object_get(reply, "error"));
    const char *code = json_string_value(json_object_get(reply, "code"));
    if (g_str_has_prefix(words, "unknown op")) {
        return fail_as_unsupported(machine, error);
    }
    return code && g_strv_contains(
                       HD_STRINGS("not_found", "forbidden", "conflict", "invalid_request"), code)
               ? hd_fail(error, hd_error_code_named(code), "the guest says: %.500s", words)
               : hd_fail(error, HD_ERROR_GUEST_REFUSED, "the guest says: %.500s", words);
}

HD_WAITS json_t *hd_data_ask(HdMachine *machine, const char *operation, json_t *fields,
                             int64_t timeout_ms, GError **error) {
    bool may_come = machine->data.channel && machine->hardware.profile != HD_PROFILE_COMPATIBLE;
    if (!machine->data.open && !may_come) {
        json_decref(fields);
        fail_as_unsupported(machine, error);
        return NULL;
    }
    json_object_set_new(fields, "op", json_string(operation));
    g_autoptr(json_t) reply =
        hd_machine_call_port(machine, &machine->data, fields, timeout_ms, error);
    if (json_is_string(json_object_get(reply, "error"))) {
        fail_with_reply(machine, reply, error);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

GBytes *hd_data_payload(const json_t *reply) {
    json_t *payload = json_incref(json_object_get(reply, "payload"));
    return g_bytes_new_with_free_func(json_string_value(payload), json_string_length(payload),
                                      (GDestroyNotify)json_decref, payload);
}

void hd_data_outputs(const json_t *reply, GBytes **out, GBytes **err) {
    g_autoptr(GBytes) both = hd_data_payload(reply);
    size_t size = g_bytes_get_size(both);
    size_t out_bytes =
        MIN((size_t)json_integer_value(json_object_get(reply, "stdout_bytes")), size);
    *out = g_bytes_new_from_bytes(both, 0, out_bytes);
    *err = g_bytes_new_from_bytes(both, out_bytes, size - out_bytes);
}

json_t *hd_data_base64(GBytes *bytes) {
    g_autofree char *text =
        bytes ? g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
    return text ? json_string_nocheck(text) : NULL;
}
