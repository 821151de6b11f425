/* Against a stand-in for the qemu-guest-agent of a German Windows, which answers as that agent's
 * source does. No Windows is run. */
#include "common/file.h"
#include "desktop/guest/capabilities.h"
#include "desktop/guest/exec.h"
#include "desktop/guest/files.h"
#include "desktop/host/socket.h"
#include "desktop/machine/private.h"
#include "tests/unit/unit.h"

#include <glib-unix.h>

static const HdChannelPeer peer = {"the agent", HD_ERROR_GUEST_UNAVAILABLE, 65536, ""};

typedef struct {
    HdMachine *machine;
    json_t *started;    /* the arguments of the last guest-exec */
    const char *status; /* that a command ends with */
} Guest;

static json_t *refuse_to_open(const char *path) {
    const char *words = strstr(path, "secret") ? "Zugriff verweigert"
                        : strrchr(path, '/') > strchr(path, '/')
                            ? "Das System kann den angegebenen Pfad nicht finden."
                            : "Das System kann die angegebene Datei nicht finden.";
    return json_pack("{s:{s:o}}", "error", "desc",
                     json_sprintf("failed to open file '%s': %s", path, words));
}

static gboolean answer(int fd, GIOCondition condition, void *data) {
    Guest *guest = data;
    char text[1000];
    g_autoptr(json_t) request = json_loadb(text, (size_t)read(fd, text, sizeof text), 0, NULL);
    const char *command = json_string_value(json_object_get(request, "execute"));
    json_t *arguments = json_object_get(request, "arguments");
    if (g_str_equal(command, "guest-exec")) {
        json_decref(guest->started);
        guest->started = json_incref(arguments);
    }
    const char *result = g_str_equal(command, "guest-get-osinfo")    ? "{\"id\":\"mswindows\"}"
                         : g_str_equal(command, "guest-exec-status") ? guest->status
                                                                     : "{\"pid\":4}";
    g_autoptr(json_t) reply =
        g_str_equal(command, "guest-file-open")
            ? refuse_to_open(json_string_value(json_object_get(arguments, "path")))
            : json_pack("{s:o}", "return", json_loads(result, 0, NULL));
    json_object_set(reply, "id", json_object_get(request, "id"));
    g_autofree char *line = hd_json_dump(reply);
    g_autofree char *ended = g_strconcat(line, "\n", NULL);
    hd_fd_write(fd, ended, strlen(ended), "the answer", NULL);
    return G_SOURCE_CONTINUE;
}

static void with_guest(HdTaskFunc check) {
    int ours = -1;
    hd_autofd int theirs = -1;
    hd_socket_pair(&ours, &theirs, NULL);
    Guest guest = {g_rc_box_new0(HdMachine)};
    guest.machine->hardware.profile = HD_PROFILE_COMPATIBLE;
    guest.machine->qga = (HdPort){hd_channel_new(ours, &peer, NULL, NULL), .open = HD_WIRE_VIRTIO};
    guint watch = g_unix_fd_add(theirs, G_IO_IN, answer, &guest);
    hd_task_run(check, &guest);
    g_source_remove(watch);
    hd_channel_free(guest.machine->qga.channel);
    g_rc_box_release(guest.machine);
    json_decref(guest.started);
}

static HD_WAITS int64_t run_line(Guest *guest, const char *line, const char *status) {
    g_auto(HdExecResult) result = {0};
    guest->status = status;
    assert_true(
        hd_guest_exec(guest->machine, &(HdExec){.line = line, .timeout_ms = 60000}, &result, NULL));
    return result.exit_code;
}

static HD_WAITS void check_commands(void *data) {
    Guest *guest = data;
    assert_int_equal(run_line(guest, "a", "{\"exited\":true,\"signal\":-1073741819}"), 0xC0000005);
    assert_int_equal(run_line(guest, "a", "{\"exited\":true,\"exitcode\":-2147024891}"),
                     0x80070005);
    assert_int_equal(run_line(guest, "a", "{\"exited\":true,\"signal\":15}"), 143);
    assert_int_equal(run_line(guest, "dir \"a b\"", "{\"exited\":true,\"exitcode\":9009}"), 9009);
    assert_string_equal(json_string_value(json_object_get(guest->started, "path")), "cmd.exe");
    g_autofree char *words = hd_json_dump(json_object_get(guest->started, "arg"));
    assert_string_equal(words,
                        "[\"/d\",\"/s\",\"/c\",\"dir %CMDCMDLINE:~-1%a b%CMDCMDLINE:~-1% \"]");
}

static void a_line_goes_to_cmd_and_its_status_comes_back_whole(void **state) {
    with_guest(check_commands);
}

static HD_WAITS void check_files(void *data) {
    Guest *guest = data;
    GError *error = NULL;
    assert_null(hd_guest_file_open(guest->machine, "C:/gone.txt", &error));
    assert_error(&error, HD_ERROR_NOT_FOUND, "Datei nicht finden");
    assert_null(hd_guest_file_open(guest->machine, "C:/gone/a.txt", &error));
    assert_error(&error, HD_ERROR_NOT_FOUND, "Pfad nicht finden");
    assert_null(hd_guest_file_open(guest->machine, "C:/secret.txt", &error));
    assert_error(&error, HD_ERROR_GUEST_REFUSED, "verweigert");
}

static void a_missing_file_is_not_found_in_any_language(void **state) {
    with_guest(check_files);
}

static HD_WAITS void check_system(void *data) {
    Guest *guest = data;
    hd_capabilities_ask(guest->machine);
    g_autoptr(json_t) os =
        hd_capabilities_os_to_json(hd_capabilities_of(guest->machine), HD_PROFILE_COMPATIBLE);
    assert_string_equal(json_string_value(os), "windows");
    GError *error = NULL;
    assert_null(hd_machine_call_port(guest->machine, &guest->machine->guest, NULL, 1, &error));
    assert_error(&error, HD_ERROR_GUEST_UNAVAILABLE, "trying again will not help");
}

static void it_says_which_system_it_is_and_what_it_lacks_for_good(void **state) {
    with_guest(check_system);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_goes_to_cmd_and_its_status_comes_back_whole),
        cmocka_unit_test(a_missing_file_is_not_found_in_any_language),
        cmocka_unit_test(it_says_which_system_it_is_and_what_it_lacks_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
