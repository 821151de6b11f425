/* What the guest's agent and program reply. The first byte picks the question and the port, and the
 * parts that follow stand in for the channel, one for each reply. */
#include "common/task.h"
#include "desktop/guest/capabilities.h"
#include "desktop/guest/exec.h"
#include "desktop/guest/files.h"
#include "desktop/guest/guest.h"
#include "desktop/guest/processes.h"
#include "desktop/guest/qga.h"
#include "desktop/guest/tar.h"
#include "desktop/machine/private.h"
#include "tests/fuzz/support.h"

json_t *hd_machine_call_port(HdMachine *machine, HdPort *port, json_t *request, int64_t timeout_ms,
                             GError **error) {
    GPtrArray *replies = machine->listener_data;
    json_decref(request);
    g_autoptr(GBytes) text = replies->len ? g_ptr_array_steal_index(replies, 0) : NULL;
    json_t *reply = text ? parse_json(text) : NULL;
    if (!reply) {
        hd_error_set(error, HD_ERROR_GUEST_UNAVAILABLE, "the guest is silent");
    }
    return reply;
}

HdMachine *hd_machine_ref(HdMachine *machine) {
    return machine;
}

const HdHardware *hd_machine_hardware(const HdMachine *machine) {
    return &machine->hardware;
}

void hd_machine_unref(HdMachine *machine) {
}

static HD_WAITS bool run_command(HdMachine *machine, GError **error) {
    g_auto(HdExecResult) result = {0};
    return hd_guest_exec(machine, &(HdExec){HD_STRINGS("true"), false, 1000, 1000}, &result, error);
}

static HD_WAITS bool read_file(HdMachine *machine, GError **error) {
    g_autoptr(HdGuestFile) file = hd_guest_file_open(machine, "note", error);
    g_autoptr(GBytes) piece = file ? hd_guest_file_read(file, error) : NULL;
    return piece != NULL;
}

static HD_WAITS bool write_file(HdMachine *machine, GError **error) {
    g_autoptr(HdGuestFile) file = hd_guest_file_create(machine, "note", error);
    return file && hd_guest_file_write(file, "text", 4, error) && hd_guest_file_commit(file, error);
}

static HD_WAITS bool list_windows(HdMachine *machine, GError **error) {
    g_autoptr(GArray) windows = hd_guest_windows(machine, error);
    return windows != NULL;
}

static HD_WAITS bool read_clipboard(HdMachine *machine, GError **error) {
    g_autofree char *text = hd_guest_get_clipboard(machine, error);
    return text != NULL;
}

static HD_WAITS bool type_and_point(HdMachine *machine, GError **error) {
    size_t typed = 0;
    int x, y;
    return hd_guest_type(machine, "text", &typed, error) &&
           hd_x_sync(machine, true, &(HdKeyLocks){0}, error) &&
           hd_guest_pointer(machine, &x, &y, error);
}

static HD_WAITS bool list_capabilities(HdMachine *machine, GError **error) {
    g_autoptr(json_t) info = hd_qga_ask(machine, "guest-info", NULL, error);
    g_autoptr(json_t) hello = info ? hd_x_greet(machine, error) : NULL;
    json_decref(hd_capabilities_to_json(hd_capabilities_from_info(info) |
                                        hd_capabilities_from_hello(hello)));
    return hello != NULL;
}

static HD_WAITS bool follow_process(HdMachine *machine, GError **error) {
    g_autoptr(GArray) processes = hd_guest_processes(machine, error);
    g_auto(HdProcessOutput) output = {0};
    return processes && hd_guest_process_read((HdProcessRef){machine, "prc"},
                                              &(HdOutputQuery){{2, 0}, 8, 0, true}, &output, error);
}

static bool always(void *data, GError **error) {
    return true;
}

static bool discard(void *data, const void *bytes, size_t size, GError **error) {
    return true;
}

static HD_WAITS bool pack_folder(HdMachine *machine, GError **error) {
    return hd_tar_pack(machine, "folder", &(HdTarPeer){always, discard}, error);
}

static HD_WAITS void ask(void *input) {
    static bool (*const questions[])(HdMachine *, GError **) = {
        run_command,    read_file,         write_file,     list_windows, read_clipboard,
        type_and_point, list_capabilities, follow_process, pack_folder};
    guint8 choice = *(const guint8 *)g_bytes_get_data(input, NULL);
    g_autoptr(GPtrArray) replies = split_parts(input);
    g_ptr_array_remove_index(replies, 0);
    HdMachine machine = {.listener_data = replies, .data.open = choice >> 7};
    GError *error = NULL;
    check_outcome(questions[choice % G_N_ELEMENTS(questions)](&machine, &error), &error);
}

void fuzz(GBytes *input) {
    hd_task_run(ask, input);
}
