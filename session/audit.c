#include "session/audit.h"

#include "session/private.h"

#include <xkbcommon/xkbcommon.h>

static HdIdentityStore *store_of(const HdSession *session) {
    return session->hub->options.identities;
}

static HdAuditEntry entry_of(const HdSession *session, const HdActor *actor, const char *event,
                             const json_t *details) {
    const HdDesktopRecord *record = &session->desktop->record;
    return (HdAuditEntry){
        actor, event, {record->identity_id.text, record->id.text}, .details = details};
}

bool hd_session_audit(HdSession *session, const HdActor *actor, const char *event, json_t *details,
                      GError **error) {
    g_autoptr(json_t) owned = details;
    HdAuditEntry entry = entry_of(session, actor, event, owned);
    return hd_audit_add(store_of(session), &entry, error);
}

void hd_session_audit_past(HdSession *session, const HdActor *actor, const char *event,
                           json_t *details) {
    g_autoptr(json_t) owned = details;
    HdAuditEntry entry = entry_of(session, actor, event, owned);
    hd_audit_tell(store_of(session), &entry);
}

void hd_session_audit_refusal(HdSession *session, const HdActor *actor, const char *event,
                              const GError *error) {
    if (hd_audit_is_refusal(error)) {
        HdAuditEntry entry = entry_of(session, actor, event, NULL);
        entry.error = error;
        hd_audit_refuse(store_of(session), &entry);
    }
}

void hd_session_audit_refused_input(HdSession *session, const HdActor *actor, const GError *error) {
    if (hd_audit_is_refusal(error)) {
        HdAuditEntry entry = entry_of(session, actor, "input", NULL);
        entry.outcome = HD_AUDIT_REFUSED;
        entry.error = error;
        hd_audit_add_sparingly(store_of(session), &entry, NULL);
    }
}

bool hd_session_audit_look(HdSession *session, const HdActor *actor, GError **error) {
    HdAuditEntry entry = entry_of(session, actor, "observe", NULL);
    return hd_audit_add_sparingly(store_of(session), &entry, error);
}

static json_t *private_details(void) {
    return json_pack("{s:b}", "private", true);
}

int64_t hd_session_audit_action(HdSession *session, const HdActor *actor, const HdAction *action,
                                GError **error) {
    g_autoptr(json_t) details = session->is_private ? private_details() : hd_action_to_json(action);
    HdAuditEntry entry = entry_of(session, actor, "act", details);
    entry.outcome = HD_AUDIT_STARTED;
    return hd_audit_append(store_of(session), &entry, error);
}

/* A message may quote what was typed. */
void hd_session_audit_result(HdSession *session, const HdActor *actor, int64_t started_seq,
                             const GError *failure, size_t typed) {
    bool is_told = failure && !session->is_private;
    g_autoptr(json_t) details =
        is_told && typed ? json_pack("{s:I}", "typed", (json_int_t)typed) : NULL;
    g_autoptr(GError) bare =
        failure ? g_error_new_literal(failure->domain, failure->code, "") : NULL;
    HdAuditEntry entry = entry_of(session, actor, "act", details);
    entry.outcome = hd_audit_outcome_of(failure);
    entry.error = is_told ? failure : bare;
    entry.started_seq = started_seq;
    hd_audit_tell(store_of(session), &entry);
}

static bool is_modifier(uint32_t keysym) {
    return (keysym >= XKB_KEY_Shift_L && keysym <= XKB_KEY_Hyper_R) ||
           keysym == XKB_KEY_ISO_Level3_Shift;
}

static void add_key(json_t *events, GString *text, const HdRawEvent *event) {
    char name[64];
    xkb_keysym_get_name(event->keysym, name, sizeof name);
    json_array_append_new(events, json_pack("{s:s, s:b}", "key", name, "down", event->down));
    gunichar letter = xkb_keysym_to_utf32(event->keysym);
    if (event->down && g_unichar_isprint(letter)) {
        g_string_append_unichar(text, letter);
    }
}

/* Moves, and the release of an ordinary key, say nothing and are most of what comes. */
bool hd_client_audit_input(HdClient *client, const GArray *events, GError **error) {
    HdSession *session = client->session;
    g_autoptr(json_t) kept = json_array();
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned buttons = client->audited_buttons;
    for (guint i = 0; i < events->len; i++) {
        const HdRawEvent *event = &g_array_index(events, HdRawEvent, i);
        if (event->keysym && (event->down || is_modifier(event->keysym))) {
            add_key(kept, text, event);
        } else if (!event->keysym && event->mask != buttons) {
            buttons = event->mask;
            json_array_append_new(kept, json_pack("{s:[ii], s:i}", "pointer", event->point.x,
                                                  event->point.y, "buttons", (int)buttons));
        }
    }
    if (json_array_size(kept) == 0) {
        return true;
    }
    /* In private, even the number of entries would tell a password's length. */
    g_autoptr(json_t) details =
        session->is_private
            ? private_details()
            : json_pack("{s:s*, s:O}", "text", text->len ? text->str : NULL, "events", kept);
    HdAuditEntry entry = entry_of(session, &client->actor, "input", details);
    if (!(session->is_private ? hd_audit_add_sparingly : hd_audit_add)(store_of(session), &entry,
                                                                       error)) {
        return false;
    }
    client->audited_buttons = buttons;
    return true;
}

json_t *hd_session_clipboard_details(const HdSession *session, const char *text) {
    return session->is_private ? private_details() : json_pack("{s:s*}", "text", text);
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
