#include "service/worker/records/catalog.h"

#define JOB_OF_RUN "(SELECT job_id FROM job_runs WHERE job_runs.id = run_id)"

const HdSharedTable hd_shared_tables[] = {
    {"identities", "id"},
    {"keys", "id"},
    {"login_subjects", "issuer,subject"},
    {"login_grants", "key_id,pattern"},
    {"secrets", "identity_id,name"},
    {"limits", "identity_id", .unwatched = "used_ms,metered_ms,rested_us,period_start_ms"},
    {"quotas", "identity_id"},
    {"legal_holds", "subject_id"},
    {"destroyed_keys", "id"},
    {"desktop_keys", "desktop_id", .is_quiet = true},
    {"lineage", "id,parent_id", .is_quiet = true},
    {"committed_images", "name"},
    {"image_grants", "image,identity_id"},
    {"network_rules", "identity_id,desktop_id", "desktop_id"}, /* '' for an identity's */

    {"desktops", "id", "id"},
    {"urls", "id", "desktop_id"},
    {"url_revocations", "desktop_id", "desktop_id"},
    {"network_traffic", "desktop_id", "desktop_id"},
    {"idempotency_keys", "desktop_id,key", "desktop_id"}, /* a snapshot's id, for its forks */
    {"snapshots", "id", "id"},
    {"recordings", "id", "id"},
    {"recording_parts", "recording_id,first_step", "recording_id"},
    {"jobs", "id", "id"},
    {"job_runs", "id", "job_id"},
    {"job_desktops", "run_id,desktop_id", JOB_OF_RUN},
    {"job_rows", "run_id,number", "job_id"},
    {"job_facts", "job_id,subject,name", "job_id"},
    {"job_files", "id", JOB_OF_RUN},
    {NULL},
};

/* `form` for each name, which takes the place of "@", and its position that of "#". */
static char *for_each(char *const *names, const char *form) {
    GString *list = g_string_new(NULL);
    for (int i = 0; names[i]; i++) {
        g_autoptr(GString) item = g_string_new(form);
        g_autofree char *position = g_strdup_printf("%d", i);
        g_string_replace(item, "@", names[i], 0);
        g_string_replace(item, "#", position, 0);
        g_string_append_printf(list, "%s%s", i ? ", " : "", item->str);
    }
    return g_string_free(list, FALSE);
}

typedef struct {
    GStrv names;
    GStrv watched;
    GString *encoded; /* the arguments of json_object */
    GString *decoded; /* the values in the row ?1 */
} Columns;

static void columns_clear(Columns *columns) {
    g_strfreev(columns->names);
    g_strfreev(columns->watched);
    g_string_free(columns->encoded, TRUE);
    g_string_free(columns->decoded, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Columns, columns_clear)

/* A primary key that is not the shared key is a row number, which each worker gives for itself. */
static Columns read_columns(HdDatabase *database, const HdSharedTable *table, char *const *key) {
    Columns columns = {.encoded = g_string_new(NULL), .decoded = g_string_new(NULL)};
    g_auto(GStrv) unwatched = g_strsplit(table->unwatched ? table->unwatched : "", ",", -1);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GStrvBuilder) watched = g_strv_builder_new();
    g_autoptr(HdQuery) query = hd_database_query(
        database, "SELECT name, type = 'BLOB', pk FROM pragma_table_info(?)", "s", table->name);
    while (hd_query_next(query)) {
        const char *name = hd_query_text(query, 0);
        if (hd_query_int(query, 2) && !g_strv_contains((const char *const *)key, name)) {
            continue;
        }
        const char *comma = columns.encoded->len ? ", " : "";
        if (hd_query_int(query, 1)) {
            g_string_append_printf(columns.encoded, "%s'%s', iif(%s IS NULL, NULL, hex(%s))", comma,
                                   name, name, name);
            g_string_append_printf(columns.decoded, "%sfrom_hex(?1 ->> '%s')", comma, name);
        } else {
            g_string_append_printf(columns.encoded, "%s'%s', %s", comma, name, name);
            g_string_append_printf(columns.decoded, "%s?1 ->> '%s'", comma, name);
        }
        g_strv_builder_add(names, name);
        if (!g_strv_contains((const char *const *)unwatched, name)) {
            g_strv_builder_add(watched, name);
        }
    }
    columns.names = g_strv_builder_end(names);
    columns.watched = g_strv_builder_end(watched);
    return columns;
}

static char *note_sql(const char *name, char *const *key, const char *form, const char *source) {
    g_autofree char *values = for_each(key, form);
    return g_strdup_printf("INSERT INTO outbox (name, key) SELECT '%s', json_array(%s) %s "
                           "WHERE true ON CONFLICT DO UPDATE SET is_read = 0;",
                           name, values, source);
}

static void add_trigger(GString *script, const char *name, const char *event, const char *condition,
                        const char *body) {
    g_string_append_printf(script,
                           "DROP TRIGGER IF EXISTS outbox_%s_%s;"
                           "CREATE TRIGGER outbox_%s_%s AFTER %s ON %s WHEN %s BEGIN %s END;",
                           event, name, event, name, event, name, condition, body);
}

static char *watch_sql(const char *name, char *const *key, char *const *watched) {
    g_autofree char *note_old = note_sql(name, key, "OLD.@", "");
    g_autofree char *note_new = note_sql(name, key, "NEW.@", "");
    g_autofree char *note_both = g_strconcat(note_old, note_new, NULL);
    g_autofree char *before = for_each(watched, "OLD.@");
    g_autofree char *after = for_each(watched, "NEW.@");
    g_autofree char *differs = g_strdup_printf("(%s) IS NOT (%s)", before, after);
    GString *script = g_string_new(NULL);
    add_trigger(script, name, "insert", "true", note_new);
    add_trigger(script, name, "update", differs, note_both);
    add_trigger(script, name, "delete", "true", note_old);
    return g_string_free(script, FALSE);
}

HdTableSql *hd_table_sql_new(HdDatabase *database, const HdSharedTable *table) {
    g_auto(GStrv) key = g_strsplit(table->key, ",", -1);
    g_auto(Columns) columns = read_columns(database, table, key);
    if (!columns.names[0]) {
        return NULL;
    }
    const char *name = table->name, *scope = table->scope ? table->scope : "''";
    g_autofree char *source = g_strconcat("FROM ", name, " NOT INDEXED", NULL);
    g_autofree char *given_key = for_each(key, "?1 ->> #");
    g_autofree char *keyed =
        g_strdup_printf("FROM %s WHERE (%s) = (%s)", name, table->key, given_key);
    g_autofree char *names = for_each(columns.names, "@");
    g_autofree char *updates = for_each(columns.names, "@ = excluded.@");
    HdTableSql *sql = g_new(HdTableSql, 1);
    *sql = (HdTableSql){
        table,
        .watch = watch_sql(name, key, columns.watched),
        .note_all = note_sql(name, key, "@", source),
        .read =
            g_strdup_printf("SELECT %s, json_object(%s) %s", scope, columns.encoded->str, keyed),
        .list =
            g_strdup_printf("SELECT json_array(%s) FROM %s WHERE %s = ?", table->key, name, scope),
        /* Another row that has one of its unique values is out of date, and gives way. */
        .write = g_strdup_printf(
            "INSERT OR REPLACE INTO %s (%s) VALUES (%s) ON CONFLICT (%s) DO UPDATE SET %s", name,
            names, columns.decoded->str, table->key, updates),
        .remove = g_strconcat("DELETE ", keyed, NULL),
    };
    return sql;
}

void hd_table_sql_free(HdTableSql *sql) {
    g_free(sql->watch);
    g_free(sql->note_all);
    g_free(sql->read);
    g_free(sql->list);
    g_free(sql->write);
    g_free(sql->remove);
    g_free(sql);
}
