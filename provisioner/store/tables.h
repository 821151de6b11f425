/* This folder's tables, and all its SQL. */
#pragma once

#include "common/database.h"
#include "provisioner/store/record.h"

bool hd_tables_migrate(HdDatabase *database, GError **error);

/* `layers` is an array of HdLayer. */
bool hd_tables_put_desktop(HdDatabase *database, const HdDesktopRecord *record,
                           const GArray *layers, GError **error);
bool hd_tables_remove_desktop(HdDatabase *database, const char *id, GError **error);

/* Its record as it is stored, or NULL. */
json_t *hd_tables_get_desktop(HdDatabase *database, const char *id);

/* The identity whose desktop, snapshot or committed image's state has this id; empty for none. */
HdId hd_tables_owner(HdDatabase *database, const char *id);

typedef bool (*HdDesktopRow)(const HdDesktopRecord *record, GArray *layers, void *data,
                             GError **error);

/* Oldest first. `row` must not wait. */
bool hd_tables_each_desktop(HdDatabase *database, HdDesktopRow row, void *data, GError **error);

bool hd_tables_add_snapshot(HdDatabase *database, const HdSnapshot *snapshot, GError **error);
bool hd_tables_get_snapshot(HdDatabase *database, const char *id, HdSnapshot *snapshot);

/* Its children, and the desktops that are at it, become its parent's. */
bool hd_tables_remove_snapshot(HdDatabase *database, const HdSnapshot *snapshot, GError **error);

/* Each field that is not NULL narrows the list. */
typedef struct {
    const char *identity_id;
    const char *desktop_id;
    int64_t after; /* a position from an earlier list */
    int limit;
    const char *visible_ids; /* from hd_actor_visible_ids */
    const char *label;
} HdSnapshotFilter;

/* These give an array of HdSnapshot, oldest first. `last` gets the position of its last. */
GArray *hd_tables_list_snapshots(HdDatabase *database, const HdSnapshotFilter *filter,
                                 int64_t *last);
GArray *hd_tables_expired_snapshots(HdDatabase *database, int64_t now_ms);

/* The desktop's snapshots without a label, but for the newest `keep`. */
GArray *hd_tables_surplus_snapshots(HdDatabase *database, const char *desktop_id, int64_t keep);

/* Leaves `quota` alone if the identity has none of its own. */
void hd_tables_get_quota(HdDatabase *database, const char *identity_id, HdQuota *quota);
bool hd_tables_put_quota(HdDatabase *database, const char *identity_id, const HdQuota *quota,
                         GError **error);

/* Fills in `snapshots` and `snapshot_bytes`. */
void hd_tables_count_snapshots(HdDatabase *database, const char *identity_id, HdQuota *used);
void hd_tables_count_all_snapshots(HdDatabase *database, HdQuota *used);
