/* Keys. Each has a bearer token, stored hashed, and a secret that signs URLs, stored under its
 * identity's data key. A key's id is its `access_key_id`. */
#pragma once

#include "identity/actor.h"

/* Keys of one identity that are neither revoked nor expired. */
#define HD_KEYS_MAX 100
#define HD_KEYS_MAX_ENDED 1000 /* revoked or expired; older ones are forgotten */

/* A plain value. A time of 0 means never. */
typedef struct {
    HdId id; /* key_ */
    HdId identity_id;
    HdId creator_key_id; /* empty for the key in admin.token, and for a login */
    HdPermissions permissions;
    int64_t created_ms;
    int64_t expires_ms;
    int64_t revoked_ms;
} HdKey;

/* Whether single sign-on made it (login.h). */
bool hd_key_is_login(const HdKey *key);

/* A key as it is shown once. */
typedef struct {
    HdKey key;
    char token[48];
    char secret_access_key[44];
} HdNewKey;

typedef struct {
    HdPermissions permissions; /* 0: those of the default six that the creator holds */
    int64_t expires_ms;        /* 0: when the creator's key does */
} HdKeyOptions;

/* Adds a key to an identity. It may neither hold more than the creator's key nor outlast it:
 * HD_ERROR_FORBIDDEN. A login makes no key for its own operator; the keys that an admin's login
 * makes for others may outlast it. */
bool hd_key_create(HdIdentityStore *store, const HdActor *creator, const HdIdentity *identity,
                   HdKeyOptions options, int64_t now_ms, HdNewKey *created, GError **error);

/* Makes an agent or an operator together with its first key, or neither. */
bool hd_key_enrol(HdIdentityStore *store, const HdActor *creator, HdIdentityKind kind,
                  const char *name, HdKeyOptions options, int64_t now_ms, HdIdentity *identity,
                  HdNewKey *created, GError **error);

/* Whether a live key of this operator holds the admin's role. */
bool hd_key_any_is_admin(HdIdentityStore *store, const char *identity_id, int64_t now_ms);

/* Both give false if there is no such key. */
bool hd_key_get(HdIdentityStore *store, const char *key_id, HdKey *key);
bool hd_key_owner(HdIdentityStore *store, const char *key_id, HdIdentity *owner);

/* HD_ERROR_NOT_FOUND unless the identity has that key. A key cannot revoke one that holds more
 * than it does, and only the home's token revokes itself. Revoking twice is no error. */
bool hd_key_revoke(HdIdentityStore *store, const HdActor *actor, const HdIdentity *identity,
                   const char *key_id, int64_t now_ms, GError **error);

/* Replaces a key by a new one, which has its permissions and expiry where `options` has none. The
 * old one is revoked, or works on for `overlap_ms` at most. Fails as creating and revoking do. */
bool hd_key_rotate(HdIdentityStore *store, const HdActor *actor, const HdIdentity *identity,
                   const char *key_id, HdKeyOptions options, int64_t overlap_ms, int64_t now_ms,
                   HdNewKey *created, GError **error);

/* Takes permissions or time from a key, where `options` has any; it can give neither. Gives the key
 * as an item of the list. Run hd_actor_check on the open sockets afterwards. */
json_t *hd_key_narrow(HdIdentityStore *store, const HdActor *actor, const HdIdentity *identity,
                      const char *key_id, HdKeyOptions options, int64_t now_ms, GError **error);

/* {items, next}, oldest first, paged like hd_identity_list. An item is
 * {access_key_id, permissions, created_at, created_by, expires_at, revoked_at, is_session}. */
json_t *hd_key_list(HdIdentityStore *store, const HdIdentity *identity, int limit,
                    const char *cursor);

/* An item as above, with {id, kind, name} of the identity and {token, secret_access_key}. */
json_t *hd_new_key_to_json(const HdNewKey *created, const HdIdentity *identity);
