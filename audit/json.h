/* An audit entry as the API and an export show it. Any thread. */
#pragma once

#include "audit/chain.h"

#define HD_AUDIT_EXPORT_FORMAT "hotdesk audit export"

/* `content` is NULL if it cannot be read any more. */
json_t *hd_audit_to_json(const HdAuditLink *link, const json_t *content, bool is_erased);

/* Adds what a check needs beside that. `salt` is NULL without content. */
void hd_audit_add_proof(json_t *entry, const HdAuditLink *link, const HdAuditSalt *salt);

/* Reads an entry with its proof. If it has content, that gives `content_hash`, and not the proof.
 */
bool hd_audit_from_json(const json_t *entry, HdAuditLink *link);
