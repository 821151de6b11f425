/* The one gate that every operation passes. */
#pragma once

#include "identity/actor.h"

/* Each row: the constant, its name, the permission that it needs, who may ask for it, and the URL
 * scopes that allow it.
 *
 *   ANYONE  an agent for what it owns; operators and the admin for everything
 *   PEOPLE  operators and the admin
 *   SELF    an agent or operator for itself; the admin for everyone
 *   ADMIN   the admin */
#define HD_OPERATION_TABLE(ROW)                                                                    \
    ROW(WHOAMI, "whoami", NOTHING, ANYONE, EVERY_URL)                                              \
    ROW(IDENTITY_CREATE, "identity.create", NOTHING, ADMIN, NO_URL)                                \
    ROW(IDENTITY_LIST, "identity.list", VIEW, PEOPLE, NO_URL)                                      \
    ROW(IDENTITY_GET, "identity.get", NOTHING, ANYONE, NO_URL)                                     \
    ROW(IDENTITY_ERASE, "identity.erase", NOTHING, ADMIN, NO_URL)                                  \
    ROW(IDENTITY_FREEZE, "identity.freeze", NOTHING, ADMIN, NO_URL)                                \
    ROW(IDENTITY_UNFREEZE, "identity.unfreeze", NOTHING, ADMIN, NO_URL)                            \
    ROW(OPERATOR_CREATE, "operator.create", NOTHING, ADMIN, NO_URL)                                \
    ROW(OPERATOR_LIST, "operator.list", NOTHING, ADMIN, NO_URL)                                    \
    ROW(OPERATOR_DELETE, "operator.delete", NOTHING, ADMIN, NO_URL)                                \
    ROW(KEY_CREATE, "key.create", NOTHING, SELF, NO_URL)                                           \
    ROW(KEY_LIST, "key.list", NOTHING, SELF, NO_URL)                                               \
    ROW(KEY_REVOKE, "key.revoke", NOTHING, SELF, NO_URL)                                           \
    ROW(KEY_ROTATE, "key.rotate", NOTHING, SELF, NO_URL)                                           \
    ROW(KEY_UPDATE, "key.update", NOTHING, SELF, NO_URL)                                           \
    ROW(SECRET_SET, "secret.set", NOTHING, ADMIN, NO_URL)                                          \
    ROW(SECRET_DELETE, "secret.delete", NOTHING, ADMIN, NO_URL)                                    \
    ROW(SECRET_LIST, "secret.list", SECRETS, SELF, NO_URL)                                         \
    ROW(SECRET_TYPE, "secret.type", SECRETS, SELF, CONTROL_URL)                                    \
    ROW(QUOTA_GET, "quota.get", NOTHING, ANYONE, NO_URL)                                           \
    ROW(QUOTA_SET, "quota.set", NOTHING, ADMIN, NO_URL)                                            \
    ROW(LIMITS_GET, "limits.get", NOTHING, ANYONE, NO_URL)                                         \
    ROW(LIMITS_SET, "limits.set", NOTHING, ADMIN, NO_URL)                                          \
    ROW(BACKUP_CREATE, "backup.create", NOTHING, ADMIN, NO_URL)                                    \
    ROW(QUARANTINE_LIST, "quarantine.list", NOTHING, ADMIN, NO_URL)                                \
    ROW(QUARANTINE_RECOVER, "quarantine.recover", NOTHING, ADMIN, NO_URL)                          \
    ROW(QUARANTINE_DELETE, "quarantine.delete", NOTHING, ADMIN, NO_URL)                            \
    ROW(IMAGE_LIST, "image.list", NOTHING, ANYONE, NO_URL)                                         \
    ROW(IMAGE_COMMIT, "image.commit", SNAPSHOT, ANYONE, NO_URL)                                    \
    ROW(IMAGE_GRANT, "image.grant", NOTHING, ADMIN, NO_URL)                                        \
    ROW(IMAGE_REVOKE, "image.revoke", NOTHING, ADMIN, NO_URL)                                      \
    ROW(IMAGE_DELETE, "image.delete", SNAPSHOT, ANYONE, NO_URL)                                    \
    ROW(IMAGE_PRUNE, "image.prune", NOTHING, ADMIN, NO_URL)                                        \
    ROW(DESKTOP_CREATE, "desktop.create", ACT, SELF, NO_URL)                                       \
    ROW(DESKTOP_LIST, "desktop.list", VIEW, ANYONE, NO_URL)                                        \
    ROW(DESKTOP_GET, "desktop.get", VIEW, ANYONE, EVERY_URL)                                       \
    ROW(DESKTOP_UPDATE, "desktop.update", ACT, ANYONE, NO_URL)                                     \
    ROW(DESKTOP_DELETE, "desktop.delete", ACT, ANYONE, NO_URL)                                     \
    ROW(DESKTOP_ERASE, "desktop.erase", NOTHING, ADMIN, NO_URL)                                    \
    ROW(DESKTOP_SUSPEND, "desktop.suspend", ACT, ANYONE, NO_URL)                                   \
    ROW(DESKTOP_RESUME, "desktop.resume", ACT, ANYONE, NO_URL)                                     \
    ROW(DESKTOP_START, "desktop.start", ACT, ANYONE, NO_URL)                                       \
    ROW(DESKTOP_STOP, "desktop.stop", ACT, ANYONE, NO_URL)                                         \
    ROW(DESKTOP_REBOOT, "desktop.reboot", ACT, ANYONE, NO_URL)                                     \
    ROW(DESKTOP_RESET, "desktop.reset", SNAPSHOT, ANYONE, NO_URL)                                  \
    ROW(DESKTOP_RESTORE, "desktop.restore", SNAPSHOT, ANYONE, NO_URL)                              \
    ROW(NETWORK_GET, "network.get", VIEW, ANYONE, NO_URL)                                          \
    ROW(NETWORK_SET, "network.set", NOTHING, ADMIN, NO_URL)                                        \
    ROW(URL_ISSUE, "url.issue", VIEW, ANYONE, NO_URL)                                              \
    ROW(URL_REVOKE, "url.revoke", ACT, ANYONE, NO_URL)                                             \
    ROW(URL_REVOKE_ALL, "url.revoke_all", ACT, ANYONE, NO_URL)                                     \
    ROW(CONNECT, "connect", VIEW, ANYONE, EVERY_URL)                                               \
    ROW(OBSERVE, "observe", VIEW, ANYONE, EVERY_URL)                                               \
    ROW(STREAM, "stream", VIEW, ANYONE, EVERY_URL)                                                 \
    ROW(ACT, "act", ACT, ANYONE, ACTING_URL)                                                       \
    ROW(CANCEL, "cancel", ACT, ANYONE, ACTING_URL)                                                 \
    ROW(CONTROL_TAKE, "control.take", ACT, PEOPLE, ASSIST_URL)                                     \
    ROW(CONTROL_RELEASE, "control.release", ACT, PEOPLE, ASSIST_URL)                               \
    ROW(HELP_ANSWER, "help.answer", ACT, PEOPLE, ASSIST_URL)                                       \
    ROW(CLIPBOARD_READ, "clipboard.read", ACT, ANYONE, ACTING_URL)                                 \
    ROW(CLIPBOARD_WRITE, "clipboard.write", ACT, ANYONE, ACTING_URL)                               \
    ROW(EXEC, "exec", EXEC, ANYONE, NO_URL)                                                        \
    ROW(FILE_READ, "file.read", FILES, ANYONE, NO_URL)                                             \
    ROW(FILE_WRITE, "file.write", FILES, ANYONE, NO_URL)                                           \
    ROW(SNAPSHOT_CREATE, "snapshot.create", SNAPSHOT, ANYONE, NO_URL)                              \
    ROW(SNAPSHOT_LIST, "snapshot.list", VIEW, ANYONE, NO_URL)                                      \
    ROW(SNAPSHOT_GET, "snapshot.get", VIEW, ANYONE, NO_URL)                                        \
    ROW(SNAPSHOT_DELETE, "snapshot.delete", SNAPSHOT, ANYONE, NO_URL)                              \
    ROW(SNAPSHOT_FORK, "snapshot.fork", SNAPSHOT, ANYONE, NO_URL)                                  \
    ROW(SNAPSHOT_EXPORT, "snapshot.export", NOTHING, ADMIN, NO_URL)                                \
    ROW(SNAPSHOT_IMPORT, "snapshot.import", NOTHING, ADMIN, NO_URL)                                \
    ROW(RECORDING_READ, "recording.read", RECORDINGS, ANYONE, NO_URL)                              \
    ROW(RECORDING_EXPORT, "recording.export", RECORDINGS, ANYONE, NO_URL)                          \
    ROW(RECORDING_DELETE, "recording.delete", NOTHING, ADMIN, NO_URL)                              \
    ROW(AUDIT_READ, "audit.read", AUDIT, ANYONE, NO_URL)                                           \
    ROW(AUDIT_EXPORT, "audit.export", AUDIT, ANYONE, NO_URL)                                       \
    ROW(HOLD_PLACE, "hold.place", NOTHING, ADMIN, NO_URL)                                          \
    ROW(HOLD_RELEASE, "hold.release", NOTHING, ADMIN, NO_URL)                                      \
    ROW(HOLD_LIST, "hold.list", NOTHING, ADMIN, NO_URL)                                            \
    ROW(MCP, "mcp", NOTHING, ANYONE, NO_URL)                                                       \
    ROW(METRICS_READ, "metrics.read", VIEW, PEOPLE, NO_URL)

typedef enum {
#define HD_OPERATION_CONSTANT(constant, name, permission, who, scopes) HD_OPERATION_##constant,
    HD_OPERATION_TABLE(HD_OPERATION_CONSTANT)
#undef HD_OPERATION_CONSTANT
} HdOperation;

/* What an operation touches. Both are NULL where there is nothing, as for a list, which the caller
 * must then narrow with hd_authorize_list_owner. */
typedef struct {
    const char *owner_id;   /* the identity that it belongs to, or will */
    const char *desktop_id; /* NULL unless it is, or is part of, one desktop */
} HdTarget;

/* Another agent's target is HD_ERROR_NOT_FOUND; give that the message of a target that is really
 * missing. All else that is refused is HD_ERROR_FORBIDDEN. Whether the actor is still valid is
 * hd_actor_check's question. */
bool hd_authorize(const HdActor *actor, HdOperation operation, HdTarget target, GError **error);

/* Only whether its key holds the permission: for choosing what to offer, never for allowing. */
bool hd_actor_holds_permission_for(const HdActor *actor, HdOperation operation);

/* The identity whose things a list may show to this actor, or NULL for everyone's. */
const char *hd_authorize_list_owner(const HdActor *actor);

const char *hd_operation_name(HdOperation operation);
