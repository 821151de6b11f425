#include "identity/limits.h"

#include "common/clock.h"
#include "identity/store_private.h"

#include <inttypes.h>

#define MINUTE_US INT64_C(60000000)
#define SHARED_DEBT_MAX_US (60 * MINUTE_US)
#define COLUMNS                                                                                    \
    "running_time_s, period, actions_per_minute, action_burst, used_ms, metered_ms, frozen_ms, "   \
    "rested_us, frozen_reason, period_start_ms"
#define VALUES "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11"

static const char *const migrations[] = {
    "CREATE TABLE limits ("
    "  identity_id TEXT PRIMARY KEY REFERENCES identities ON DELETE CASCADE,"
    "  running_time_s INTEGER NOT NULL,"
    "  period INTEGER NOT NULL,"
    "  actions_per_minute INTEGER NOT NULL,"
    "  action_burst INTEGER NOT NULL,"
    "  used_ms INTEGER NOT NULL,"
    "  metered_ms INTEGER NOT NULL,"
    "  frozen_ms INTEGER NOT NULL,"
    "  rested_us INTEGER NOT NULL,"
    "  frozen_reason TEXT NOT NULL,"
    "  period_start_ms INTEGER NOT NULL) STRICT",
    NULL,
};

bool hd_limits_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "limits", migrations, error);
}

HdLimits hd_limits_get(HdIdentityStore *store, const char *identity_id, int64_t now_ms) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, "SELECT " COLUMNS " FROM limits WHERE identity_id = ?", "s", identity_id);
    if (!hd_query_next(query)) {
        return (HdLimits){0};
    }
    HdLimits limits = {
        .running_time_s = hd_query_int(query, 0),
        .period = (HdPeriod)hd_query_int(query, 1),
        .actions_per_minute = hd_query_int(query, 2),
        .action_burst = hd_query_int(query, 3),
        .used_ms = hd_query_int(query, 4),
        .metered_ms = hd_query_int(query, 5),
        .frozen_ms = hd_query_int(query, 6),
        .rested_us = hd_query_int(query, 7),
    };
    g_strlcpy(limits.frozen_reason, hd_query_text(query, 8), sizeof limits.frozen_reason);
    if (hd_period_around(limits.period, now_ms).start_ms > hd_query_int(query, 9)) {
        limits.used_ms = 0;
    }
    return limits;
}

bool hd_limits_set(HdIdentityStore *store, const char *identity_id, const HdLimits *limits,
                   int64_t now_ms, GError **error) {
    return hd_database_run(store->database, error,
                           "INSERT INTO limits (identity_id, " COLUMNS ") VALUES (?1, " VALUES ") "
                           "ON CONFLICT DO UPDATE SET (" COLUMNS ") = (" VALUES ")",
                           "siiiiiiiisi", identity_id, limits->running_time_s,
                           (int64_t)limits->period, limits->actions_per_minute,
                           limits->action_burst, limits->used_ms, limits->metered_ms,
                           limits->frozen_ms, limits->rested_us, limits->frozen_reason,
                           hd_period_around(limits->period, now_ms).start_ms);
}

/* The admin's reason is not for the agent to read. */
static bool fail_frozen(GError **error) {
    return hd_fail(error, HD_ERROR_FROZEN,
                   "the identity is frozen: the admin can lift that with `hotdesk identity "
                   "unfreeze`");
}

bool hd_limits_check_frozen(HdIdentityStore *store, const char *identity_id, GError **error) {
    g_autoptr(HdQuery) query = hd_database_query(
        store->database, "SELECT 1 FROM limits WHERE identity_id = ? AND frozen_ms != 0", "s",
        identity_id);
    return !hd_query_next(query) || fail_frozen(error);
}

int64_t hd_limits_count_frozen(HdIdentityStore *store) {
    g_autoptr(HdQuery) query =
        hd_database_query(store->database, "SELECT count(*) FROM limits WHERE frozen_ms != 0", "");
    return hd_query_next(query) ? hd_query_int(query, 0) : 0;
}

bool hd_limits_check_running(HdIdentityStore *store, const char *identity_id, int64_t now_ms,
                             GError **error) {
    HdLimits limits = hd_limits_get(store, identity_id, now_ms);
    if (limits.frozen_ms) {
        return fail_frozen(error);
    }
    if (!limits.running_time_s || limits.used_ms < limits.running_time_s * 1000) {
        return true;
    }
    int64_t renews_ms = hd_period_around(limits.period, now_ms).end_ms;
    g_autofree char *time = hd_clock_format(renews_ms);
    g_autofree char *waiting = g_strdup_printf("wait until %s, or ", time);
    hd_error_set(error, HD_ERROR_BUDGET_SPENT,
                 "the identity has spent its %" PRId64 " s of running time: %shave the admin "
                 "raise that with `hotdesk identity limits`",
                 limits.running_time_s, renews_ms ? waiting : "");
    hd_error_set_retry_ms(error, renews_ms ? renews_ms - now_ms : 0);
    return false;
}

bool hd_limits_add_running(HdIdentityStore *store, const char *identity_id, int64_t desktops,
                           int64_t elapsed_ms, int64_t now_ms, GError **error) {
    HdLimits limits = hd_limits_get(store, identity_id, now_ms);
    if (!limits.running_time_s) {
        return true;
    }
    int64_t start_ms = hd_period_around(limits.period, now_ms).start_ms;
    int64_t used_ms = desktops * CLAMP(elapsed_ms, 0, now_ms - start_ms);
    hd_limits_note_charge(store, identity_id, start_ms, used_ms, 0);
    limits.used_ms += used_ms;
    limits.metered_ms = now_ms;
    return hd_limits_set(store, identity_id, &limits, now_ms, error);
}

/* A token bucket, kept as the one time at which it is full again. */
bool hd_limits_take_actions(HdIdentityStore *store, const char *identity_id, int64_t count,
                            int64_t now_ms, GError **error) {
    HdLimits limits = count ? hd_limits_get(store, identity_id, now_ms) : (HdLimits){0};
    if (!limits.actions_per_minute) {
        return true;
    }
    int64_t burst = limits.action_burst ? limits.action_burst : limits.actions_per_minute;
    if (count > burst) {
        return hd_fail(error, HD_ERROR_TOO_LARGE,
                       "the identity may do %" PRId64 " actions at once, and this has %" PRId64
                       ": send several requests",
                       burst, count);
    }
    int64_t each_us = MINUTE_US / limits.actions_per_minute, now_us = now_ms * 1000;
    int64_t depth_us = burst * each_us;
    /* It can owe more than a burst only if the clock was set back, or several workers allowed the
     * same actions before they heard of each other's. */
    int64_t most_us = depth_us + (store->is_shared ? SHARED_DEBT_MAX_US : 0);
    int64_t owed_us = CLAMP(limits.rested_us - now_us, 0, most_us);
    int64_t wait_us = owed_us + count * each_us - depth_us;
    int64_t rested_us = now_us + owed_us + (wait_us > 0 ? 0 : count * each_us);
    bool has_changed = rested_us != limits.rested_us;
    limits.rested_us = rested_us;
    if (has_changed && !hd_limits_set(store, identity_id, &limits, now_ms, error)) {
        return false;
    }
    if (wait_us > 0) {
        int64_t wait_ms = (wait_us + 999) / 1000;
        hd_error_set(error, HD_ERROR_RATE_LIMITED,
                     "the identity may do %" PRId64 " actions a minute, and nothing of this was "
                     "done: send it again in %g s",
                     limits.actions_per_minute, (double)wait_ms / 1000);
        hd_error_set_retry_ms(error, wait_ms);
        return false;
    }
    hd_limits_note_charge(store, identity_id, hd_period_around(limits.period, now_ms).start_ms, 0,
                          count * each_us);
    return true;
}
