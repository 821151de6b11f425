#include "identity/lent_key.h"

#include "identity/store_private.h"
#include "identity/tables.h"

bool hd_key_lend(HdIdentityStore *store, HdKey key, HdNewKey *lent, GError **error) {
    return hd_identity_tables_sweep_keys(store->database, key.identity_id.text, key.created_ms,
                                         HD_KEYS_MAX_ENDED, error) &&
           hd_key_add(store, key, lent, error);
}

bool hd_key_take_back(HdIdentityStore *store, HdId identity_id, HdId key_id, GError **error) {
    return hd_identity_tables_revoke_keys(store->database, identity_id.text, key_id.text,
                                          hd_clock_now_ms(), error);
}
