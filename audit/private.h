/* What the audit record's files share. */
#pragma once

#include "audit/shared.h"

/* Part of the stored format, as it is authenticated with each entry's content. */
#define HD_AUDIT_SEAL_CONTEXT "an audit entry"

typedef struct HdAuditThrottle HdAuditThrottle;

struct HdAudit {
    HdDatabase *database;
    HdIdentityStore *identities;
    char *home;
    HdId admin_id;
    HdAuditThrottle *throttle;
    HdAuditSigner signer;
    int exports; /* under way; no entry expires meanwhile, so that each is of one chain */
    HdCondition export_ended;
    int reserve_used;           /* by others than the admin, since the disk last had room */
    bool is_failing;            /* and has said so */
    const HdAuditStore *shared; /* NULL on one host */
    HdAuditListener listener;
    void *listener_data;
};

/* A copy of `details`, which may be NULL, within the limits in audit.h. */
json_t *hd_audit_clip(const json_t *details);

/* Whether it matches its hash and its signature. Any thread. */
bool hd_audit_is_genuine(const HdAudit *audit, const HdAuditLink *link);

/* shared.c. The first is of this host's chain. The second gives the gap that a row is, or that
 * would replace it. */
int64_t hd_audit_last_shared(HdAudit *audit);
HdAuditGap hd_audit_row_span(const HdAuditRow *row);

/* throttle.c */
HdAuditThrottle *hd_audit_throttle_new(void);
void hd_audit_throttle_free(HdAuditThrottle *throttle);
