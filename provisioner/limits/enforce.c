#include "provisioner/limits/enforce.h"

#include "audit/audit.h"
#include "common/log.h"
#include "desktop/machine/inhibit.h"
#include "identity/limits.h"
#include "provisioner/private.h"

enum {
    TICK_MS = 1000,
    SUSPEND_RETRY_MS = 60000,
};

bool hd_desktop_may_run(const HdDesktop *desktop, GError **error) {
    return hd_limits_check_running(desktop->provisioner->identities,
                                   desktop->record.identity_id.text, hd_clock_now_ms(), error);
}

bool hd_desktop_is_inhibited(const HdDesktop *desktop) {
    return desktop->machine && !hd_machine_check_uninhibited(desktop->machine, NULL);
}

static void charge(HdProvisioner *provisioner, const char *identity_id, int64_t desktops,
                   int64_t elapsed_ms) {
    HdIdentityStore *identities = provisioner->identities;
    int64_t now_ms = hd_clock_now_ms();
    bool had_time = hd_limits_check_running(identities, identity_id, now_ms, NULL);
    g_autoptr(GError) spent = NULL;
    if (hd_limits_add_running(identities, identity_id, desktops, elapsed_ms, now_ms, NULL) &&
        had_time && !hd_limits_check_running(identities, identity_id, now_ms, &spent)) {
        hd_log(G_LOG_LEVEL_MESSAGE, "limits.spent", json_pack("{s:s}", "identity_id", identity_id),
               "%s", spent->message);
        hd_audit_add(provisioner->options.audit,
                     &(HdAuditEntry){NULL, "limits.spent", {identity_id}}, NULL);
    }
}

/* Gives why it may not run, if there is a cause. */
static HdCause inhibit_if_barred(HdDesktop *desktop) {
    g_autoptr(GError) bar = NULL;
    HdCause cause = desktop->shortage;
    if (!hd_desktop_may_run(desktop, &bar)) {
        cause = hd_error_is(bar, HD_ERROR_FROZEN) ? HD_CAUSE_FROZEN : HD_CAUSE_BUDGET_SPENT;
    } else if (cause) {
        hd_error_set(&bar, HD_ERROR_NOT_RUNNING, "the desktop does not run: %s",
                     hd_cause_reason(cause));
    }
    if (cause && desktop->machine) {
        hd_machine_inhibit(desktop->machine, bar);
    }
    return cause;
}

/* Charging nothing notes the time, from which a next service would count. */
void hd_enforce_on_new_machine(HdDesktop *desktop) {
    if (!inhibit_if_barred(desktop)) {
        charge(desktop->provisioner, desktop->record.identity_id.text, 0, 0);
    }
}

static bool is_on(const HdDesktop *desktop) {
    return desktop->machine && (hd_desktop_state(desktop) == HD_DESKTOP_RUNNING ||
                                hd_desktop_state(desktop) == HD_DESKTOP_STARTING);
}

static bool awaits_thaw(const HdDesktop *desktop) {
    return desktop->record.status.phase == HD_PHASE_SUSPENDED &&
           desktop->record.status.cause == HD_CAUSE_FROZEN;
}

HD_WAITS bool hd_enforce_lift(HdDesktop *desktop, GError **error) {
    desktop->shortage = HD_CAUSE_NONE;
    hd_machine_uninhibit(desktop->machine);
    hd_enforce_on_new_machine(desktop);
    return hd_desktop_continue(desktop, error);
}

/* The limits may have changed again while this waited for the lock. */
static HD_WAITS void follow_limits(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
    HdCause cause = held ? inhibit_if_barred(desktop) : HD_CAUSE_NONE;
    g_autoptr(GError) failure = NULL;
    if (hd_cause_is_disk(cause)) {
        if (desktop->record.status.phase != HD_PHASE_PAUSED ||
            desktop->record.status.cause != cause) {
            hd_desktop_enter(desktop, HD_PHASE_PAUSED, cause, NULL);
        }
    } else if (cause && hd_desktop_state(desktop) == HD_DESKTOP_RUNNING) {
        if (!hd_desktop_suspend_locked(desktop, cause, &failure)) {
            g_warning("%s stays paused, as it cannot be suspended: %s", desktop->record.id.text,
                      failure->message);
            desktop->suspend_after_us = hd_deadline_after_ms(SUSPEND_RETRY_MS);
        }
    } else if (cause && is_on(desktop)) {
        hd_machine_tell(desktop->machine, "stop", NULL, NULL); /* so that the caller sees it so */
    } else if (held && !cause && hd_desktop_is_inhibited(desktop)) {
        hd_enforce_lift(desktop, NULL);
    } else if (held && awaits_thaw(desktop) && cause != HD_CAUSE_FROZEN &&
               !hd_desktop_wake(desktop, &failure) && awaits_thaw(desktop)) {
        hd_desktop_enter(desktop, HD_PHASE_SUSPENDED, cause ? cause : HD_CAUSE_RESUME_FAILED,
                         cause ? NULL : failure->message);
    }
    desktop->limit_tasks--;
    hd_condition_notify(&desktop->changed);
}

static bool has_work(const HdDesktop *desktop, HdCause cause) {
    if (awaits_thaw(desktop)) {
        return cause != HD_CAUSE_FROZEN;
    }
    if (!cause) {
        return hd_desktop_is_inhibited(desktop);
    }
    if (hd_cause_is_disk(cause)) {
        return is_on(desktop) || desktop->record.status.cause != cause;
    }
    return hd_desktop_state(desktop) == HD_DESKTOP_RUNNING &&
           g_get_monotonic_time() >= desktop->suspend_after_us;
}

/* Pauses without the lock, as whoever has that may take long. The cause is then told but not
 * stored, which only the lock's holder may do. */
static void attend(HdDesktop *desktop, bool is_urgent) {
    if (!desktop->machine && desktop->record.status.phase != HD_PHASE_ADOPTING &&
        !awaits_thaw(desktop)) {
        return;
    }
    HdCause cause = inhibit_if_barred(desktop);
    if (cause && is_on(desktop) && desktop->record.status.cause != cause) {
        HdStatus *status = &desktop->record.status;
        hd_status_enter(status, status->is_booting ? HD_PHASE_BOOT_BARRED : HD_PHASE_BARRED, cause,
                        NULL);
        hd_condition_notify(&desktop->changed);
        hd_desktop_announce(desktop, HD_DESKTOP_STATE_CHANGED);
    }
    if (is_urgent || (desktop->limit_tasks == 0 && has_work(desktop, cause))) {
        desktop->limit_tasks++;
        hd_task_start(follow_limits, hd_desktop_ref(desktop));
    }
}

void hd_enforce_shortage(HdDesktop *desktop, HdCause shortage) {
    desktop->shortage = shortage;
    attend(desktop, false);
}

HD_WAITS void hd_enforce_limits(HdProvisioner *provisioner, const char *identity_id) {
    g_autoptr(GPtrArray) owned = hd_desktops_new();
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (g_str_equal(desktop->record.identity_id.text, identity_id)) {
            g_ptr_array_add(owned, hd_desktop_ref(desktop));
            attend(desktop, true);
        }
    }
    for (guint i = 0; i < owned->len; i++) {
        HdDesktop *desktop = owned->pdata[i];
        while (desktop->limit_tasks > 0) {
            hd_condition_wait(&desktop->changed, HD_NO_DEADLINE);
        }
    }
}

static bool uses_time(const HdDesktop *desktop) {
    const HdStatus *status = &desktop->record.status;
    return status->phase == HD_PHASE_ADOPTING
               ? !hd_cause_is_disk(status->cause) && hd_desktop_may_run(desktop, NULL)
               : is_on(desktop) && !hd_desktop_is_inhibited(desktop);
}

/* An `elapsed_ms` below 0 stands for all the time since each identity was last charged. */
static void meter(HdProvisioner *provisioner, int64_t elapsed_ms) {
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        char *owner = desktop->record.identity_id.text;
        if (uses_time(desktop)) {
            unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, owner));
            g_hash_table_insert(counts, owner, GUINT_TO_POINTER(count + 1));
        }
    }
    int64_t now_ms = hd_clock_now_ms();
    GHashTableIter next;
    g_hash_table_iter_init(&next, counts);
    for (void *owner, *count; g_hash_table_iter_next(&next, &owner, &count);) {
        charge(provisioner, owner, GPOINTER_TO_UINT(count),
               elapsed_ms >= 0
                   ? elapsed_ms
                   : now_ms - hd_limits_get(provisioner->identities, owner, now_ms).metered_ms);
    }
}

static HD_WAITS void keep_watch(void *data) {
    HdProvisioner *provisioner = data;
    for (int64_t last_ms = g_get_monotonic_time() / 1000; !provisioner->closing;) {
        int64_t now_ms = g_get_monotonic_time() / 1000;
        meter(provisioner, now_ms - last_ms);
        last_ms = now_ms;
        for (guint i = 0; i < provisioner->desktops->len; i++) {
            attend(provisioner->desktops->pdata[i], false);
        }
        hd_task_sleep_ms(TICK_MS);
    }
}

void hd_enforce_start(HdProvisioner *provisioner) {
    meter(provisioner, -1);
    hd_task_start(keep_watch, provisioner);
}
