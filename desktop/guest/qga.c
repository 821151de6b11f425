#include "desktop/guest/qga.h"

#include "common/id.h"
#include "desktop/machine/private.h"

enum {
    CALL_TIMEOUT_MS = 60000,
};

/* The agent's errors all have one class, so only their text tells them apart. */
bool hd_qga_fail_with_words(GError **error, const char *words) {
    bool is_missing = g_str_has_suffix(words, "No such file or directory");
    return hd_fail(error, is_missing ? HD_ERROR_NOT_FOUND : HD_ERROR_GUEST_REFUSED,
                   "the guest says: %.500s", words);
}

HD_WAITS json_t *hd_qga_ask(HdMachine *machine, const char *command, json_t *arguments,
                            GError **error) {
    /* A reply has been seen to go missing when the next request came hard on the heels of a large
     * one. The agent does one thing at a time anyway. */
    g_autoptr(HdLock) held = hd_lock_acquire(&machine->asking_qga);
    json_t *request = json_pack("{s:s, s:o*}", "execute", command, "arguments", arguments);
    g_autoptr(json_t) reply =
        hd_machine_call_port(machine, &machine->qga, request, CALL_TIMEOUT_MS, error);
    json_t *result = json_object_get(reply, "return");
    if (reply && !result) {
        const char *words =
            json_string_value(json_object_get(json_object_get(reply, "error"), "desc"));
        hd_qga_fail_with_words(error, words ? words : "no reason");
    }
    return json_incref(result);
}

GBytes *hd_qga_decode(const json_t *result, const char *key) {
    const char *text = json_string_value(json_object_get(result, key));
    size_t size = 0;
    guchar *bytes = g_base64_decode(text ? text : "", &size);
    return g_bytes_new_take(bytes, size);
}

HD_WAITS bool hd_qga_set_time(HdMachine *machine, GError **error) {
    json_int_t now_ns = (json_int_t)g_get_real_time() * 1000;
    g_autoptr(json_t) result =
        hd_qga_ask(machine, "guest-set-time", json_pack("{s:I}", "time", now_ns), error);
    return result != NULL;
}

HD_WAITS HdOs hd_qga_ask_os(HdMachine *machine) {
    g_autoptr(json_t) info = hd_qga_ask(machine, "guest-get-osinfo", NULL, NULL);
    const char *id = json_string_value(json_object_get(info, "id"));
    /* A small Linux may have no id. */
    return !info || (id && g_str_has_suffix(id, "bsd")) ? HD_OS_UNKNOWN
           : g_strcmp0(id, "mswindows") == 0            ? HD_OS_WINDOWS
                                                        : HD_OS_LINUX;
}

/* A missing file and a missing folder each have their own words, which follow the path. */
HD_WAITS bool hd_qga_means_missing(HdMachine *machine, const GError *failure) {
    for (const char *const *rest = HD_STRINGS("", "/file"); *rest; rest++) {
        g_autofree char *path = g_strconcat("/", hd_id_new("non").text, *rest, NULL);
        g_autoptr(GError) example = NULL;
        json_decref(hd_qga_ask(machine, "guest-file-open",
                               json_pack("{s:s, s:s}", "path", path, "mode", "rb"), &example));
        const char *place = example ? strstr(example->message, path) : NULL;
        if (place && g_str_has_suffix(failure->message, place + strlen(path))) {
            return true;
        }
    }
    return false;
}

char *hd_qga_path(const HdMachine *machine, const char *path) {
    bool is_in_home = machine->hardware.profile != HD_PROFILE_COMPATIBLE && path[0] == '~' &&
                      (path[1] == '/' || path[1] == '\0');
    return is_in_home ? g_strconcat(".", path + 1, NULL) : g_strdup(path);
}
