/* Snapshots: saved states that callers keep, in a tree. */
#pragma once

#include "provisioner/provisioner.h"
#include "provisioner/store/tables.h"

typedef struct {
    const char *label;    /* may be NULL */
    bool durable;         /* return only once it would survive a power cut */
    int64_t expires_in_s; /* 0 is never; negative is the service's default */
} HdSnapshotOptions;

/* The guest runs again before this returns, also after a failure. Input must not be under way on
 * the desktop. */
HD_WAITS bool hd_snapshot_take(HdDesktop *desktop, const HdSnapshotOptions *options,
                               HdSnapshot *snapshot, GError **error);

/* Puts the desktop back to `snapshot`, from any state. Its id and screen stay; held keys are
 * released. With `disk_only` it boots from the snapshot's disk, and is still starting on return. On
 * failure the desktop runs on as it was. */
HD_WAITS bool hd_snapshot_restore(HdDesktop *desktop, const HdSnapshot *snapshot, bool disk_only,
                                  GError **error);

/* Harms neither its children nor the desktops that were made from it. */
HD_WAITS bool hd_snapshot_delete(HdProvisioner *provisioner, const HdSnapshot *snapshot,
                                 GError **error);

bool hd_snapshot_find(HdProvisioner *provisioner, const char *id, HdSnapshot *snapshot);

/* {items, next}. `filter.after` is an earlier page's `next`. */
json_t *hd_snapshot_list(HdProvisioner *provisioner, HdSnapshotFilter filter);

json_t *hd_snapshot_to_json(HdProvisioner *provisioner, const HdSnapshot *snapshot);

/* Where its files are. Whatever else is put there goes with it. The caller frees it. */
char *hd_snapshot_directory(HdProvisioner *provisioner, const HdSnapshot *snapshot);
