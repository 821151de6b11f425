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
