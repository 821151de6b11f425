/* Where a home's master key comes from (docs/guides/master-key.md). The home's `master.key` holds
 * either the key or, if that is kept outside, its fingerprint. `outside` is the path of a file with
 * the key, or NULL. These block. */
#pragma once

#include "common/cipher_key.h"

/* Reads a key's file: a copy of a home's `master.key`, or 64 hexadecimal digits. */
bool hd_master_key_read(const char *path, HdCipherKey *key, GError **error);

/* Writes nothing. Fails with HD_ERROR_DAMAGED if the key is missing, or is not this home's. A home
 * that has neither a key nor anything encrypted takes any from outside. */
bool hd_master_key_load(const char *home, const char *outside, HdCipherKey *key, GError **error);

/* The same for a service's start: makes a key for a new home that is given none, and notes the
 * fingerprint of one from outside. `is_first` says that the database is new too. */
bool hd_master_key_open(const char *home, const char *outside, bool is_first, HdCipherKey *key,
                        GError **error);

/* Whether the home has neither a key nor anything encrypted. */
bool hd_master_key_is_unset(const char *home);

/* The fingerprint that the home has in its key's place, or NULL. The caller frees it. */
char *hd_master_key_awaited(const char *home);
