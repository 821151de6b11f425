/* What happens by the clock: lifetimes, idle suspension, retention, and keeping pools full. */
#include "provisioner/private.h"

#include "desktop/host/cgroup.h"
#include "desktop/machine/tpm.h"
#include "identity/legal_hold.h"
#include "images/image.h"
#include "provisioner/cache/standby.h"
#include "provisioner/saving/snapshot.h"

#include <malloc.h>

enum {
    TICK_MS = 1000,
    TICKS_BETWEEN_IMAGE_SCANS = 30,
    TICKS_BETWEEN_SWEEPS = 10,
};

static HdTarget target_of(const HdDesktop *desktop) {
    return (HdTarget){desktop->record.identity_id.text, desktop->record.id.text};
}

static bool has_expired(const HdDesktop *desktop) {
    return desktop->record.expires_ms > 0 && desktop->record.expires_ms <= hd_clock_now_ms() &&
           hd_legal_hold_check(desktop->provisioner->identities, target_of(desktop), NULL);
}

static bool is_idle(const HdDesktop *desktop) {
    const HdDesktopRecord *record = &desktop->record;
    return record->status.phase == HD_PHASE_RUNNING && record->idle_suspend_s > 0 &&
           desktop->users == 0 &&
           g_get_monotonic_time() - desktop->used_at_us > record->idle_suspend_s * G_USEC_PER_SEC;
}

static HD_WAITS void attend(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    g_autoptr(GError) failure = NULL;
    if (has_expired(desktop)) {
        if (hd_audit_allow_expiry(desktop->provisioner->options.audit, target_of(desktop),
                                  "desktop.expire", desktop->record.id.text, &failure)) {
            hd_desktop_delete(desktop, &failure);
        }
    } else {
        g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
        if (held && is_idle(desktop) &&
            !hd_desktop_suspend_locked(desktop, HD_CAUSE_IDLE, &failure)) {
            desktop->used_at_us = g_get_monotonic_time(); /* so as not to try again at once */
        }
    }
    if (failure) {
        g_warning("%s: %s", desktop->record.id.text, failure->message);
    }
}

static bool has_unstored_tpm(const HdDesktop *desktop) {
    return desktop->record.status.phase == HD_PHASE_RUNNING && desktop->machine &&
           hd_tpm_has_changed(desktop->machine);
}

/* So that a crash or a power cut finds the TPM as new as the disk. */
static HD_WAITS void store_tpm(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    g_autoptr(HdLock) held = hd_desktop_lock(desktop, NULL);
    g_autoptr(GError) failure = NULL;
    if (held && has_unstored_tpm(desktop) && !hd_tpm_store(desktop->machine, &failure) &&
        !desktop->deleted) {
        g_warning("%s: %s", desktop->record.id.text, failure->message);
    }
}

static void attend_to_desktops(HdProvisioner *provisioner) {
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        hd_standby_tend(desktop);
        bool is_free = hd_lock_demand(&desktop->lock) == 0;
        if (has_expired(desktop) || (is_free && is_idle(desktop))) {
            hd_task_start(attend, hd_desktop_ref(desktop));
        } else if (is_free && has_unstored_tpm(desktop)) {
            hd_task_start(store_tpm, hd_desktop_ref(desktop));
        }
    }
}

static HD_WAITS void delete_expired_snapshots(HdProvisioner *provisioner) {
    g_autoptr(GArray) expired =
        hd_tables_expired_snapshots(provisioner->database, hd_clock_now_ms());
    for (guint i = 0; i < expired->len; i++) {
        hd_snapshot_expire(provisioner, &g_array_index(expired, HdSnapshot, i));
        hd_task_sleep_ms(0);
    }
}

/* Images are built beside the service, which learns of them here or when one is asked for. */
static HD_WAITS void cache_images(HdProvisioner *provisioner) {
    g_autoptr(GPtrArray) images = hd_image_list(provisioner->options.images);
    for (guint i = 0; provisioner->options.pool_size > 0 && i < images->len; i++) {
        const HdImage *image = images->pdata[i];
        hd_template_cache_open_current(provisioner, image->name, NULL);
    }
}

static void sweep_control_groups(void *delegated) {
    hd_cgroup_sweep(delegated);
}

static void return_memory(void *unused) {
    malloc_trim(0);
}

HD_WAITS void hd_periodic_run(void *data) {
    HdProvisioner *provisioner = data;
    guint desktops = 0;
    for (unsigned tick = 0; !provisioner->closing; tick++) {
        attend_to_desktops(provisioner);
        delete_expired_snapshots(provisioner);
        if (tick % TICKS_BETWEEN_IMAGE_SCANS == 0) {
            cache_images(provisioner);
        }
        if (tick % TICKS_BETWEEN_SWEEPS == 0 && provisioner->host.cgroup) {
            hd_task_offload(sweep_control_groups, provisioner->host.cgroup);
        }
        for (guint i = 0; i < provisioner->caches->len; i++) {
            hd_template_cache_trim(provisioner->caches->pdata[i]);
            hd_template_cache_fill(provisioner->caches->pdata[i]);
        }
        /* The allocator would keep a deleted desktop's screens for ever. */
        if (provisioner->desktops->len < desktops) {
            hd_task_offload(return_memory, NULL);
        }
        desktops = provisioner->desktops->len;
        hd_task_sleep_ms(TICK_MS);
    }
}
