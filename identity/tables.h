/* The tables of identities, keys and URLs. A getter gives false if there is no such row. */
#pragma once

#include "identity/key.h"

bool hd_identity_tables_migrate(HdDatabase *database, GError **error);

bool hd_identity_tables_add_identity(HdDatabase *database, const HdIdentity *identity,
                                     GError **error);
bool hd_identity_tables_get_identity(HdDatabase *database, const char *id, HdIdentity *identity);
bool hd_identity_tables_find_identity(HdDatabase *database, const char *name, HdIdentity *identity);

/* Its keys and their URLs go with it. */
bool hd_identity_tables_remove_identity(HdDatabase *database, const char *id, GError **error);

/* An array of HdIdentity. */
GArray *hd_identity_tables_list_identities(HdDatabase *database, HdIdentityKind kind,
                                           const char *after_name, int limit);

bool hd_identity_tables_add_key(HdDatabase *database, const HdKey *key, const char *token_hash,
                                GBytes *sealed_secret, GError **error);
bool hd_identity_tables_get_key(HdDatabase *database, const char *id, HdKey *key);
bool hd_identity_tables_find_key(HdDatabase *database, const char *token_hash, HdKey *key);

/* Empty if there is no such key. */
GBytes *hd_identity_tables_get_sealed_secret(HdDatabase *database, const char *key_id);

/* Keeps the `kept` newest of those that are revoked or expired. */
bool hd_identity_tables_sweep_keys(HdDatabase *database, const char *identity_id, int64_t now_ms,
                                   int64_t kept, GError **error);
int64_t hd_identity_tables_count_live_keys(HdDatabase *database, const char *identity_id,
                                           int64_t now_ms);
bool hd_identity_tables_has_live_key(HdDatabase *database, const char *identity_id,
                                     HdPermission permission, int64_t now_ms);

/* An array of HdKey. */
GArray *hd_identity_tables_list_keys(HdDatabase *database, const char *identity_id,
                                     const char *after_id, int limit);

/* Stores its permissions, expiry and revocation. */
bool hd_identity_tables_update_key(HdDatabase *database, const HdKey *key, GError **error);

/* A `key_id` of NULL is all of the identity's. */
bool hd_identity_tables_revoke_keys(HdDatabase *database, const char *identity_id,
                                    const char *key_id, int64_t now_ms, GError **error);

typedef struct {
    HdId id;
    HdId desktop_id;
    HdId key_id;
    int64_t expires_ms;
    bool revoked;

    /* Zeroes for one that was signed offline, or issued by an earlier release. */
    HdScope scope;
    int port;
    char holder[HD_HOLDER_MAX_BYTES + 1];
    int64_t created_ms;
} HdUrlRecord;

bool hd_identity_tables_add_url(HdDatabase *database, const HdUrlRecord *url, GError **error);
bool hd_identity_tables_get_url(HdDatabase *database, const char *id, HdUrlRecord *url);
int64_t hd_identity_tables_count_live_urls(HdDatabase *database, const char *desktop_id,
                                           const char *key_id, int64_t now_ms);
bool hd_identity_tables_revoke_url(HdDatabase *database, const char *id, GError **error);
bool hd_identity_tables_sweep_urls(HdDatabase *database, int64_t expired_before_ms, GError **error);

/* How often all of a desktop's URLs have been revoked, and when last. Zeroes if never. */
typedef struct {
    int64_t count;
    int64_t last_ms;
} HdRevocations;

HdRevocations hd_identity_tables_get_revocations(HdDatabase *database, const char *desktop_id);
bool hd_identity_tables_revoke_desktop_urls(HdDatabase *database, const char *desktop_id,
                                            int64_t now_ms, GError **error);
bool hd_identity_tables_remove_desktop_urls(HdDatabase *database, const char *desktop_id,
                                            GError **error);
