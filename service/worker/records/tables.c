#include "service/worker/records/tables.h"

#include "common/database_handle.h"
#include "identity/shared.h"
#include "service/worker/records/catalog.h"

#include <sodium.h>

static const char *const migrations[] = {
    "CREATE TABLE outbox ("
    "  position INTEGER PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL,"
    "  is_read INTEGER NOT NULL DEFAULT 0, UNIQUE (name, key)) STRICT;"
    "CREATE TABLE followed (version INTEGER NOT NULL) STRICT; INSERT INTO followed VALUES (0)",
    NULL,
};

struct HdSharedTables {
    HdDatabase *database;
    char *home;
    GHashTable *sql; /* of HdTableSql, by name */
    void (*noted)(void *data);
    void *data;
};

static void from_hex(sqlite3_context *context, int count, sqlite3_value **values) {
    const char *digits = (const char *)sqlite3_value_text(values[0]);
    if (digits) {
        size_t size = 0, length = strlen(digits);
        unsigned char *bytes = g_malloc(length / 2 + 1);
        sodium_hex2bin(bytes, length / 2, digits, length, NULL, &size, NULL);
        sqlite3_result_blob64(context, bytes, size, g_free);
    }
}

static void on_noted(sqlite3_context *context, int count, sqlite3_value **values) {
    const HdSharedTables *tables = sqlite3_user_data(context);
    tables->noted(tables->data);
}

/* The triggers that fill the outbox are stored, so that they also see what a command changes while
 * no worker runs. The one that calls back is this process's alone. */
HdSharedTables *hd_shared_tables_open(HdDatabase *database, const char *home,
                                      void (*noted)(void *data), void *data, GError **error) {
    HdSharedTables *tables = g_new(HdSharedTables, 1);
    *tables = (HdSharedTables){
        database, g_strdup(home),
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)hd_table_sql_free),
        noted, data};
    sqlite3 *handle = hd_database_handle(database);
    sqlite3_create_function(handle, "from_hex", 1, SQLITE_UTF8, NULL, from_hex, NULL, NULL);
    sqlite3_create_function(handle, "outbox_noted", 0, SQLITE_UTF8, tables, on_noted, NULL, NULL);
    if (!hd_database_migrate(database, HD_IDENTITY_SHARED_COMPONENT, migrations, error) ||
        !hd_database_script(database,
                            "CREATE TEMP TRIGGER outbox_noted BEFORE INSERT ON main.outbox "
                            "BEGIN SELECT outbox_noted(); END",
                            error) ||
        !hd_shared_tables_watch(tables, error)) {
        g_clear_pointer(&tables, hd_shared_tables_free);
    }
    return tables;
}

void hd_shared_tables_free(HdSharedTables *tables) {
    g_hash_table_unref(tables->sql);
    g_free(tables->home);
    g_free(tables);
}

static bool is_watched(HdDatabase *database, const char *name) {
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT 1 FROM sqlite_schema WHERE name = 'outbox_insert_' || ?", "s", name);
    return hd_query_next(query);
}

bool hd_shared_tables_watch(HdSharedTables *tables, GError **error) {
    HdDatabase *database = tables->database;
    bool ok = true;
    hd_database_begin(database);
    for (const HdSharedTable *table = hd_shared_tables; ok && table->name; table++) {
        HdTableSql *sql = hd_table_sql_new(database, table);
        if (sql) {
            g_hash_table_insert(tables->sql, (char *)table->name, sql);
            ok = (is_watched(database, table->name) ||
                  hd_database_script(database, sql->note_all, error)) &&
                 hd_database_script(database, sql->watch, error);
        }
    }
    return hd_database_end(database, ok, error);
}

char *hd_change_subject(const json_t *change) {
    g_autoptr(json_t) key = json_loads(hd_row_text(change, "key"), 0, NULL);
    return g_strdup(json_string_value(json_array_get(key, 0)));
}

/* An identity's data key is a file, and travels as if it were a column. One that is missing must
 * not hold up the outbox: an identity loses it just before its row. */
static void add_data_key(const HdSharedTables *tables, json_t *row) {
    g_autoptr(GBytes) sealed = hd_vault_export_data_key(tables->home, hd_row_text(row, "id"), NULL);
    if (sealed) {
        g_autofree char *text =
            g_base64_encode(g_bytes_get_data(sealed, NULL), g_bytes_get_size(sealed));
        json_object_set_new(row, "data_key", json_string(text));
    }
}

static bool store_data_key(const HdSharedTables *tables, const json_t *row, GError **error) {
    const char *text = hd_row_text(row, "data_key"), *id = hd_row_text(row, "id");
    gsize size = 0;
    g_autofree guchar *sealed = text ? g_base64_decode(text, &size) : NULL;
    return !sealed || hd_vault_import_data_key(tables->home, id, sealed, size, error);
}

static json_t *read_change(const HdSharedTables *tables, const HdTableSql *sql, const char *key) {
    json_t *change = json_pack("{s:s, s:o, s:b}", "name", sql->table->name, "key",
                               hd_json_text(key, -1), "is_quiet", sql->table->is_quiet);
    g_autoptr(HdQuery) query = hd_database_query(tables->database, sql->read, "s", key);
    if (hd_query_next(query) && hd_query_text(query, 0)) {
        g_autofree char *text = g_utf8_make_valid(hd_query_text(query, 1), -1);
        json_t *row = json_loads(text, 0, NULL);
        if (hd_change_is_to(change, "identities")) {
            add_data_key(tables, row);
        }
        json_object_set_new(change, "scope", json_string(hd_query_text(query, 0)));
        json_object_set_new(change, "data", row);
    }
    return change;
}

json_t *hd_outbox_read(HdSharedTables *tables, GError **error) {
    g_autoptr(json_t) changes = json_array();
    g_autoptr(HdQuery) query =
        hd_database_query(tables->database, "SELECT name, key FROM outbox ORDER BY position", "");
    while (hd_query_next(query)) {
        const HdTableSql *sql = g_hash_table_lookup(tables->sql, hd_query_text(query, 0));
        if (sql) {
            json_array_append_new(changes, read_change(tables, sql, hd_query_text(query, 1)));
        }
    }
    return json_array_size(changes) == 0 ||
                   hd_database_run(tables->database, error, "UPDATE outbox SET is_read = 1", "")
               ? g_steal_pointer(&changes)
               : NULL;
}

bool hd_outbox_confirm(HdSharedTables *tables, GError **error) {
    return hd_database_run(tables->database, error, "DELETE FROM outbox WHERE is_read", "");
}

json_t *hd_shared_tables_list(HdSharedTables *tables, const char *scope) {
    json_t *changes = json_array();
    GHashTableIter next;
    g_hash_table_iter_init(&next, tables->sql);
    for (HdTableSql *sql; g_hash_table_iter_next(&next, NULL, (void **)&sql);) {
        g_autoptr(HdQuery) query =
            sql->table->scope ? hd_database_query(tables->database, sql->list, "s", scope) : NULL;
        while (query && hd_query_next(query)) {
            json_array_append_new(changes, json_pack("{s:s, s:o}", "name", sql->table->name, "key",
                                                     hd_json_text(hd_query_text(query, 0), -1)));
        }
    }
    return changes;
}

typedef struct {
    const json_t *change;
    const json_t *row; /* NULL to delete it */
    const HdTableSql *sql;
    int64_t rank;
    int64_t serial;
} Step;

static int compare_steps(const void *one, const void *other) {
    const Step *a = one, *b = other;
    int64_t difference = a->rank != b->rank ? a->rank - b->rank : a->serial - b->serial;
    return (difference > 0) - (difference < 0);
}

/* Deletions come first, from the last table to the first, and then the rest in the tables' order.
 * A table that only a later release knows is passed over. */
static GArray *plan(const HdSharedTables *tables, const json_t *changes) {
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(Step));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = json_array_size(changes); i-- > 0;) {
        const json_t *change = json_array_get(changes, i);
        const char *name = hd_row_text(change, "name");
        Step step = {change, hd_json_get(change, "data"), g_hash_table_lookup(tables->sql, name),
                     .serial = hd_row_integer(change, "serial")};
        if (step.sql &&
            g_hash_table_add(seen, g_strconcat(name, hd_row_text(change, "key"), NULL))) {
            step.rank = (step.sql->table - hd_shared_tables + 1) * (step.row ? 1 : -1);
            g_array_append_val(steps, step);
        }
    }
    g_array_sort(steps, compare_steps);
    return steps;
}

/* A row whose parent is gone breaks a constraint, and is left out. */
static bool write_row(const HdSharedTables *tables, const Step *step, GError **error) {
    if (hd_change_is_to(step->change, "identities") && !store_data_key(tables, step->row, error)) {
        return false;
    }
    g_autofree char *row = hd_json_dump(step->row);
    g_autoptr(GError) failure = NULL;
    if (hd_database_run(tables->database, &failure, step->sql->write, "s", row) ||
        hd_error_is(failure, HD_ERROR_CONFLICT)) {
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool hd_shared_tables_apply(HdSharedTables *tables, const json_t *changes, GError **error) {
    HdDatabase *database = tables->database;
    g_autoptr(GArray) steps = plan(tables, changes);
    bool ok = true;
    hd_database_begin(database);
    for (guint i = 0; ok && i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);
        const char *key = hd_row_text(step->change, "key");
        ok = (step->row ? write_row(tables, step, error)
                        : hd_database_run(database, error, step->sql->remove, "s", key)) &&
             hd_database_run(database, error, "DELETE FROM outbox WHERE name = ? AND key = ?", "ss",
                             step->sql->table->name, key);
    }
    return hd_database_end(database, ok, error);
}

int64_t hd_shared_tables_followed(HdSharedTables *tables) {
    g_autoptr(HdQuery) query =
        hd_database_query(tables->database, "SELECT version FROM followed", "");
    return hd_query_next(query) ? hd_query_int(query, 0) : 0;
}

bool hd_shared_tables_set_followed(HdSharedTables *tables, int64_t version, GError **error) {
    return hd_database_run(tables->database, error, "UPDATE followed SET version = ?", "i",
                           version);
}
