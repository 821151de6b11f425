/* Keeps what repeats from filling the audit record, and keeps the record durable. */
#include "audit/private.h"

#include "audit/tables.h"
#include "common/task.h"

enum {
    TICK_MS = 1000,
    TICKS_FOR_REFUSALS = 60,
    TICKS_FOR_REPEATS = 600,
    MAX_STRANGER_REFUSALS = 60,
    MAX_IDENTITY_REFUSALS = 300,
    MAX_REMEMBERED = 100000,
};

typedef struct {
    HdId identity_id; /* empty for strangers */
    int64_t recorded;
    int64_t suppressed;
} Refusals;

struct HdAuditThrottle {
    GHashTable *refusals; /* by identity id */
    GHashTable *seen;
};

HdAuditThrottle *hd_audit_throttle_new(void) {
    HdAuditThrottle *throttle = g_new(HdAuditThrottle, 1);
    *throttle = (HdAuditThrottle){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return throttle;
}

void hd_audit_throttle_free(HdAuditThrottle *throttle) {
    g_hash_table_unref(throttle->refusals);
    g_hash_table_unref(throttle->seen);
    g_free(throttle);
}

bool hd_audit_add_deduplicated(HdAudit *audit, const HdAuditEntry *entry, GError **error) {
    GHashTable *seen = audit->throttle->seen;
    const HdActor *actor = entry->actor ? entry->actor : &(const HdActor){0};
    g_autofree char *likeness =
        g_strjoin(" ", entry->event, hd_audit_outcome_name(entry->outcome), actor->key_id.text,
                  actor->url.id.text, actor->url.holder, entry->target.desktop_id, NULL);
    if (g_hash_table_contains(seen, likeness)) {
        return true;
    }
    if (!hd_audit_add(audit, entry, error)) {
        return false;
    }
    if (g_hash_table_size(seen) >= MAX_REMEMBERED) {
        g_hash_table_remove_all(seen);
    }
    g_hash_table_add(seen, g_steal_pointer(&likeness));
    return true;
}

void hd_audit_refuse(HdAudit *audit, const HdAuditEntry *entry) {
    GHashTable *all = audit->throttle->refusals;
    HdId id = hd_id_from(entry->actor ? entry->actor->identity.id.text : NULL);
    Refusals *refusals = g_hash_table_lookup(all, id.text);
    if (!refusals) {
        refusals = g_memdup2(&(Refusals){id}, sizeof *refusals);
        g_hash_table_insert(all, refusals->identity_id.text, refusals);
    }
    if (refusals->recorded >= (entry->actor ? MAX_IDENTITY_REFUSALS : MAX_STRANGER_REFUSALS)) {
        refusals->suppressed++;
        return;
    }
    refusals->recorded++;
    HdAuditEntry refusal = *entry;
    refusal.outcome = HD_AUDIT_REFUSED;
    refusal.by_stranger = !entry->actor;
    refusal.is_urgent = false;
    hd_audit_add_or_warn(audit, &refusal);
}

static gboolean count_suppressed(void *id, void *value, void *audit) {
    const Refusals *refusals = value;
    if (refusals->suppressed > 0) {
        g_autoptr(json_t) details = json_pack("{s:I}", "count", (json_int_t)refusals->suppressed);
        hd_audit_add_or_warn(audit, &(HdAuditEntry){NULL,
                                                    "audit.suppressed",
                                                    {id},
                                                    HD_AUDIT_REFUSED,
                                                    details,
                                                    .by_stranger = !*refusals->identity_id.text});
    }
    return TRUE;
}

void hd_audit_flush(HdAudit *audit) {
    g_hash_table_foreach_remove(audit->throttle->refusals, count_suppressed, audit);
}

HD_WAITS void hd_audit_run(void *data) {
    HdAudit *audit = data;
    int64_t durable_seq = 0;
    for (uint64_t tick = 1;; tick++) {
        hd_task_sleep_ms(TICK_MS);
        if (tick % TICKS_FOR_REFUSALS == 0) {
            hd_audit_flush(audit);
        }
        if (tick % TICKS_FOR_REPEATS == 0) {
            g_hash_table_remove_all(audit->throttle->seen);
        }
        HdAuditHash hash;
        int64_t seq = hd_audit_tables_head(audit->database, &hash);
        if (seq != durable_seq && hd_database_sync(audit->database, NULL)) {
            durable_seq = seq;
        }
    }
}
