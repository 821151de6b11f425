/* Encryption at rest. The master key wraps each identity's data key, which lies only in that
 * identity's directory: once that file is gone, nothing sealed for the identity can be read. The
 * data key wraps a key for each of its desktops, so that one of them can be erased alone. */
#pragma once

#include "common/cipher_key.h"
#include "common/id.h"
#include "identity/store.h"

const HdCipherKey *hd_vault_master_key(const HdIdentityStore *store);

/* The identity's directory must exist. */
bool hd_vault_create_data_key(HdIdentityStore *store, const char *identity_id, GError **error);
bool hd_vault_destroy_data_key(HdIdentityStore *store, const char *identity_id, GError **error);
bool hd_vault_load_data_key(HdIdentityStore *store, const char *identity_id, HdCipherKey *key,
                            GError **error);

/* The same without a store. */
bool hd_vault_read_data_key(const char *home, const HdCipherKey *master_key,
                            const char *identity_id, HdCipherKey *key, GError **error);

bool hd_vault_migrate(HdDatabase *database, GError **error);

/* A desktop's key outlives the desktop, until that is erased. The second makes it if need be. Both
 * fail with HD_ERROR_NOT_FOUND after erasure. */
bool hd_vault_load_desktop_key(HdIdentityStore *store, const char *desktop_id, HdCipherKey *key,
                               GError **error);
bool hd_vault_ensure_desktop_key(HdIdentityStore *store, const char *identity_id,
                                 const char *desktop_id, HdCipherKey *key, GError **error);

/* The identity whose key wraps the desktop's; empty if there is none. */
HdId hd_vault_desktop_owner(HdIdentityStore *store, const char *desktop_id);

/* Deletes a desktop's key, or those of all an identity's desktops, and marks the id as erased for
 * ever. An identity's own key goes with hd_identity_remove. */
bool hd_vault_destroy(HdIdentityStore *store, const char *id, GError **error);
bool hd_vault_is_destroyed(HdIdentityStore *store, const char *id);

/* Any thread. The result is a version byte, a nonce and XChaCha20-Poly1305's output. `context`
 * says what the data is, and opening needs the same, so that sealed values cannot be swapped. */
GBytes *hd_vault_seal(const HdCipherKey *key, const char *context, const void *data, size_t size);

/* Any thread. A NUL follows the result, which is wiped when it is freed. */
GBytes *hd_vault_open(const HdCipherKey *key, const char *context, GBytes *sealed, GError **error);

/* The same for a sealed key. */
bool hd_vault_open_key(const HdCipherKey *key, const char *context, GBytes *sealed,
                       HdCipherKey *opened, GError **error);
