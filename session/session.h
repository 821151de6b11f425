/* A session: everyone's dealings with one desktop. It has the one queue, says who has control, and
 * tells its clients what happens. Loop thread only. A task that uses one across a wait holds a
 * reference. */
#pragma once

#include "common/cancel.h"
#include "identity/authorize.h"
#include "identity/share.h"
#include "provisioner/desktop.h"

#define HD_QUEUE_MAX_TURNS 1024
#define HD_QUEUE_MAX_BYTES ((size_t)64 * 1024 * 1024)
#define HD_SESSION_MAX_VNC_VIEWERS 32
#define HD_IDENTITY_MAX_VNC_VIEWERS 64
#define HD_HUB_MAX_VNC_VIEWERS 256

typedef struct HdHub HdHub;
typedef struct HdSession HdSession;
typedef struct HdClient HdClient;

HdSession *hd_session_ref(HdSession *session);
void hd_session_unref(HdSession *session);

HdDesktop *hd_session_desktop(const HdSession *session);

/* Whether any work has its turn in the queue, or waits for one. */
bool hd_session_is_busy(const HdSession *session);

/* The hub's, which all sessions have in common. */
HdShares *hd_session_shares(const HdSession *session);

/* The desktop as the API shows it, with who has control and what help is asked for. */
json_t *hd_session_describe(const HdSession *session);

/* hd_authorize, for this desktop. */
bool hd_session_authorize(HdSession *session, const HdActor *actor, HdOperation operation,
                          GError **error);

/* Fails with HD_ERROR_CONTROL_HELD while a person's control bars this actor from commands, files,
 * the clipboard, snapshots and changes of state. It does not bar operators or the admin, unless it
 * is private. */
bool hd_session_permit(const HdSession *session, const HdActor *actor, GError **error);

/* Fails likewise if an agent would end a person's control by revoking this URL, or all for NULL. */
bool hd_session_permit_revoking(const HdSession *session, const HdActor *actor, const char *url_id,
                                GError **error);

/* Fails with HD_ERROR_SCREEN_PRIVATE while someone else has the screen in private. A NULL actor is
 * nobody in particular. */
bool hd_session_may_see(const HdSession *session, const HdActor *actor, GError **error);

/* Each VNC viewer costs a process, so they are counted: for the desktop, the URL's signer and the
 * service. Those who only watch get three quarters of each, and only people's URLs have a reserve.
 */
bool hd_session_add_vnc_viewer(HdSession *session, const HdActor *actor, GError **error);
void hd_session_remove_vnc_viewer(HdSession *session, const HdActor *actor);

/* Call it in a turn. What is set in private is emptied before anyone else uses the desktop. */
HD_WAITS bool hd_session_set_clipboard(HdSession *session, const HdUse *use, const char *text,
                                       GError **error);

/* A place in the queue, for work that must not overlap with input. */
typedef struct HdTurn HdTurn;

/* Waits for the requests ahead or, if it has an `interruption`, ends them with that as their
 * reason. Fails as hd_session_permit does. */
HD_WAITS HdTurn *hd_session_take_turn(HdSession *session, const HdActor *actor,
                                      const char *interruption, GError **error);

/* For the service itself, whoever has control. It waits for the requests ahead, and after
 * `patience_ms` ends them as an interruption does. */
HD_WAITS HdTurn *hd_session_take_last_turn(HdSession *session, int64_t patience_ms,
                                           const char *interruption);

void hd_turn_free(HdTurn *turn);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdSession, hd_session_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdTurn, hd_turn_free)
