#include "desktop/hardware/cpu_probe.h"

#include "common/file.h"
#include "common/task.h"
#include "desktop/hardware/command.h"
#include "desktop/host/process.h"
#include "desktop/host/socket.h"
#include "desktop/machine/channel.h"

#include <sys/mman.h>

enum {
    TIMEOUT_MS = 60000
};

static const HdChannelPeer peer = {"QEMU", HD_ERROR_MACHINE_FAILED, 1024 * 1024, ""};

/* Takes `arguments`. NULL for any failure. */
static HD_WAITS json_t *ask(HdChannel *channel, const char *command, json_t *arguments) {
    json_t *request = json_pack("{s:s, s:o*}", "execute", command, "arguments", arguments);
    g_autoptr(json_t) reply = hd_channel_call(channel, request, -1, TIMEOUT_MS, NULL);
    return json_incref(json_object_get(reply, "return"));
}

/* Takes `fd`. */
static HD_WAITS bool interview(int fd, HdHostCpu *host) {
    HdChannel *channel = hd_channel_new(fd, &peer, NULL, NULL);
    g_autoptr(json_t) greeted = ask(channel, "qmp_capabilities", NULL);
    g_autoptr(json_t) models = greeted ? ask(channel, "query-cpu-definitions", NULL) : NULL;
    g_autoptr(json_t) best =
        models ? ask(channel, "query-cpu-model-expansion",
                     json_pack("{s:s, s:{s:s}}", "type", "static", "model", "name", "max"))
               : NULL;
    hd_channel_free(channel);
    json_t *features = json_object_get(json_object_get(best, "model"), "props");
    if (features) {
        *host = (HdHostCpu){g_steal_pointer(&models), json_incref(features)};
    }
    return features != NULL;
}

static HD_WAITS bool probe(HdAccel accel, HdHostCpu *host, GError **error) {
    hd_autofd int ours = -1, theirs = -1, log = memfd_create("output", MFD_CLOEXEC);
    if (log < 0) {
        return hd_fail_errno(error, "cannot run " HD_QEMU_PROGRAM);
    }
    if (!hd_socket_pair(&ours, &theirs, error)) {
        return false;
    }
    HdProcessSpec spec = {HD_STRINGS(HD_QEMU_PROGRAM, "-nodefaults", "-no-user-config", "-sandbox",
                                     HD_QEMU_SANDBOX, "-display", "none", "-machine", "none",
                                     "-accel", hd_accel_name(accel), "-chardev",
                                     ("socket,id=qmp,fd=" G_STRINGIFY(HD_PROCESS_FIRST_FD)), "-mon",
                                     "chardev=qmp,mode=control"),
                          &theirs, 1, log, .confine = HD_CONFINE_FULLY};
    hd_autofd int process = hd_process_start_watched(&spec, HD_QEMU_PROGRAM, error);
    if (process < 0) {
        return false;
    }
    hd_fd_close(&theirs);
    bool answered = interview(g_steal_fd(&ours), host);
    hd_process_kill(process);
    g_free(hd_process_wait(process, NULL));
    g_autofree char *words = hd_process_last_words(log);
    return answered ||
           hd_fail(error, HD_ERROR_MACHINE_FAILED, "QEMU did not list its CPU models for %s: %s",
                   hd_accel_name(accel), *words ? words : "it gave no reason");
}

HD_WAITS const HdHostCpu *hd_cpu_probe(HdAccel accel, GError **error) {
    static HdHostCpu known[HD_ACCEL_KVM + 1];
    static HdLock probing;
    g_autoptr(HdLock) held = hd_lock_acquire(&probing);
    return known[accel].models || probe(accel, &known[accel], error) ? &known[accel] : NULL;
}
