/* How a route is described. The description stands below its handler, and from it the router signs
 * the caller in, finds what the path names, authorises, records and checks the body's fields, in
 * that order, before the handler runs. The OpenAPI file is made from it too. */
#pragma once

#include "api/api.h"
#include "api/payload.h"
#include "audit/audit.h"
#include "common/parameter.h"
#include "provisioner/saving/snapshot.h"

#define HD_BODY_MAX_BYTES ((size_t)16 * 1024 * 1024)
#define HD_MAX_LIFETIME_S ((int64_t)100 * 365 * 24 * 60 * 60)

/* A list that is narrowed by `?identity=` asks for this too. */
#define HD_OPERATION_IDENTITY_GET HD_OPERATION("identity.get", NOTHING, ANYONE)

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
struct HdContext {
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
    bool is_authorized;
    HdTrail trail;
    HdClaim claim;     /* once it is signed in */
    size_t bulk_bytes; /* of pictures or output, in the reply that a handler gives */
};

/* When a route is recorded. Its refusals always are. */
typedef enum {
    HD_RECORD_UNLESS_GET,
    HD_RECORD_ALWAYS,
    HD_RECORD_SPARINGLY, /* as hd_audit_add_deduplicated does */
    HD_RECORD_NEVER,
} HdRecordWhen;

/* What the audit record keeps of a route, beside the parameters that are HD_IS_AUDITED. Only what
 * is named is kept, so that no token or secret is by mistake. All of it is optional. */
typedef struct {
    const char *const *answered; /* fields of the reply */
    HdRecordWhen when;
    bool is_urgent;
    bool outlives_erasure;
    const char *event; /* in place of the operation's name */

    /* Adds to the details of the entry before the handler runs. */
    void (*on_start)(const HdContext *context, json_t *details);

    /* Changes the entry that tells of success, and its details. */
    void (*on_success)(HdContext *context, const json_t *reply, HdAuditEntry *entry,
                       json_t *details);
} HdAuditRule;

typedef enum {
    HD_ROUTE_RAW_BODY = 1 << 0,
    /* The target is in the body or the query, so the handler must authorise. The request is
     * recorded and its fields are checked at that moment. A reply without it becomes a 500. */
    HD_ROUTE_AUTHORIZES_ITSELF = 1 << 1,
    HD_ROUTE_OPEN = 1 << 2, /* it takes no token, and the actor is all zeroes */
} HdRouteFlags;

struct HdRoute {
    const char *method;
    const char *path; /* as in "/v1/desktops/{desktop}/exec" */
    HdOperation operation;
    /* Runs as a task. Gives the reply; or NULL, with an error or having replied by itself. A route
     * without a handler is answered before the router looks, and is only described. */
    json_t *(*handle)(HdContext *context, GError **error);
    const char *name;    /* OpenAPI's operationId */
    const char *summary; /* one line, without a full stop */
    const char *details; /* may be NULL */

    const HdParameter *fields; /* of the body, which may have no others; NULL checks nothing */
    const HdParameter *query;  /* which the handler reads, with api/query.h */
    int status;                /* 0 is 200 */
    HdRouteFlags flags;
    size_t max_body_bytes; /* 0 is HD_BODY_MAX_BYTES */
    HdAuditRule audit;

    /* For OpenAPI alone. Schemas may use the short forms of api/openapi/base.yaml. */
    const char *reply;          /* its schema, from HD_REF or HD_JSON */
    const char *page;           /* or the name of the schema that it gives a paged list of */
    const char *body_name;      /* the name of the body's schema, which `fields` fill in */
    const char *query_name;     /* the name of a schema whose properties the query takes too */
    const char *published_path; /* if its braces hold other words than {id} and {name} */
    const char *openapi;        /* HD_JSON that is merged into the operation */
};

/* For `openapi`: a reply that is not JSON, as in HD_MEDIA("The file.", "video/mp4": {}). */
#define HD_MEDIA(about, ...)                                                                       \
    "{\"responses\":{\"200\":{\"description\":\"" about "\",\"content\":{" #__VA_ARGS__ "}}}}"

/* The tag of the routes that workers have for each other, which are not published. */
#define HD_PEER_TAG "peers"

struct HdRouteList {
    const char *tag;       /* one of those in api/openapi/base.yaml */
    const HdRoute *routes; /* ends with one that has no method */
};

/* The route with this very method and path, or NULL. */
const HdRoute *hd_routes_find(const HdRouteList *lists, const char *method, const char *path);

/* The router's last step, once it has found what the path names: runs the handler. */
HD_WAITS json_t *hd_context_run(HdContext *context, GError **error);

/* The body's fields, once they are checked. One that is absent or null gives its default; a text
 * without a default gives NULL. Texts are borrowed. */
const char *hd_context_text(const HdContext *context, const char *name);
int64_t hd_context_integer(const HdContext *context, const char *name);
int64_t hd_context_integer_or(const HdContext *context, const char *name, int64_t fallback);
bool hd_context_boolean(const HdContext *context, const char *name);

/* For a handler that needs them checked at another moment: all but the deferred fields, or one. */
bool hd_context_check_fields(const HdContext *context, GError **error);
bool hd_context_check_field(const HdContext *context, const char *name, GError **error);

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

/* Replies with bytes of this media type, and gives NULL for the handler to return. */
HD_WAITS json_t *hd_context_send(HdContext *context, const char *media_type, GBytes *content);

/* Sends a piece of a download, unless the caller's key has been revoked meanwhile. The reply begins
 * with the first, so that a failure before that is a plain error. `file_name` may be NULL.
 * hd_request_end follows the last. */
HD_WAITS bool hd_context_send_piece(HdContext *context, const char *media_type,
                                    const char *file_name, const void *piece, size_t size,
                                    GError **error);

/* Ends the sockets that a revocation reaches, and gives the reply once it is durable. */
HD_WAITS json_t *hd_context_revoked(HdContext *context, const char *id, GError **error);

/* The reply to a deletion. */
json_t *hd_deleted(const char *id);
