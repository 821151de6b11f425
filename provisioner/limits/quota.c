#include "provisioner/limits/quota.h"

#include "provisioner/limits/admission.h"
#include "provisioner/private.h"
#include "provisioner/store/commit_table.h"
#include "provisioner/store/tables.h"
#include "snapshots/files.h"

HdQuota hd_quota_get(HdProvisioner *provisioner, const char *identity_id) {
    HdQuota quota = HD_QUOTA_DEFAULT;
    hd_tables_get_quota(provisioner->database, identity_id, &quota);
    return quota;
}

void hd_quota_share(HdProvisioner *provisioner, const HdSharedQuota *shared) {
    provisioner->shared_quota = shared;
}

static HdQuota used_elsewhere(const HdProvisioner *provisioner, const char *identity_id) {
    const HdSharedQuota *shared = provisioner->shared_quota;
    return shared ? shared->used_elsewhere(shared->data, identity_id) : (HdQuota){0};
}

/* Other hosts' desktops are left to hd_quota_reserve, which knows their number exactly. */
static HdQuota count(HdProvisioner *provisioner, const char *identity_id) {
    HdQuota used = {0}, elsewhere = used_elsewhere(provisioner, identity_id);
    hd_tables_count_snapshots(provisioner->database, identity_id, &used);
    hd_commit_table_count(provisioner->database, identity_id, &used);
    used.snapshots += elsewhere.snapshots;
    used.snapshot_bytes += elsewhere.snapshot_bytes;
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        const HdDesktop *desktop = provisioner->desktops->pdata[i];
        used.desktops += g_str_equal(desktop->record.identity_id.text, identity_id);
    }
    return used;
}

/* Forks share frozen layers, and each of those counts once. */
int64_t hd_quota_disk_used(HdProvisioner *provisioner, const char *identity_id) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t bytes = used_elsewhere(provisioner, identity_id).disk_bytes;
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        const HdDesktop *desktop = provisioner->desktops->pdata[i];
        const GArray *layers = desktop->volume->layers;
        bool is_owned = g_str_equal(desktop->record.identity_id.text, identity_id);
        for (guint j = 0; is_owned && j < layers->len; j++) {
            char *id = g_array_index(layers, HdLayer, j).id.text;
            bytes += g_hash_table_add(seen, id) ? hd_files_bytes(desktop->directory, id) : 0;
        }
    }
    return bytes;
}

static int64_t memory_used(HdProvisioner *provisioner, const char *identity_id) {
    int64_t bytes = used_elsewhere(provisioner, identity_id).memory_bytes;
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        const HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (g_str_equal(desktop->record.identity_id.text, identity_id)) {
            bytes += hd_memory_expected_of(desktop);
        }
    }
    return bytes;
}

HdQuota hd_quota_used(HdProvisioner *provisioner, const char *identity_id) {
    HdQuota used = count(provisioner, identity_id);
    used.desktops += used_elsewhere(provisioner, identity_id).desktops;
    used.disk_bytes = hd_quota_disk_used(provisioner, identity_id);
    used.memory_bytes = memory_used(provisioner, identity_id);
    return used;
}

HD_WAITS bool hd_quota_set(HdProvisioner *provisioner, const char *identity_id,
                           const HdQuota *quota, GError **error) {
    return hd_tables_put_quota(provisioner->database, identity_id, quota, error) &&
           hd_database_sync(provisioner->database, error);
}

static bool allow(int64_t used, int64_t more, int64_t limit, const char *what, GError **error) {
    return used + more <= limit ||
           hd_fail(
               error, HD_ERROR_QUOTA_EXCEEDED,
               "the identity has %lld %s, and its quota is %lld: delete some, or have the admin "
               "raise it with `hotdesk identity quota`",
               (long long)used, what, (long long)limit);
}

bool hd_quota_allow_desktops(HdProvisioner *provisioner, const char *identity_id, int64_t more,
                             GError **error) {
    return allow(count(provisioner, identity_id).desktops, more,
                 hd_quota_get(provisioner, identity_id).desktops, "desktops", error) &&
           hd_quota_allow_disk(provisioner, identity_id, 0, error);
}

HD_WAITS bool hd_quota_reserve(HdProvisioner *provisioner, HdReservation *reservation,
                               GError **error) {
    const HdSharedQuota *shared = provisioner->shared_quota;
    if (!shared) {
        return true;
    }
    int64_t used = 0, limit = hd_quota_get(provisioner, reservation->identity_id).desktops;
    reservation->provisioner = provisioner;
    return shared->reserve(shared->data, reservation, limit, &used, error) &&
           allow(used, reservation->count, limit, "desktops", error);
}

void hd_reservation_clear(HdReservation *reservation) {
    if (reservation->provisioner) {
        const HdSharedQuota *shared = g_steal_pointer(&reservation->provisioner)->shared_quota;
        shared->release(shared->data, reservation);
    }
}

bool hd_quota_allow_snapshot(HdProvisioner *provisioner, const char *identity_id, GError **error) {
    HdQuota used = count(provisioner, identity_id), quota = hd_quota_get(provisioner, identity_id);
    return allow(used.snapshots, 1, quota.snapshots, "snapshots", error) &&
           (!quota.snapshot_bytes ||
            allow(used.snapshot_bytes, 1, quota.snapshot_bytes, "bytes of snapshots", error));
}

bool hd_quota_allow_memory(HdProvisioner *provisioner, const char *identity_id, int64_t bytes,
                           GError **error) {
    int64_t quota = hd_quota_get(provisioner, identity_id).memory_bytes;
    int64_t used = quota ? memory_used(provisioner, identity_id) : 0;
    return !quota || used + bytes <= quota ||
           hd_fail(
               error, HD_ERROR_QUOTA_EXCEEDED,
               "this needs about %lld MiB of memory, the identity's desktops hold %lld MiB, and "
               "its quota is %lld MiB: suspend one, or have the admin raise it with `hotdesk "
               "identity quota`",
               (long long)(bytes >> 20), (long long)(used >> 20), (long long)(quota >> 20));
}

bool hd_quota_allow_disk(HdProvisioner *provisioner, const char *identity_id, int64_t grace_bytes,
                         GError **error) {
    int64_t quota = hd_quota_get(provisioner, identity_id).disk_bytes;
    return !quota || allow(hd_quota_disk_used(provisioner, identity_id), 1 - grace_bytes, quota,
                           "bytes on its desktops' disks", error);
}
