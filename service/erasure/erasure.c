/* One commit decides an erasure: it destroys the desktops' keys, shuts the identity out and lists
 * what is pending. The rest can be done any number of times, and so follows any kill. */
#include "service/erasure/private.h"

#include "audit/audit.h"
#include "common/crash.h"
#include "identity/shared.h"
#include "identity/tables.h"
#include "identity/vault.h"
#include "provisioner/store/lineage.h"
#include "provisioner/store/purge.h"

static bool record_erased(const HdEraser *eraser, const HdActor *actor, const char *id,
                          const char *asked_id, GError **error) {
    bool is_identity = hd_id_is_valid(id, "idn");
    HdId owner = is_identity ? hd_id_from(id) : hd_lineage_owner(eraser->database, id);
    g_autoptr(json_t) details = json_pack("{s:s}", "with", asked_id);
    HdAuditEntry entry = {actor,
                          is_identity ? "identity.erased" : "desktop.erased",
                          {owner.text, is_identity ? NULL : id},
                          .details = details,
                          .is_urgent = true,
                          .outlives_erasure = true};
    return !(is_identity || hd_id_is_valid(id, "dsk")) ||
           hd_audit_add(hd_hub_options(eraser->hub)->audit, &entry, error);
}

/* Without an actor it was decided elsewhere, and is in the audit record already. */
static bool decide(const HdEraser *eraser, const HdActor *actor, const GArray *ids,
                   GError **error) {
    const char *asked_id = g_array_index(ids, HdId, 0).text;
    hd_database_begin(eraser->database);
    bool ok = !actor || hd_identity_tables_revoke_keys(eraser->database, asked_id, NULL,
                                                       hd_clock_now_ms(), error);
    for (guint i = 0; ok && i < ids->len; i++) {
        const char *id = g_array_index(ids, HdId, i).text;
        ok = hd_vault_is_destroyed(eraser->identities, id) ||
             ((!actor || record_erased(eraser, actor, id, asked_id, error)) &&
              hd_vault_destroy(eraser->identities, id, error) &&
              hd_erasure_add_pending(eraser->database, id, error));
    }
    return hd_database_end(eraser->database, ok, error);
}

static HD_WAITS bool remove_recordings(const HdEraser *eraser, const GArray *ids, GError **error) {
    for (guint i = 0; i < ids->len; i++) {
        if (!hd_recorder_erase(eraser->recorder, g_array_index(ids, HdId, i).text, error)) {
            return false;
        }
    }
    return true;
}

static bool remove_identities(const HdEraser *eraser, const GArray *ids, GError **error) {
    for (guint i = 0; i < ids->len; i++) {
        /* In a fleet its row may be gone already, as a newer identity has taken the name. */
        HdIdentity identity = {g_array_index(ids, HdId, i), HD_IDENTITY_AGENT};
        if (hd_id_is_valid(identity.id.text, "idn") &&
            !hd_identity_remove(eraser->identities, &identity, error)) {
            return false;
        }
    }
    return true;
}

/* Files go before the database is scrubbed, as that needs room. */
static HD_WAITS bool finish_ids(const HdEraser *eraser, const GArray *ids, GError **error) {
    hd_hub_check_actors(eraser->hub);
    if (!hd_purge(eraser->provisioner, ids, error) || !remove_recordings(eraser, ids, error) ||
        !hd_jobs_erase(eraser->jobs, error) || !hd_database_sync(eraser->database, error)) {
        return false;
    }
    hd_crash_point("files erased");
    if (!hd_erasure_sweep_tables(eraser->database, ids, error) ||
        !remove_identities(eraser, ids, error)) {
        return false;
    }
    hd_crash_point("rows erased");
    return (!eraser->step || eraser->step(ids, eraser->step_data, error)) &&
           hd_erasure_conclude(eraser->database, ids, error);
}

static HD_WAITS bool finish(const HdEraser *eraser, GError **error) {
    g_autoptr(GArray) ids = hd_erasure_list_pending(eraser->database);
    return ids->len == 0 || finish_ids(eraser, ids, error);
}

HD_WAITS bool hd_erasure_finish(HdEraser *eraser, GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&eraser->lock);
    return finish(eraser, error);
}

bool hd_erasure_adopt(HdEraser *eraser, const char *id, GError **error) {
    if (hd_vault_is_destroyed(eraser->identities, id)) {
        return true;
    }
    g_autoptr(GArray) ids = hd_lineage_descendants(eraser->database, id);
    return decide(eraser, NULL, ids, error);
}

void hd_eraser_extend(HdEraser *eraser, HdErasureStep step, void *data) {
    eraser->step = step;
    eraser->step_data = data;
}

HD_WAITS HdEraser *hd_eraser_new(HdHub *hub, HdRecorder *recorder, HdJobs *jobs, GError **error) {
    const HdHubOptions *options = hd_hub_options(hub);
    if (!hd_erasure_migrate(options->database, error)) {
        return NULL;
    }
    HdEraser *eraser = g_new(HdEraser, 1);
    *eraser = (HdEraser){
        hub, recorder, jobs, options->provisioner, options->identities, options->database};
    g_autoptr(GError) failure = NULL;
    if (!hd_identity_store_is_shared(eraser->identities) && !finish(eraser, &failure)) {
        g_warning("an erasure is unfinished, until the next one or the next start: %s",
                  failure->message);
    }
    return eraser;
}

static bool check_no_hold(const json_t *report, GError **error) {
    const json_t *hold = json_array_get(json_object_get(report, "holds"), 0);
    const char *desktop_id = json_string_value(json_object_get(hold, "desktop"));
    return !hold ||
           hd_fail(error, HD_ERROR_LEGAL_HOLD,
                   "nothing was erased, as the %s %s is under a legal hold: a dry run "
                   "lists each hold that must be released",
                   desktop_id ? "desktop" : "identity",
                   desktop_id ? desktop_id : json_string_value(json_object_get(hold, "identity")));
}

HD_WAITS json_t *hd_erase(HdEraser *eraser, const HdActor *actor, const char *id, bool dry_run,
                          GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&eraser->lock);
    g_autoptr(GArray) ids = hd_lineage_descendants(eraser->database, id);
    g_autoptr(json_t) report = hd_erasure_report(eraser, ids, dry_run);
    if (dry_run) {
        return g_steal_pointer(&report);
    }
    if (!check_no_hold(report, error) || !decide(eraser, actor, ids, error)) {
        return NULL;
    }
    hd_crash_point("erasure decided");
    if (!finish(eraser, error)) {
        g_prefix_error(error, "the erasure has begun, and asking again or a restart finishes it: ");
        return NULL;
    }
    return g_steal_pointer(&report);
}
