#include "desktop/guest/data.h"

#include "desktop/guest/qga.h"
#include "desktop/machine/private.h"

bool hd_data_is_running(const HdMachine *machine) {
    return machine->data.open;
}

HD_WAITS json_t *hd_data_ask(HdMachine *machine, const char *operation, json_t *fields,
                             int64_t timeout_ms, GError **error) {
    json_object_set_new(fields, "op", json_string(operation));
    g_autoptr(json_t) reply =
        hd_machine_call_port(machine, &machine->data, fields, timeout_ms, error);
    const char *words = json_string_value(json_object_get(reply, "error"));
    if (words) {
        hd_qga_fail_with_words(error, words);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

GBytes *hd_data_payload(const json_t *reply) {
    json_t *payload = json_incref(json_object_get(reply, "payload"));
    return g_bytes_new_with_free_func(json_string_value(payload), json_string_length(payload),
                                      (GDestroyNotify)json_decref, payload);
}
