/* Each worker charges its own copy of an identity's limits, so that an action never waits. Every
 * second it adds its charges to the fleet's totals, and takes those as its own. */
#include "service/worker/records/private.h"

#include "identity/charges.h"
#include "identity/limits.h"

enum {
    SHARE_EVERY_MS = 1000
};

/* The actions were taken at some time in the last second, and count from its beginning. Time that
 * is late for its period counts in the present one. */
#define ADD_CHARGES                                                                                \
    "INSERT INTO usage AS total SELECT key, (value ->> 'period_start_ms')::bigint,"                \
    "  (value ->> 'used_ms')::bigint, $2::bigint + (value ->> 'owed_us')::bigint"                  \
    "  FROM jsonb_each($1) ORDER BY key "                                                          \
    "ON CONFLICT (identity_id) DO UPDATE SET changed = now(),"                                     \
    "  used_ms = excluded.used_ms + CASE WHEN excluded.period_start_ms > total.period_start_ms"    \
    "    THEN 0 ELSE total.used_ms END,"                                                           \
    "  period_start_ms = greatest(total.period_start_ms, excluded.period_start_ms),"               \
    "  rested_us = greatest(total.rested_us, $2) + excluded.rested_us - $2"

/* The margin is for totals that were committed after the last reading, with an earlier time. */
#define READ_TOTALS                                                                                \
    "SELECT identity_id, period_start_ms, used_ms, rested_us, now()::text AS now FROM usage "      \
    "WHERE changed > coalesce($1::timestamptz - interval '10 s', '-infinity')"

static HD_WAITS bool add_charges(HdRecords *records, GError **error) {
    HdIdentityStore *identities = records->worker->api->identities;
    g_autoptr(json_t) charges = hd_limits_charges(identities);
    if (json_object_size(charges) > 0 &&
        !hd_postgres_run(records->postgres, error, ADD_CHARGES, "ji", charges,
                         (hd_clock_now_ms() - SHARE_EVERY_MS) * 1000)) {
        return false;
    }
    hd_limits_settle(identities, charges);
    return true;
}

static HD_WAITS bool share(HdRecords *records, GError **error) {
    g_autoptr(json_t) totals =
        add_charges(records, error)
            ? hd_postgres_query(records->postgres, error, READ_TOTALS, "s", records->usage_read_at)
            : NULL;
    size_t i;
    const json_t *total;
    json_array_foreach (totals, i, total) {
        if (!hd_limits_take_total(records->worker->api->identities,
                                  hd_row_text(total, "identity_id"), total, error)) {
            return false;
        }
        g_free(records->usage_read_at);
        records->usage_read_at = g_strdup(hd_row_text(total, "now"));
    }
    return totals != NULL;
}

HD_WAITS void hd_records_share_usage(void *data) {
    HdRecords *records = data;
    for (;; hd_task_sleep_ms(SHARE_EVERY_MS)) {
        G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&records->sharing_usage);
        share(records, NULL);
    }
}

/* New limits may forget what was used, so what they leave here becomes the fleet's total. */
HD_WAITS json_t *hd_records_set_limits(HdStep step, GError **error) {
    HdRecords *records = step.worker->records;
    HdIdentityStore *identities = step.context->api->identities;
    const char *id = step.context->identity.id.text;
    if (records->follow.failure && !hd_records_catch_up(records, error)) {
        return NULL;
    }
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&records->sharing_usage);
    g_autoptr(json_t) reply = share(records, error) ? hd_records_change_fleet(step, error) : NULL;
    if (!reply) {
        return NULL;
    }
    int64_t now_ms = hd_clock_now_ms();
    HdLimits limits = hd_limits_get(identities, id, now_ms);
    hd_limits_forget_charges(identities, id);
    return hd_postgres_run(records->postgres, error,
                           "INSERT INTO usage VALUES ($1, $2, $3, $4) ON CONFLICT (identity_id) "
                           "DO UPDATE SET (period_start_ms, used_ms, rested_us, changed) = "
                           "($2, $3, $4, now())",
                           "siii", id, hd_period_around(limits.period, now_ms).start_ms,
                           limits.used_ms, limits.rested_us)
               ? g_steal_pointer(&reply)
               : NULL;
}
