/* A key that the service makes for a process of its own, so that this acts as an identity. */
#pragma once

#include "identity/key.h"

/* `key` gives all but the id. It is made even if the identity has HD_KEYS_MAX. */
bool hd_key_lend(HdIdentityStore *store, HdKey key, HdNewKey *lent, GError **error);

/* Revokes it. An empty `key_id` is no error. */
bool hd_key_take_back(HdIdentityStore *store, HdId identity_id, HdId key_id, GError **error);
