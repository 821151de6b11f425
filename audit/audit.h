/* The audit record: who did what to which desktop (docs/guides/audit.md). Loop thread only; nothing
 * here waits. An entry survives the death of the process at once, and a power cut after the next
 * hd_database_sync. */
#pragma once

#include "identity/authorize.h"

/* Beyond these, details are cut short and marked with "clipped". */
#define HD_AUDIT_DETAILS_MAX_BYTES ((size_t)2 * 1024 * 1024)
#define HD_AUDIT_DETAILS_MAX_DEPTH 8

typedef struct HdAudit HdAudit;

/* `database` and `identities` must outlive it. */
HdAudit *hd_audit_open(HdDatabase *database, HdIdentityStore *identities, const char *home,
                       GError **error);
void hd_audit_free(HdAudit *audit);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdAudit, hd_audit_free)

typedef enum {
    HD_AUDIT_OK,
    HD_AUDIT_STARTED, /* a later entry says how it ended */
    HD_AUDIT_FAILED,
    HD_AUDIT_REFUSED,
} HdAuditOutcome;

/* All of it is borrowed, and only `event` is needed. */
typedef struct {
    const HdActor *actor; /* NULL for the service itself, or a stranger */
    const char *event;    /* as in "network.connect": at most 64 of [a-z0-9._] */
    HdTarget target;      /* give the owner with a desktop: erasing either destroys the details */
    HdAuditOutcome outcome;
    const json_t *details; /* an object, which is stored encrypted; never put a secret in it */
    const GError *error;   /* why it failed or was refused */
    int64_t started_seq;   /* the entry whose end this is */

    bool by_stranger;      /* who could not sign in */
    bool is_urgent;        /* it frees space or ends access, so a full disk must not stop it */
    bool outlives_erasure; /* of its target, so its details must hold nothing of that */
} HdAuditEntry;

/* The one listener, which is told of each entry once it is stored, with the identity that it is
 * filed under (empty for none). It must not wait, or add an entry. */
typedef void (*HdAuditListener)(const HdAuditEntry *entry, HdId identity_id, void *data);
void hd_audit_listen(HdAudit *audit, HdAuditListener listener, void *data);

/* Fails if the entry cannot be stored: then do not do what it describes. Inside a transaction, it
 * is stored only if that commits. */
bool hd_audit_add(HdAudit *audit, const HdAuditEntry *entry, GError **error);

/* The same, and gives the entry's number; 0 on failure. */
int64_t hd_audit_append(HdAudit *audit, const HdAuditEntry *entry, GError **error);

/* For what is over, and so cannot be held back any more: a failure only goes to the log. */
void hd_audit_add_or_warn(HdAudit *audit, const HdAuditEntry *entry);

/* For what repeats many times a second, such as looking at a screen. Adds the entry unless the same
 * actor had one with this event, desktop and outcome in the present ten minutes. */
bool hd_audit_add_deduplicated(HdAudit *audit, const HdAuditEntry *entry, GError **error);

/* Adds it as refused. Beyond a limit for each minute, which is one for all strangers and one for
 * each identity, it is only counted in an "audit.suppressed" entry. */
void hd_audit_refuse(HdAudit *audit, const HdAuditEntry *entry);

/* Call before the service destroys `id` by itself. Fails if a legal hold covers the target, or if
 * the entry for `event` cannot be stored. */
bool hd_audit_allow_expiry(HdAudit *audit, HdTarget target, const char *event, const char *id,
                           GError **error);

/* Whether the error says that someone may not, rather than that something went wrong. */
bool hd_audit_is_refusal(const GError *error);

/* The outcome of what ended with `error`, which may be NULL. */
HdAuditOutcome hd_audit_outcome_of(const GError *error);

/* Never returns. Makes entries durable within a second, and ends those minutes. */
HD_WAITS void hd_audit_run(void *audit);

/* Writes the counts that are pending, before the service stops. */
void hd_audit_flush(HdAudit *audit);

/* "ok", "started", "failed" or "refused". */
const char *hd_audit_outcome_name(HdAuditOutcome outcome);
