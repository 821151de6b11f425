/* The stored form of an audit entry, and how it is hashed and signed. Any thread. */
#pragma once

#include "common/id.h"
#include "common/json.h"
#include "identity/vault.h"

#define HD_AUDIT_VERSION 1
#define HD_AUDIT_WORD_MAX_BYTES 64

typedef struct {
    unsigned char bytes[32];
} HdAuditHash;

typedef struct {
    unsigned char bytes[64];
} HdAuditSignature;

typedef struct {
    unsigned char bytes[32];
} HdAuditPublicKey;

typedef struct {
    HdAuditPublicKey public_key;
    unsigned char secret[64];
} HdAuditSigner;

/* Sealed with the content, so that after erasure its hash confirms no guess. */
typedef struct {
    unsigned char bytes[16];
} HdAuditSalt;

/* What stays readable after erasure: ids and fixed words, and nothing that a user chose. A text
 * that does not apply is empty. A plain value. */
typedef struct {
    int64_t seq;
    int64_t time_ms;
    char event[HD_AUDIT_WORD_MAX_BYTES + 1];
    char outcome[HD_AUDIT_WORD_MAX_BYTES + 1];
    char code[HD_AUDIT_WORD_MAX_BYTES + 1];
    int64_t started_seq;
    HdId identity_id;
    HdId desktop_id;
    char actor_kind[HD_AUDIT_WORD_MAX_BYTES + 1];
    HdId key_id;
    HdId sealed_for; /* the identity or desktop whose key opens the content */
    HdAuditHash content_hash;
    HdAuditHash sealed_hash;
    HdAuditHash previous;
    HdAuditHash hash;
    HdAuditSignature signature;
} HdAuditLink;

/* The home's signing key follows from its master key. */
void hd_audit_signer_derive(const HdCipherKey *master_key, HdAuditSigner *signer);

HdAuditHash hd_audit_hash_bytes(GBytes *bytes);

/* The salt, then the content as compact JSON with sorted keys: what is hashed, and sealed. */
GBytes *hd_audit_content_encode(const HdAuditSalt *salt, const json_t *content);
json_t *hd_audit_content_decode(GBytes *encoded, HdAuditSalt *salt);

/* Of all fields before `hash`. */
HdAuditHash hd_audit_link_hash(const HdAuditLink *link);

HdAuditSignature hd_audit_sign(const HdAuditSigner *signer, const HdAuditHash *hash);
bool hd_audit_is_signed(const HdAuditPublicKey *key, const HdAuditHash *hash,
                        const HdAuditSignature *signature);

/* Lower-case hex. The second fails unless `text`, which may be NULL, gives exactly `size` bytes. */
json_t *hd_audit_hex(const void *bytes, size_t size);
bool hd_audit_unhex(const char *text, void *bytes, size_t size);
