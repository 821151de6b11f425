#include "audit/private.h"

#include "audit/tables.h"
#include "common/clock.h"
#include "identity/legal_hold.h"
#include "identity/tables.h"

#include <sodium.h>
#include <sys/statvfs.h>

enum {
    /* With less than this free, entries would use up the room that the database's log has set
     * aside, and then nothing could be deleted any more. */
    MIN_FREE_BYTES = 1024 * 1024,
    /* How much of that room others than the admin get. */
    MAX_RESERVE_ENTRIES = 32,
};

const char *hd_audit_outcome_name(HdAuditOutcome outcome) {
    static const char *const names[] = {
        [HD_AUDIT_OK] = "ok",
        [HD_AUDIT_STARTED] = "started",
        [HD_AUDIT_FAILED] = "failed",
        [HD_AUDIT_REFUSED] = "refused",
    };
    return names[outcome];
}

HdAudit *hd_audit_open(HdDatabase *database, HdIdentityStore *identities, const char *home,
                       GError **error) {
    if (!hd_audit_tables_migrate(database, error)) {
        return NULL;
    }
    HdAudit *audit = g_new(HdAudit, 1);
    *audit = (HdAudit){database, identities, g_strdup(home), hd_identity_store_admin_id(identities),
                       hd_audit_throttle_new()};
    hd_audit_signer_derive(hd_vault_master_key(identities), &audit->signer);
    return audit;
}

void hd_audit_free(HdAudit *audit) {
    hd_audit_throttle_free(audit->throttle);
    sodium_memzero(&audit->signer, sizeof audit->signer);
    g_free(audit->home);
    g_free(audit);
}

void hd_audit_listen(HdAudit *audit, HdAuditListener listener, void *data) {
    audit->listener = listener;
    audit->listener_data = data;
}

static bool is_by(const HdAuditEntry *entry, HdIdentityKind kind) {
    return entry->actor && entry->actor->identity.kind == kind;
}

static bool check_room(HdAudit *audit, const HdAuditEntry *entry, GError **error) {
    struct statvfs disk;
    if (statvfs(audit->home, &disk) < 0 || disk.f_bavail * disk.f_frsize >= MIN_FREE_BYTES) {
        audit->reserve_used = 0;
        return true;
    }
    if (entry->is_urgent && is_by(entry, HD_IDENTITY_ADMIN)) {
        return true;
    }
    if (entry->is_urgent && audit->reserve_used < MAX_RESERVE_ENTRIES) {
        audit->reserve_used++;
        return true;
    }
    return hd_fail(error, HD_ERROR_DISK_FULL,
                   "the home's disk is full: delete desktops, snapshots or recordings");
}

static HdId id_or_none(const char *text, const char *prefix) {
    return hd_id_from(text && hd_id_is_valid(text, prefix) ? text : NULL);
}

/* What an agent tries on another's things is filed under the agent: the owner is not to learn its
 * name, and erasing the agent must reach it. Gives whether the target is filed under its owner. */
static bool file_under(const HdAuditEntry *entry, HdAuditLink *link) {
    HdId owner = id_or_none(entry->target.owner_id, "idn");
    const HdActor *actor = entry->actor;
    link->identity_id =
        actor && actor->identity.kind == HD_IDENTITY_AGENT ? actor->identity.id : owner;
    link->desktop_id = id_or_none(entry->target.desktop_id, "dsk");
    return *owner.text && g_str_equal(owner.text, link->identity_id.text);
}

/* Of what is erased, an entry that comes late keeps only what stays readable anyway. */
static json_t *content_of(const HdAuditEntry *entry, const HdAuditLink *link, const char *identity,
                          bool is_erased) {
    bool names_actor = entry->actor && !(is_erased && is_by(entry, HD_IDENTITY_AGENT));
    json_t *actor = names_actor ? hd_actor_to_json(entry->actor)
                                : json_pack("{s:s, s:o}", "kind", link->actor_kind, "key_id",
                                            hd_json_text_or_null(link->key_id.text));
    json_t *details = hd_audit_clip(is_erased ? NULL : entry->details);
    if (entry->error && *entry->error->message && !is_erased) {
        json_object_set_new(details, "error", hd_json_text(entry->error->message, -1));
    }
    if (is_erased) {
        json_object_del(actor, "holder");
    }
    return json_pack("{s:o, s:s?, s:o}", "actor", actor, "identity", identity, "details", details);
}

/* Chooses the key whose destruction is to take the content with it, and gives the content. An
 * operator's key goes when the operator is removed, which is no erasure. */
static json_t *prepare_content(HdAudit *audit, const HdAuditEntry *entry, HdAuditLink *link,
                               HdCipherKey *key, GError **error) {
    bool is_owned = file_under(entry, link);
    HdIdentity owner = {0};
    bool is_erased =
        *link->identity_id.text &&
        (!hd_identity_tables_get_identity(audit->database, link->identity_id.text, &owner) ||
         hd_vault_is_destroyed(audit->identities, link->identity_id.text) ||
         (is_owned && hd_vault_is_destroyed(audit->identities, link->desktop_id.text)));
    /* An agent's own name must go with it. */
    bool outlives = entry->outlives_erasure && !is_by(entry, HD_IDENTITY_AGENT);
    bool ok;
    if (is_erased || outlives || !*owner.id.text || owner.kind == HD_IDENTITY_OPERATOR) {
        link->sealed_for = audit->admin_id;
        ok = hd_vault_load_data_key(audit->identities, link->sealed_for.text, key, error);
    } else if (is_owned && *link->desktop_id.text) {
        link->sealed_for = link->desktop_id;
        ok = hd_vault_ensure_desktop_key(audit->identities, owner.id.text, link->desktop_id.text,
                                         key, error);
    } else {
        link->sealed_for = owner.id;
        ok = hd_vault_load_data_key(audit->identities, owner.id.text, key, error);
    }
    bool names_owner = *owner.name && !is_erased && !outlives;
    return ok ? content_of(entry, link, names_owner ? owner.name : NULL, is_erased && !outlives)
              : NULL;
}

static HdAuditLink link_of(const HdAuditEntry *entry) {
    HdAuditLink link = {.time_ms = hd_clock_now_ms(), .started_seq = entry->started_seq};
    const char *kind = entry->actor         ? hd_identity_kind_name(entry->actor->identity.kind)
                       : entry->by_stranger ? "stranger"
                                            : "service";
    g_strlcpy(link.event, entry->event, sizeof link.event);
    g_strlcpy(link.outcome, hd_audit_outcome_name(entry->outcome), sizeof link.outcome);
    g_strlcpy(link.code, entry->error ? hd_error_name(entry->error) : "", sizeof link.code);
    g_strlcpy(link.actor_kind, kind, sizeof link.actor_kind);
    link.key_id = entry->actor ? entry->actor->key_id : hd_id_from(NULL);
    return link;
}

static int64_t store_entry(HdAudit *audit, const HdAuditEntry *entry, GError **error) {
    HdAuditLink link = link_of(entry);
    g_auto(HdCipherKey) key = {0};
    g_autoptr(json_t) content = prepare_content(audit, entry, &link, &key, error);
    if (!content) {
        return 0;
    }
    HdAuditSalt salt;
    randombytes_buf(&salt, sizeof salt);
    g_autoptr(GBytes) plain = hd_audit_content_encode(&salt, content);
    g_autoptr(GBytes) sealed = hd_vault_seal(
        &key, HD_AUDIT_SEAL_CONTEXT, g_bytes_get_data(plain, NULL), g_bytes_get_size(plain));
    link.content_hash = hd_audit_hash_bytes(plain);
    link.sealed_hash = hd_audit_hash_bytes(sealed);
    link.seq = hd_audit_tables_head(audit->database, &link.previous) + 1;
    link.hash = hd_audit_link_hash(&link);
    link.signature = hd_audit_sign(&audit->signer, &link.hash);
    if (!hd_audit_tables_add(audit->database, &link, sealed, error)) {
        return 0;
    }
    if (audit->listener) {
        audit->listener(entry, link.identity_id, audit->listener_data);
    }
    return link.seq;
}

int64_t hd_audit_append(HdAudit *audit, const HdAuditEntry *entry, GError **error) {
    g_autoptr(GError) failure = NULL;
    int64_t seq = check_room(audit, entry, &failure) ? store_entry(audit, entry, &failure) : 0;
    if (!seq) {
        hd_error_set(error,
                     hd_error_is(failure, HD_ERROR_DISK_FULL) ? HD_ERROR_DISK_FULL
                                                              : HD_ERROR_UNAVAILABLE,
                     "%s needs an entry in the audit record, which cannot be stored: %s",
                     entry->event, failure->message);
    }
    return seq;
}

bool hd_audit_add(HdAudit *audit, const HdAuditEntry *entry, GError **error) {
    return hd_audit_append(audit, entry, error) != 0;
}

void hd_audit_add_or_warn(HdAudit *audit, const HdAuditEntry *entry) {
    g_autoptr(GError) failure = NULL;
    bool was_failing = audit->is_failing;
    audit->is_failing = !hd_audit_add(audit, entry, &failure);
    if (failure && !was_failing) {
        g_warning("the audit record is losing entries: %s", failure->message);
    }
}

bool hd_audit_allow_expiry(HdAudit *audit, HdTarget target, const char *event, const char *id,
                           GError **error) {
    g_autoptr(json_t) details = json_pack("{s:s}", "id", id);
    HdAuditEntry entry = {NULL, event, target, .details = details, .is_urgent = true};
    return hd_legal_hold_check(audit->identities, target, error) &&
           hd_audit_add(audit, &entry, error);
}

bool hd_audit_is_refusal(const GError *error) {
    int status = hd_error_status(error);
    return status == 401 || status == 403 || status == 429 ||
           hd_error_is(error, HD_ERROR_CONTROL_HELD) ||
           hd_error_is(error, HD_ERROR_CONTROL_REQUIRED) ||
           hd_error_is(error, HD_ERROR_SCREEN_PRIVATE) ||
           hd_error_is(error, HD_ERROR_QUOTA_EXCEEDED) ||
           hd_error_is(error, HD_ERROR_BUDGET_SPENT) || hd_error_is(error, HD_ERROR_LEGAL_HOLD);
}

HdAuditOutcome hd_audit_outcome_of(const GError *error) {
    return !error ? HD_AUDIT_OK : hd_audit_is_refusal(error) ? HD_AUDIT_REFUSED : HD_AUDIT_FAILED;
}
