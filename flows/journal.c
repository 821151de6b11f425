#include "flows/journal.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/id.h"

#include <errno.h>
#include <fcntl.h>

struct HdJournal {
    char *directory;
    HdJournalMode mode;
    int lock_fd;
    HdDatabase *database;
};

/* Version 1 had only the reason's words to tell a cause by. */
static const char *const migrations[] = {
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT) STRICT;"
    "CREATE TABLE rows (id TEXT PRIMARY KEY, key TEXT NOT NULL, line INTEGER NOT NULL,"
    "  cells TEXT NOT NULL, state TEXT NOT NULL, reason TEXT, picture TEXT,"
    "  changed_ms INTEGER NOT NULL) STRICT",
    "ALTER TABLE rows ADD COLUMN cause TEXT;"
    "ALTER TABLE rows ADD COLUMN lines TEXT;"
    "ALTER TABLE rows ADD COLUMN read TEXT;"
    "ALTER TABLE rows ADD COLUMN keyed_on TEXT;"
    "UPDATE rows SET cause = CASE"
    "  WHEN reason = 'it looks like a total, and was not keyed' THEN 'total'"
    "  WHEN reason LIKE 'it may be a correction of %' THEN 'correction'"
    "  WHEN reason LIKE 'it was keyed when its %' THEN 'changed' END WHERE state = 'held'",
    NULL,
};

/* The kernel drops the lock when its process ends, however it does. */
static bool lock(HdJournal *journal, GError **error) {
    g_autofree char *path = g_build_filename(journal->directory, "lock", NULL);
    journal->lock_fd = hd_file_open(path, O_RDWR | O_CREAT, error);
    if (journal->lock_fd < 0) {
        return false;
    }
    struct flock whole = {.l_type = F_WRLCK};
    if (journal->mode == HD_JOURNAL_READ || fcntl(journal->lock_fd, F_OFD_SETLK, &whole) == 0) {
        return true;
    }
    return errno == EAGAIN || errno == EACCES
               ? hd_fail(error, HD_ERROR_CONFLICT,
                         "another run is using the journal %s: wait for it to end, or stop it",
                         journal->directory)
               : hd_fail_errno(error, "cannot lock %s", path);
}

static bool is_in_use(const HdJournal *journal) {
    struct flock whole = {.l_type = F_WRLCK};
    return fcntl(journal->lock_fd, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

static bool make_directory(const char *directory, GError **error) {
    g_autofree char *parent = g_build_filename(directory, "..", NULL);
    return hd_directory_make(directory, error) && hd_file_sync(parent, error);
}

/* A query aborts on a damaged database, so damage is looked for beforehand. */
static bool check_integrity(const char *path, GError **error) {
    sqlite3 *handle = NULL;
    sqlite3_stmt *check = NULL;
    bool is_whole =
        sqlite3_open(path, &handle) == SQLITE_OK &&
        sqlite3_busy_timeout(handle, 5000) == SQLITE_OK &&
        sqlite3_prepare_v2(handle, "PRAGMA quick_check(1)", -1, &check, NULL) == SQLITE_OK &&
        sqlite3_step(check) == SQLITE_ROW &&
        g_strcmp0((const char *)sqlite3_column_text(check, 0), "ok") == 0;
    sqlite3_finalize(check);
    sqlite3_close(handle);
    return is_whole || hd_fail(error, HD_ERROR_DAMAGED,
                               "%s is damaged or unreadable, so which rows were keyed is unknown: "
                               "put back a copy, or remove those rows from the file and give "
                               "another --journal",
                               path);
}

/* A look does not even migrate a journal, which a run of an earlier release may be using. */
static bool keeps_changes(const HdJournal *journal) {
    return journal->mode == HD_JOURNAL_CHANGE || journal->mode == HD_JOURNAL_CREATE;
}

HdJournal *hd_journal_open(const char *directory, HdJournalMode mode, GError **error) {
    g_autoptr(HdJournal) journal = g_new(HdJournal, 1);
    *journal = (HdJournal){g_strdup(directory), mode, -1};
    g_autofree char *path = g_build_filename(directory, "journal.db", NULL);
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    if (!exists && (mode == HD_JOURNAL_READ || mode == HD_JOURNAL_CHANGE)) {
        hd_error_set(error, HD_ERROR_NOT_FOUND,
                     "there is no journal in %s: \"hotdesk flow run\" makes one", directory);
        return NULL;
    }
    bool is_imagined = !exists && mode == HD_JOURNAL_REHEARSE;
    if ((!exists && !is_imagined && !make_directory(directory, error)) ||
        (!is_imagined && !lock(journal, error)) || (exists && !check_integrity(path, error)) ||
        !(journal->database = hd_database_open(is_imagined ? ":memory:" : path, error)) ||
        !hd_database_run(journal->database, error, "PRAGMA synchronous = FULL", "")) {
        g_clear_pointer(&journal->database, hd_database_free);
        return NULL;
    }
    if (!keeps_changes(journal)) {
        hd_database_begin(journal->database);
    }
    return hd_database_migrate(journal->database, "flows", migrations, error)
               ? g_steal_pointer(&journal)
               : NULL;
}

void hd_journal_close(HdJournal *journal) {
    if (journal->database && !keeps_changes(journal)) {
        hd_database_end(journal->database, false, NULL);
    }
    g_clear_pointer(&journal->database, hd_database_free);
    hd_fd_close(&journal->lock_fd);
    g_free(journal->directory);
    g_free(journal);
}

HdDatabase *hd_journal_database(HdJournal *journal) {
    return journal->database;
}

static HdRowState state_named(const char *name) {
    for (HdRowState state = 0; state < HD_ROW_STATES; state++) {
        if (g_str_equal(name, hd_row_state_name(state))) {
            return state;
        }
    }
    return HD_ROW_HELD;
}

static HdRowCause cause_named(const char *name) {
    for (HdRowCause cause = 0; cause < HD_ROW_CAUSES; cause++) {
        if (g_strcmp0(name, hd_row_cause_name(cause)) == 0) {
            return cause;
        }
    }
    return HD_ROW_CAUSE_NONE;
}

static json_t *load_json(const char *text) {
    return text ? json_loads(text, 0, NULL) : NULL;
}

static char *dump_json(const json_t *value) {
    return value ? hd_json_dump(value) : NULL;
}

GPtrArray *hd_journal_rows(HdJournal *journal) {
    GPtrArray *rows = hd_rows_new();
    bool is_running = is_in_use(journal);
    g_autoptr(HdQuery) query = hd_database_query(
        journal->database,
        "SELECT id, key, line, cells, lines, read, state, cause, reason, picture, keyed_on,"
        "  changed_ms FROM rows ORDER BY line",
        "");
    while (hd_query_next(query)) {
        HdRow *row = g_new(HdRow, 1);
        *row = (HdRow){
            g_strdup(hd_query_text(query, 0)),
            g_strdup(hd_query_text(query, 1)),
            hd_query_int(query, 2),
            load_json(hd_query_text(query, 3)),
            load_json(hd_query_text(query, 4)),
            load_json(hd_query_text(query, 5)),
            state_named(hd_query_text(query, 6)),
            cause_named(hd_query_text(query, 7)),
            g_strdup(hd_query_text(query, 8)),
            g_strdup(hd_query_text(query, 9)),
            g_strdup(hd_query_text(query, 10)),
            hd_query_int(query, 11),
        };
        if (row->state == HD_ROW_RUNNING && !is_running) {
            g_autofree char *step = row->reason;
            row->state = HD_ROW_HELD;
            row->reason = g_strdup_printf("%s: the run ended while this row was in flight", step);
        }
        g_ptr_array_add(rows, row);
    }
    return rows;
}

bool hd_journal_store(HdJournal *journal, const HdRow *row, GError **error) {
    g_autofree char *values = hd_json_dump(row->values);
    g_autofree char *lines = dump_json(row->lines);
    g_autofree char *read = dump_json(row->read);
    return hd_database_run(
        journal->database, error, "REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "ssissssissss", row->id, row->key, row->line, values, hd_row_state_name(row->state),
        row->reason, row->picture, row->changed_ms, hd_row_cause_name(row->cause), lines, read,
        row->keyed_on);
}

bool hd_journal_set_state(HdJournal *journal, HdRow *row, HdRowState state, const char *reason,
                          GError **error) {
    hd_row_mark(row, state, HD_ROW_CAUSE_NONE, g_strdup(reason));
    row->changed_ms = hd_clock_now_ms();
    if (state == HD_ROW_RUNNING) {
        g_clear_pointer(&row->picture, g_free);
    }
    return hd_journal_store(journal, row, error);
}

char *hd_journal_write_picture(HdJournal *journal, const char *name, GBytes *png, GError **error) {
    g_autofree char *path = g_build_filename(journal->directory, name, NULL);
    return hd_file_replace(path, g_bytes_get_data(png, NULL), g_bytes_get_size(png), 0600, error)
               ? g_steal_pointer(&path)
               : NULL;
}

bool hd_journal_keep_picture(HdJournal *journal, HdRow *row, GBytes *png, GError **error) {
    g_free(row->picture);
    row->picture = g_strdup_printf("%s.png", hd_id_new("row").text);
    g_autofree char *path = hd_journal_write_picture(journal, row->picture, png, error);
    return path && hd_journal_store(journal, row, error);
}

char *hd_journal_recall(HdJournal *journal, const char *name) {
    g_autoptr(HdQuery) query =
        hd_database_query(journal->database, "SELECT value FROM facts WHERE name = ?", "s", name);
    return hd_query_next(query) ? g_strdup(hd_query_text(query, 0)) : NULL;
}

bool hd_journal_note(HdJournal *journal, const char *name, const char *value, GError **error) {
    return hd_database_run(journal->database, error, "REPLACE INTO facts VALUES (?, ?)", "ss", name,
                           value);
}

json_t *hd_journal_recall_json(HdJournal *journal, const char *name) {
    g_autofree char *text = hd_journal_recall(journal, name);
    json_t *value = load_json(text);
    return value ? value : json_object();
}

bool hd_journal_note_json(HdJournal *journal, const char *name, const json_t *value,
                          GError **error) {
    g_autofree char *text = dump_json(value);
    return hd_journal_note(journal, name, text, error);
}

json_t *hd_journal_row_to_json(const HdJournal *journal, const HdRow *row) {
    g_autofree char *picture =
        row->picture ? g_build_filename(journal->directory, row->picture, NULL) : g_strdup("");
    return json_pack("{s:o, s:s, s:s, s:s?, s:o, s:o, s:o, s:O?, s:O?, s:O?}", "line",
                     row->line ? json_integer(row->line) : json_null(), "key", row->key, "state",
                     hd_row_state_name(row->state), "cause", hd_row_cause_name(row->cause),
                     "reason", hd_json_text_or_null(row->reason ? row->reason : ""), "picture",
                     hd_json_text_or_null(picture), "changed_at", hd_json_time(row->changed_ms),
                     "values", row->values, "lines", row->lines, "read",
                     json_object_size(row->read) ? row->read : NULL);
}
