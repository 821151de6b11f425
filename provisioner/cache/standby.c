#include "provisioner/cache/standby.h"

#include "provisioner/cache/loaded_machine.h"
#include "provisioner/saving/snapshot.h"

enum {
    /* The guest that was just saved or restored needs the processors first. */
    HEAD_START_MS = 150,
    EXPECT_RESTORES_S = 300,
    /* Without this, a crowd that takes snapshots in turn would start a machine for each one. */
    KEPT_AT_LEAST_S = 5,
    FOR_EACH_POOLED = 4,
};

struct HdStandby {
    HdId snapshot_id;
    bool is_loading;
    HdLoadedMachine *loaded; /* NULL if it could not be loaded, which is not tried again */
};

/* The empty string if it should have none. */
static const char *wanted_snapshot(const HdDesktop *desktop) {
    bool is_wanted = !desktop->provisioner->closing && !desktop->deleted && desktop->machine &&
                     g_get_monotonic_time() < desktop->expects_restores_until_us;
    return is_wanted ? desktop->record.snapshot_id.text : "";
}

static bool is_right(const HdDesktop *desktop) {
    return g_str_equal(desktop->standby->snapshot_id.text, wanted_snapshot(desktop));
}

static void drop(HdDesktop *desktop) {
    g_autofree HdStandby *standby = g_steal_pointer(&desktop->standby);
    desktop->provisioner->standbys--;
    g_clear_pointer(&standby->loaded, hd_loaded_machine_free);
}

static HD_WAITS void load(HdProvisioner *provisioner, HdStandby *standby) {
    HdSnapshot snapshot;
    g_auto(HdOpenSnapshot) open = {0};
    if (!hd_snapshot_find(provisioner, standby->snapshot_id.text, &snapshot) ||
        !hd_snapshot_open(provisioner, &snapshot, &open, NULL)) {
        return;
    }
    g_autoptr(HdCachedBase) near = hd_template_cache_bring_near(
        open.source.cache, snapshot.identity_id.text, open.state, open.directory);
    if (near) {
        standby->loaded = hd_loaded_machine_new(snapshot.identity_id.text, &open.source, near);
    }
}

static HD_WAITS void prepare(void *data) {
    g_autoptr(HdDesktop) desktop = data;
    hd_task_sleep_ms(HEAD_START_MS);
    /* While its desktop is being saved or restored, it is about to be the wrong one. */
    bool is_early = hd_lock_demand(&desktop->lock) > 0;
    if (!is_early && is_right(desktop)) {
        load(desktop->provisioner, desktop->standby);
    }
    if (is_early || !is_right(desktop)) {
        drop(desktop);
    } else {
        desktop->standby->is_loading = false;
    }
    hd_condition_notify(&desktop->changed);
    hd_standby_tend(desktop);
}

void hd_standby_tend(HdDesktop *desktop) {
    HdProvisioner *provisioner = desktop->provisioner;
    if (desktop->standby && !desktop->standby->is_loading && !is_right(desktop)) {
        drop(desktop);
    }
    if (desktop->standby || !*wanted_snapshot(desktop) ||
        provisioner->standbys >= FOR_EACH_POOLED * provisioner->options.pool_size) {
        return;
    }
    provisioner->standbys++;
    desktop->standby = g_new(HdStandby, 1);
    *desktop->standby = (HdStandby){desktop->record.snapshot_id, .is_loading = true};
    hd_provisioner_run_in_background(provisioner, prepare, hd_desktop_ref(desktop));
}

static void expect_restores(HdDesktop *desktop) {
    desktop->expects_restores_until_us = hd_deadline_after_ms(EXPECT_RESTORES_S * 1000);
    hd_standby_tend(desktop);
}

void hd_standby_follow_restore(HdDesktop *desktop) {
    desktop->has_restored = true;
    expect_restores(desktop);
}

static bool has_room_after_snapshot(const HdDesktop *desktop) {
    const HdProvisioner *provisioner = desktop->provisioner;
    return provisioner->standbys - !!desktop->standby <
           FOR_EACH_POOLED * provisioner->options.pool_size / 2;
}

/* Of those whose desktops have never restored. */
static void drop_oldest(HdProvisioner *provisioner) {
    HdDesktop *oldest = NULL;
    int64_t until_us = hd_deadline_after_ms((EXPECT_RESTORES_S - KEPT_AT_LEAST_S) * 1000);
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (desktop->standby && !desktop->has_restored &&
            desktop->expects_restores_until_us < until_us) {
            oldest = desktop;
            until_us = desktop->expects_restores_until_us;
        }
    }
    if (oldest) {
        oldest->expects_restores_until_us = 0;
        hd_standby_tend(oldest);
    }
}

void hd_standby_follow_snapshot(HdDesktop *desktop) {
    if (!has_room_after_snapshot(desktop)) {
        drop_oldest(desktop->provisioner);
    }
    if (has_room_after_snapshot(desktop)) {
        expect_restores(desktop);
    } else {
        hd_standby_tend(desktop);
    }
}

HD_WAITS void hd_standby_end(HdDesktop *desktop) {
    while (desktop->standby && desktop->standby->is_loading) {
        hd_condition_wait(&desktop->changed, HD_NO_DEADLINE);
    }
    if (desktop->standby && desktop->standby->loaded) {
        hd_loaded_machine_end(g_steal_pointer(&desktop->standby->loaded));
    }
    hd_standby_tend(desktop);
}

HdMachine *hd_standby_take(HdDesktop *desktop, const HdSource *source, HdVolume *volume) {
    HdStandby *standby = desktop->standby;
    if (!standby || !standby->loaded || !source->state || source->disk_only ||
        !g_str_equal(standby->snapshot_id.text, source->state->id.text)) {
        return NULL;
    }
    HdMachine *machine = hd_loaded_machine_take(g_steal_pointer(&standby->loaded), source, volume);
    drop(desktop);
    return machine;
}
