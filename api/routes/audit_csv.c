#include "api/routes/audit_csv.h"

#include "api/routes/audit_names.h"

enum {
    PAGE_ITEMS = 256,
    /* Excel spills what is past 32,767 UTF-16 units into further rows. */
    CELL_MAX_CHARACTERS = 16000,
};

/* Without it, Excel does not take the file for UTF-8. */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static const struct {
    const char *title;
    const char *field; /* of an entry */
    const char *part;  /* of that field, or NULL for all of it */
    bool is_users;     /* text that someone chose */
} columns[] = {
    {"seq", "seq"},
    {"time", "time"},
    {"event", "event"},
    {"outcome", "outcome"},
    {"code", "code"},
    {"started_seq", "started_seq"},
    {"actor_kind", "actor", "kind"},
    {"actor", "actor", "name", true},
    {"holder", "actor", "holder", true},
    {"key_id", "actor", "key_id"},
    {"identity", "identity", NULL, true},
    {"desktop", "desktop"},
    {"desktop_identity", "desktop_identity", NULL, true},
    {"desktop_name", "desktop_name", NULL, true},
    {"erased", "erased"},
    {"details", "details", NULL, true},
};

/* An apostrophe keeps a spreadsheet from taking text for a formula, a number or a date. Where the
 * locale's separator is a semicolon, a cell begins after each of those too. */
static void append_text(GString *csv, const char *text) {
    g_string_append_c(csv, '"');
    if (!g_unichar_isalpha(g_utf8_get_char(text)) && *text != '{') {
        g_string_append_c(csv, '\'');
    }
    for (int count = 0; *text && count < CELL_MAX_CHARACTERS; count++) {
        g_string_append_unichar(csv, g_utf8_get_char(text));
        if (*text == '"') {
            g_string_append_c(csv, '"');
        } else if (*text == ';' && strspn(text + 1 + strspn(text + 1, " \""), "=+-@") > 0) {
            g_string_append_c(csv, '\'');
        }
        text = g_utf8_next_char(text);
    }
    g_string_append(csv, *text ? "…\"" : "\"");
}

static void append_row(GString *csv, const json_t *entry) {
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        const json_t *value = hd_json_get(entry, columns[i].field);
        value = columns[i].part ? hd_json_get(value, columns[i].part) : value;
        g_autofree char *dumped = value && !json_is_string(value) ? hd_json_dump(value) : NULL;
        const char *text = dumped ? dumped : json_string_value(value);
        g_string_append(csv, i > 0 ? "," : "");
        if (text && *text && columns[i].is_users) {
            append_text(csv, text);
        } else if (text) {
            g_string_append(csv, text);
        }
    }
    g_string_append(csv, "\r\n");
}

static int64_t seq_of(const json_t *entry) {
    return json_integer_value(json_object_get(entry, "seq"));
}

HD_WAITS bool hd_audit_send_csv(HdContext *context, HdAuditFilter filter, GError **error) {
    g_autoptr(GString) csv = g_string_new(BYTE_ORDER_MARK);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        g_string_append_printf(csv, "%s%s", i > 0 ? "," : "", columns[i].title);
    }
    g_string_append(csv, "\r\n");
    /* The record may grow faster than it is sent, so the export ends at the newest of now. */
    HdAuditLink newest;
    if (!hd_audit_newest(context->api->audit, &newest, error)) {
        return false;
    }
    int64_t last_seq = newest.seq;
    do {
        g_autoptr(json_t) page = hd_audit_list_named(context, filter, PAGE_ITEMS, error);
        if (!page) {
            return false;
        }
        json_t *entries = json_object_get(page, "items");
        size_t i;
        const json_t *entry;
        json_array_foreach (entries, i, entry) {
            if (seq_of(entry) <= last_seq) {
                append_row(csv, entry);
            }
        }
        if (!hd_context_send_piece(context, "text/csv; charset=utf-8", "audit.csv", csv->str,
                                   csv->len, error)) {
            return false;
        }
        g_string_truncate(csv, 0);
        filter.cursor = hd_audit_next_cursor(page);
        hd_task_sleep_ms(0);
    } while (filter.cursor && filter.cursor < last_seq);
    return true;
}
