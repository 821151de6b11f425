#include "provisioner/cache/standby.h"

#include "common/file.h"
#include "provisioner/limits/admission.h"
#include "provisioner/saving/snapshot.h"
#include "snapshots/files.h"

#include <stdio.h>
#include <sys/stat.h>

enum {
    /* The guest that was just saved or restored needs the processors first. */
    HEAD_START_MS = 150,
    EXPECT_RESTORES_S = 300,
    FOR_EACH_POOLED = 4,
};

struct HdStandby {
    HdId snapshot_id;
    bool is_loading;
    HdMachine *machine; /* NULL if it could not be loaded, which is not tried again */
    char *directory;    /* in the pool: links to the snapshot's files, and the top layer */
    HdLayer top;
    uint64_t stamp;
};

/* Changes when one of the files does, so that damage is refused as it is by any other load. */
static uint64_t stamp_files(const HdSource *source) {
    g_autoptr(GPtrArray) names = hd_files_of(source->state);
    uint64_t stamp = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(source->directory, names->pdata[i], NULL);
        struct stat status = {0};
        stat(path, &status);
        stamp += status.st_ino + status.st_size + status.st_mtim.tv_sec + status.st_mtim.tv_nsec;
    }
    return stamp;
}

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
    HdProvisioner *provisioner = desktop->provisioner;
    g_autofree HdStandby *standby = g_steal_pointer(&desktop->standby);
    provisioner->standbys--;
    if (standby->machine) {
        hd_provisioner_retire(provisioner, standby->machine);
    }
    hd_provisioner_discard(provisioner, HD_STRINGS(standby->directory));
    g_free(standby->directory);
}

/* A failure is left for the restore to meet and report. */
static HD_WAITS void load(HdProvisioner *provisioner, HdStandby *standby) {
    HdSnapshot snapshot;
    g_auto(HdOpenSnapshot) open = {0};
    g_auto(HdAdmission) admission = {0};
    if (!hd_snapshot_find(provisioner, standby->snapshot_id.text, &snapshot) ||
        !hd_snapshot_open(provisioner, &snapshot, &open, NULL)) {
        return;
    }
    HdTemplateCache *cache = open.source.cache;
    standby->stamp = stamp_files(&open.source);
    g_autoptr(HdVolume) volume =
        hd_volume_new(cache->template, standby->directory, open.state->layers);
    int64_t bytes = 2 * hd_admission_estimate(cache, open.state, false);
    if (hd_template_cache_bring_near(cache, snapshot.identity_id.text, open.state,
                                     open.directory) &&
        hd_admit(provisioner, bytes, &admission, NULL) &&
        hd_files_link(open.state, open.directory, standby->directory, NULL) &&
        hd_volume_grow(volume, NULL)) {
        standby->top = g_array_index(volume->layers, HdLayer, volume->layers->len - 1);
        standby->machine =
            hd_template_cache_load(cache, snapshot.identity_id.text, open.state, volume, NULL);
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
    *desktop->standby = (HdStandby){
        .snapshot_id = desktop->record.snapshot_id,
        .is_loading = true,
        .directory = g_build_filename(provisioner->pool_directory, hd_id_new("sby").text, NULL),
    };
    hd_provisioner_run_in_background(provisioner, prepare, hd_desktop_ref(desktop));
}

void hd_standby_expect_restores(HdDesktop *desktop) {
    desktop->expects_restores_until_us = hd_deadline_after_ms(EXPECT_RESTORES_S * 1000);
    hd_standby_tend(desktop);
}

void hd_standby_follow_snapshot(HdDesktop *desktop) {
    const HdProvisioner *provisioner = desktop->provisioner;
    if (provisioner->standbys - !!desktop->standby <
        FOR_EACH_POOLED * provisioner->options.pool_size / 2) {
        hd_standby_expect_restores(desktop);
    } else {
        hd_standby_tend(desktop);
    }
}

HD_WAITS void hd_standby_end(HdDesktop *desktop) {
    while (desktop->standby && desktop->standby->is_loading) {
        hd_condition_wait(&desktop->changed, HD_NO_DEADLINE);
    }
    if (desktop->standby && desktop->standby->machine) {
        g_autoptr(HdMachine) machine = g_steal_pointer(&desktop->standby->machine);
        hd_machine_end(machine);
    }
    hd_standby_tend(desktop);
}

HdMachine *hd_standby_take(HdDesktop *desktop, const HdSource *source, HdVolume *volume) {
    HdStandby *standby = desktop->standby;
    if (!standby || !standby->machine || !source->state || source->disk_only ||
        !g_str_equal(standby->snapshot_id.text, source->state->id.text)) {
        return NULL;
    }
    g_autofree char *from = hd_files_path(standby->directory, standby->top.id.text);
    g_autofree char *to = hd_files_path(volume->directory, standby->top.id.text);
    HdMachine *machine = NULL;
    if (!hd_machine_fate(standby->machine) && standby->stamp == stamp_files(source) &&
        rename(from, to) == 0) {
        machine = g_steal_pointer(&standby->machine);
        g_array_append_val(volume->layers, standby->top);
    }
    drop(desktop);
    return machine;
}
