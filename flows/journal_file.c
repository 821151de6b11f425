/* A journal in a directory: a SQLite database, and pictures. */
#include "flows/journal.h"

#include "common/database.h"
#include "common/file.h"
#include "common/id.h"

#include <errno.h>
#include <fcntl.h>

typedef struct {
    HdJournal base;
    HdJournalMode mode;
    int lock_fd;
    HdDatabase *database;
} Journal;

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
static bool lock(Journal *journal, GError **error) {
    g_autofree char *path = g_build_filename(journal->base.directory, "lock", NULL);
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
                         journal->base.directory)
               : hd_fail_errno(error, "cannot lock %s", path);
}

static bool is_in_use(const Journal *journal) {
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
static bool keeps_changes(const Journal *journal) {
    return journal->mode == HD_JOURNAL_CHANGE || journal->mode == HD_JOURNAL_CREATE;
}

static void close_journal(HdJournal *base) {
    Journal *journal = (Journal *)base;
    if (journal->database && !keeps_changes(journal)) {
        hd_database_end(journal->database, false, NULL);
    }
    g_clear_pointer(&journal->database, hd_database_free);
    hd_fd_close(&journal->lock_fd);
    g_free(journal->base.directory);
    g_free(journal);
}

static HdDatabase *database_of(HdJournal *journal) {
    return ((Journal *)journal)->database;
}

static json_t *load_json(const char *text) {
    return text ? json_loads(text, 0, NULL) : NULL;
}

static char *dump_json(const json_t *value) {
    return value ? hd_json_dump(value) : NULL;
}

static GPtrArray *list_rows(HdJournal *journal) {
    GPtrArray *rows = hd_rows_new();
    bool is_running = is_in_use((Journal *)journal);
    g_autoptr(HdQuery) query = hd_database_query(
        database_of(journal),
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
            hd_row_state_named(hd_query_text(query, 6)),
            hd_row_cause_named(hd_query_text(query, 7)),
            g_strdup(hd_query_text(query, 8)),
            g_strdup(hd_query_text(query, 9)),
            g_strdup(hd_query_text(query, 10)),
            hd_query_int(query, 11),
        };
        if (row->state == HD_ROW_STATES) {
            row->state = HD_ROW_HELD;
        } else if (row->state == HD_ROW_RUNNING && !is_running) {
            hd_row_hold_interrupted(row);
        }
        g_ptr_array_add(rows, row);
    }
    return rows;
}

static bool store_row(HdDatabase *database, const HdRow *row, GError **error) {
    g_autofree char *values = hd_json_dump(row->values);
    g_autofree char *lines = dump_json(row->lines);
    g_autofree char *read = dump_json(row->read);
    return hd_database_run(
        database, error, "REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "ssissssissss", row->id, row->key, row->line, values, hd_row_state_name(row->state),
        row->reason, row->picture, row->changed_ms, hd_row_cause_name(row->cause), lines, read,
        row->keyed_on);
}

static bool store_rows(HdJournal *journal, const HdRow *const *rows, size_t count, GError **error) {
    HdDatabase *database = database_of(journal);
    hd_database_begin(database);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = store_row(database, rows[i], error);
    }
    return hd_database_end(database, ok, error);
}

static char *write_picture(HdJournal *journal, const char *name, GBytes *png, GError **error) {
    g_autofree char *random_name = g_strdup_printf("%s.png", hd_id_new("row").text);
    g_autofree char *path = g_build_filename(journal->directory, name ? name : random_name, NULL);
    return hd_file_replace(path, g_bytes_get_data(png, NULL), g_bytes_get_size(png), 0600, error)
               ? g_steal_pointer(&path)
               : NULL;
}

static char *recall(HdJournal *journal, const char *name) {
    g_autoptr(HdQuery) query = hd_database_query(
        database_of(journal), "SELECT value FROM facts WHERE name = ?", "s", name);
    return hd_query_next(query) ? g_strdup(hd_query_text(query, 0)) : NULL;
}

static bool note(HdJournal *journal, const char *name, const char *value, GError **error) {
    return hd_database_run(database_of(journal), error, "REPLACE INTO facts VALUES (?, ?)", "ss",
                           name, value);
}

HdJournal *hd_journal_open(const char *directory, HdJournalMode mode, GError **error) {
    static const HdJournalKind kind = {list_rows, store_rows, write_picture,
                                       recall,    note,       close_journal};
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){{&kind, g_strdup(directory)}, mode, -1};
    g_autoptr(HdJournal) opened = &journal->base;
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
               ? g_steal_pointer(&opened)
               : NULL;
}
