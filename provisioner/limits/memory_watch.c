/* Keeping running guests within --memory-limit, and within their identities' quotas. Admission only
 * estimates, and a guest can then grow to its full size. Past a limit, the desktop that holds the
 * most is suspended, which frees its memory and loses nothing. */
#include "provisioner/private.h"

#include "desktop/host/host_memory.h"
#include "provisioner/limits/admission.h"
#include "provisioner/limits/quota.h"

enum {
    FASTEST_BYTES_PER_MS = 2 * 1024 * 1024, /* the room is looked at before this could fill it */
    SHORTEST_TICK_MS = 200,
    LONGEST_TICK_MS = 1000,
};

/* What one identity's desktops hold. */
typedef struct {
    int64_t quota_bytes;
    int64_t bytes;
    HdDesktop *largest;
    int64_t largest_bytes;
    HdDesktop *leaving; /* one that is paused for want of memory, and not suspended yet */
} Holding;

static GHashTable *measure(HdProvisioner *provisioner) {
    GHashTable *holdings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        char *owner = desktop->record.identity_id.text;
        Holding *holding = g_hash_table_lookup(holdings, owner);
        if (!desktop->machine) {
            continue;
        }
        if (!holding) {
            holding = g_new0(Holding, 1);
            holding->quota_bytes = hd_quota_get(provisioner, owner).memory_bytes;
            g_hash_table_insert(holdings, owner, holding);
        }
        bool is_limited = holding->quota_bytes || provisioner->options.memory_limit_bytes;
        int64_t bytes = is_limited ? hd_memory_held_by(desktop) : 0;
        holding->bytes += bytes;
        if (desktop->shortage == HD_CAUSE_MEMORY_LIMIT ||
            desktop->shortage == HD_CAUSE_MEMORY_QUOTA) {
            holding->leaving = desktop;
        } else if (!desktop->shortage && bytes > holding->largest_bytes) {
            holding->largest = desktop;
            holding->largest_bytes = bytes;
        }
    }
    return holdings;
}

/* One that boots, or that cannot be saved, stays paused until there is room. */
static void let_go_if_room(const Holding *holding, HdCause cause, int64_t room_bytes) {
    if (holding->leaving && holding->leaving->shortage == cause && room_bytes > 0) {
        hd_enforce_shortage(holding->leaving, HD_CAUSE_NONE);
    }
}

/* What `leaving` holds is about to be freed, so nobody else need go for it. */
static int64_t leaving_bytes(const Holding *holding) {
    return holding->leaving ? hd_memory_held_by(holding->leaving) : 0;
}

static int64_t enforce_quota(Holding *holding) {
    int64_t room = holding->quota_bytes ? holding->quota_bytes - holding->bytes : G_MAXINT64;
    let_go_if_room(holding, HD_CAUSE_MEMORY_QUOTA, room);
    if (room < 0 && room + leaving_bytes(holding) < 0 && holding->largest) {
        hd_enforce_shortage(holding->largest, HD_CAUSE_MEMORY_QUOTA);
        holding->leaving = g_steal_pointer(&holding->largest);
    }
    return room;
}

/* A desktop that holds no more than it was admitted with is never the one to go. */
static int64_t enforce_limit(HdProvisioner *provisioner, const GList *holdings) {
    int64_t room = provisioner->options.memory_limit_bytes - hd_memory_held_by_bases(provisioner);
    int64_t leaving = 0;
    const Holding *heaviest = NULL;
    for (const GList *item = holdings; item; item = item->next) {
        const Holding *holding = item->data;
        room -= holding->bytes;
        leaving += leaving_bytes(holding);
        if (holding->largest && holding->largest_bytes > HD_MACHINE_BYTES &&
            (!heaviest || holding->bytes > heaviest->bytes)) {
            heaviest = holding;
        }
    }
    for (const GList *item = holdings; item; item = item->next) {
        let_go_if_room(item->data, HD_CAUSE_MEMORY_LIMIT, room);
    }
    if (room + leaving < 0 && heaviest) {
        hd_enforce_shortage(heaviest->largest, HD_CAUSE_MEMORY_LIMIT);
    }
    return room;
}

static int64_t tick(HdProvisioner *provisioner) {
    g_autoptr(GHashTable) by_identity = measure(provisioner);
    g_autoptr(GList) holdings = g_hash_table_get_values(by_identity);
    int64_t least_room = G_MAXINT64;
    for (const GList *item = holdings; item; item = item->next) {
        int64_t room = enforce_quota(item->data);
        least_room = MIN(least_room, room);
    }
    if (provisioner->options.memory_limit_bytes) {
        int64_t room = enforce_limit(provisioner, holdings);
        least_room = MIN(least_room, room);
    }
    return CLAMP(least_room / FASTEST_BYTES_PER_MS, SHORTEST_TICK_MS, LONGEST_TICK_MS);
}

HD_WAITS void hd_memory_watch_run(void *data) {
    HdProvisioner *provisioner = data;
    while (!provisioner->closing) {
        hd_task_sleep_ms(tick(provisioner));
    }
}
