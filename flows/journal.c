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

static const char *const state_names[HD_ROW_STATES] = {"pending", "running", "done",
                                                       "failed",  "held",    "skipped"};

/* Part of the stored format, which has no other mark for `is_total`: never reword it. */
#define STORED_TOTAL "it looks like a total, and was not keyed"

static const char *const migrations[] = {
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT) STRICT;"
    "CREATE TABLE rows (id TEXT PRIMARY KEY, key TEXT NOT NULL, line INTEGER NOT NULL,"
    "  cells TEXT NOT NULL, state TEXT NOT NULL, reason TEXT, picture TEXT,"
    "  changed_ms INTEGER NOT NULL) STRICT",
    NULL,
};

const char *hd_row_state_name(HdRowState state) {
    return state_names[state];
}

void hd_row_hold_as_total(HdRow *row) {
    row->state = HD_ROW_HELD;
    row->reason = g_strdup(STORED_TOTAL);
    row->is_total = true;
}

static void free_row(void *data) {
    HdRow *row = data;
    g_free(row->id);
    g_free(row->key);
    json_decref(row->values);
    g_free(row->reason);
    g_free(row->picture);
    g_free(row);
}

GPtrArray *hd_rows_new(void) {
    return g_ptr_array_new_with_free_func(free_row);
}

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
        !hd_database_run(journal->database, error, "PRAGMA synchronous = FULL", "") ||
        !hd_database_migrate(journal->database, "flows", migrations, error)) {
        g_clear_pointer(&journal->database, hd_database_free);
        return NULL;
    }
    if (mode == HD_JOURNAL_REHEARSE) {
        hd_database_begin(journal->database);
    }
    return g_steal_pointer(&journal);
}

void hd_journal_close(HdJournal *journal) {
    if (journal->database && journal->mode == HD_JOURNAL_REHEARSE) {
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
        if (g_str_equal(name, state_names[state])) {
            return state;
        }
    }
    return HD_ROW_HELD;
}

GPtrArray *hd_journal_rows(HdJournal *journal) {
    GPtrArray *rows = hd_rows_new();
    bool is_running = is_in_use(journal);
    g_autoptr(HdQuery) query = hd_database_query(
        journal->database,
        "SELECT id, key, line, cells, state, reason, picture, changed_ms FROM rows ORDER BY line",
        "");
    while (hd_query_next(query)) {
        HdRow *row = g_new(HdRow, 1);
        *row = (HdRow){
            g_strdup(hd_query_text(query, 0)),
            g_strdup(hd_query_text(query, 1)),
            hd_query_int(query, 2),
            json_loads(hd_query_text(query, 3), 0, NULL),
            state_named(hd_query_text(query, 4)),
            g_strdup(hd_query_text(query, 5)),
            g_strdup(hd_query_text(query, 6)),
            hd_query_int(query, 7),
            g_strcmp0(hd_query_text(query, 5), STORED_TOTAL) == 0,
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
    return hd_database_run(journal->database, error,
                           "REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "ssissssi", row->id,
                           row->key, row->line, values, state_names[row->state], row->reason,
                           row->picture, row->changed_ms);
}

bool hd_journal_set_state(HdJournal *journal, HdRow *row, HdRowState state, const char *reason,
                          GError **error) {
    g_free(row->reason);
    row->reason = g_strdup(reason);
    row->state = state;
    row->is_total = false;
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

json_t *hd_journal_row_to_json(const HdJournal *journal, const HdRow *row) {
    g_autofree char *picture =
        row->picture ? g_build_filename(journal->directory, row->picture, NULL) : g_strdup("");
    return json_pack("{s:o, s:s, s:s, s:o, s:o, s:o, s:O?}", "line",
                     row->line ? json_integer(row->line) : json_null(), "key", row->key, "state",
                     state_names[row->state], "reason",
                     hd_json_text_or_null(row->reason ? row->reason : ""), "picture",
                     hd_json_text_or_null(picture), "changed_at", hd_json_time(row->changed_ms),
                     "values", row->values);
}
