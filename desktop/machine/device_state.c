#include "desktop/machine/device_state.h"

#include "common/file.h"
#include "desktop/machine/pipeline.h"

#include <fcntl.h>
#include <sys/mman.h>

enum {
    HEADER_BYTES = 8
};

struct HdDeviceState {
    HdMachine *machine;
    int fd;
    char *passed_path;
    HdSentCommand *saving;
};

HD_WAITS HdDeviceState *hd_device_state_new(HdMachine *machine, GError **error) {
    g_autoptr(HdDeviceState) state = g_new(HdDeviceState, 1);
    *state = (HdDeviceState){machine, memfd_create("devices", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
    if (state->fd < 0) {
        hd_error_set_errno(error, "cannot make room for the device state");
        return NULL;
    }
    g_autofree char *own_path = g_strdup_printf("/proc/self/fd/%d", state->fd);
    hd_autofd int write_only = hd_file_open(own_path, O_WRONLY, error);
    state->passed_path = write_only < 0 ? NULL : hd_machine_pass_file(machine, write_only, error);
    return state->passed_path ? g_steal_pointer(&state) : NULL;
}

/* Despite its name the command needs no Xen. It is the only one that saves devices without RAM. */
HD_WAITS void hd_device_state_request(HdDeviceState *state) {
    state->saving =
        hd_pipeline_send(state->machine, "xen-save-devices-state",
                         json_pack("{s:s, s:b}", "filename", state->passed_path, "live", false));
}

HD_WAITS GBytes *hd_device_state_await(HdDeviceState *state, GError **error) {
    if (!hd_pipeline_await(state->saving, error)) {
        return NULL;
    }
    fcntl(state->fd, F_ADD_SEALS, F_SEAL_SHRINK); /* or QEMU could pull the mapping from under us */
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(state->fd, FALSE, error);
    if (!file) {
        return NULL;
    }
    g_autoptr(GBytes) whole = g_mapped_file_get_bytes(file);
    size_t size = g_bytes_get_size(whole);
    if (size <= HEADER_BYTES) {
        hd_error_set(error, HD_ERROR_MACHINE_FAILED, "QEMU saved no device state");
        return NULL;
    }
    return g_bytes_new_from_bytes(whole, HEADER_BYTES, size - HEADER_BYTES);
}

void hd_device_state_free(HdDeviceState *state) {
    g_clear_pointer(&state->saving, hd_sent_command_free);
    hd_fd_close(&state->fd);
    g_free(state->passed_path);
    g_free(state);
}
