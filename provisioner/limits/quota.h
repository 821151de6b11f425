/* How much one identity may keep. Each amount of bytes may be 0, for no limit. */
#pragma once

#include "provisioner/desktop.h"

#define HD_QUOTA_DEFAULT ((HdQuota){.desktops = 100, .snapshots = 10000})

/* Snapshots and desktops share files by hard links, of which ext4 allows 65,000 to one file. */
#define HD_QUOTA_MAX_DESKTOPS 10000
#define HD_QUOTA_MAX_SNAPSHOTS 50000

/* How far past its quota of disk an identity may resume a desktop, in order to delete files. */
#define HD_QUOTA_DISK_GRACE_BYTES ((int64_t)128 * 1024 * 1024)

HdQuota hd_quota_get(HdProvisioner *provisioner, const char *identity_id);
HdQuota hd_quota_used(HdProvisioner *provisioner, const char *identity_id);
int64_t hd_quota_disk_used(HdProvisioner *provisioner, const char *identity_id);
HD_WAITS bool hd_quota_set(HdProvisioner *provisioner, const char *identity_id,
                           const HdQuota *quota, GError **error);

/* Each fails with HD_ERROR_QUOTA_EXCEEDED. A snapshot's size is known only afterwards, so the one
 * that crosses that limit is still taken. */
bool hd_quota_allow_desktops(HdProvisioner *provisioner, const char *identity_id, int64_t more,
                             GError **error);
bool hd_quota_allow_snapshot(HdProvisioner *provisioner, const char *identity_id, GError **error);
bool hd_quota_allow_memory(HdProvisioner *provisioner, const char *identity_id, int64_t bytes,
                           GError **error);
bool hd_quota_allow_disk(HdProvisioner *provisioner, const char *identity_id, int64_t grace_bytes,
                         GError **error);

/* Room in an identity's quota, and a name, for desktops that are about to be made. */
typedef struct {
    const char *identity_id;
    const char *name; /* NULL for forks */
    int64_t count;
    HdId id;
    HdProvisioner *provisioner; /* set while it is to be released */
} HdReservation;

/* How quotas and names are shared with other hosts. */
typedef struct {
    /* Sets the id, and reserves unless the desktops that are `used` on all hosts leave no room. It
     * may wait, and fails if the name is another host's. */
    bool (*reserve)(void *data, HdReservation *reservation, int64_t limit, int64_t *used,
                    GError **error);
    void (*release)(void *data, const HdReservation *reservation);
    HdQuota (*used_elsewhere)(void *data, const char *identity_id);
    void *data;
} HdSharedQuota;

/* From then on, all of the above counts what is used elsewhere too. */
void hd_quota_share(HdProvisioner *provisioner, const HdSharedQuota *shared);

/* Does nothing unless quotas are shared. Clear the reservation after a failure too. */
HD_WAITS bool hd_quota_reserve(HdProvisioner *provisioner, HdReservation *reservation,
                               GError **error);
void hd_reservation_clear(HdReservation *reservation);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdReservation, hd_reservation_clear)
