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

static bool sweep(HdDatabase *database, const char *column, const char *ids, GError **error) {
    g_auto(GStrv) tables = hd_database_tables(database, column);
    for (char **table = tables; *table; table++) {
        g_autofree char *sql = g_strdup_printf(
            "DELETE FROM \"%s\" WHERE %s IN (SELECT value FROM json_each(?))", *table, column);
        if (!g_strv_contains(SPARED_TABLES, *table) &&
            !hd_database_run(database, error, sql, "s", ids)) {
            return false;
        }
    }
    return true;
}

json_t *hd_erasure_ids_to_json(const GArray *ids) {
    json_t *json = json_array();
    for (guint i = 0; i < ids->len; i++) {
        json_array_append_new(json, json_string(g_array_index(ids, HdId, i).text));
    }
    return json;
}

bool hd_erasure_sweep_tables(HdDatabase *database, const GArray *ids, GError **error) {
    g_autoptr(json_t) json = hd_erasure_ids_to_json(ids);
    g_autofree char *text = hd_json_dump(json);
    return sweep(database, "desktop_id", text, error) &&
           sweep(database, "identity_id", text, error);
}

HD_WAITS bool hd_erasure_conclude(HdDatabase *database, const GArray *ids, GError **error) {
    if (!hd_database_scrub(database, SPARED_TABLES, error)) {
        return false;
    }
    hd_crash_point("database scrubbed");
    hd_database_begin(database);
    bool ok = true;
    for (guint i = 0; ok && i < ids->len; i++) {
        const char *id = g_array_index(ids, HdId, i).text;
        ok = hd_database_run(database, error, "DELETE FROM erasures WHERE id = ?", "s", id) &&
             hd_lineage_forget(database, id, error);
    }
    return hd_database_end(database, ok, error) && hd_database_sync(database, error);
}
