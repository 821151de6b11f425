/* Erasure's SQL. */
#include "service/erasure/private.h"

#include "common/crash.h"
#include "common/scrub.h"
#include "provisioner/store/lineage.h"

static const char *const migrations[] = {
    "CREATE TABLE erasures (id TEXT PRIMARY KEY) STRICT",
    NULL,
};

/* These grow for ever, and hold only ids and what is sealed. */
#define SPARED_TABLES HD_STRINGS("audit", "lineage", "destroyed_keys")

bool hd_erasure_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "erasure", migrations, error);
}

bool hd_erasure_add_pending(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error, "INSERT OR IGNORE INTO erasures VALUES (?)", "s", id);
}

GArray *hd_erasure_list_pending(HdDatabase *database) {
    return hd_query_ids(hd_database_query(database, "SELECT id FROM erasures", ""));
}

static bool sweep(HdDatabase *database, const char *column, GError **error) {
    g_auto(GStrv) tables = hd_database_tables(database, column);
    for (char **table = tables; *table; table++) {
        g_autofree char *sql = g_strdup_printf(
            "DELETE FROM \"%s\" WHERE %s IN (SELECT id FROM erasures)", *table, column);
        if (!g_strv_contains(SPARED_TABLES, *table) && !hd_database_script(database, sql, error)) {
            return false;
        }
    }
    return true;
}

bool hd_erasure_sweep_tables(HdDatabase *database, GError **error) {
    return sweep(database, "desktop_id", error) && sweep(database, "identity_id", error);
}

HD_WAITS bool hd_erasure_conclude(HdDatabase *database, GError **error) {
    if (!hd_database_scrub(database, SPARED_TABLES, error)) {
        return false;
    }
    hd_crash_point("database scrubbed");
    g_autoptr(GArray) ids = hd_erasure_list_pending(database);
    hd_database_begin(database);
    bool ok = hd_database_run(database, error, "DELETE FROM erasures", "");
    for (guint i = 0; ok && i < ids->len; i++) {
        ok = hd_lineage_forget(database, g_array_index(ids, HdId, i).text, error);
    }
    return hd_database_end(database, ok, error) && hd_database_sync(database, error);
}
