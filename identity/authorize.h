/* The one gate that every operation passes. */
#pragma once

#include "identity/actor.h"

/* Who may ask for an operation. "The admin" is whoever passes hd_actor_is_admin, and an operator
 * reaches only the identities that hd_actor_may_see allows. */
typedef enum {
    HD_WHO_ADMIN,
    HD_WHO_SELF,   /* an agent or operator for itself; the admin for everyone */
    HD_WHO_PEOPLE, /* operators and the admin */
    HD_WHO_ANYONE, /* an agent for what it owns; operators and the admin for everything */
} HdWho;

enum {
    HD_URLS_NONE = 0,
    HD_URLS_CONTROL = 1 << HD_SCOPE_CONTROL,
    HD_URLS_ASSIST = 1 << HD_SCOPE_ASSIST,
    HD_URLS_PORT = 1 << HD_SCOPE_PORT,
    HD_URLS_ACTING = HD_URLS_CONTROL | HD_URLS_ASSIST,
    HD_URLS_ALL = HD_URLS_ACTING | 1 << HD_SCOPE_VIEW, /* that lead to the screen */
};

/* Something that a caller may ask for. A plain value. */
typedef struct {
    const char *name;         /* in refusals and in the audit record */
    HdPermissions permission; /* that it needs */
    HdWho who;
    unsigned scopes; /* the HD_URLS_ that allow it */
} HdOperation;

#define HD_PERMISSION_NOTHING 0

/* One that needs a token, as in HD_OPERATION("file.read", FILES, ANYONE). It is written in the
 * description of its route. */
#define HD_OPERATION(name, permission, who)                                                        \
    ((HdOperation){name, HD_PERMISSION_##permission, HD_WHO_##who, HD_URLS_NONE})

/* All that a pre-signed URL may do. */
#define HD_URL_OPERATION(name, permission, who, scopes)                                            \
    ((HdOperation){name, HD_PERMISSION_##permission, HD_WHO_##who, HD_URLS_##scopes})
#define HD_OPERATION_WHOAMI HD_URL_OPERATION("whoami", NOTHING, ANYONE, ALL)
#define HD_OPERATION_SECRET_TYPE HD_URL_OPERATION("secret.type", SECRETS, SELF, CONTROL)
#define HD_OPERATION_DESKTOP_GET HD_URL_OPERATION("desktop.get", VIEW, ANYONE, ALL)
#define HD_OPERATION_CONNECT HD_URL_OPERATION("connect", VIEW, ANYONE, ALL)
#define HD_OPERATION_OBSERVE HD_URL_OPERATION("observe", VIEW, ANYONE, ALL)
#define HD_OPERATION_STREAM HD_URL_OPERATION("stream", VIEW, ANYONE, ALL)
#define HD_OPERATION_ACT HD_URL_OPERATION("act", ACT, ANYONE, ACTING)
#define HD_OPERATION_CANCEL HD_URL_OPERATION("cancel", ACT, ANYONE, ACTING)
#define HD_OPERATION_CONTROL_TAKE HD_URL_OPERATION("control.take", ACT, PEOPLE, ASSIST)
#define HD_OPERATION_CONTROL_RELEASE HD_URL_OPERATION("control.release", ACT, PEOPLE, ASSIST)
#define HD_OPERATION_HELP_ANSWER HD_URL_OPERATION("help.answer", ACT, PEOPLE, ASSIST)
#define HD_OPERATION_CLIPBOARD_READ HD_URL_OPERATION("clipboard.read", ACT, ANYONE, ACTING)
#define HD_OPERATION_CLIPBOARD_WRITE HD_URL_OPERATION("clipboard.write", ACT, ANYONE, ACTING)

/* What an operation touches. Both are NULL where there is nothing, as for a list, which the caller
 * must then narrow with hd_actor_may_see, or with hd_authorize_list_owner and hd_actor_visible_ids.
 */
typedef struct {
    const char *owner_id;   /* the identity that it belongs to, or will */
    const char *desktop_id; /* NULL unless it is, or is part of, one desktop */
} HdTarget;

/* A target that the actor may not see is HD_ERROR_NOT_FOUND; give that the message of a target that
 * is really missing. All else that is refused is HD_ERROR_FORBIDDEN. Whether the actor is still
 * valid is hd_actor_check's question. */
bool hd_authorize(const HdActor *actor, HdOperation operation, HdTarget target, GError **error);

/* Only whether its key holds the permission: for choosing what to offer, never for allowing. */
bool hd_actor_holds_permission_for(const HdActor *actor, HdOperation operation);

/* Whether the actor reaches this identity's things, and holds `permission` on them, which may be
 * HD_PERMISSION_NOTHING. An `identity_id` that is NULL or empty is for what belongs to nobody. */
bool hd_actor_may_see(const HdActor *actor, const char *identity_id, HdPermissions permission);

/* The next two say the same for a list that the database pages, and both must narrow it. */

/* An agent's own id, or NULL for a person. */
const char *hd_authorize_list_owner(const HdActor *actor);

/* NULL unless a person holds `permission` only on some identities; then their ids, as a JSON array.
 * The caller frees it. */
char *hd_actor_visible_ids(const HdActor *actor, HdPermission permission);

/* SQL that is true for a row whose `identity_id` is among those ids, given as this parameter. */
#define HD_SQL_VISIBLE(parameter)                                                                  \
    "(" parameter " IS NULL OR identity_id IN (SELECT value FROM json_each(" parameter ")))"
