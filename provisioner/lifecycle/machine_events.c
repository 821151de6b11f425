/* Following a desktop's machine: what it does by itself becomes a state with a cause. */
#include "provisioner/private.h"

#include "desktop/guest/guest.h"
#include "desktop/machine/tpm.h"

enum {
    BOOT_TIMEOUT_MS = 15 * 60 * 1000
};

static void on_machine_event(HdMachineEvent event, void *data);

void hd_desktop_set_machine(HdDesktop *desktop, HdMachine *machine) {
    if (desktop->machine) {
        hd_provisioner_retire(desktop->provisioner, desktop->machine);
    }
    desktop->machine = machine;
    desktop->machine_events = 0;
    desktop->shortage = HD_CAUSE_NONE;
    desktop->booted_at_us = 0;
    desktop->writes.recent_bytes = 0;
    hd_network_attach(desktop->network, machine);
    desktop->record.machine_id = hd_id_from(machine ? hd_machine_id(machine) : NULL);
    if (machine) {
        hd_machine_bind(machine, desktop->screen, on_machine_event, desktop);
        hd_enforce_on_new_machine(desktop);
        hd_machine_place_soon(machine, desktop->record.identity_id.text);
    } else {
        hd_screen_turn_off(desktop->screen);
    }
}

HD_WAITS void hd_desktop_end_machine(HdDesktop *desktop) {
    if (desktop->machine) {
        g_autoptr(HdMachine) machine = hd_machine_ref(desktop->machine);
        hd_machine_end(machine);
    } else if (hd_desktop_awaits_adoption(desktop)) {
        hd_machine_discard(&desktop->provisioner->host, desktop->record.machine_id.text);
    }
}

HD_WAITS void hd_desktop_halt(HdDesktop *desktop, HdPhase phase, HdCause cause,
                              const char *detail) {
    g_autofree char *kept = g_strdup(detail); /* it may be the machine's */
    if (desktop->machine) {
        hd_machine_tell(desktop->machine, "stop", NULL, NULL); /* which flushes the disk */
        hd_tpm_store(desktop->machine, NULL);
    }
    hd_desktop_end_machine(desktop);
    hd_desktop_set_machine(desktop, NULL);
    hd_desktop_enter(desktop, phase, cause, kept);
}

typedef struct {
    HdDesktop *desktop;
    HdMachine *machine;
} Boot;

static HD_WAITS void await_boot(void *data) {
    g_autofree Boot *boot = data;
    g_autoptr(HdDesktop) desktop = boot->desktop;
    g_autoptr(HdMachine) machine = boot->machine;
    g_autoptr(GError) failure = NULL;
    bool ready = hd_guest_await_ready(machine, BOOT_TIMEOUT_MS, &failure);
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
    if (!held || desktop->machine != machine || hd_desktop_state(desktop) != HD_DESKTOP_STARTING) {
        return;
    }
    if (ready) {
        hd_desktop_prepare(desktop, NULL);
        desktop->used_at_us = g_get_monotonic_time();
        hd_desktop_enter(desktop, HD_PHASE_RUNNING, HD_CAUSE_NONE, NULL);
    } else {
        hd_desktop_halt(desktop, HD_PHASE_FAILED,
                        hd_machine_fate(machine) ? HD_CAUSE_CRASHED : HD_CAUSE_BOOT_FAILED,
                        failure->message);
    }
}

void hd_desktop_follow_boot(HdDesktop *desktop) {
    desktop->has_booted = true;
    desktop->booted_at_us = g_get_monotonic_time();
    desktop->record.pending |=
        HD_PENDING_NAME | HD_PENDING_KEYBOARD | HD_PENDING_SCREEN | HD_PENDING_RELEASE;
    hd_desktop_enter(desktop, HD_PHASE_BOOTING, HD_CAUSE_BOOTING, NULL);
    Boot boot = {hd_desktop_ref(desktop), hd_machine_ref(desktop->machine)};
    hd_task_start(await_boot, g_memdup2(&boot, sizeof boot));
}

HD_WAITS bool hd_desktop_continue(HdDesktop *desktop, GError **error) {
    if (!hd_machine_tell(desktop->machine, "cont", NULL, error)) {
        return false;
    }
    desktop->record.pending |= HD_PENDING_CLOCK | HD_PENDING_RELEASE;
    if (desktop->record.status.is_booting) {
        hd_desktop_follow_boot(desktop);
        return true;
    }
    if (desktop->record.status.phase != HD_PHASE_RUNNING) {
        hd_desktop_enter(desktop, HD_PHASE_RUNNING, HD_CAUSE_NONE, NULL);
    }
    hd_desktop_prepare_soon(desktop);
    return true;
}

HD_WAITS void hd_desktop_follow_status(HdDesktop *desktop, const char *status) {
    if (g_str_equal(status, "shutdown")) {
        hd_desktop_halt(desktop, HD_PHASE_STOPPED, HD_CAUSE_SHUT_DOWN, NULL);
    } else if (g_str_equal(status, "internal-error")) {
        hd_desktop_halt(desktop, HD_PHASE_FAILED, HD_CAUSE_INTERNAL_ERROR, NULL);
    } else if (g_str_equal(status, "io-error")) {
        hd_enforce_shortage(desktop, HD_CAUSE_DISK_FULL);
    } else if (g_str_equal(status, "running")) {
        if (desktop->record.status.cause == HD_CAUSE_PAUSED) {
            hd_desktop_continue(desktop, NULL);
        }
    } else if (!hd_desktop_is_inhibited(desktop) &&
               desktop->record.status.cause != HD_CAUSE_PAUSED) {
        g_autofree char *reason = g_strdup_printf("%s, whose state in QEMU is \"%.40s\"",
                                                  hd_cause_reason(HD_CAUSE_PAUSED), status);
        hd_desktop_enter(desktop, HD_PHASE_PAUSED, HD_CAUSE_PAUSED, reason);
    }
}

static HD_WAITS void handle_events(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
    if (!held) {
        return;
    }
    unsigned events = desktop->machine_events;
    desktop->machine_events = 0;
    if (events & 1U << HD_MACHINE_POWERED_OFF) {
        hd_desktop_follow_status(desktop, "shutdown");
        return;
    }
    if (events & 1U << HD_MACHINE_EXITED) {
        hd_desktop_halt(desktop, HD_PHASE_FAILED, HD_CAUSE_CRASHED,
                        hd_machine_fate(desktop->machine));
        return;
    }
    if (events & 1U << HD_MACHINE_REBOOTED && hd_desktop_state(desktop) == HD_DESKTOP_RUNNING) {
        hd_desktop_follow_boot(desktop);
    } else if (events & 1U << HD_MACHINE_REBOOTED) {
        desktop->record.status.is_booting = true;
    }
    g_autofree char *status =
        events & 1U << HD_MACHINE_STATUS_CHANGED ? hd_machine_status(desktop->machine, NULL) : NULL;
    if (status) {
        hd_desktop_follow_status(desktop, status);
    }
}

/* However many events come while one waits for the lock, they share its task. */
static void on_machine_event(HdMachineEvent event, void *data) {
    HdDesktop *desktop = data;
    desktop->has_booted |= event == HD_MACHINE_REBOOTED;
    if (!desktop->machine_events) {
        hd_task_start(handle_events, hd_desktop_ref(desktop));
    }
    desktop->machine_events |= 1U << event;
}
