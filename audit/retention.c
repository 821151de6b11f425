#include "audit/retention.h"

#include "audit/gap_table.h"
#include "audit/private.h"
#include "audit/tables.h"
#include "identity/legal_hold.h"

#include <inttypes.h>

enum {
    MAX_INTERVAL_S = 60 * 60,
    /* How long it reads before it removes what it found, and lets others run. */
    SLICE_US = 2000,
    SHARED_BATCH_ROWS = 100,
};

typedef struct {
    HdAudit *audit;
    int64_t before_ms;
    int64_t next_seq;
    int64_t last_seq;
    bool is_announced;
    int64_t damaged_seq; /* the first that was met, or 0 */
} Sweep;

/* What an agent tried on a held identity's desktop is filed under that agent, and is held too. */
static bool is_held(HdAudit *audit, const HdAuditLink *link) {
    const char *desktop_id = link->desktop_id.text;
    HdId owner = hd_vault_desktop_owner(audit->identities, desktop_id);
    return !hd_legal_hold_check(audit->identities, (HdTarget){link->identity_id.text, desktop_id},
                                NULL) ||
           !hd_legal_hold_check(audit->identities, (HdTarget){owner.text}, NULL);
}

static bool is_erasure(const HdAuditLink *link, bool *is_of_identity) {
    *is_of_identity = g_str_equal(link->event, "identity.erased");
    return *is_of_identity || g_str_equal(link->event, "desktop.erased");
}

/* An erasure's entry is what accounts for the missing key of those before it. */
static bool accounts_for_others(HdAudit *audit, const HdAuditLink *link) {
    bool is_of_identity;
    if (!is_erasure(link, &is_of_identity)) {
        return false;
    }
    g_autoptr(HdQuery) query = hd_database_query(
        audit->database,
        is_of_identity ? "SELECT 1 FROM audit WHERE identity_id = ? AND seq < ?"
                       : "SELECT 1 FROM audit WHERE desktop_id = ? AND seq < ?",
        "si", is_of_identity ? link->identity_id.text : link->desktop_id.text, link->seq);
    return hd_query_next(query);
}

bool hd_audit_is_genuine(const HdAudit *audit, const HdAuditLink *link) {
    HdAuditHash hash = hd_audit_link_hash(link);
    return memcmp(&hash, &link->hash, sizeof hash) == 0 &&
           hd_audit_is_signed(&audit->signer.public_key, &hash, &link->signature);
}

/* A gap vouches for what it replaces: otherwise, backdating a row would get it removed. */
static bool may_expire(Sweep *sweep, const HdAuditLink *link) {
    if (is_held(sweep->audit, link)) {
        return false;
    }
    bool is_genuine = hd_audit_is_genuine(sweep->audit, link);
    if (!is_genuine && !sweep->damaged_seq) {
        sweep->damaged_seq = link->seq;
    }
    return is_genuine;
}

static void consider(Sweep *sweep, const HdAuditLink *link, GArray *gaps) {
    if (accounts_for_others(sweep->audit, link) || !may_expire(sweep, link)) {
        return;
    }
    HdAuditGap gap = {link->seq, link->seq, link->time_ms, link->previous, link->hash};
    if (!gaps->len || !hd_audit_gap_join(&g_array_index(gaps, HdAuditGap, gaps->len - 1), &gap)) {
        g_array_append_val(gaps, gap);
    }
}

/* Reads on in one block, until that ends or the time is up. Gives HdAuditGap, not yet signed. */
static GArray *find_due(Sweep *sweep) {
    int64_t deadline_us = g_get_monotonic_time() + SLICE_US, low = sweep->next_seq;
    int64_t high =
        MIN(sweep->last_seq, low - low % HD_AUDIT_BLOCK_ENTRIES + HD_AUDIT_BLOCK_ENTRIES - 1);
    g_autoptr(HdQuery) query = hd_audit_tables_search(
        sweep->audit->database, &(HdAuditFilter){.until_ms = sweep->before_ms}, low, high);
    GArray *gaps = g_array_new(FALSE, FALSE, sizeof(HdAuditGap));
    sweep->next_seq = high + 1;
    while (query && hd_query_next(query)) {
        HdAuditLink link;
        g_bytes_unref(hd_audit_tables_read(query, &link));
        consider(sweep, &link, gaps);
        if (g_get_monotonic_time() >= deadline_us) {
            sweep->next_seq = link.seq + 1;
            break;
        }
    }
    return gaps;
}

static void join_neighbour(HdAudit *audit, HdAuditGap *gap, int64_t seq) {
    HdAuditGap other;
    if (hd_audit_gaps_find(audit->database, seq, &other) && other.first_seq <= seq &&
        hd_audit_gap_is_signed(&other, &audit->signer.public_key)) {
        hd_audit_gap_join(gap, &other);
    }
}

/* This entry also keeps the record from ending in a gap, after which numbers would start again. */
static bool announce(Sweep *sweep, GError **error) {
    if (!sweep->is_announced) {
        g_autoptr(json_t) details = json_pack("{s:o}", "before", hd_json_time(sweep->before_ms));
        sweep->is_announced = hd_audit_add(
            sweep->audit, &(HdAuditEntry){.event = "audit.expire", .details = details}, error);
    }
    return sweep->is_announced;
}

static bool store_gaps(HdAudit *audit, GArray *gaps, GError **error) {
    bool ok = true;
    hd_database_begin(audit->database);
    for (guint i = 0; ok && i < gaps->len; i++) {
        HdAuditGap *gap = &g_array_index(gaps, HdAuditGap, i);
        join_neighbour(audit, gap, gap->first_seq - 1);
        join_neighbour(audit, gap, gap->last_seq + 1);
        hd_audit_gap_sign(gap, &audit->signer);
        ok = hd_audit_gaps_put(audit->database, gap, error);
    }
    return hd_database_end(audit->database, ok, error);
}

static int64_t oldest_seq(HdDatabase *database) {
    g_autoptr(HdQuery) query = hd_database_query(database, "SELECT min(seq) FROM audit", "");
    return hd_query_next(query) ? hd_query_int(query, 0) : 0;
}

/* An erasure's entry stays too if the search for those before it fails. */
static HD_WAITS bool may_join(Sweep *sweep, const HdAuditRow *row) {
    const HdAuditLink *link = &row->link;
    if (!row->sealed) {
        HdAuditGap gap = hd_audit_row_span(row);
        return hd_audit_gap_is_signed(&gap, &sweep->audit->signer.public_key);
    }
    bool is_of_identity;
    if (is_erasure(link, &is_of_identity)) {
        const HdAuditStore *store = sweep->audit->shared;
        HdAuditFilter filter = {is_of_identity ? link->identity_id.text : NULL,
                                is_of_identity ? NULL : link->desktop_id.text};
        g_autoptr(GArray) earlier =
            store->search(store->data, (HdAuditSearch){&filter, 1, link->seq - 1, 1}, NULL);
        if (!earlier || earlier->len > 0) {
            return false;
        }
    }
    return may_expire(sweep, link);
}

static HD_WAITS bool store_shared_gap(Sweep *sweep, HdAuditGap *gap, GError **error) {
    const HdAuditStore *store = sweep->audit->shared;
    hd_audit_gap_sign(gap, &sweep->audit->signer);
    HdAuditRow row = {.link = {gap->last_seq, gap->newest_ms, .previous = gap->previous,
                               .hash = gap->hash, .signature = gap->signature},
                      .first_seq = gap->first_seq};
    return announce(sweep, error) && store->put_gap(store->data, &row, error);
}

/* It spares the newest entry, which the next is chained to. */
static HD_WAITS bool expire_shared(Sweep *sweep, GError **error) {
    const HdAuditStore *store = sweep->audit->shared;
    HdAuditLink newest;
    if (!hd_audit_newest(sweep->audit, &newest, error)) {
        return false;
    }
    HdAuditSearch search = {&(HdAuditFilter){.until_ms = sweep->before_ms}, 1, newest.seq - 1,
                            SHARED_BATCH_ROWS, .with_gaps = true};
    HdAuditGap gap = {0};
    for (;;) {
        g_autoptr(GArray) rows = store->search(store->data, search, error);
        if (!rows || rows->len == 0) {
            return rows != NULL;
        }
        bool has_grown = false;
        for (guint i = 0; i < rows->len; i++) {
            const HdAuditRow *row = &g_array_index(rows, HdAuditRow, i);
            HdAuditGap span = hd_audit_row_span(row);
            search.low = row->link.seq + 1;
            if (!may_join(sweep, row)) {
                continue;
            }
            if (gap.last_seq && hd_audit_gap_join(&gap, &span)) {
                has_grown = true;
            } else if (has_grown && !store_shared_gap(sweep, &gap, error)) {
                return false;
            } else {
                gap = span;
                has_grown = row->sealed != NULL;
            }
        }
        if (has_grown && !store_shared_gap(sweep, &gap, error)) {
            return false;
        }
    }
}

HD_WAITS bool hd_audit_expire(HdAudit *audit, int64_t before_ms, GError **error) {
    HdAuditHash hash;
    int64_t oldest = oldest_seq(audit->database);
    Sweep sweep = {audit, MAX(before_ms, 1), MAX(oldest, 1),
                   audit->shared ? hd_audit_last_shared(audit)
                                 : hd_audit_tables_head(audit->database, &hash)};
    while (sweep.next_seq <= sweep.last_seq) {
        while (audit->exports > 0) {
            hd_condition_wait(&audit->export_ended, HD_NO_DEADLINE);
        }
        g_autoptr(GArray) gaps = find_due(&sweep);
        if (gaps->len > 0 && !(announce(&sweep, error) && store_gaps(audit, gaps, error))) {
            return false;
        }
        hd_task_sleep_ms(0);
    }
    if (audit->shared && !expire_shared(&sweep, error)) {
        return false;
    }
    return !sweep.damaged_seq ||
           hd_fail(error, HD_ERROR_DAMAGED,
                   "entry %" PRId64 " was changed, so it is kept: run `hotdesk audit verify`",
                   sweep.damaged_seq);
}

typedef struct {
    HdAudit *audit;
    int64_t retention_s;
} Retention;

static HD_WAITS void keep_expiring(void *data) {
    Retention retention = *(Retention *)data;
    g_free(data);
    for (;;) {
        g_autoptr(GError) failure = NULL;
        if (!hd_audit_expire(retention.audit, hd_clock_now_ms() - retention.retention_s * 1000,
                             &failure)) {
            g_warning("not all old audit entries could be removed: %s", failure->message);
        }
        hd_task_sleep_ms(MIN(retention.retention_s, MAX_INTERVAL_S) * 1000);
    }
}

void hd_audit_start_retention(HdAudit *audit, int64_t retention_s) {
    if (retention_s > 0) {
        hd_task_start(keep_expiring,
                      g_memdup2(&(Retention){audit, retention_s}, sizeof(Retention)));
    }
}
