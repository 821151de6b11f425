/* A home's identities, keys and URLs. Unless its header says otherwise, all in this folder runs on
 * the loop thread and never waits. Call hd_database_sync before acknowledging a new key or a
 * revocation. */
#pragma once

#include "common/database.h"
#include "common/id.h"

typedef struct HdIdentityStore HdIdentityStore;

/* `home` must exist, and `database` must outlive the store. The first start writes `master.key`
 * and `admin.token`. If `admin.token` is missing or no longer valid, all of the admin's keys are
 * revoked and a new token is written. */
HdIdentityStore *hd_identity_store_open(HdDatabase *database, const char *home, int64_t now_ms,
                                        GError **error);

/* The same, with the master key from the file `outside` unless that is NULL. */
HdIdentityStore *hd_identity_store_open_with(HdDatabase *database, const char *home,
                                             const char *outside, int64_t now_ms, GError **error);
void hd_identity_store_free(HdIdentityStore *store);

HdId hd_identity_store_admin_id(const HdIdentityStore *store);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdIdentityStore, hd_identity_store_free)
