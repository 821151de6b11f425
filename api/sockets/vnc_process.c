#include "api/sockets/vnc_process.h"

#include "common/file.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"
#include "streaming/program.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LOG_BYTES = 4096
};

static bool make_log(int *fd) {
    *fd = memfd_create("output", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return *fd >= 0 && ftruncate(*fd, LOG_BYTES) == 0 && fcntl(*fd, F_ADD_SEALS, F_SEAL_GROW) == 0;
}

HD_WAITS bool hd_vnc_process_start(HdVncProcess *process, const HdDesktop *desktop,
                                   GError **error) {
    *process = (HdVncProcess){-1, -1, -1, -1};
    hd_autofd int viewer = -1;
    hd_autofd int service = -1;
    if (!hd_socket_pair(&process->viewer_fd, &viewer, error) ||
        !hd_socket_pair(&process->service_fd, &service, error)) {
        return false;
    }
    if (!make_log(&process->log_fd)) {
        return hd_fail_errno(error, "cannot serve a VNC viewer");
    }
    process->feed = hd_rfb_feed_new(hd_desktop_screen(desktop), process->service_fd, error);
    hd_autofd int program = process->feed ? hd_rfb_open_program(error) : -1;
    if (program < 0) {
        return false;
    }
    const int fds[] = {viewer, service, hd_rfb_feed_pixels_fd(process->feed), program};
    g_autoptr(json_t) shown = hd_desktop_to_json(desktop);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", HD_RFB_PIXELS_FD + 1);
    g_autofree char *width = g_strdup_printf("%d", hd_screen_width(hd_desktop_screen(desktop)));
    g_autofree char *height = g_strdup_printf("%d", hd_screen_height(hd_desktop_screen(desktop)));
    g_autofree char *name = g_strjoin("/", json_string_value(json_object_get(shown, "identity")),
                                      json_string_value(json_object_get(shown, "name")), NULL);
    HdProcessSpec spec = {HD_STRINGS(path, width, height, name), fds, G_N_ELEMENTS(fds),
                          process->log_fd, .confine = HD_CONFINE_FULLY};
    process->process_fd = hd_process_start_watched(&spec, "a VNC viewer's process", error);
    return process->process_fd >= 0;
}

HD_WAITS char *hd_vnc_process_finish(HdVncProcess *process) {
    g_clear_pointer(&process->feed, hd_rfb_feed_free);
    char words[LOG_BYTES] = "";
    ssize_t count = 0;
    if (process->process_fd >= 0) {
        hd_process_kill(process->process_fd);
        g_free(hd_process_wait(process->process_fd, NULL));
        count = pread(process->log_fd, words, sizeof words - 1, 0);
    }
    hd_fd_close(&process->viewer_fd);
    hd_fd_close(&process->service_fd);
    hd_fd_close(&process->process_fd);
    hd_fd_close(&process->log_fd);
    return g_utf8_make_valid(count > 0 ? words : "", -1);
}
