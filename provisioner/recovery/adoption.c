/* Taking up the machines that an earlier service left running. Each is adopted by its own task,
 * while the service already serves. Only a machine that is surely gone is given up: one that cannot
 * be reached is tried again and again, and is never ended for that. */
#include "provisioner/private.h"

#include "desktop/machine/migration.h"

enum {
    /* Counted from the last adoption of any machine, and longer while many are under way, so that a
     * busy host is not taken for a stuck QEMU. */
    PATIENCE_MS = 5000,
    PATIENCE_FOR_EACH_MS = 500,
    RETRY_MS = 1000,
};

bool hd_desktop_awaits_adoption(const HdDesktop *desktop) {
    return *desktop->record.machine_id.text && !desktop->machine;
}

static bool is_adopting(const HdDesktop *desktop) {
    return desktop->record.status.phase == HD_PHASE_ADOPTING && !desktop->deleted;
}

/* Callers were shown this all along, so it is no news to them. */
static void leave_adopting(HdDesktop *desktop) {
    HdStatus *status = &desktop->record.status;
    hd_status_enter(status,
                    hd_cause_is_disk(status->cause) ? HD_PHASE_PAUSED
                    : status->is_booting            ? HD_PHASE_BOOTING
                                                    : HD_PHASE_RUNNING,
                    status->cause, NULL);
    hd_condition_notify(&desktop->changed);
}

/* Any other run state is one that the last service left it in. */
static bool may_go_on(const char *status) {
    return !g_strv_contains(HD_STRINGS("shutdown", "internal-error", "io-error"), status);
}

/* A capture that was cut short leaves the guest paused, perhaps between two top layers. Leaves it
 * paused on the right one, and gives the status that QEMU then has. */
static HD_WAITS char *put_in_order(HdDesktop *desktop, HdMachine *machine, GError **error) {
    /* Without its image it can run on, though not be saved. */
    bool has_image = hd_desktop_open_volume(desktop, NULL);
    hd_migration_cancel(machine);
    g_autofree char *before = hd_machine_status(machine, error);
    /* After a finished migration the disk is asleep, and cannot be changed until it has run. */
    bool is_stopped =
        before &&
        (!g_str_equal(before, "postmigrate") || hd_machine_tell(machine, "cont", NULL, error)) &&
        hd_machine_tell(machine, "stop", NULL, error);
    g_autofree char *status = is_stopped ? hd_machine_status(machine, error) : NULL;
    if (has_image && status && may_go_on(status)) {
        if (!hd_volume_attach(desktop->volume, machine, error)) {
            hd_machine_tell(machine, "cont", NULL, NULL);
            return NULL;
        }
        hd_volume_tidy(desktop->volume, machine);
    }
    return g_steal_pointer(&status);
}

static HD_WAITS bool take_over(HdDesktop *desktop, HdMachine *machine, GError **error) {
    HdDesktopRecord *record = &desktop->record;
    g_autofree char *status = put_in_order(desktop, machine, error);
    if (!status || !hd_machine_flush_screen(machine, error) || desktop->deleted) {
        return false;
    }
    /* Nobody saw what the guest did meanwhile. It may have rebooted, and lost its layout. */
    bool own_keyboard = desktop->cache &&
                        !g_str_equal(desktop->cache->settings.keyboard, record->settings.keyboard);
    desktop->has_booted = true;
    record->pending |= own_keyboard ? HD_PENDING_KEYBOARD : 0;
    hd_desktop_set_machine(desktop, hd_machine_ref(machine));
    if (is_adopting(desktop)) {
        leave_adopting(desktop);
    }
    if (!may_go_on(status)) {
        hd_desktop_follow_status(desktop, status);
    } else if (hd_cause_is_disk(record->status.cause)) {
        hd_enforce_shortage(desktop, record->status.cause);
    } else if (!hd_desktop_continue(desktop, error)) {
        hd_desktop_halt(desktop, HD_PHASE_FAILED, HD_CAUSE_CRASHED, (*error)->message);
    }
    return true;
}

bool hd_desktop_give_up_if_gone(HdDesktop *desktop) {
    bool is_gone = hd_desktop_awaits_adoption(desktop) &&
                   hd_machine_is_gone(&desktop->provisioner->host, desktop->record.machine_id.text);
    if (is_gone) {
        desktop->record.machine_id = (HdId){0};
        hd_desktop_enter(desktop, HD_PHASE_FAILED, HD_CAUSE_LOST, NULL);
    }
    return is_gone;
}

/* Connects without the lock, so that a restore or a forced stop need not wait for a stuck QEMU. */
static HD_WAITS bool try_to_adopt(HdDesktop *desktop) {
    HdProvisioner *provisioner = desktop->provisioner;
    HdDesktopRecord record = desktop->record;
    g_autoptr(GError) failure = NULL;
    g_autoptr(HdMachine) machine =
        hd_machine_adopt(&provisioner->host, record.machine_id.text, &record.hardware, &failure);
    provisioner->adopted_at_us = g_get_monotonic_time();
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&desktop->lock);
    if (desktop->deleted || !hd_desktop_awaits_adoption(desktop) ||
        (machine && take_over(desktop, machine, &failure)) || desktop->deleted) {
        return true;
    }
    if (hd_desktop_give_up_if_gone(desktop)) {
        hd_machine_discard(&provisioner->host, record.machine_id.text);
        return true;
    }
    g_autofree char *reason = g_strdup_printf(
        "its QEMU process cannot be adopted yet, and is left as it is: %s", failure->message);
    if (is_adopting(desktop)) {
        hd_desktop_enter(desktop, HD_PHASE_UNRESPONSIVE, HD_CAUSE_UNRESPONSIVE, reason);
    }
    return false;
}

static HD_WAITS void adopt(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    while (!try_to_adopt(desktop)) {
        hd_task_sleep_ms(RETRY_MS);
        if (desktop->deleted || !hd_desktop_awaits_adoption(desktop)) {
            return;
        }
    }
    desktop->provisioner->adopted_at_us = g_get_monotonic_time();
    hd_desktop_write_back_soon(desktop);
}

static bool has_patience(const HdProvisioner *provisioner, int64_t began_us) {
    int64_t patience_ms = PATIENCE_MS;
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        patience_ms += is_adopting(provisioner->desktops->pdata[i]) ? PATIENCE_FOR_EACH_MS : 0;
    }
    return g_get_monotonic_time() - MAX(began_us, provisioner->adopted_at_us) < patience_ms * 1000;
}

static HD_WAITS void lose_patience(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    int64_t began_us = g_get_monotonic_time();
    while (is_adopting(desktop) && has_patience(desktop->provisioner, began_us)) {
        hd_condition_wait(&desktop->changed, hd_deadline_after_ms(RETRY_MS));
    }
    if (is_adopting(desktop)) {
        hd_desktop_enter(desktop, HD_PHASE_UNRESPONSIVE, HD_CAUSE_UNRESPONSIVE, NULL);
    }
}

void hd_desktop_adopt_soon(HdDesktop *desktop) {
    if (hd_desktop_awaits_adoption(desktop)) {
        hd_task_start(adopt, hd_desktop_ref(desktop));
        hd_task_start(lose_patience, hd_desktop_ref(desktop));
    }
}
