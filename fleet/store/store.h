/* The fleet's object store: copies of directories, encrypted, with each file held once
 * (docs/internals/fleet/store.md). A store that is down gives HD_ERROR_UNAVAILABLE. Loop thread
 * only. */
#pragma once

#include "fleet/fleet.h"
#include "identity/store.h"

typedef struct HdStore HdStore;

extern const char *const hd_store_migrations[];

/* One that is there already is no error. */
HD_WAITS bool hd_store_create_bucket(HdFleet *fleet, GError **error);

/* Both must outlive it. Without `identities` it moves only what belongs to no identity. It
 * fetches nothing that would leave less than `disk_reserve_bytes` free. */
HdStore *hd_store_new(HdFleet *fleet, HdIdentityStore *identities, int64_t disk_reserve_bytes);
void hd_store_free(HdStore *store);

/* What keeps a copy from being collected. The numbers are stored. */
typedef enum {
    HD_COPY_ITEM,   /* the row of `items` that has its id */
    HD_COPY_BUILD,  /* being a pushed image, or the `base` of another copy */
    HD_COPY_COMMIT, /* the committed image whose state has its id */
} HdCopyKind;

typedef struct {
    const char *id;
    const char *identity_id; /* whose key encrypts it; NULL for the fleet's */
    const char *directory;

    /* The rest is optional. */
    const char *const *names; /* below `directory`; by default its own plain files */
    HdCopyKind kind;
    const char *desktop_id; /* whose data it holds */
    const char *base;       /* the id of the build that it stands on */
    const json_t *hardware; /* that its state needs, for `can_run` */
} HdCopy;

/* Sends the files that the store lacks, and then replaces the copy of that id, whole or not at all.
 * Fails with HD_ERROR_CONFLICT if the files keep changing. */
HD_WAITS bool hd_store_put_directory(HdStore *store, const HdCopy *copy, GError **error);

/* Makes `directory` if need be, and gives it the copy's files, synced. Other files in it stay. A
 * file that a directory in one of the folders `near` already has is hard-linked; that list may be
 * NULL. Without such a copy it fails with HD_ERROR_NOT_FOUND. After any failure, some of the files
 * may be there, each of them whole. */
HD_WAITS bool hd_store_get_directory(HdStore *store, const char *id, const char *directory,
                                     const char *const *near, GError **error);

/* Says whether there is such a copy, and keeps a build for another hour. */
HD_WAITS bool hd_store_touch(HdStore *store, const char *id, bool *exists, GError **error);

/* Both also end uploads. The first removes the copy of this id. The second does so for an array of
 * ids, and also removes every copy of such a desktop's or identity's data. */
HD_WAITS bool hd_store_drop(HdStore *store, const char *id, GError **error);
HD_WAITS bool hd_store_remove(HdStore *store, const json_t *ids, GError **error);

/* Removes the copies that nothing keeps, unless another worker has done so in the last minute. */
HD_WAITS bool hd_store_expire(HdStore *store, GError **error);

/* Deletes the files that no copy has, and their keys. */
HD_WAITS bool hd_store_collect(HdStore *store, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdStore, hd_store_free)
