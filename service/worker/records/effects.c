/* What a route does on its own worker beside changing rows, done for the rows that are followed. */
#include "service/worker/records/private.h"

#include "identity/charges.h"
#include "identity/vault.h"
#include "provisioner/limits/enforce.h"
#include "provisioner/network.h"
#include "service/erasure/erasure.h"

static bool adopt_erasures(HdWorker *worker, const json_t *changes, GError **error) {
    size_t i;
    const json_t *change;
    json_array_foreach (changes, i, change) {
        g_autofree char *id =
            hd_change_is_to(change, "destroyed_keys") ? hd_change_subject(change) : NULL;
        if (id && !hd_erasure_adopt(worker->api->eraser, id, error)) {
            return false;
        }
    }
    return true;
}

/* An identity that is erased is left to the eraser, which first needs its rows to find its files.
 */
bool hd_records_prepare_for(HdWorker *worker, json_t *changes, GError **error) {
    HdIdentityStore *identities = worker->api->identities;
    bool ok = adopt_erasures(worker, changes, error);
    for (size_t i = json_array_size(changes); ok && i-- > 0;) {
        const json_t *change = json_array_get(changes, i);
        if (!hd_change_is_to(change, "identities") || hd_json_get(change, "data")) {
            continue;
        }
        g_autofree char *id = hd_change_subject(change);
        HdIdentity identity;
        if (hd_vault_is_destroyed(identities, id)) {
            json_array_remove(changes, i);
        } else if (hd_identity_get(identities, id, &identity, NULL)) {
            ok = hd_identity_remove(identities, &identity, error);
        }
    }
    return ok;
}

typedef struct {
    HdProvisioner *provisioner;
    char *identity_id;
    bool is_of_rules;
} Enforcement;

/* It may take long to suspend a desktop, and the next revocation must not wait for that. */
static HD_WAITS void enforce(void *data) {
    g_autofree Enforcement *enforcement = data;
    g_autofree char *identity_id = enforcement->identity_id;
    if (enforcement->is_of_rules) {
        hd_network_rules_enforce(enforcement->provisioner, identity_id, NULL);
    } else {
        hd_enforce_limits(enforcement->provisioner, identity_id);
    }
}

void hd_records_enforce(HdWorker *worker, const json_t *changes) {
    bool reaches_actors = false, erases = false;
    size_t i;
    const json_t *change;
    json_array_foreach (changes, i, change) {
        bool is_of_rules = hd_change_is_to(change, "network_rules");
        bool is_of_limits = hd_change_is_to(change, "limits");
        if (is_of_rules || is_of_limits) {
            Enforcement enforcement = {worker->api->provisioner, hd_change_subject(change),
                                       is_of_rules};
            if (is_of_limits) { /* its charges may be for another kind of period */
                hd_limits_forget_charges(worker->api->identities, enforcement.identity_id);
            }
            hd_task_start(enforce, g_memdup2(&enforcement, sizeof enforcement));
        }
        reaches_actors |= is_of_limits || hd_change_is_to(change, "keys");
        erases |= hd_change_is_to(change, "destroyed_keys");
    }
    if (reaches_actors) {
        hd_hub_check_actors(worker->api->hub);
    }
    if (erases) {
        hd_records_finish_erasures(worker->records);
    }
}
