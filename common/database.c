#include "common/database.h"

#include "common/checkpointer.h"
#include "common/database_handle.h"
#include "common/file.h"
#include "common/task.h"

#include <fcntl.h>

#define BUSY_TIMEOUT_MS 5000

enum {
    LOG_RESERVE_BYTES = 8 * 1024 * 1024
};

struct HdDatabase {
    sqlite3 *handle;
    char *log_path;
    HdCheckpointer *checkpointer;
    GHashTable *statements; /* by SQL text, prepared once */
    unsigned depth;
    int generation_fd;
};

static bool fail(HdDatabase *database, GError **error) {
    int result = sqlite3_errcode(database->handle);
    HdErrorCode code = result == SQLITE_CONSTRAINT ? HD_ERROR_CONFLICT
                       : result == SQLITE_FULL     ? HD_ERROR_DISK_FULL
                                                   : HD_ERROR_INTERNAL;
    return hd_fail(error, code, "database: %s", sqlite3_errmsg(database->handle));
}

bool hd_database_script(HdDatabase *database, const char *sql, GError **error) {
    return sqlite3_exec(database->handle, sql, NULL, NULL, NULL) == SQLITE_OK ||
           fail(database, error);
}

sqlite3 *hd_database_handle(HdDatabase *database) {
    return database->handle;
}

static void finalize(void *statement) {
    sqlite3_finalize(statement);
}

/* Deleting something is how a full disk is mended, and that takes a commit. So the log has room
 * set aside, where the file system can do that. */
static void reserve_log_space(const HdDatabase *database) {
    hd_autofd int fd = database->log_path ? open(database->log_path, O_WRONLY | O_CLOEXEC) : -1;
    if (fd >= 0) {
        fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, LOG_RESERVE_BYTES);
    }
}

HdDatabase *hd_database_open(const char *path, GError **error) {
    g_autoptr(HdDatabase) database = g_new0(HdDatabase, 1);
    database->generation_fd = -1;
    database->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    database->log_path = g_str_equal(path, ":memory:") ? NULL : g_strconcat(path, "-wal", NULL);
    bool ok =
        (sqlite3_open(path, &database->handle) == SQLITE_OK || fail(database, error)) &&
        hd_database_script(
            database,
            "PRAGMA busy_timeout = " G_STRINGIFY(
                BUSY_TIMEOUT_MS) "; PRAGMA journal_mode = WAL;"
                                 "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                                 "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
                                 "CREATE TABLE IF NOT EXISTS versions ("
                                 "  component TEXT PRIMARY KEY, version INTEGER NOT NULL) STRICT",
            error);
    if (!ok) {
        g_prefix_error(error, "cannot open %s: ", path);
        return NULL;
    }
    reserve_log_space(database);
    database->checkpointer = database->log_path ? hd_checkpointer_new(database->handle) : NULL;
    return g_steal_pointer(&database);
}

void hd_database_close(HdDatabase *database) {
    g_clear_pointer(&database->checkpointer, hd_checkpointer_free);
    g_hash_table_remove_all(database->statements);
    /* Closing does this too, but only if no other program has the database open. */
    if (database->generation_fd >= 0 && database->handle) {
        sqlite3_wal_checkpoint_v2(database->handle, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    }
    sqlite3_close(g_steal_pointer(&database->handle));
}

void hd_database_free(HdDatabase *database) {
    hd_database_close(database);
    hd_fd_close(&database->generation_fd);
    g_hash_table_unref(database->statements);
    g_free(database->log_path);
    g_free(database);
}

static int64_t stored_version(HdDatabase *database, const char *component) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT version FROM versions WHERE component = ?", "s", component);
    return hd_query_next(query) ? hd_query_int(query, 0) : 0;
}

bool hd_database_migrate(HdDatabase *database, const char *component, const char *const *steps,
                         GError **error) {
    int64_t known = g_strv_length((char **)steps);
    int64_t version = stored_version(database, component);
    if (version > known) {
        return hd_fail(error, HD_ERROR_INCOMPATIBLE,
                       "this home was written by a later Hotdesk (its %s tables are version %d, "
                       "this one knows %d): upgrade Hotdesk",
                       component, (int)version, (int)known);
    }
    for (; version < known; version++) {
        hd_database_begin(database);
        bool ok = hd_database_script(database, steps[version], error) &&
                  hd_database_run(database, error, "REPLACE INTO versions VALUES (?, ?)", "si",
                                  component, version + 1);
        if (!hd_database_end(database, ok, error)) {
            return false;
        }
    }
    return true;
}

static sqlite3_stmt *prepare(HdDatabase *database, const char *sql, const char *types,
                             va_list values) {
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (!statement) {
        if (sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL) != SQLITE_OK) {
            g_error("database: %s in: %s", sqlite3_errmsg(database->handle), sql);
        }
        g_hash_table_insert(database->statements, g_strdup(sql), statement);
    }
    g_assert(!sqlite3_stmt_busy(statement));
    g_assert(sqlite3_bind_parameter_count(statement) == (int)strlen(types));
    for (int i = 0; types[i]; i++) {
        if (types[i] == 's') {
            sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_TRANSIENT);
        } else if (types[i] == 'i') {
            sqlite3_bind_int64(statement, i + 1, va_arg(values, int64_t));
        } else {
            const void *blob = va_arg(values, const void *);
            sqlite3_bind_blob64(statement, i + 1, blob, va_arg(values, size_t), SQLITE_TRANSIENT);
        }
    }
    return statement;
}

bool hd_database_run(HdDatabase *database, GError **error, const char *sql, const char *types,
                     ...) {
    va_list values;
    va_start(values, types);
    g_autoptr(HdQuery) statement = prepare(database, sql, types, values);
    va_end(values);
    return sqlite3_step(statement) == SQLITE_DONE || fail(database, error);
}

int hd_database_changes(HdDatabase *database) {
    return sqlite3_changes(database->handle);
}

HdQuery *hd_database_query(HdDatabase *database, const char *sql, const char *types, ...) {
    va_list values;
    va_start(values, types);
    HdQuery *query = prepare(database, sql, types, values);
    va_end(values);
    return query;
}

bool hd_query_next(HdQuery *query) {
    int result = sqlite3_step(query);
    if (result != SQLITE_ROW && result != SQLITE_DONE) {
        g_error("cannot read the database: %s", sqlite3_errmsg(sqlite3_db_handle(query)));
    }
    return result == SQLITE_ROW;
}

const char *hd_query_text(HdQuery *query, int column) {
    return (const char *)sqlite3_column_text(query, column);
}

int64_t hd_query_int(HdQuery *query, int column) {
    return sqlite3_column_int64(query, column);
}

GBytes *hd_query_bytes(HdQuery *query, int column) {
    const void *data = sqlite3_column_blob(query, column); /* before its size, as SQLite asks */
    return g_bytes_new(data, (size_t)sqlite3_column_bytes(query, column));
}

void hd_query_free(HdQuery *query) {
    sqlite3_reset(query);
    sqlite3_clear_bindings(query);
}

void hd_database_begin(HdDatabase *database) {
    database->depth++;
    hd_database_run(database, NULL, "SAVEPOINT work", "");
}

bool hd_database_end(HdDatabase *database, bool ok, GError **error) {
    database->depth--;
    if (ok && hd_database_run(database, error, "RELEASE work", "")) {
        return true;
    }
    hd_database_script(database, database->depth ? "ROLLBACK TO work; RELEASE work" : "ROLLBACK",
                       NULL);
    return false;
}

void hd_database_count_syncs(HdDatabase *database, int fd) {
    database->generation_fd = fd;
}

/* 0 if it is not counted, or cannot be now, as on a full disk. */
static int64_t next_generation(HdDatabase *database) {
    if (database->generation_fd < 0 ||
        !hd_database_run(database, NULL, "UPDATE generation SET number = number + 1", "")) {
        return 0;
    }
    g_autoptr(HdQuery) query = hd_database_query(database, "SELECT number FROM generation", "");
    return hd_query_next(query) ? hd_query_int(query, 0) : 0;
}

typedef struct {
    const HdDatabase *database;
    int64_t generation;
    GError **error;
    bool ok;
} Sync;

/* The generation's file may lag, so it needs no sync, no order between threads and no check. */
static void sync_log(void *data) {
    Sync *sync = data;
    sync->ok = hd_file_sync(sync->database->log_path, sync->error);
    if (sync->ok && sync->generation > 0) {
        g_autofree char *text =
            g_strdup_printf(HD_GENERATION_HEADER "%019" G_GINT64_FORMAT "\n", sync->generation);
        hd_fd_write_at(sync->database->generation_fd, text, strlen(text), 0, "", NULL);
    }
}

/* SQLite holds no lock on the log, so opening and closing it beside SQLite is safe. */
HD_WAITS bool hd_database_sync(HdDatabase *database, GError **error) {
    Sync sync = {database, next_generation(database), error, true};
    if (database->log_path) {
        hd_task_offload(sync_log, &sync);
    }
    return sync.ok;
}

bool hd_database_empty_log(HdDatabase *database, GError **error) {
    sqlite3_busy_timeout(database->handle, 0);
    int result =
        sqlite3_wal_checkpoint_v2(database->handle, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    bool ok = result == SQLITE_OK ||
              (result == SQLITE_BUSY
                   ? hd_fail(error, HD_ERROR_UNAVAILABLE, "another program is reading the database")
                   : fail(database, error));
    sqlite3_busy_timeout(database->handle, BUSY_TIMEOUT_MS);
    reserve_log_space(database);
    return ok;
}
