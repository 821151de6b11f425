#include "common/generation.h"
#include "common/home.h"

#include "common/file.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    NONE = -1,
    FILE_MAX_BYTES = 4096,
};

static const char *const migrations[] = {
    "CREATE TABLE generation (number INTEGER NOT NULL) STRICT; INSERT INTO generation VALUES (0)",
    NULL,
};

static int64_t read_file(const char *path) {
    g_autoptr(GBytes) content = hd_file_read(path, FILE_MAX_BYTES, NULL);
    const char *text = content ? g_bytes_get_data(content, NULL) : NULL;
    return text && g_str_has_prefix(text, HD_GENERATION_HEADER)
               ? g_ascii_strtoll(text + strlen(HD_GENERATION_HEADER), NULL, 10)
               : NONE;
}

/* Leaves `*number` alone if the query names a table that is not there. */
static bool select_number(sqlite3 *handle, const char *sql, int64_t *number) {
    sqlite3_stmt *statement = NULL;
    int result = sqlite3_prepare_v2(handle, sql, -1, &statement, NULL);
    if (result == SQLITE_OK && (result = sqlite3_step(statement)) == SQLITE_ROW) {
        *number = sqlite3_column_int64(statement, 0);
    }
    sqlite3_finalize(statement);
    return result == SQLITE_ROW || result == SQLITE_DONE || result == SQLITE_ERROR;
}

/* It only reads: a log that was written now would later be applied to the right database. An empty
 * file is not even opened, since SQLite would delete the log beside it. */
static bool read_database(const char *path, int64_t *generation, GError **error) {
    *generation = NONE;
    struct stat status;
    if (stat(path, &status) < 0 || status.st_size == 0) {
        return true;
    }
    sqlite3 *handle = NULL;
    bool ok = (sqlite3_open_v2(path, &handle, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
               select_number(handle, "SELECT 0 FROM versions", generation) &&
               select_number(handle, "SELECT number FROM generation", generation)) ||
              hd_fail(error, HD_ERROR_DAMAGED, "cannot read %s: %s. Nothing was changed", path,
                      sqlite3_errmsg(handle));
    sqlite3_close(handle);
    return ok;
}

bool hd_generation_check(const char *home, bool *is_verified, GError **error) {
    g_autofree char *path = hd_home_path(home, HD_HOME_DATABASE);
    g_autofree char *file = hd_home_path(home, HD_HOME_GENERATION);
    g_autofree char *token = hd_home_path(home, HD_HOME_ADMIN_TOKEN);
    int64_t expected = read_file(file), found;
    if (!read_database(path, &found, error)) {
        return false;
    }
    bool was_used = g_file_test(token, G_FILE_TEST_EXISTS);
    if (expected > 0 ? found < expected : expected == NONE && found == NONE && was_used) {
        return hd_fail(error, HD_ERROR_DAMAGED,
                       "the database %s is %s. Nothing was changed. Put the right hotdesk.db back, "
                       "with its hotdesk.db-wal if it has one. To go on without it, run `hotdesk "
                       "home accept-database`: what it does not know is then quarantined",
                       path,
                       found == NONE ? "missing or empty, and this home has been used"
                                     : "older than the rest of its home");
    }
    *is_verified = expected > 0;
    return true;
}

HdDatabase *hd_generation_open(const char *home, bool *is_verified, GError **error) {
    g_autofree char *path = hd_home_path(home, HD_HOME_DATABASE);
    g_autofree char *file = hd_home_path(home, HD_HOME_GENERATION);
    g_autoptr(HdDatabase) database =
        hd_generation_check(home, is_verified, error) ? hd_database_open(path, error) : NULL;
    int fd = database && hd_database_migrate(database, "generation", migrations, error)
                 ? hd_file_open(file, O_WRONLY | O_CREAT, error)
                 : -1;
    if (fd < 0) {
        return NULL;
    }
    hd_database_count_syncs(database, fd);
    return g_steal_pointer(&database);
}

bool hd_generation_accept(const char *home, GError **error) {
    g_autofree char *file = hd_home_path(home, HD_HOME_GENERATION);
    const char *text = HD_GENERATION_HEADER "0\n";
    return hd_file_replace(file, text, strlen(text), 0600, error);
}
