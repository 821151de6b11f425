/* Pre-signed URLs: issuing, verifying and revoking. docs/guides/access.md gives the rules. */
#pragma once

#include "identity/actor.h"
#include "identity/sigv4.h"

#define HD_URL_DEFAULT_EXPIRES_S 900
#define HD_URL_MAX_EXPIRES_S 604800
#define HD_URL_MAX_AHEAD_S 300 /* how far a signer's clock may run ahead of ours */
#define HD_URL_MAX_PAIRS 32
#define HD_URLS_MAX 10000 /* of one key for one desktop, neither expired nor revoked */

typedef struct {
    const char *desktop_id;
    HdScope scope;
    int64_t expires_in_s;
    const char *holder; /* may be NULL; `assist` then names the signer */
    const char *host;   /* as clients will send it, with the port unless it is the default */
    const char *prefix; /* what stands before /v1 in the public path, or NULL */
    int port;           /* with HD_SCOPE_PORT, and 0 otherwise */
} HdUrlOptions;

/* A URL is SCHEME://HOST + PREFIX + /v1/desktops/ID/ws + ? + ws_query, and likewise for vnc.
 * With HD_SCOPE_PORT, the path ends in /port, and a token takes the place of `vnc_query`. */
typedef struct {
    HdId id;
    int64_t expires_ms;
    char *ws_query;
    char *vnc_query;
    char *token;
} HdIssuedUrl;

/* Signs with the actor's key, which must hold all that the scope grants. Authorise
 * HD_OPERATION_URL_ISSUE first. Also sweeps away the records of long-expired URLs. */
HdIssuedUrl *hd_url_issue(HdIdentityStore *store, const HdActor *actor, const HdUrlOptions *options,
                          int64_t now_ms, GError **error);
void hd_issued_url_free(HdIssuedUrl *url);

typedef struct {
    const char *desktop_id; /* the one that the path names */
    const char *host;       /* as signed, give or take :80 or :443 */
    const char *path;       /* as signed, with any public prefix */
    const HdQueryPair *pairs;
    size_t pair_count;
} HdUrlRequest;

/* Says who signed the URL and what it grants; every refusal has status 403. It knows nothing of
 * the desktop's owner, so authorise HD_OPERATION_CONNECT next. */
bool hd_url_verify(HdIdentityStore *store, const HdUrlRequest *request, int64_t now_ms,
                   HdActor *actor, GError **error);

/* The same for an issued URL's `token`, which is short enough to stand in a path. Fills in
 * `desktop_id` as soon as that is known. */
bool hd_url_verify_token(HdIdentityStore *store, const char *token, const char *host,
                         int64_t now_ms, HdId *desktop_id, HdActor *actor, GError **error);

/* The desktop that an issued URL is for, or HD_ERROR_NOT_FOUND. */
bool hd_url_find(HdIdentityStore *store, const char *url_id, HdId *desktop_id, GError **error);

/* Revoking twice is no error. After either, run hd_actor_check on the open sockets. */
bool hd_url_revoke(HdIdentityStore *store, const char *url_id, GError **error);
bool hd_url_revoke_all(HdIdentityStore *store, const char *desktop_id, int64_t now_ms,
                       GError **error);

/* Drops all that is stored about a deleted desktop's URLs. */
bool hd_url_forget_desktop(HdIdentityStore *store, const char *desktop_id, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdIssuedUrl, hd_issued_url_free)
