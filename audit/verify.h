/* Checking an audit record or an export of one, without a service and in bounded memory. These
 * block. A record that is not whole is HD_ERROR_DAMAGED, and the message names the first fault. */
#pragma once

#include "audit/gap.h"

#include <stdio.h>

typedef struct {
    HdAuditPublicKey key;
    bool has_key;          /* else it is taken from what is checked, which proves less */
    GArray *checkpoints;   /* private: those not yet met, the newest first */
    int64_t kept_since_ms; /* no entry from this time or later may have expired; 0 asks nothing */

    /* What has been found so far. */
    bool is_filtered; /* so that gaps are no fault */
    int64_t entries;
    int64_t checkpoints_met;
    int64_t expired;
    int64_t checkpoints_expired; /* whose entries are gone, so that they prove only a time */
    int64_t newest_expired_ms;
    int64_t last_seq;
    bool ends_in_gap;
    HdAuditHash last_hash;
} HdAuditCheck;

/* All zeroes is a new one. */
void hd_audit_check_clear(HdAuditCheck *check);

/* `hex` is the public key that everything must be signed with. */
bool hd_audit_check_trust(HdAuditCheck *check, const char *hex, GError **error);

/* `text` has one or more checkpoints, which the record must hold. Their key is trusted. */
bool hd_audit_check_expect(HdAuditCheck *check, const char *text, GError **error);

/* `master_key` is that key's file if it is kept outside the home, or NULL. */
bool hd_audit_verify_home(HdAuditCheck *check, const char *home, const char *master_key,
                          GError **error);
bool hd_audit_verify_export(HdAuditCheck *check, FILE *file, GError **error);

/* What those two are made of. */
bool hd_audit_check_entry(HdAuditCheck *check, const HdAuditLink *link, GError **error);
bool hd_audit_check_gap(HdAuditCheck *check, const HdAuditGap *gap, GError **error);
bool hd_audit_check_end(const HdAuditCheck *check, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HdAuditCheck, hd_audit_check_clear)
