#include "common/scrub.h"

#include "common/database_handle.h"
#include "common/task.h"

enum {
    READERS_PATIENCE_MS = 30000,
    READERS_POLL_MS = 50,
};

GStrv hd_database_tables(HdDatabase *database, const char *column) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT name FROM sqlite_schema AS stored WHERE type = 'table' AND name "
                          "NOT GLOB 'sqlite_*' "
                          "AND EXISTS (SELECT 1 FROM pragma_table_info(stored.name) AS field "
                          "WHERE field.name = ifnull(?, field.name))",
                          "s", column);
    while (hd_query_next(query)) {
        g_strv_builder_add(names, hd_query_text(query, 0));
    }
    return g_strv_builder_end(names);
}

/* secure_delete clears a row where it lies, but not the copies that it left behind whenever SQLite
 * moved it between pages. It does clear each page that is freed, so all of them are. VACUUM would
 * do the same to the spared tables too, and need as much room again. */
static bool rewrite(HdDatabase *database, const char *table, GError **error) {
    g_autofree char *script = g_strdup_printf(
        "CREATE TEMP TABLE kept AS SELECT * FROM \"%s\" NOT INDEXED;"
        "DELETE FROM \"%s\"; INSERT INTO \"%s\" SELECT * FROM kept; DROP TABLE kept",
        table, table, table);
    if (!hd_database_script(database, "PRAGMA foreign_keys = OFF", error)) {
        return false;
    }
    /* No row changes, so stored triggers must not see this. */
    sqlite3_db_config(hd_database_handle(database), SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    hd_database_begin(database);
    bool ok = hd_database_end(database, hd_database_script(database, script, error), error);
    sqlite3_db_config(hd_database_handle(database), SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, NULL);
    return hd_database_script(database, "PRAGMA foreign_keys = ON", ok ? error : NULL) && ok;
}

static HD_WAITS bool empty_log(HdDatabase *database, GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(READERS_PATIENCE_MS);
    for (;;) {
        g_autoptr(GError) failure = NULL;
        if (hd_database_empty_log(database, &failure)) {
            return true;
        }
        if (!hd_error_is(failure, HD_ERROR_UNAVAILABLE) || g_get_monotonic_time() > deadline_us) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        hd_task_sleep_ms(READERS_POLL_MS);
    }
}

HD_WAITS bool hd_database_scrub(HdDatabase *database, const char *const *spared, GError **error) {
    g_auto(GStrv) tables = hd_database_tables(database, NULL);
    for (char **table = tables; *table; table++) {
        if (!g_strv_contains(spared, *table) && !rewrite(database, *table, error)) {
            return false;
        }
        hd_task_sleep_ms(0);
    }
    return empty_log(database, error);
}
