/* What differs in a home that shares its identities with the other workers of a fleet. */
#pragma once

#include "common/cipher_key.h"
#include "identity/store.h"

#define HD_ADMIN_NAME "admin"

/* A home shares its identities if its database has the tables of this component when the store is
 * opened. It then needs no `admin.token`, and never replaces the admin's key by itself. */
#define HD_IDENTITY_SHARED_COMPONENT "records"
bool hd_identity_store_is_shared(const HdIdentityStore *store);

/* Revokes the admin's keys, and writes a new token to `admin.token`. */
bool hd_identity_store_renew_admin(HdIdentityStore *store, int64_t now_ms, GError **error);

/* An identity's data key as it is stored, encrypted with the master key. Importing makes the
 * identity's directory, and leaves a key that is there already. */
GBytes *hd_vault_export_data_key(const char *home, const char *identity_id, GError **error);
bool hd_vault_import_data_key(const char *home, const char *identity_id, const void *sealed,
                              size_t size, GError **error);
