/* Changing, suspending, stopping and deleting a desktop. */
#include "provisioner/lifecycle/lifecycle.h"

#include "common/crash.h"
#include "desktop/guest/refusal.h"
#include "desktop/input/devices.h"
#include "identity/legal_hold.h"
#include "identity/url.h"
#include "provisioner/cache/standby.h"
#include "provisioner/limits/admission.h"
#include "provisioner/limits/quota.h"
#include "provisioner/network.h"
#include "provisioner/private.h"
#include "provisioner/store/disposal.h"
#include "provisioner/store/tables.h"

enum {
    SHUTDOWN_TIMEOUT_MS = 120000
};

HD_WAITS bool hd_desktop_require_guest_program(const HdDesktop *desktop, GError **error) {
    return hd_guest_can_act(desktop->machine) ||
           hd_fail(error, HD_ERROR_GUEST_UNAVAILABLE,
                   "setting the keyboard or the screen needs hotdesk-guest, which is not running "
                   "in the guest or has no desktop to act on");
}

HD_WAITS bool hd_desktop_update(HdDesktop *desktop, const json_t *settings, GError **error) {
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    const char *keyboard = json_string_value(json_object_get(settings, "keyboard"));
    int pending = (keyboard ? HD_PENDING_KEYBOARD : 0) |
                  (hd_json_get(settings, "screen") ? HD_PENDING_SCREEN : 0);
    HdLayout *layout =
        !held
            ? NULL
            : hd_provisioner_layout(desktop->provisioner,
                                    keyboard ? keyboard : desktop->record.settings.keyboard, error);
    if (!layout || (pending && !(hd_desktop_wake(desktop, error) &&
                                 hd_desktop_require_guest_program(desktop, error)))) {
        return false;
    }
    HdDesktopRecord before = desktop->record;
    hd_desktop_record_apply(&desktop->record, settings);
    desktop->record.pending |= pending;
    if (!hd_desktop_store(desktop, error) || (pending && !hd_desktop_prepare(desktop, error))) {
        before.snapshot_id = desktop->record.snapshot_id;
        desktop->record = before;
        desktop->record.pending |= pending;
        hd_desktop_store(desktop, NULL);
        return false;
    }
    hd_performer_set_layout(desktop->performer, layout);
    hd_desktop_write_back_soon(desktop);
    return true;
}

bool hd_desktop_remove(HdDesktop *desktop, GError **error) {
    HdProvisioner *provisioner = desktop->provisioner;
    const char *id = desktop->record.id.text;
    if (desktop->deleted) {
        return true;
    }
    if (desktop->record.status.phase != HD_PHASE_CREATING) {
        hd_database_begin(provisioner->database);
        bool ok = hd_tables_remove_desktop(provisioner->database, id, error) &&
                  hd_network_forget(provisioner, id, error) &&
                  hd_url_forget_desktop(provisioner->identities, id, error);
        if (!hd_database_end(provisioner->database, ok, error)) {
            return false;
        }
    }
    hd_desktop_unlist(desktop, HD_DESKTOP_DELETED);
    return true;
}

HD_WAITS void hd_desktop_remove_files(HdDesktop *desktop) {
    hd_desktop_end_machine(desktop);
    hd_desktop_set_machine(desktop, NULL);
    hd_standby_end(desktop);
    hd_crash_point("machine ended");
    hd_dispose_now(desktop->provisioner, desktop->directory);
}

HD_WAITS bool hd_desktop_delete(HdDesktop *desktop, GError **error) {
    HdTarget target = {desktop->record.identity_id.text, desktop->record.id.text};
    return hd_legal_hold_check(desktop->provisioner->identities, target, error) &&
           hd_desktop_destroy(desktop, error);
}

HD_WAITS bool hd_desktop_destroy(HdDesktop *desktop, GError **error) {
    if (!hd_desktop_remove(desktop, error)) {
        return false;
    }
    hd_crash_point("record removed");
    /* Whoever holds the lock may be waiting for a guest that will never answer. */
    hd_desktop_end_machine(desktop);
    bool synced = hd_database_sync(desktop->provisioner->database, error);
    g_autoptr(HdLock) held = hd_lock_acquire(&desktop->lock);
    hd_desktop_remove_files(desktop);
    return synced;
}

HD_WAITS bool hd_desktop_suspend_locked(HdDesktop *desktop, HdCause cause, GError **error) {
    if (desktop->record.status.phase == HD_PHASE_SUSPENDED) {
        return true;
    }
    HdCaptureReport report;
    bool is_paused =
        hd_desktop_is_inhibited(desktop) && hd_desktop_state(desktop) == HD_DESKTOP_RUNNING;
    g_autoptr(HdState) state = is_paused || hd_desktop_wake(desktop, error)
                                   ? hd_desktop_capture(desktop, true, &report, error)
                                   : NULL;
    if (!state) {
        return false;
    }
    HdProvisioner *provisioner = desktop->provisioner;
    bool ok = hd_provisioner_sync(provisioner, desktop->directory, error);
    HdDesktopRecord running = desktop->record;
    hd_status_enter(&desktop->record.status, HD_PHASE_SUSPENDED, cause, NULL);
    desktop->record.machine_id = (HdId){0};
    ok = ok && hd_desktop_store(desktop, error);
    desktop->record = running;
    if (!ok) {
        hd_machine_tell(desktop->machine, "cont", NULL, NULL);
        return false;
    }
    hd_crash_point("suspension stored");
    hd_desktop_halt(desktop, HD_PHASE_SUSPENDED, cause, NULL);
    return hd_database_sync(provisioner->database, error);
}

HD_WAITS bool hd_desktop_suspend(HdDesktop *desktop, GError **error) {
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    return held && hd_desktop_suspend_locked(desktop, HD_CAUSE_NONE, error);
}

static HD_WAITS bool resume_locked(HdDesktop *desktop, GError **error) {
    if (hd_desktop_state(desktop) == HD_DESKTOP_STARTING) {
        return hd_desktop_may_run(desktop, error);
    }
    if (desktop->record.status.phase == HD_PHASE_PAUSED) {
        HdProvisioner *provisioner = desktop->provisioner;
        if (!hd_desktop_may_run(desktop, error) ||
            (desktop->shortage &&
             !(hd_admit_to_disk(provisioner, error) &&
               hd_quota_allow_disk(provisioner, desktop->record.identity_id.text,
                                   HD_QUOTA_DISK_GRACE_BYTES, error)))) {
            return false;
        }
        desktop->writes.recent_bytes = 0;
        return hd_enforce_lift(desktop, error);
    }
    return hd_desktop_wake(desktop, error);
}

HD_WAITS bool hd_desktop_resume(HdDesktop *desktop, GError **error) {
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    return held && resume_locked(desktop, error);
}

HD_WAITS bool hd_desktop_start(HdDesktop *desktop, bool discard_memory, GError **error) {
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    if (!held) {
        return false;
    }
    bool has_memory = *desktop->record.machine_id.text ||
                      (desktop->record.status.phase == HD_PHASE_SUSPENDED && !discard_memory);
    return has_memory ? resume_locked(desktop, error) : hd_desktop_boot(desktop, error);
}

/* Waits without the lock, which the handler of the guest's shutdown needs. */
static HD_WAITS bool await_shutdown(HdDesktop *desktop, const HdMachine *machine, GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(SHUTDOWN_TIMEOUT_MS);
    while (desktop->machine == machine && !desktop->deleted) {
        if (!hd_condition_wait(&desktop->changed, deadline_us)) {
            return hd_fail(
                error, HD_ERROR_TIMEOUT,
                "the guest did not shut down within %d s: {\"force\":true} pulls the plug",
                SHUTDOWN_TIMEOUT_MS / 1000);
        }
    }
    return true;
}

HD_WAITS bool hd_desktop_stop(HdDesktop *desktop, bool force, GError **error) {
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    if (!held) {
        return false;
    }
    bool is_suspended = desktop->record.status.phase == HD_PHASE_SUSPENDED;
    if (!*desktop->record.machine_id.text && !is_suspended) {
        return true;
    }
    if (force) {
        hd_desktop_halt(desktop, HD_PHASE_STOPPED, HD_CAUSE_POWERED_OFF, NULL);
        return true;
    }
    if (!hd_desktop_wake(desktop, error) || !hd_devices_press_power(desktop->machine, error)) {
        return false;
    }
    g_autoptr(HdMachine) machine = hd_machine_ref(desktop->machine);
    g_clear_pointer(&held, hd_lock_release);
    return await_shutdown(desktop, machine, error);
}

HD_WAITS bool hd_desktop_reset(HdDesktop *desktop, GError **error) {
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, error);
    g_auto(HdOpenSnapshot) open = {0};
    if (!held ||
        !hd_image_source_open(desktop->provisioner, desktop->record.identity_id.text,
                              hd_desktop_record_image(&desktop->record), &open, error) ||
        !hd_desktop_replace_machine(desktop, &open.source, error)) {
        return false;
    }
    hd_desktop_announce(desktop, HD_DESKTOP_RESTORED);
    return true;
}
