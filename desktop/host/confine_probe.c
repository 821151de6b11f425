#include "desktop/host/confine_probe.h"

#include "common/file.h"
#include "common/json.h"
#include "desktop/hardware/command.h"
#include "desktop/host/apparmor.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    bool (*enter)(const HdConfinePlan *plan);
    bool needs_root; /* a root service enters it before it gives root up */
    bool (*attempt)(const char *canary);
    const char *fault;
} Layer;

static bool open_canary(const char *canary) {
    return open(canary, O_RDONLY) >= 0;
}

static bool open_socket(const char *canary) {
    return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool enter(const Layer *layer, const HdConfinePlan *plan) {
    return layer->needs_root ? layer->enter(plan) && hd_confine_drop_root()
                             : hd_confine_drop_root() && layer->enter(plan);
}

static bool holds_in_child(const Layer *layer, const char *canary) {
    HdConfinePlan plan;
    hd_confine_plan(&plan, HD_CONFINE_FULLY, HD_QEMU_PROGRAM, 0, 0);
    pid_t child = fork();
    if (child == 0) {
        _exit(layer->attempt(canary) && enter(layer, &plan) && !layer->attempt(canary) ? 0 : 1);
    }
    int status = -1;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0;
}

static bool probe(const Layer *layer, GError **error) {
    /* Not in TMPDIR, which may be closed to QEMU's user whatever the layer does. */
    char canary[] = "/tmp/hotdesk-canary-XXXXXX";
    hd_autofd int fd = g_mkstemp_full(canary, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0) {
        return hd_fail_errno(error, "cannot try QEMU's confinement on a file in /tmp");
    }
    bool holds = fchmod(fd, 0644) == 0 && holds_in_child(layer, canary);
    unlink(canary);
    return holds || hd_fail(error, HD_ERROR_UNSUPPORTED, "%s", layer->fault);
}

bool hd_confine_probe_mounts(GError **error) {
    g_autofree char *remedy = geteuid() == 0
                                  ? g_strdup("in a container, grant CAP_SYS_ADMIN and allow mounts")
                                  : hd_user_namespaces_remedy();
    g_autofree char *fault =
        g_strconcat("QEMU gets no mount namespace, and sees the host's files: ", remedy, NULL);
    return probe(&(Layer){hd_confine_mounts, true, open_canary, fault}, error);
}

bool hd_confine_probe_landlock(GError **error) {
    const char *fault = "Landlock does not limit the files that QEMU opens: use Linux 5.13 or "
                        "later, with landlock in its lsm= list";
    return probe(&(Layer){hd_confine_landlock, false, open_canary, fault}, error);
}

bool hd_confine_probe_filter(GError **error) {
    const char *fault = "no filter keeps QEMU from sockets and other processes: use a kernel with "
                        "CONFIG_SECCOMP_FILTER";
    return probe(&(Layer){hd_confine_filter, false, open_socket, fault}, error);
}

void hd_confine_warn(void) {
    bool (*const probes[])(GError **) = {hd_confine_probe_mounts, hd_confine_probe_landlock,
                                         hd_confine_probe_filter};
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        g_autoptr(GError) fault = NULL;
        if (!probes[i](&fault)) {
            g_warning("%s", fault->message);
        }
    }
}

/* QEMU does not start if it cannot load its sandbox, its firmware, its modules or /dev/kvm. */
HD_WAITS bool hd_confine_probe_qemu(HdAccel accel, GError **error) {
    static const char quit[] = "quit\n";
    hd_autofd int ours = -1, theirs = -1;
    g_autofree char *monitor = g_strdup_printf("socket,id=monitor,fd=%d", HD_PROCESS_FIRST_FD);
    return hd_socket_pair(&ours, &theirs, error) &&
           hd_fd_write(ours, quit, strlen(quit), "QEMU's monitor", error) &&
           hd_process_run(HD_STRINGS(HD_QEMU_PROGRAM, "-S", "-nodefaults", "-no-user-config",
                                     "-sandbox", HD_QEMU_SANDBOX, "-accel", hd_accel_name(accel),
                                     "-display", "none", "-device", "virtio-gpu-pci", "-chardev",
                                     monitor, "-mon", "chardev=monitor"),
                          &theirs, 1, error);
}
