/* Who is asking. */
#pragma once

#include "identity/identity.h"
#include "identity/permission.h"

#define HD_HOLDER_MAX_BYTES 128

/* A plain value that holds no secret: copy it freely. */
typedef struct {
    HdIdentity identity; /* whose key it is */
    HdId key_id;
    HdPermissions permissions;
    HdPermissions limited;  /* those of them that a login holds only on some identities */
    HdIdentityStore *store; /* that says which; may be NULL if none is limited */

    HdScope scope; /* HD_SCOPE_NONE for a bearer token, and `url` is then all zeroes */
    struct {
        HdId id; /* empty if it was signed offline */
        HdId desktop_id;
        int port;                             /* 0 but for HD_SCOPE_PORT */
        char holder[HD_HOLDER_MAX_BYTES + 1]; /* UTF-8 without control characters; may be empty */
        int64_t revocations; /* how often all the desktop's URLs had been revoked on connecting */
        uint64_t connection; /* tells one URL's sockets apart; 0 until the socket is open */
    } url;
} HdActor;

/* `token` is what follows "Bearer ", or NULL. Fails with HD_ERROR_UNAUTHENTICATED, or with
 * HD_ERROR_FROZEN, and then `actor` still says who it is. */
bool hd_actor_from_token(HdIdentityStore *store, const char *token, int64_t now_ms, HdActor *actor,
                         GError **error);

/* Fails once the actor's key is revoked, expired or narrowed or its URL is revoked: with
 * HD_ERROR_URL_REVOKED if it came by URL, else HD_ERROR_UNAUTHENTICATED. A URL's own expiry does
 * not count. Fails with HD_ERROR_FROZEN while its identity is. At most four look-ups by primary
 * key. */
bool hd_actor_check(HdIdentityStore *store, const HdActor *actor, int64_t now_ms, GError **error);

/* Whether it has the home's token, or is an operator with the permission "admin". */
bool hd_actor_is_admin(const HdActor *actor);

/* {kind, name, key_id}, and for a URL {scope, holder, url_id}. */
json_t *hd_actor_to_json(const HdActor *actor);
