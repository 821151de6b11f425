/* How a route is defined. Each lives in the file of its subject, and is listed in routes.c. The
 * router signs the caller in, finds what the path names, authorises and records, before any handler
 * runs. */
#pragma once

#include "api/api.h"
#include "api/payload.h"
#include "provisioner/snapshot.h"

#define HD_BODY_MAX_BYTES ((size_t)16 * 1024 * 1024)
#define HD_MAX_LIFETIME_S ((int64_t)100 * 365 * 24 * 60 * 60)

typedef struct HdRoute HdRoute;

/* What api/audit.c knows of a request. */
typedef struct {
    bool is_signed_in;
    bool is_refused; /* by hd_authorize */
    bool has_begun;
    HdId owner_id;
    HdId desktop_id;
    int64_t started_seq;
} HdTrail;

/* One request, on its way through a handler. */
typedef struct {
    HdApi *api;
    HdRequest *request;
    HdActor actor;

    /* What the path names, by the word in braces. */
    HdSession *session;  /* {desktop} */
    HdDesktop *desktop;  /* {desktop} */
    HdSnapshot snapshot; /* {snapshot} */
    HdIdentity identity; /* {identity}, {operator} */
    char *id;            /* {id}, which is the handler's to find */

    json_t *body; /* unless the route reads its own; an empty one counts as {} */
    int status;   /* the route's, which a handler may change */

    const HdRoute *route;
    HdTrail trail;
    HdClaim claim;     /* once it is signed in */
    size_t bulk_bytes; /* of pictures or output, in the reply that a handler gives */
} HdContext;

typedef enum {
    HD_ROUTE_RAW_BODY = 1 << 0,
    /* The target is in the body or the query, so the handler must authorise. */
    HD_ROUTE_AUTHORIZES_ITSELF = 1 << 1,
} HdRouteFlags;

struct HdRoute {
    const char *method;
    const char *path; /* as in "/v1/desktops/{desktop}/exec" */
    HdOperation operation;
    /* Runs as a task. Gives the reply; or NULL, with an error or having replied by itself. */
    json_t *(*handle)(HdContext *context, GError **error);
    const char *const *fields; /* those that the body may have; NULL leaves that to the handler */
    int status;                /* 0 is 200 */
    HdRouteFlags flags;
    size_t max_body_bytes; /* 0 is HD_BODY_MAX_BYTES */
};

#define HD_NO_FIELDS ((const char *const[]){NULL})

/* Ends with NULL; each list in it ends with a route without a method. */
extern const HdRoute *const hd_route_lists[];

bool hd_context_authorize(HdContext *context, HdOperation operation, HdTarget target,
                          GError **error);

/* The same for something that was looked up, whose `owner_id` is NULL if it is missing. That, and
 * another agent's, both give "there is no KIND ID". */
bool hd_context_check_target(HdContext *context, HdOperation operation, HdTarget target,
                             const char *kind, const char *id, GError **error);

/* These find and authorise; the first borrows. */
HdDesktop *hd_context_find_desktop(HdContext *context, const char *id, HdOperation operation,
                                   GError **error);
bool hd_context_find_snapshot(HdContext *context, const char *id, HdOperation operation,
                              HdSnapshot *snapshot, GError **error);
bool hd_context_find_identity(HdContext *context, HdIdentityKind kind, const char *name,
                              HdOperation operation, HdIdentity *identity, GError **error);

/* `?limit=`, 100 by default. */
bool hd_context_page_limit(const HdContext *context, int *limit, GError **error);

/* The identity that a list is narrowed to, by who asks or by `?identity=`; empty for all. */
bool hd_context_list_owner(HdContext *context, HdId *owner, GError **error);

/* Task only. Replies with bytes of this media type, and gives NULL for the handler to return. */
json_t *hd_context_send(HdContext *context, const char *media_type, GBytes *content);

/* Task only. Sends a piece of a download, unless the caller's key has been revoked meanwhile. The
 * reply begins with the first, so that a failure before that is a plain error. `file_name` may be
 * NULL. hd_request_end follows the last. */
bool hd_context_send_piece(HdContext *context, const char *media_type, const char *file_name,
                           const void *piece, size_t size, GError **error);

/* Task only. Ends the sockets that a revocation reaches, and gives the reply once it is durable. */
json_t *hd_context_revoked(HdContext *context, const char *id, GError **error);

/* The reply to a deletion. */
json_t *hd_deleted(const char *id);
