#include "audit/private.h"

#include "audit/tables.h"

enum {
    BATCH_ENTRIES = 500,
    BATCH_BYTES = 1024 * 1024,
};

static const char *const migrations[] = {
    "CREATE TABLE audit_shared (seq INTEGER NOT NULL) STRICT; INSERT INTO audit_shared VALUES (0)",
    NULL,
};

static void row_clear(void *row) {
    g_bytes_unref(((HdAuditRow *)row)->sealed);
}

GArray *hd_audit_rows_new(void) {
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(HdAuditRow));
    g_array_set_clear_func(rows, row_clear);
    return rows;
}

bool hd_audit_share(HdAudit *audit, const HdAuditStore *store, GError **error) {
    audit->shared = store;
    return hd_database_migrate(audit->database, "audit_shared", migrations, error);
}

int64_t hd_audit_last_shared(HdAudit *audit) {
    g_autoptr(HdQuery) query =
        hd_database_query(audit->database, "SELECT seq FROM audit_shared", "");
    return hd_query_next(query) ? hd_query_int(query, 0) : 0;
}

bool hd_audit_note_shared(HdAudit *audit, int64_t seq, GError **error) {
    return hd_database_run(audit->database, error, "UPDATE audit_shared SET seq = ?", "i", seq);
}

static HdAuditHash hash_at(HdAudit *audit, int64_t seq) {
    g_autoptr(HdQuery) query =
        hd_database_query(audit->database, "SELECT hash FROM audit WHERE seq = ?", "i", seq);
    HdAuditHash hash = {0};
    if (hd_query_next(query)) {
        hd_audit_tables_read_blob(query, 0, &hash, sizeof hash);
    }
    return hash;
}

GArray *hd_audit_list_unshared(HdAudit *audit) {
    g_autoptr(HdQuery) query =
        hd_database_query(audit->database, HD_AUDIT_SELECT "WHERE seq > ? ORDER BY seq", "i",
                          hd_audit_last_shared(audit));
    GArray *rows = hd_audit_rows_new();
    for (size_t bytes = 0;
         rows->len < BATCH_ENTRIES && bytes < BATCH_BYTES && hd_query_next(query);) {
        HdAuditRow row = {0};
        row.sealed = hd_audit_tables_read(query, &row.link);
        row.origin = row.link.hash;
        row.started_origin = hash_at(audit, row.link.started_seq);
        bytes += g_bytes_get_size(row.sealed);
        g_array_append_val(rows, row);
    }
    return rows;
}

typedef struct {
    const HdAudit *audit;
    GArray *rows;
    HdAuditLink head;
    json_t *known;
} Rechaining;

static json_t *find_known(const json_t *known, const HdAuditHash *origin) {
    g_autoptr(json_t) hex = hd_audit_hex(origin, sizeof *origin);
    return json_object_get(known, json_string_value(hex));
}

/* An entry that was changed in the home gets no signature, so that verifying still finds it. */
static void rechain(void *data) {
    Rechaining *work = data;
    for (guint i = 0; i < work->rows->len;) {
        HdAuditRow *row = &g_array_index(work->rows, HdAuditRow, i);
        HdAuditLink *link = &row->link;
        if (find_known(work->known, &row->origin)) {
            g_array_remove_index(work->rows, i);
            continue;
        }
        bool is_genuine = hd_audit_is_genuine(work->audit, link);
        link->seq = work->head.seq + 1;
        link->started_seq = json_integer_value(find_known(work->known, &row->started_origin));
        link->previous = work->head.hash;
        link->hash = hd_audit_link_hash(link);
        link->signature =
            is_genuine ? hd_audit_sign(&work->audit->signer, &link->hash) : (HdAuditSignature){0};
        g_autoptr(json_t) hex = hd_audit_hex(&row->origin, sizeof row->origin);
        json_object_set_new(work->known, json_string_value(hex), json_integer(link->seq));
        work->head = *link;
        i++;
    }
}

HD_WAITS void hd_audit_rechain(HdAudit *audit, GArray *rows, HdAuditLink head, json_t *known) {
    Rechaining work = {audit, rows, head, known};
    hd_task_offload(rechain, &work);
}

HdAuditGap hd_audit_row_span(const HdAuditRow *row) {
    const HdAuditLink *link = &row->link;
    return (HdAuditGap){row->sealed ? link->seq : row->first_seq,
                        link->seq,
                        link->time_ms,
                        link->previous,
                        link->hash,
                        link->signature};
}
