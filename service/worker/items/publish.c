/* Keeping `items` current. Triggers count each thing's changes in the home's table
 * `published_items`, in the transaction that makes them, and a task sends what has changed. */
#include "service/worker/items/private.h"

enum {
    BATCH_ITEMS = 200,
    LOOK_EVERY_MS = 250,
};

static const char *const migrations[] = {
    "CREATE TABLE published_items (position INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, is_new INTEGER NOT NULL DEFAULT 1,"
    "  changes INTEGER NOT NULL DEFAULT 1) STRICT;"
    "CREATE INDEX published_items_changed ON published_items (position) WHERE changes > 0",
    NULL,
};

/* A parent's table comes before its children's. */
static const struct {
    const char *table;
    const char *kind;
    const char *prefix;
} sources[] = {
    {"desktops", "desktop", "dsk"},     {"snapshots", "snapshot", "snp"},
    {"recordings", "recording", "rec"}, {"jobs", "job", "job"},
    {"job_runs", "run", "run"},         {"urls", "url", "url"},
};

#define MARK "UPDATE published_items SET changes = changes + 1"

/* What an item shows of other tables' rows. */
#define FURTHER_TRIGGERS                                                                           \
    "CREATE TEMP TRIGGER item_of_new_part AFTER INSERT ON recording_parts"                         \
    "  BEGIN " MARK " WHERE id = NEW.recording_id; END;"                                           \
    "CREATE TEMP TRIGGER item_of_part AFTER UPDATE ON recording_parts"                             \
    "  BEGIN " MARK " WHERE id = NEW.recording_id; END;"                                           \
    "CREATE TEMP TRIGGER item_of_old_part AFTER DELETE ON recording_parts"                         \
    "  BEGIN " MARK " WHERE id = OLD.recording_id; END;"                                           \
    "CREATE TEMP TRIGGER items_of_key AFTER UPDATE OF revoked_ms, expires_ms ON keys"              \
    "  BEGIN " MARK " WHERE id IN (SELECT id FROM urls WHERE key_id = NEW.id); END;"

bool hd_items_migrate_home(HdWorker *worker, GError **error) {
    return hd_database_migrate(worker->api->database, "items", migrations, error);
}

void hd_items_mark(HdWorker *worker, const char *id) {
    hd_database_run(worker->api->database, NULL, MARK " WHERE id = ?", "s", id);
}

/* Who has control, for one, is in no table. */
static void on_session_event(HdSession *session, const json_t *event, void *data) {
    HdWorker *worker = data;
    if (g_strv_contains(HD_STRINGS("state", "resized", "control", "help"),
                        hd_row_text(event, "event"))) {
        hd_items_mark(worker, hd_desktop_id(hd_session_desktop(session)));
        hd_condition_notify(&worker->items->changed);
    }
}

bool hd_items_watch_home(HdWorker *worker, GError **error) {
    g_autoptr(GString) sql = g_string_new(MARK ";" FURTHER_TRIGGERS);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        const char *table = sources[i].table, *kind = sources[i].kind, *prefix = sources[i].prefix;
        g_string_append_printf(sql,
                               "INSERT OR IGNORE INTO published_items (id, kind) SELECT id, '%s'"
                               "  FROM %s WHERE id GLOB '%s_*' ORDER BY rowid;",
                               kind, table, prefix);
        for (const char *const *event = HD_STRINGS("INSERT", "UPDATE", "DELETE"); *event; event++) {
            const char *row = g_str_equal(*event, "DELETE") ? "OLD" : "NEW";
            g_string_append_printf(
                sql,
                "CREATE TEMP TRIGGER item_%s_%s AFTER %s ON %s WHEN %s.id GLOB '%s_*' BEGIN"
                "  INSERT INTO published_items (id, kind) VALUES (%s.id, '%s')"
                "    ON CONFLICT (id) DO UPDATE SET changes = changes + 1; END;",
                kind, *event, *event, table, row, prefix, row, kind);
        }
    }
    hd_hub_tap(worker->api->hub, on_session_event, worker);
    return hd_database_script(worker->api->database, sql->str, error);
}

static bool is_stored(HdDatabase *database, const char *kind, const char *id) {
    size_t i = 0;
    while (!g_str_equal(sources[i].kind, kind)) {
        i++;
    }
    g_autofree char *sql = g_strconcat("SELECT 1 FROM ", sources[i].table, " WHERE id = ?", NULL);
    g_autoptr(HdQuery) query = hd_database_query(database, sql, "s", id);
    return hd_query_next(query);
}

/* In the order in which they came to be, so that a name is freed before it is taken again, and a
 * parent is there before its child. One that is gone has no document. One that is stored
 * and cannot be described is on its way to or from another worker, and waits. */
static json_t *read_changes(HdWorker *worker, int64_t *position, bool *is_last) {
    g_autoptr(HdQuery) query =
        hd_database_query(worker->api->database,
                          "SELECT position, id, kind, is_new, changes FROM published_items "
                          "WHERE changes > 0 AND position > ? ORDER BY position LIMIT ?",
                          "ii", *position, (int64_t)BATCH_ITEMS);
    json_t *changes = json_array();
    for (int count = 0; count < BATCH_ITEMS && !(*is_last = !hd_query_next(query)); count++) {
        const char *id = hd_query_text(query, 1), *kind = hd_query_text(query, 2);
        *position = hd_query_int(query, 0);
        json_t *described = hd_item_describe(worker, kind, id);
        if (!described && is_stored(worker->api->database, kind, id)) {
            continue;
        }
        json_t *change =
            json_pack("{s:s, s:s, s:b, s:I}", "id", id, "kind", kind, "is_new",
                      hd_query_int(query, 3) != 0, "changes", (json_int_t)hd_query_int(query, 4));
        json_object_update_new(change, described);
        json_array_append_new(changes, change);
    }
    return changes;
}

static bool note_published(HdDatabase *database, const json_t *changes, GError **error) {
    bool ok = true;
    hd_database_begin(database);
    for (size_t i = 0; ok && i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        ok = hd_database_run(
            database, error,
            json_object_get(change, "document")
                ? "UPDATE published_items SET is_new = 0, changes = changes - ?2 WHERE id = ?1"
                : "DELETE FROM published_items WHERE id = ?1 AND changes = ?2",
            "si", hd_row_text(change, "id"), hd_row_integer(change, "changes"));
    }
    return hd_database_end(database, ok, error);
}

static HD_WAITS bool publish(HdWorker *worker, GError **error) {
    HdItems *items = worker->items;
    g_autoptr(json_t) released = json_copy(items->released);
    int64_t position = 0;
    for (bool is_last = false; !is_last;) {
        g_autoptr(json_t) changes = read_changes(worker, &position, &is_last);
        if ((json_array_size(changes) > 0 || json_array_size(released) > 0) &&
            !(hd_postgres_run(worker->fleet->postgres, error, "SELECT publish_items($1, $2, $3)",
                              "sjj", worker->name, changes, is_last ? released : NULL) &&
              note_published(worker->api->database, changes, error))) {
            return false;
        }
    }
    for (size_t i = 0; i < json_array_size(released); i++) {
        json_array_remove(items->released, 0);
    }
    return true;
}

/* Those who queued behind a failure share it, or each would wait for a time-out of its own. */
HD_WAITS bool hd_items_publish(HdWorker *worker, GError **error) {
    HdItems *items = worker->items;
    bool is_queued = hd_lock_demand(&items->publishing) > 0;
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&items->publishing);
    if (!is_queued || !items->failure) {
        g_clear_error(&items->failure);
        if (publish(worker, &items->failure)) {
            return true;
        }
    }
    g_propagate_error(error, g_error_copy(items->failure));
    return false;
}

HD_WAITS void hd_items_keep_publishing(void *data) {
    HdWorker *worker = data;
    for (bool was_failing = false;;) {
        hd_condition_wait(&worker->items->changed, hd_deadline_after_ms(LOOK_EVERY_MS));
        g_autoptr(GError) failure = NULL;
        if (!(hd_items_publish(worker, &failure) && hd_items_share_audit(worker, &failure)) &&
            !was_failing) {
            g_warning("the fleet's lists and audit record lag behind this worker: %s",
                      failure->message);
        }
        was_failing = failure != NULL;
    }
}

HD_WAITS json_t *hd_items_disowned(HdWorker *worker, GError **error) {
    if (!hd_items_migrate_home(worker, error)) {
        return NULL;
    }
    g_autoptr(json_t) held = json_array();
    HdQuery *query = hd_database_query(worker->api->database,
                                       "SELECT id, kind, is_new FROM published_items", "");
    while (hd_query_next(query)) {
        json_array_append_new(held, json_pack("{s:s, s:s, s:b}", "id", hd_query_text(query, 0),
                                              "kind", hd_query_text(query, 1), "is_new",
                                              hd_query_int(query, 2) != 0));
    }
    hd_query_free(query);
    return hd_postgres_query(
        worker->fleet->postgres, error,
        "SELECT id, held.kind, identity_id"
        "  FROM jsonb_to_recordset($2) AS held (id text, kind text, is_new bool)"
        "  LEFT JOIN items USING (id) WHERE coalesce(worker <> $1, NOT is_new)",
        "sj", worker->name, held);
}
