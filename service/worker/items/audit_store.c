/* The fleet's audit record in PostgreSQL: adding this worker's entries, and searching all. */
#include "service/worker/items/private.h"

#include "audit/tables.h"
#include "service/worker/records/records.h"

/* Whoever changes the chain holds this. */
#define LOCK "SELECT pg_advisory_xact_lock(hashtext('hotdesk audit'))"

enum {
    PAGE_BYTES = 4 * 1024 * 1024
};

/* A member of HdAuditRow, under its column's name. */
typedef struct {
    const char *name;
    enum {
        INTEGER,
        TEXT,
        BYTES
    } type;
    size_t offset;
    size_t size;
} Column;

#define COLUMN(name, type, member)                                                                 \
    { name, type, offsetof(HdAuditRow, member), sizeof(((HdAuditRow *)NULL)->member) }
#define OF_LINK(member, type) COLUMN(#member, type, link.member)

static const Column columns[] = {
    OF_LINK(seq, INTEGER),
    OF_LINK(time_ms, INTEGER),
    OF_LINK(event, TEXT),
    OF_LINK(outcome, TEXT),
    OF_LINK(code, TEXT),
    OF_LINK(started_seq, INTEGER),
    OF_LINK(identity_id, TEXT),
    OF_LINK(desktop_id, TEXT),
    OF_LINK(actor_kind, TEXT),
    OF_LINK(key_id, TEXT),
    OF_LINK(sealed_for, TEXT),
    OF_LINK(content_hash, BYTES),
    OF_LINK(previous, BYTES),
    OF_LINK(hash, BYTES),
    OF_LINK(signature, BYTES),
    COLUMN("first_seq", INTEGER, first_seq),
    COLUMN("origin", BYTES, origin),
};

/* PostgreSQL reads and writes bytes as \x and hexadecimal digits. */
static json_t *write_bytes(const void *bytes, size_t size) {
    g_autoptr(json_t) hex = hd_audit_hex(bytes, size);
    return json_sprintf("\\x%s", json_string_value(hex));
}

static const char *hex_of(const json_t *json, const char *name) {
    const char *text = hd_row_text(json, name);
    return text && g_str_has_prefix(text, "\\x") ? text + 2 : "";
}

static json_t *write_row(const HdAuditRow *row) {
    json_t *json = json_object();
    for (const Column *column = columns; column < columns + G_N_ELEMENTS(columns); column++) {
        const void *value = (const char *)row + column->offset;
        json_object_set_new(json, column->name,
                            column->type == INTEGER ? json_integer(*(const int64_t *)value)
                            : column->type == TEXT  ? json_string(value)
                                                    : write_bytes(value, column->size));
    }
    if (row->sealed) {
        json_object_set_new(
            json, "sealed",
            write_bytes(g_bytes_get_data(row->sealed, NULL), g_bytes_get_size(row->sealed)));
    }
    return json;
}

/* A value that does not fit reads as one that no check accepts. */
static HdAuditRow read_row(const json_t *json) {
    HdAuditRow row = {0};
    for (const Column *column = columns; column < columns + G_N_ELEMENTS(columns); column++) {
        void *value = (char *)&row + column->offset;
        const char *text = hd_row_text(json, column->name);
        if (column->type == INTEGER) {
            *(int64_t *)value = hd_row_integer(json, column->name);
        } else if (column->type == TEXT) {
            bool is_plain = text && strlen(text) < column->size && g_str_is_ascii(text);
            g_strlcpy(value, is_plain ? text : "?", column->size);
        } else {
            hd_audit_unhex(hex_of(json, column->name), value, column->size);
        }
    }
    if (hd_row_text(json, "sealed")) {
        const char *hex = hex_of(json, "sealed");
        size_t size = strlen(hex) / 2;
        void *bytes = g_malloc0(size + 1);
        hd_audit_unhex(hex, bytes, size);
        row.sealed = g_bytes_new_take(bytes, size);
        row.link.sealed_hash = hd_audit_hash_bytes(row.sealed);
    }
    return row;
}

#define SEARCH(order)                                                                              \
    "SELECT * FROM (SELECT *, sum(coalesce(length(sealed), 0)) OVER (ORDER BY seq " order          \
    "    ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS bytes_before"                            \
    "  FROM (SELECT * FROM audit WHERE seq BETWEEN $1::bigint AND $2::bigint"                      \
    "    AND ($3::text IS NULL OR identity_id = $3) AND ($4::text IS NULL OR desktop_id = $4)"     \
    "    AND ($5::text IS NULL OR event = $5) AND ($6::text IS NULL OR outcome = $6)"              \
    "    AND ($7::bigint = 0 OR time_ms >= $7) AND ($8::bigint = 0 OR time_ms < $8)"               \
    "    AND ($9 = 1 OR sealed IS NOT NULL) ORDER BY seq " order " LIMIT $10) AS found"            \
    ") AS counted WHERE coalesce(bytes_before, 0) < $11 ORDER BY seq " order

static HD_WAITS GArray *search(void *worker, HdAuditSearch wanted, GError **error) {
    const HdAuditFilter *filter = wanted.filter;
    g_autoptr(json_t) found =
        hd_postgres_query(((HdWorker *)worker)->fleet->postgres, error,
                          filter->newest_first ? SEARCH("DESC") : SEARCH("ASC"), "iissssiiiii",
                          wanted.low, wanted.high, filter->identity_id, filter->desktop_id,
                          filter->event, filter->outcome, filter->since_ms, filter->until_ms,
                          (int64_t)wanted.with_gaps, (int64_t)wanted.limit, (int64_t)PAGE_BYTES);
    GArray *rows = found ? hd_audit_rows_new() : NULL;
    for (size_t i = 0; i < json_array_size(found); i++) {
        HdAuditRow row = read_row(json_array_get(found, i));
        g_array_append_val(rows, row);
    }
    return rows;
}

static HD_WAITS bool put_gap(void *worker, const HdAuditRow *gap, GError **error) {
    g_autoptr(json_t) row = write_row(gap);
    HdPostgres *transaction = hd_postgres_begin(((HdWorker *)worker)->fleet->postgres, error);
    bool ok = transaction && hd_postgres_run(transaction, error, LOCK, "") &&
              hd_postgres_run(
                  transaction, error,
                  "WITH gone AS (DELETE FROM audit WHERE seq BETWEEN $1 AND $2"
                  "  AND EXISTS (SELECT FROM audit WHERE seq = $2)"
                  "  AND (SELECT CASE WHEN sealed IS NULL THEN first_seq ELSE seq END FROM audit"
                  "    WHERE seq >= $1 ORDER BY seq LIMIT 1) = $1 RETURNING seq)"
                  "INSERT INTO audit SELECT * FROM jsonb_populate_record(NULL::audit, $3)"
                  "  WHERE (SELECT count(*) FROM gone) > 0",
                  "iij", gap->first_seq, gap->link.seq, row);
    return transaction && hd_postgres_end(transaction, ok, error);
}

static HD_WAITS bool append(HdWorker *worker, HdPostgres *transaction, GArray *rows,
                            GError **error) {
    g_autoptr(json_t) origins = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const HdAuditRow *row = &g_array_index(rows, HdAuditRow, i);
        json_array_append_new(origins, hd_audit_hex(&row->origin, sizeof row->origin));
        json_array_append_new(origins, hd_audit_hex(&row->started_origin, sizeof row->origin));
    }
    g_autoptr(json_t) found =
        hd_postgres_run(transaction, error, LOCK, "")
            ? hd_postgres_query(
                  transaction, error,
                  "SELECT seq, hash, known FROM (SELECT coalesce(jsonb_object_agg(hex, (SELECT "
                  "max(seq)"
                  "    FROM audit WHERE origin = decode(hex, 'hex') AND sealed IS NOT NULL)), '{}')"
                  "    AS every FROM jsonb_array_elements_text($1) AS given (hex)) AS looked_up"
                  "  CROSS JOIN jsonb_strip_nulls(every) AS known"
                  "  LEFT JOIN (SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1) AS head ON "
                  "true",
                  "j", origins)
            : NULL;
    if (!found) {
        return false;
    }
    const json_t *head = json_array_get(found, 0);
    hd_audit_rechain(worker->api->audit, rows, read_row(head).link, json_object_get(head, "known"));
    g_autoptr(json_t) written = json_array();
    for (guint i = 0; i < rows->len; i++) {
        json_array_append_new(written, write_row(&g_array_index(rows, HdAuditRow, i)));
    }
    return hd_postgres_run(
        transaction, error,
        "INSERT INTO audit SELECT * FROM jsonb_populate_recordset(NULL::audit, $1)", "j", written);
}

/* The keys that open entries go first. It stops at the entries of its own time, which may come
 * faster than they are sent. */
HD_WAITS bool hd_items_share_audit(HdWorker *worker, GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&worker->items->sharing_audit);
    HdAudit *audit = worker->api->audit;
    HdAuditHash unused;
    int64_t newest = hd_audit_tables_head(worker->api->database, &unused);
    for (int64_t last = 0; last < newest;) {
        g_autoptr(GArray) rows = hd_audit_list_unshared(audit);
        if (rows->len == 0) {
            break;
        }
        last = g_array_index(rows, HdAuditRow, rows->len - 1).link.seq;
        HdPostgres *transaction = hd_records_flush(worker->records, error)
                                      ? hd_postgres_begin(worker->fleet->postgres, error)
                                      : NULL;
        if (!transaction ||
            !hd_postgres_end(transaction, append(worker, transaction, rows, error), error) ||
            !hd_audit_note_shared(audit, last, error)) {
            return false;
        }
    }
    return true;
}

bool hd_items_open_audit(HdWorker *worker, GError **error) {
    worker->items->audit_store = (HdAuditStore){search, put_gap, worker};
    return hd_audit_share(worker->api->audit, &worker->items->audit_store, error);
}

HD_WAITS json_t *hd_items_wrap_audit(HdStep step, GError **error) {
    return hd_items_catch_up(step.worker, error) && hd_items_share_audit(step.worker, error) &&
                   hd_records_catch_up(step.worker->records, error)
               ? hd_worker_proceed(step, error)
               : NULL;
}
