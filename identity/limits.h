/* What the admin allows an identity, whatever its agent decides: a budget of running time, a rate
 * of actions, and whether it is frozen. This keeps the accounts, all of them in the database;
 * provisioner/limits/enforce.h and session/limits.c enforce them. */
#pragma once

#include "identity/identity.h"

#define HD_LIMITS_MAX_ACTIONS 1000000 /* in a minute, or in a burst */
#define HD_FREEZE_REASON_MAX_BYTES 256

/* By the calendar, in UTC. The numbers are stored. */
typedef enum {
    HD_PERIOD_DAY,
    HD_PERIOD_HOUR,
    HD_PERIOD_WEEK, /* from Monday */
    HD_PERIOD_MONTH,
    HD_PERIOD_TOTAL, /* never renewed */
} HdPeriod;

/* A plain value. A limit or a time of 0 means none. */
typedef struct {
    int64_t running_time_s; /* of all its desktops together, in each period */
    HdPeriod period;
    int64_t actions_per_minute;
    int64_t action_burst; /* 0 is a minute's worth */
    int64_t used_ms;      /* in this period; counted only while there is a budget */
    int64_t metered_ms;   /* when that was last added to */
    int64_t frozen_ms;
    char frozen_reason[HD_FREEZE_REASON_MAX_BYTES + 1];
    int64_t rested_us; /* when the whole burst is available again, in wall time */
} HdLimits;

bool hd_limits_migrate(HdDatabase *database, GError **error);

HdLimits hd_limits_get(HdIdentityStore *store, const char *identity_id, int64_t now_ms);

/* `limits` must be fresh from hd_limits_get, with no wait since. */
bool hd_limits_set(HdIdentityStore *store, const char *identity_id, const HdLimits *limits,
                   int64_t now_ms, GError **error);

/* Fails with HD_ERROR_FROZEN. */
bool hd_limits_check_frozen(HdIdentityStore *store, const char *identity_id, GError **error);

int64_t hd_limits_count_frozen(HdIdentityStore *store);

/* Whether its desktops may run. Fails with HD_ERROR_FROZEN or HD_ERROR_BUDGET_SPENT. */
bool hd_limits_check_running(HdIdentityStore *store, const char *identity_id, int64_t now_ms,
                             GError **error);

/* Charges the budget, if there is one, for `desktops` that have run for `elapsed_ms` until now. */
bool hd_limits_add_running(HdIdentityStore *store, const char *identity_id, int64_t desktops,
                           int64_t elapsed_ms, int64_t now_ms, GError **error);

/* Takes `count` actions from the allowance, or none: HD_ERROR_RATE_LIMITED then says when to try
 * again, and HD_ERROR_TOO_LARGE that they exceed a burst. */
bool hd_limits_take_actions(HdIdentityStore *store, const char *identity_id, int64_t count,
                            int64_t now_ms, GError **error);

/* period.c */
bool hd_period_parse(const char *name, HdPeriod *period, GError **error);
const char *hd_period_name(HdPeriod period);

/* Both are 0 for HD_PERIOD_TOTAL. */
typedef struct {
    int64_t start_ms;
    int64_t end_ms;
} HdSpan;

HdSpan hd_period_around(HdPeriod period, int64_t time_ms);
