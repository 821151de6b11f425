#include "audit/gap_table.h"

#include "audit/tables.h"

static const char *const migrations[] = {
    "CREATE TABLE audit_gaps ("
    "  first_seq INTEGER NOT NULL, last_seq INTEGER PRIMARY KEY, newest_ms INTEGER NOT NULL,"
    "  previous BLOB NOT NULL, hash BLOB NOT NULL, signature BLOB NOT NULL) STRICT",
    NULL,
};

bool hd_audit_gaps_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, HD_AUDIT_GAPS_COMPONENT, migrations, error);
}

int64_t hd_audit_gaps_version(void) {
    return g_strv_length((GStrv)migrations);
}

HdAuditGap hd_audit_gaps_read(HdQuery *query) {
    HdAuditGap gap = {hd_query_int(query, 0), hd_query_int(query, 1), hd_query_int(query, 2)};
    hd_audit_tables_read_blob(query, 3, &gap.previous, sizeof gap.previous);
    hd_audit_tables_read_blob(query, 4, &gap.hash, sizeof gap.hash);
    hd_audit_tables_read_blob(query, 5, &gap.signature, sizeof gap.signature);
    return gap;
}

bool hd_audit_gaps_find(HdDatabase *database, int64_t seq, HdAuditGap *gap) {
    g_autoptr(HdQuery) query = hd_database_query(database, HD_AUDIT_SELECT_GAPS, "i", seq);
    bool is_found = hd_query_next(query);
    if (is_found) {
        *gap = hd_audit_gaps_read(query);
    }
    return is_found;
}

bool hd_audit_gaps_put(HdDatabase *database, const HdAuditGap *gap, GError **error) {
    return hd_database_run(database, error, "DELETE FROM audit WHERE seq BETWEEN ? AND ?", "ii",
                           gap->first_seq, gap->last_seq) &&
           hd_database_run(database, error, "DELETE FROM audit_gaps WHERE last_seq BETWEEN ? AND ?",
                           "ii", gap->first_seq, gap->last_seq) &&
           hd_database_run(database, error, "INSERT INTO audit_gaps VALUES (?, ?, ?, ?, ?, ?)",
                           "iiibbb", gap->first_seq, gap->last_seq, gap->newest_ms, &gap->previous,
                           sizeof gap->previous, &gap->hash, sizeof gap->hash, &gap->signature,
                           sizeof gap->signature);
}

void hd_audit_gaps_insert(HdDatabase *database, json_t *entries, int64_t *last_seq) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        int64_t seq = json_integer_value(json_object_get(json_array_get(entries, i), "seq"));
        HdAuditGap gap;
        if (seq > *last_seq + 1 && hd_audit_gaps_find(database, *last_seq + 1, &gap) &&
            gap.last_seq < seq) {
            json_array_insert_new(entries, i, hd_audit_gap_to_json(&gap));
            seq = gap.last_seq;
        }
        *last_seq = seq;
    }
}
