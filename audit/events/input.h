/* What the audit record keeps of the input that a desktop is sent (docs/guides/audit.md). Whatever
 * gives false or 0 could not be stored, and then the input must not be sent. */
#pragma once

#include "audit/audit.h"
#include "input/action.h"

/* Who sends input to which desktop. All of it is borrowed. */
typedef struct {
    HdAudit *audit;
    const HdActor *actor;
    HdTarget target;
    bool is_private; /* then entries say that there was input, and nothing of what it was */
} HdAuditSource;

/* The first gives the number that the second takes. `failure` may be NULL. */
int64_t hd_audit_action(HdAuditSource source, const HdAction *action, GError **error);
void hd_audit_action_result(HdAuditSource source, int64_t started_seq, const GError *failure,
                            size_t typed);

/* `events` is an array of HdRawEvent. `*buttons` is the sender's button mask as last stored. */
bool hd_audit_raw_input(HdAuditSource source, const GArray *events, unsigned *buttons,
                        GError **error);

/* The details of an entry for a clipboard's text, which may be NULL. */
json_t *hd_audit_clipboard_details(bool is_private, const char *text);
