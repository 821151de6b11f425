/* How a machine's process ended, for whoever was talking to it. */
#include "desktop/machine/private.h"

#include "common/file.h"
#include "desktop/host/process.h"

#include <fcntl.h>

enum {
    LAST_WORDS_WAIT_MS = 2000
};

HD_WAITS void hd_machine_learn_fate(HdMachine *machine) {
    g_autoptr(HdLock) held = hd_lock_acquire(&machine->teardown);
    if (machine->fate) {
        return;
    }
    g_autofree char *how =
        machine->process_fd >= 0 ? hd_process_wait(machine->process_fd, NULL) : g_strdup("ended");
    hd_autofd int log = hd_file_open(machine->log_path, O_RDONLY, NULL);
    g_autofree char *words = hd_process_last_words(log);
    machine->fate = g_strdup_printf("QEMU %s%s%s", how, *words ? ": " : "", words);
    hd_condition_notify(&machine->changed);
}

HD_WAITS bool hd_machine_fail_with_fate(HdMachine *machine, GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(LAST_WORDS_WAIT_MS);
    while (!machine->fate && !machine->ending &&
           hd_condition_wait(&machine->changed, deadline_us)) {
    }
    if (machine->ending) {
        return hd_fail(error, HD_ERROR_NOT_RUNNING,
                       "the desktop was restored, suspended, stopped or deleted meanwhile");
    }
    return hd_fail(error, HD_ERROR_MACHINE_FAILED, "%s",
                   machine->fate ? machine->fate : "QEMU closed its monitor");
}

const char *hd_machine_fate(const HdMachine *machine) {
    return machine->fate;
}
