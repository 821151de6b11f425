/* How requests reach the audit record (docs/guides/audit.md). The router calls these, so a handler
 * need not: an entry before it runs, and one when it has ended. */
#pragma once

#include "api/route.h"

/* Notes what the request is about, and whether it was allowed. The first target stands. */
void hd_context_audit_target(HdContext *context, HdTarget target, bool is_allowed);

/* Does nothing the second time. False if the request must not run. */
bool hd_context_audit_begin(HdContext *context, GError **error);

/* `reply` and `failure` may each be NULL. */
void hd_context_audit_end(HdContext *context, const json_t *reply, const GError *failure);

/* For a pre-signed URL. `actor` is NULL if the signature was refused; `refusal`, if all was well.
 */
bool hd_api_audit_connect(HdApi *api, const HdRequest *request, const HdActor *actor,
                          const char *desktop_id, const GError *refusal, GError **error);
