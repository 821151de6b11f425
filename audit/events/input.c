#include "audit/events/input.h"

#include <xkbcommon/xkbcommon.h>

static json_t *private_details(void) {
    return json_pack("{s:b}", "private", true);
}

int64_t hd_audit_action(HdAuditSource source, const HdAction *action, GError **error) {
    g_autoptr(json_t) details = source.is_private ? private_details() : hd_action_to_json(action);
    HdAuditEntry entry = {source.actor, "act", source.target, HD_AUDIT_STARTED, details};
    return hd_audit_append(source.audit, &entry, error);
}

/* A message may quote what was typed. */
void hd_audit_action_result(HdAuditSource source, int64_t started_seq, const GError *failure,
                            size_t typed) {
    bool is_told = failure && !source.is_private;
    g_autoptr(json_t) details =
        is_told && typed ? json_pack("{s:I}", "typed", (json_int_t)typed) : NULL;
    g_autoptr(GError) bare =
        failure ? g_error_new_literal(failure->domain, failure->code, "") : NULL;
    HdAuditEntry entry = {source.actor, "act", source.target, hd_audit_outcome_of(failure),
                          details};
    entry.error = is_told ? failure : bare;
    entry.started_seq = started_seq;
    hd_audit_add_or_warn(source.audit, &entry);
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
bool hd_audit_raw_input(HdAuditSource source, const GArray *events, unsigned *buttons,
                        GError **error) {
    g_autoptr(json_t) kept = json_array();
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned mask = *buttons;
    for (guint i = 0; i < events->len; i++) {
        const HdRawEvent *event = &g_array_index(events, HdRawEvent, i);
        if (event->keysym && (event->down || is_modifier(event->keysym))) {
            add_key(kept, text, event);
        } else if (!event->keysym && event->mask != mask) {
            mask = event->mask;
            json_array_append_new(kept, json_pack("{s:[ii], s:i}", "pointer", event->point.x,
                                                  event->point.y, "buttons", (int)mask));
        }
    }
    if (json_array_size(kept) == 0) {
        return true;
    }
    /* In private, even the number of entries would tell a password's length. */
    g_autoptr(json_t) details =
        source.is_private
            ? private_details()
            : json_pack("{s:s*, s:O}", "text", text->len ? text->str : NULL, "events", kept);
    HdAuditEntry entry = {source.actor, "input", source.target, .details = details};
    if (!(source.is_private ? hd_audit_add_deduplicated : hd_audit_add)(source.audit, &entry,
                                                                        error)) {
        return false;
    }
    *buttons = mask;
    return true;
}

json_t *hd_audit_clipboard_details(bool is_private, const char *text) {
    return is_private ? private_details() : json_pack("{s:s*}", "text", text);
}
