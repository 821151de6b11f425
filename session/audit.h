/* What happens in a session, for the audit record (docs/guides/audit.md). Loop thread only.
 * Whatever gives false or 0 could not be recorded, and must not be done. */
#pragma once

#include "audit/events/input.h"
#include "session/client.h"

HdAuditSource hd_session_audit_source(const HdSession *session, const HdActor *actor);

/* `details`, which may be NULL, is taken. The second is for what cannot be held back. */
bool hd_session_audit(HdSession *session, const HdActor *actor, const char *event, json_t *details,
                      GError **error);
void hd_session_audit_past(HdSession *session, const HdActor *actor, const char *event,
                           json_t *details);

/* Records it if the error is a refusal. The second is for input, which comes in floods. */
void hd_session_audit_refusal(HdSession *session, const HdActor *actor, const char *event,
                              const GError *error);
void hd_session_audit_refused_input(HdSession *session, const HdActor *actor, const GError *error);

/* That the actor sees the screen; once in a while. */
bool hd_session_audit_look(HdSession *session, const HdActor *actor, GError **error);

/* What a clipboard's text is recorded as: nothing of it, in private. */
json_t *hd_session_clipboard_details(const HdSession *session, const char *text);

/* An HdHubTap, for what desktops do by themselves. */
void hd_session_audit_event(HdSession *session, const json_t *event, void *unused);
