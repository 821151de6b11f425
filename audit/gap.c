#include "audit/gap.h"

#include "common/clock.h"

#include <inttypes.h>

/* Its first line keeps it apart from an entry's hash. */
static HdAuditHash hash_of(const HdAuditGap *gap) {
    g_autoptr(json_t) previous = hd_audit_hex(&gap->previous, sizeof gap->previous);
    g_autoptr(json_t) hash = hd_audit_hex(&gap->hash, sizeof gap->hash);
    char *text = g_strdup_printf(
        "hotdesk audit gap 1\n%" PRId64 "\n%" PRId64 "\n%" PRId64 "\n%s\n%s\n", gap->first_seq,
        gap->last_seq, gap->newest_ms, json_string_value(previous), json_string_value(hash));
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    return hd_audit_hash_bytes(bytes);
}

void hd_audit_gap_sign(HdAuditGap *gap, const HdAuditSigner *signer) {
    HdAuditHash hash = hash_of(gap);
    gap->signature = hd_audit_sign(signer, &hash);
}

bool hd_audit_gap_is_signed(const HdAuditGap *gap, const HdAuditPublicKey *key) {
    HdAuditHash hash = hash_of(gap);
    return hd_audit_is_signed(key, &hash, &gap->signature);
}

static bool leads_to(const HdAuditGap *before, const HdAuditGap *after) {
    return before->last_seq + 1 == after->first_seq &&
           memcmp(&before->hash, &after->previous, sizeof before->hash) == 0;
}

bool hd_audit_gap_join(HdAuditGap *gap, const HdAuditGap *other) {
    if (leads_to(gap, other)) {
        gap->last_seq = other->last_seq;
        gap->hash = other->hash;
    } else if (leads_to(other, gap)) {
        gap->first_seq = other->first_seq;
        gap->previous = other->previous;
    } else {
        return false;
    }
    gap->newest_ms = MAX(gap->newest_ms, other->newest_ms);
    return true;
}

json_t *hd_audit_gap_to_json(const HdAuditGap *gap) {
    return json_pack("{s:{s:I, s:I, s:o, s:o, s:o, s:o}}", "expired", "first_seq",
                     (json_int_t)gap->first_seq, "last_seq", (json_int_t)gap->last_seq, "newest",
                     hd_json_time(gap->newest_ms), "previous",
                     hd_audit_hex(&gap->previous, sizeof gap->previous), "hash",
                     hd_audit_hex(&gap->hash, sizeof gap->hash), "signature",
                     hd_audit_hex(&gap->signature, sizeof gap->signature));
}

bool hd_audit_gap_from_json(const json_t *line, HdAuditGap *gap) {
    json_int_t first = 0, last = 0;
    const char *newest = NULL, *previous = NULL, *hash = NULL, *signature = NULL;
    bool ok = json_unpack((json_t *)line, "{s:{s:I, s:I, s:s, s:s, s:s, s:s}}", "expired",
                          "first_seq", &first, "last_seq", &last, "newest", &newest, "previous",
                          &previous, "hash", &hash, "signature", &signature) == 0;
    *gap = (HdAuditGap){first, last};
    return ok && hd_clock_parse(newest, &gap->newest_ms) &&
           hd_audit_unhex(previous, &gap->previous, sizeof gap->previous) &&
           hd_audit_unhex(hash, &gap->hash, sizeof gap->hash) &&
           hd_audit_unhex(signature, &gap->signature, sizeof gap->signature);
}
