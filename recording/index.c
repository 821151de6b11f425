#include "recording/index.h"

#include "identity/legal_hold.h"

static const char *const migrations[] = {
    "CREATE TABLE recordings ("
    "  position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
    "  identity_id TEXT NOT NULL REFERENCES identities (id) ON DELETE CASCADE,"
    "  desktop_id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, started_ms INTEGER NOT NULL,"
    "  ended_ms INTEGER NOT NULL DEFAULT 0, next_step INTEGER NOT NULL DEFAULT 0,"
    "  lost_steps INTEGER NOT NULL DEFAULT 0) STRICT;"
    "CREATE INDEX recordings_by_identity ON recordings (identity_id);"
    "CREATE TABLE recording_parts ("
    "  recording_id TEXT NOT NULL REFERENCES recordings (id) ON DELETE CASCADE,"
    "  first_step INTEGER NOT NULL, bytes INTEGER NOT NULL, steps INTEGER NOT NULL,"
    "  next_step INTEGER NOT NULL, written_ms INTEGER NOT NULL, is_open INTEGER NOT NULL,"
    "  PRIMARY KEY (recording_id, first_step)) STRICT, WITHOUT ROWID",
    /* A desktop that went on without its worker has a second recording, and the two may meet. */
    "CREATE TABLE next_recordings ("
    "  position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
    "  identity_id TEXT NOT NULL REFERENCES identities (id) ON DELETE CASCADE,"
    "  desktop_id TEXT NOT NULL, name TEXT NOT NULL, started_ms INTEGER NOT NULL,"
    "  ended_ms INTEGER NOT NULL DEFAULT 0, next_step INTEGER NOT NULL DEFAULT 0,"
    "  lost_steps INTEGER NOT NULL DEFAULT 0) STRICT;"
    "INSERT INTO next_recordings SELECT * FROM recordings;"
    "CREATE TEMP TABLE kept_parts AS SELECT * FROM recording_parts;"
    "DROP TABLE recordings; ALTER TABLE next_recordings RENAME TO recordings;"
    "INSERT OR IGNORE INTO recording_parts SELECT * FROM kept_parts; DROP TABLE kept_parts;"
    "CREATE INDEX recordings_by_identity ON recordings (identity_id);"
    "CREATE INDEX recordings_by_desktop ON recordings (desktop_id)",
    NULL,
};

#define OF_ITS_PARTS(value) "(SELECT " value " FROM recording_parts WHERE recording_id = id)"

// clang-format off
#define SELECT_RECORDINGS                                                                          \
    "SELECT position, id, identity_id, desktop_id, name, started_ms, ended_ms, lost_steps,"        \
    "  max(next_step, " OF_ITS_PARTS("ifnull(max(recording_parts.next_step), 0)") "),"             \
    OF_ITS_PARTS("sum(steps)") "," OF_ITS_PARTS("sum(bytes)") " FROM recordings "
// clang-format on

#define PART_COLUMNS "id, identity_id, first_step, bytes, steps, part.next_step"
#define FROM_PARTS " FROM recording_parts AS part JOIN recordings ON id = recording_id "

bool hd_index_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "recordings", migrations, error);
}

bool hd_index_add(HdDatabase *database, const HdRecording *recording, GError **error) {
    return hd_database_run(database, error,
                           "INSERT INTO recordings (id, identity_id, desktop_id, name, started_ms) "
                           "VALUES (?, ?, ?, ?, ?)",
                           "ssssi", recording->id.text, recording->identity_id.text,
                           recording->desktop_id.text, recording->name, recording->started_ms);
}

void hd_index_end(HdDatabase *database, const char *desktop_id, int64_t now_ms) {
    hd_database_run(database, NULL,
                    "UPDATE recordings SET ended_ms = ? WHERE desktop_id = ? AND ended_ms = 0",
                    "is", now_ms, desktop_id);
}

void hd_index_reopen(HdDatabase *database, const char *id) {
    hd_database_run(database, NULL, "UPDATE recordings SET ended_ms = 0 WHERE id = ?", "s", id);
}

bool hd_index_remove(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error, "DELETE FROM recordings WHERE id = ?", "s", id);
}

bool hd_index_count_lost(HdDatabase *database, const char *id, int64_t steps, int64_t next_step) {
    return hd_database_run(database, NULL,
                           "UPDATE recordings SET lost_steps = lost_steps + ?, "
                           "next_step = max(next_step, ?) WHERE id = ?",
                           "iis", steps, next_step, id);
}

static GArray *collect_recordings(HdQuery *owned) {
    g_autoptr(HdQuery) query = owned;
    GArray *recordings = g_array_new(FALSE, FALSE, sizeof(HdRecording));
    while (hd_query_next(query)) {
        HdRecording recording = {
            .position = hd_query_int(query, 0),
            .id = hd_id_from(hd_query_text(query, 1)),
            .identity_id = hd_id_from(hd_query_text(query, 2)),
            .desktop_id = hd_id_from(hd_query_text(query, 3)),
            .started_ms = hd_query_int(query, 5),
            .ended_ms = hd_query_int(query, 6),
            .lost_steps = hd_query_int(query, 7),
            .next_step = hd_query_int(query, 8),
            .steps = hd_query_int(query, 9),
            .bytes = hd_query_int(query, 10),
        };
        g_strlcpy(recording.name, hd_query_text(query, 4), sizeof recording.name);
        g_array_append_val(recordings, recording);
    }
    return recordings;
}

bool hd_index_find(HdDatabase *database, const char *id, HdRecording *recording) {
    g_autoptr(GArray) found = collect_recordings(hd_database_query(
        database, SELECT_RECORDINGS "WHERE id = ? OR desktop_id = ? ORDER BY started_ms DESC", "ss",
        id, id));
    if (found->len > 0) {
        *recording = g_array_index(found, HdRecording, 0);
    }
    return found->len > 0;
}

GArray *hd_index_list(HdDatabase *database, HdRecordingFilter filter) {
    return collect_recordings(hd_database_query(
        database,
        SELECT_RECORDINGS "WHERE identity_id = ifnull(?, identity_id) AND "
                          "desktop_id = ifnull(?, desktop_id) AND position > ? AND " HD_SQL_VISIBLE(
                              "?4") " ORDER BY position LIMIT ?",
        "ssisi", filter.identity_id, filter.desktop_id, filter.after, filter.visible_ids,
        (int64_t)filter.limit));
}

GArray *hd_index_list_unended(HdDatabase *database) {
    return collect_recordings(
        hd_database_query(database, SELECT_RECORDINGS "WHERE ended_ms = 0", ""));
}

GArray *hd_index_list_spent(HdDatabase *database, int64_t ended_ms) {
    return collect_recordings(
        hd_database_query(database,
                          SELECT_RECORDINGS "WHERE ended_ms BETWEEN 1 AND ? AND " HD_SQL_NOT_HELD
                                            " AND NOT EXISTS " OF_ITS_PARTS("1"),
                          "i", ended_ms));
}

bool hd_index_put_part(HdDatabase *database, const HdListedPart *part, int64_t written_ms,
                       bool is_open, GError **error) {
    return hd_database_run(
        database, error,
        "INSERT INTO recording_parts VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
        "bytes = excluded.bytes, steps = excluded.steps, next_step = excluded.next_step, "
        "written_ms = max(written_ms, excluded.written_ms), is_open = excluded.is_open",
        "siiiiii", part->recording_id.text, part->first_step, part->extent.bytes,
        part->extent.steps, part->extent.next_step, written_ms, (int64_t)is_open);
}

/* The recording remembers how far it had got, so that no index is given twice. */
bool hd_index_remove_part(HdDatabase *database, const HdListedPart *part, GError **error) {
    const char *id = part->recording_id.text;
    hd_index_count_lost(database, id, 0, part->extent.next_step);
    return hd_database_run(database, error,
                           "DELETE FROM recording_parts WHERE recording_id = ? AND first_step = ?",
                           "si", id, part->first_step);
}

static GArray *collect_parts(HdQuery *owned) {
    g_autoptr(HdQuery) query = owned;
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(HdListedPart));
    while (hd_query_next(query)) {
        HdListedPart part = {
            hd_id_from(hd_query_text(query, 0)),
            hd_id_from(hd_query_text(query, 1)),
            hd_query_int(query, 2),
            {hd_query_int(query, 3), hd_query_int(query, 4), hd_query_int(query, 5)}};
        g_array_append_val(parts, part);
    }
    return parts;
}

bool hd_index_find_part(HdDatabase *database, const char *id, int64_t step, HdListedPart *part) {
    g_autoptr(GArray) found = collect_parts(hd_database_query(
        database,
        "SELECT " PART_COLUMNS FROM_PARTS
        "WHERE id = ? AND part.next_step > ? AND steps > 0 ORDER BY first_step LIMIT 1",
        "si", id, step));
    if (found->len > 0) {
        *part = g_array_index(found, HdListedPart, 0);
    }
    return found->len > 0;
}

GArray *hd_index_list_open_parts(HdDatabase *database) {
    return collect_parts(
        hd_database_query(database, "SELECT " PART_COLUMNS FROM_PARTS "WHERE is_open", ""));
}

GArray *hd_index_list_old_parts(HdDatabase *database, const char *identity_id, int64_t written_ms,
                                int64_t limit_bytes) {
    return collect_parts(
        hd_database_query(database,
                          "SELECT * FROM (SELECT " PART_COLUMNS ", written_ms, sum(bytes) OVER ("
                          "  PARTITION BY identity_id ORDER BY written_ms DESC, first_step DESC, "
                          "id) AS total" FROM_PARTS
                          "  WHERE identity_id = ifnull(?, identity_id) AND " HD_SQL_NOT_HELD ") "
                          "WHERE written_ms < ? OR total > ? ORDER BY first_step",
                          "sii", identity_id, written_ms, limit_bytes));
}
