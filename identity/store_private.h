/* What the files of this folder share. */
#pragma once

#include "identity/key.h"
#include "identity/vault.h"

struct HdIdentityStore {
    HdDatabase *database;
    char *home;
    HdCipherKey master_key;
    HdId admin_id;
    bool is_shared;  /* with a fleet */
    json_t *charges; /* as charges.h gives them */
};

/* Does nothing unless the store is shared. */
void hd_limits_note_charge(HdIdentityStore *store, const char *identity_id, int64_t period_start_ms,
                           int64_t used_ms, int64_t owed_us);

/* Adds a key without asking who wants it. `key` gives all but the id. */
bool hd_key_add(HdIdentityStore *store, HdKey key, HdNewKey *created, GError **error);

/* The same for one of the HD_KEYS_MAX that an identity may have. */
bool hd_key_add_within_limit(HdIdentityStore *store, const HdIdentity *identity, HdKey key,
                             HdNewKey *created, GError **error);

bool hd_key_find_by_token(HdIdentityStore *store, const char *token, HdKey *key);

/* Fails with `code` if the key is revoked or expired. */
bool hd_key_check(const HdKey *key, int64_t now_ms, HdErrorCode code, GError **error);

/* The key's secret_access_key, as text that ends with a NUL. */
GBytes *hd_key_secret(HdIdentityStore *store, const HdKey *key, GError **error);
