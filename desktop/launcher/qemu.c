#include "desktop/launcher/launcher.h"

#include "desktop/host/process.h"
#include "desktop/tracking/preload/preload.h"

static HD_WAITS pid_t start(HdLauncher *launcher, const HdLaunch *launch, GError **error) {
    g_auto(GStrv) argv = hd_command_new(launch->machine_id, launch->hardware, launch->incoming);
    HdProcessSpec spec = {(const char *const *)argv,
                          launch->fds,
                          HD_INHERIT_COUNT,
                          launch->log_fd,
                          launch->outlives_caller,
                          HD_CONFINE_FULLY,
                          .variable = HD_PRELOAD_VARIABLE};
    return hd_process_start(&spec, error);
}

static void end(HdLauncher *launcher, const char *machine_id, int process_fd) {
    hd_process_kill(process_fd);
}

static void free_launcher(HdLauncher *launcher) {
    g_free(launcher);
}

HdLauncher *hd_launcher_new_qemu(void) {
    HdLauncher *launcher = g_new(HdLauncher, 1);
    *launcher = (HdLauncher){"qemu", start, end, free_launcher};
    return launcher;
}
