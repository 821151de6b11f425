/* Keeping running guests out of the host's disk reserve, and within their identities' quotas. Past
 * either line, a guest that has lately written much is paused and the others run on. It goes on by
 * itself once there is room. */
#include "provisioner/private.h"

#include "provisioner/limits/admission.h"
#include "provisioner/limits/quota.h"
#include "snapshots/files.h"

#define MIB ((int64_t)1024 * 1024)

/* What a guest may have lately written and still count as a light writer. */
#define ALLOWANCE_BYTES (16 * MIB)

/* The host's line lies this far above the reserve, so that others can still take snapshots. */
#define MARGIN_BYTES (64 * MIB)

/* With less than this free, light writers are paused too, so that the database keeps its room. */
#define LAST_RESERVE_BYTES (256 * MIB)

/* With less than this free, a guest that a full disk paused would only pause again. */
#define FREE_TO_RESUME_BYTES (32 * MIB)

enum {
    FASTEST_BYTES_PER_MS = 2 * 1024 * 1024, /* the room is looked at before this could fill it */
    BUSY_TICK_MS = 20,
    CALM_TICK_MS = 100,
    LONGEST_TICK_MS = 1000,
    FORGET_MS = 30000,
};

/* One of the two limits, as it is now. */
typedef struct {
    HdCause cause;
    int64_t room_bytes;
    int64_t allowance_bytes;
    int64_t resume_bytes;
} Line;

static int64_t measure_growth(HdDesktop *desktop) {
    HdWrites *writes = &desktop->writes;
    const GArray *layers = desktop->volume->layers;
    HdId top = g_array_index(layers, HdLayer, layers->len - 1).id;
    int64_t bytes = hd_files_bytes(desktop->directory, top.text);
    int64_t growth = !*writes->layer_id.text                        ? 0
                     : g_str_equal(writes->layer_id.text, top.text) ? bytes - writes->layer_bytes
                                                                    : bytes;
    *writes = (HdWrites){top, bytes, MAX(writes->recent_bytes + growth, 0)};
    return growth;
}

static Line host_line(HdProvisioner *provisioner) {
    int64_t reserve = provisioner->options.disk_reserve_bytes;
    int64_t free_bytes = hd_free_disk_bytes(provisioner);
    bool is_dire = free_bytes < MIN(reserve / 2, LAST_RESERVE_BYTES);
    int64_t line = reserve + MIN(reserve / 2, MARGIN_BYTES);
    int64_t allowance = CLAMP(reserve / 4, MIB, ALLOWANCE_BYTES);
    return (Line){HD_CAUSE_DISK_FULL, free_bytes - line, is_dire ? MIB : allowance,
                  MAX(FREE_TO_RESUME_BYTES - line, allowance)};
}

static Line quota_line(HdProvisioner *provisioner, const char *identity_id) {
    int64_t quota = hd_quota_get(provisioner, identity_id).disk_bytes;
    int64_t room = quota ? quota - hd_quota_disk_used(provisioner, identity_id) : G_MAXINT64;
    return (Line){HD_CAUSE_DISK_QUOTA, room,
                  room < -HD_QUOTA_DISK_GRACE_BYTES ? 0 : ALLOWANCE_BYTES};
}

static void enforce(HdDesktop *desktop, const Line *line) {
    if (desktop->shortage == line->cause && line->room_bytes > line->resume_bytes) {
        hd_enforce_shortage(desktop, HD_CAUSE_NONE);
    } else if (!desktop->shortage && line->room_bytes < 0 &&
               desktop->writes.recent_bytes > line->allowance_bytes) {
        hd_enforce_shortage(desktop, line->cause);
    }
}

/* Gives how long the next one can wait. */
static int64_t tick(HdProvisioner *provisioner, int64_t elapsed_ms) {
    Line host = host_line(provisioner);
    g_autoptr(GHashTable) quotas = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    int64_t least_room = G_MAXINT64;
    bool is_growing = false;
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        char *owner = desktop->record.identity_id.text;
        if (!desktop->machine) {
            continue;
        }
        if (!g_hash_table_contains(quotas, owner)) {
            Line line = quota_line(provisioner, owner);
            g_hash_table_insert(quotas, owner, g_memdup2(&line, sizeof line));
        }
        const Line *quota = g_hash_table_lookup(quotas, owner);
        is_growing |= measure_growth(desktop) > 0;
        enforce(desktop, quota);
        enforce(desktop, &host);
        int64_t room = MIN(host.room_bytes, quota->room_bytes);
        if (room >= 0) {
            desktop->writes.recent_bytes -= desktop->writes.recent_bytes * elapsed_ms / FORGET_MS;
        }
        least_room = desktop->shortage ? least_room : MIN(least_room, room);
    }
    least_room = MIN(least_room, host.room_bytes); /* a machine may start at any moment */
    return CLAMP(least_room / FASTEST_BYTES_PER_MS, is_growing ? BUSY_TICK_MS : CALM_TICK_MS,
                 LONGEST_TICK_MS);
}

HD_WAITS void hd_disk_watch_run(void *data) {
    HdProvisioner *provisioner = data;
    for (int64_t wait_ms = 0; !provisioner->closing; hd_task_sleep_ms(wait_ms)) {
        wait_ms = tick(provisioner, wait_ms);
    }
}
