#include "flows/link.h"

#include "common/id.h"

#include <stdio.h>
#include <unistd.h>

typedef struct {
    HdJournal base;
    HdLink *link;
    HdId desktop_id;
} Journal;

HD_WAITS_UNCHECKED bool hd_link_ask(HdLink *link, json_t *fields, GBytes *content, HdMessage *reply,
                                    GError **error) {
    g_mutex_lock(&link->turn);
    bool ok = hd_message_send(link->fd, (HdMessage){fields, content}, error) &&
              hd_message_receive(link->fd, reply, error);
    g_mutex_unlock(&link->turn);
    json_decref(fields);
    const json_t *refusal = ok ? json_object_get(reply->fields, "error") : NULL;
    if (refusal) {
        hd_json_to_error(refusal, error);
    }
    return ok && !refusal;
}

bool hd_link_tell(HdLink *link, json_t *fields, GBytes *content, GError **error) {
    g_auto(HdMessage) reply = {0};
    return hd_link_ask(link, fields, content, &reply, error);
}

/* Takes `fields`. */
static json_t *ask(HdJournal *base, json_t *fields, GBytes *content, GError **error) {
    const Journal *journal = (Journal *)base;
    json_object_set_new(fields, "desktop", hd_json_text_or_null(journal->desktop_id.text));
    g_auto(HdMessage) reply = {0};
    return hd_link_ask(journal->link, fields, content, &reply, error) ? json_incref(reply.fields)
                                                                      : NULL;
}

static json_t *ask_or_end(HdJournal *journal, json_t *fields) {
    g_autoptr(GError) failure = NULL;
    json_t *reply = ask(journal, fields, NULL, &failure);
    if (!reply) {
        fprintf(stderr, "%s\n", failure->message);
        _exit(1);
    }
    return reply;
}

static GPtrArray *list_rows(HdJournal *journal) {
    GPtrArray *rows = hd_rows_new();
    for (json_int_t after = 0; after >= 0;) {
        g_autoptr(json_t) reply =
            ask_or_end(journal, json_pack("{s:s, s:I}", "ask", "rows", "after", after));
        size_t index;
        json_t *record;
        json_array_foreach (json_object_get(reply, "rows"), index, record) {
            g_ptr_array_add(rows, hd_row_from_record(record));
        }
        after = index > 0 ? json_integer_value(json_object_get(reply, "last")) : -1;
    }
    return rows;
}

/* A desktop's journal stores one row at a time. The job's stores the plan, which the service
 * gathers until its last portion has come. */
static bool store_rows(HdJournal *journal, const HdRow *const *rows, size_t count, GError **error) {
    const char *request = *((Journal *)journal)->desktop_id.text ? "store" : "plan";
    size_t next = 0;
    do {
        json_t *records = json_array();
        for (size_t bytes = 0; next < count && bytes < HD_MESSAGE_ROW_BYTES &&
                               json_array_size(records) < HD_MESSAGE_ROWS;
             next++) {
            json_t *record = hd_row_to_record(rows[next]);
            bytes += json_dumpb(record, NULL, 0, JSON_COMPACT);
            json_array_append_new(records, record);
        }
        g_autoptr(json_t) reply = ask(
            journal,
            json_pack("{s:s, s:o, s:b}", "ask", request, "rows", records, "is_last", next == count),
            NULL, error);
        if (!reply) {
            return false;
        }
    } while (next < count);
    return true;
}

static char *write_picture(HdJournal *journal, const char *name, GBytes *png, GError **error) {
    g_autoptr(json_t) reply =
        ask(journal, json_pack("{s:s, s:s*}", "ask", "keep", "name", name), png, error);
    return g_strdup(json_string_value(json_object_get(reply, "id")));
}

static char *recall(HdJournal *journal, const char *name) {
    g_autoptr(json_t) reply =
        ask_or_end(journal, json_pack("{s:s, s:s}", "ask", "recall", "name", name));
    return g_strdup(json_string_value(json_object_get(reply, "value")));
}

static bool note(HdJournal *journal, const char *name, const char *value, GError **error) {
    g_autoptr(json_t) reply =
        ask(journal, json_pack("{s:s, s:s, s:s?}", "ask", "note", "name", name, "value", value),
            NULL, error);
    return reply != NULL;
}

static void close_journal(HdJournal *journal) {
    g_free(journal);
}

HdJournal *hd_link_journal(HdLink *link, const char *desktop_id) {
    static const HdJournalKind kind = {list_rows, store_rows, write_picture,
                                       recall,    note,       close_journal};
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){{&kind}, link, hd_id_from(desktop_id)};
    return &journal->base;
}
