#include "session/audit.h"

#include "session/private.h"

static HdAudit *audit_of(const HdSession *session) {
    return session->hub->options.audit;
}

static HdTarget target_of(const HdSession *session) {
    const HdDesktopRecord *record = hd_desktop_record(session->desktop);
    return (HdTarget){record->identity_id.text, record->id.text};
}

static HdAuditEntry entry_of(const HdSession *session, const HdActor *actor, const char *event,
                             const json_t *details) {
    return (HdAuditEntry){actor, event, target_of(session), .details = details};
}

HdAuditSource hd_session_audit_source(const HdSession *session, const HdActor *actor) {
    return (HdAuditSource){audit_of(session), actor, target_of(session), session->is_private};
}

bool hd_session_audit(HdSession *session, const HdActor *actor, const char *event, json_t *details,
                      GError **error) {
    g_autoptr(json_t) owned = details;
    HdAuditEntry entry = entry_of(session, actor, event, owned);
    return hd_audit_add(audit_of(session), &entry, error);
}

void hd_session_audit_past(HdSession *session, const HdActor *actor, const char *event,
                           json_t *details) {
    g_autoptr(json_t) owned = details;
    HdAuditEntry entry = entry_of(session, actor, event, owned);
    hd_audit_add_or_warn(audit_of(session), &entry);
}

void hd_session_audit_refusal(HdSession *session, const HdActor *actor, const char *event,
                              const GError *error) {
    if (hd_audit_is_refusal(error)) {
        HdAuditEntry entry = entry_of(session, actor, event, NULL);
        entry.error = error;
        hd_audit_refuse(audit_of(session), &entry);
    }
}

void hd_session_audit_refused_input(HdSession *session, const HdActor *actor, const GError *error) {
    if (hd_audit_is_refusal(error)) {
        HdAuditEntry entry = entry_of(session, actor, "input", NULL);
        entry.outcome = HD_AUDIT_REFUSED;
        entry.error = error;
        hd_audit_add_deduplicated(audit_of(session), &entry, NULL);
    }
}

bool hd_session_audit_look(HdSession *session, const HdActor *actor, GError **error) {
    HdAuditEntry entry = entry_of(session, actor, "observe", NULL);
    return hd_audit_add_deduplicated(audit_of(session), &entry, error);
}

json_t *hd_session_clipboard_details(const HdSession *session, const char *text) {
    return hd_audit_clipboard_details(session->is_private, text);
}

void hd_session_audit_event(HdSession *session, const json_t *event, void *unused) {
    const char *name = json_string_value(json_object_get(event, "event"));
    if (g_str_equal(name, "state")) {
        hd_session_audit_past(
            session, NULL, "desktop.state",
            json_pack("{s:O, s:O*, s:O*}", "state", json_object_get(event, "state"), "cause",
                      hd_json_get(event, "cause"), "reason", hd_json_get(event, "reason")));
    }
}
