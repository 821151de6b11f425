/* For a home that shares its identities: what it has charged to their limits, until that has been
 * added to the fleet's totals. */
#pragma once

#include "common/json.h"
#include "identity/store.h"

/* {IDENTITY_ID: {period_start_ms, used_ms, owed_us}}, as a copy. Settling takes that copy off what
 * has been charged by then. */
json_t *hd_limits_charges(HdIdentityStore *store);
void hd_limits_settle(HdIdentityStore *store, json_t *charges);
void hd_limits_forget_charges(HdIdentityStore *store, const char *identity_id);

/* Sets what the identity has used to `total`, {period_start_ms, used_ms, rested_us}, and what is
 * not yet settled. */
bool hd_limits_take_total(HdIdentityStore *store, const char *identity_id, const json_t *total,
                          GError **error);
