/* Legal holds (docs/guides/erasure.md). One on a desktop covers it, its snapshots and its
 * recording; one on an identity, all of that for each of its desktops. */
#pragma once

#include "identity/authorize.h"

#define HD_LEGAL_HOLD_REASON_MAX_BYTES 1024

/* SQL that is true for a row whose `identity_id` and `desktop_id` no hold covers. */
#define HD_SQL_NOT_HELD                                                                            \
    "NOT EXISTS (SELECT 1 FROM legal_holds WHERE subject_id IN (identity_id, desktop_id))"

bool hd_legal_hold_migrate(HdDatabase *database, GError **error);

/* On the target's desktop or, without one, its owner. Placing it again changes only the reason.
 * Gives the hold as hd_legal_hold_show does. */
json_t *hd_legal_hold_place(HdIdentityStore *store, HdTarget target, const char *reason,
                            int64_t now_ms, GError **error);

/* `id` is an identity's or a desktop's. Releasing one that has no hold is HD_ERROR_NOT_FOUND. */
bool hd_legal_hold_release(HdIdentityStore *store, const char *id, GError **error);

/* {id, identity, desktop, reason, placed_at}, or NULL. */
json_t *hd_legal_hold_show(HdIdentityStore *store, const char *id);

/* {items, next}, by id. */
json_t *hd_legal_hold_list(HdIdentityStore *store, int limit, const char *cursor);

/* Fails with HD_ERROR_LEGAL_HOLD if a hold covers the target. */
bool hd_legal_hold_check(HdIdentityStore *store, HdTarget target, GError **error);
