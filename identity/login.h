/* Logins: what single sign-on gives a person. A login is a short-lived key of an operator, whose
 * permissions may each be limited to some identities. The API calls it a session. */
#pragma once

#include "identity/key.h"

#define HD_GRANT_EVERYONE "*"

/* Permissions on the agents whose names match a pattern, in which "*" is any text. */
typedef struct {
    const char *pattern;
    HdPermissions permissions;
} HdGrant;

/* All of it is borrowed. */
typedef struct {
    const char *issuer;
    const char *subject;  /* with the issuer, it says who the person is */
    const char *name;     /* of the operator that a first login makes */
    const GArray *grants; /* of HdGrant; at least one */
    int64_t expires_ms;
} HdLogin;

bool hd_login_migrate(HdDatabase *database, GError **error);

/* A name that another identity has is HD_ERROR_FORBIDDEN: nobody becomes an existing operator by
 * choosing a name at the provider. */
bool hd_login_create(HdIdentityStore *store, const HdLogin *login, int64_t now_ms,
                     HdNewKey *created, GError **error);

/* Completes an actor who has this key, or a URL that it signed. */
void hd_login_limit_actor(HdIdentityStore *store, const HdKey *key, HdActor *actor);

/* The rest is for an actor whose key is a login. */

/* What the grants give on one agent; nothing on any other identity. */
HdPermissions hd_login_permissions_on(const HdActor *actor, const char *identity_id);

/* A JSON array of the ids of the agents on which they give `permission`. The caller frees it. */
char *hd_login_identity_ids(const HdActor *actor, HdPermission permission);

/* [{identities, permissions}], one for each pattern. */
json_t *hd_login_grants_to_json(const HdActor *actor);
