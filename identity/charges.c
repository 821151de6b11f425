#include "identity/charges.h"

#include "identity/store_private.h"

static int64_t amount(const json_t *charge, const char *field) {
    return json_integer_value(json_object_get(charge, field));
}

void hd_limits_note_charge(HdIdentityStore *store, const char *identity_id, int64_t period_start_ms,
                           int64_t used_ms, int64_t owed_us) {
    if (!store->is_shared) {
        return;
    }
    const json_t *earlier = json_object_get(store->charges, identity_id);
    bool is_same_period = amount(earlier, "period_start_ms") == period_start_ms;
    used_ms += is_same_period ? amount(earlier, "used_ms") : 0;
    owed_us += amount(earlier, "owed_us");
    if (used_ms == 0 && owed_us == 0) {
        hd_limits_forget_charges(store, identity_id);
    } else {
        json_object_set_new(store->charges, identity_id,
                            json_pack("{s:I, s:I, s:I}", "period_start_ms",
                                      (json_int_t)period_start_ms, "used_ms", (json_int_t)used_ms,
                                      "owed_us", (json_int_t)owed_us));
    }
}

json_t *hd_limits_charges(HdIdentityStore *store) {
    return json_copy(store->charges);
}

void hd_limits_settle(HdIdentityStore *store, json_t *charges) {
    const char *id;
    const json_t *charge;
    json_object_foreach (charges, id, charge) {
        int64_t start_ms = amount(json_object_get(store->charges, id), "period_start_ms");
        bool is_same_period = start_ms == amount(charge, "period_start_ms");
        hd_limits_note_charge(store, id, start_ms, is_same_period ? -amount(charge, "used_ms") : 0,
                              -amount(charge, "owed_us"));
    }
}

void hd_limits_forget_charges(HdIdentityStore *store, const char *identity_id) {
    json_object_del(store->charges, identity_id);
}

bool hd_limits_take_total(HdIdentityStore *store, const char *identity_id, const json_t *total,
                          GError **error) {
    const json_t *unsettled = json_object_get(store->charges, identity_id);
    return hd_database_run(
        store->database, error,
        "UPDATE limits SET period_start_ms = ?, used_ms = ?, rested_us = ? WHERE identity_id = ?",
        "iiis", amount(total, "period_start_ms"),
        amount(total, "used_ms") + amount(unsettled, "used_ms"),
        amount(total, "rested_us") + amount(unsettled, "owed_us"), identity_id);
}
