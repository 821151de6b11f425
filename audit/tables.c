#include "audit/tables.h"

#include "audit/gap_table.h"

#define BLOCK "seq / " G_STRINGIFY(HD_AUDIT_BLOCK_ENTRIES)
#define TROUBLE "outcome IN ('failed', 'refused')"

static const char *const migrations[] = {
    "CREATE TABLE audit ("
    "  seq INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, event TEXT NOT NULL,"
    "  outcome TEXT NOT NULL, code TEXT NOT NULL, started_seq INTEGER NOT NULL,"
    "  identity_id TEXT NOT NULL, desktop_id TEXT NOT NULL, actor_kind TEXT NOT NULL,"
    "  key_id TEXT NOT NULL, sealed_for TEXT NOT NULL, content_hash BLOB NOT NULL,"
    "  previous BLOB NOT NULL, hash BLOB NOT NULL, signature BLOB NOT NULL,"
    "  sealed BLOB NOT NULL) STRICT;"
    "CREATE INDEX audit_by_identity ON audit (identity_id);"
    "CREATE INDEX audit_by_desktop ON audit (desktop_id);"
    "CREATE INDEX audit_by_event ON audit (event);"
    "CREATE INDEX audit_by_trouble ON audit (outcome) WHERE " TROUBLE ";"
    "CREATE INDEX audit_by_erasure ON audit (desktop_id, identity_id) "
    "  WHERE event = 'desktop.erased' OR event = 'identity.erased';"
    /* A clock may be set back, so times are in order only block by block. */
    "CREATE INDEX audit_by_time ON audit (" BLOCK ", time_ms)",
    NULL,
};

bool hd_audit_tables_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "audit", migrations, error) &&
           hd_audit_gaps_migrate(database, error);
}

int64_t hd_audit_tables_version(void) {
    return g_strv_length((GStrv)migrations);
}

void hd_audit_tables_read_blob(HdQuery *query, int column, void *value, size_t size) {
    const void *blob = sqlite3_column_blob(query, column);
    memset(value, 0, size);
    if ((size_t)sqlite3_column_bytes(query, column) == size) {
        memcpy(value, blob, size);
    }
}

int64_t hd_audit_tables_head(HdDatabase *database, HdAuditHash *hash) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, "SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1", "");
    *hash = (HdAuditHash){0};
    if (!hd_query_next(query)) {
        return 0;
    }
    hd_audit_tables_read_blob(query, 1, hash, sizeof *hash);
    return hd_query_int(query, 0);
}

bool hd_audit_tables_add(HdDatabase *database, const HdAuditLink *link, GBytes *sealed,
                         GError **error) {
    return hd_database_run(
        database, error,
        "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "iisssisssssbbbbb", link->seq, link->time_ms, link->event, link->outcome, link->code,
        link->started_seq, link->identity_id.text, link->desktop_id.text, link->actor_kind,
        link->key_id.text, link->sealed_for.text, &link->content_hash, sizeof link->content_hash,
        &link->previous, sizeof link->previous, &link->hash, sizeof link->hash, &link->signature,
        sizeof link->signature, g_bytes_get_data(sealed, NULL), g_bytes_get_size(sealed));
}

/* A text that was lengthened must not read as the one that was signed. */
static void read_text(HdQuery *query, int column, char *text, size_t size) {
    const char *stored = hd_query_text(query, column);
    size_t length = (size_t)sqlite3_column_bytes(query, column);
    bool is_plain = stored && length < size && strlen(stored) == length && g_str_is_ascii(stored);
    g_strlcpy(text, is_plain ? stored : "?", size);
}

GBytes *hd_audit_tables_read(HdQuery *query, HdAuditLink *link) {
    link->seq = hd_query_int(query, 0);
    link->time_ms = hd_query_int(query, 1);
    read_text(query, 2, link->event, sizeof link->event);
    read_text(query, 3, link->outcome, sizeof link->outcome);
    read_text(query, 4, link->code, sizeof link->code);
    link->started_seq = hd_query_int(query, 5);
    read_text(query, 6, link->identity_id.text, sizeof link->identity_id);
    read_text(query, 7, link->desktop_id.text, sizeof link->desktop_id);
    read_text(query, 8, link->actor_kind, sizeof link->actor_kind);
    read_text(query, 9, link->key_id.text, sizeof link->key_id);
    read_text(query, 10, link->sealed_for.text, sizeof link->sealed_for);
    hd_audit_tables_read_blob(query, 11, &link->content_hash, sizeof link->content_hash);
    hd_audit_tables_read_blob(query, 12, &link->previous, sizeof link->previous);
    hd_audit_tables_read_blob(query, 13, &link->hash, sizeof link->hash);
    hd_audit_tables_read_blob(query, 14, &link->signature, sizeof link->signature);
    GBytes *sealed = hd_query_bytes(query, 15);
    link->sealed_hash = hd_audit_hash_bytes(sealed);
    return sealed;
}

static bool has_time(HdDatabase *database, const HdAuditFilter *filter, int64_t seq) {
    g_autoptr(HdQuery) query =
        hd_database_query(database,
                          "SELECT 1 FROM audit INDEXED BY audit_by_time WHERE " BLOCK
                          " = ? AND time_ms >= ? AND time_ms < ?",
                          "iii", seq / HD_AUDIT_BLOCK_ENTRIES, filter->since_ms,
                          filter->until_ms ? filter->until_ms : INT64_MAX);
    return hd_query_next(query);
}

/* Each `source` has the one parameter ?1. */
static bool has_value(HdDatabase *database, const char *source, const char *value, int64_t low,
                      int64_t high) {
    g_autofree char *sql =
        g_strconcat("SELECT 1 FROM audit ", source, " AND seq BETWEEN ?2 AND ?3", NULL);
    g_autoptr(HdQuery) query = hd_database_query(database, sql, "sii", value, low, high);
    return hd_query_next(query);
}

HdQuery *hd_audit_tables_search(HdDatabase *database, const HdAuditFilter *filter, int64_t low,
                                int64_t high) {
    bool is_trouble =
        filter->outcome && g_strv_contains(HD_STRINGS("failed", "refused"), filter->outcome);
    /* The last that is given leads the search, as it is likely to leave the fewest. */
    const struct {
        const char *value;
        const char *source;
    } indexes[] = {
        {filter->identity_id, "INDEXED BY audit_by_identity WHERE identity_id = ?1"},
        {filter->event, "INDEXED BY audit_by_event WHERE event = ?1"},
        {filter->desktop_id, "INDEXED BY audit_by_desktop WHERE desktop_id = ?1"},
        {is_trouble ? filter->outcome : NULL,
         "INDEXED BY audit_by_trouble WHERE " TROUBLE " AND outcome = ?1"},
    };
    const char *value = NULL, *source = "NOT INDEXED WHERE ?1 IS NULL";
    for (size_t i = 0; i < G_N_ELEMENTS(indexes); i++) {
        if (indexes[i].value) {
            value = indexes[i].value;
            source = indexes[i].source;
            if (!has_value(database, source, value, low, high)) {
                return NULL;
            }
        }
    }
    if (!has_time(database, filter, low)) {
        return NULL;
    }
    g_autofree char *sql =
        g_strconcat(HD_AUDIT_SELECT, source,
                    " AND seq BETWEEN ?2 AND ?3 AND identity_id = ifnull(?4, identity_id) AND "
                    "desktop_id = ifnull(?5, desktop_id) AND event = ifnull(?6, event) AND "
                    "outcome = ifnull(?7, outcome) AND time_ms >= ?8 AND time_ms < ?9 ORDER BY seq",
                    filter->newest_first ? " DESC" : "", NULL);
    return hd_database_query(database, sql, "siissssii", value, low, high, filter->identity_id,
                             filter->desktop_id, filter->event, filter->outcome, filter->since_ms,
                             filter->until_ms ? filter->until_ms : INT64_MAX);
}
