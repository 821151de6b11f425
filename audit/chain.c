#include "audit/chain.h"

#include <inttypes.h>
#include <sodium.h>

/* Changing either would give every home another key, and void its checkpoints. */
#define KEY_CONTEXT "hd-audit"
#define KEY_NUMBER 1

void hd_audit_signer_derive(const HdCipherKey *master_key, HdAuditSigner *signer) {
    unsigned char seed[crypto_sign_SEEDBYTES];
    crypto_kdf_derive_from_key(seed, sizeof seed, KEY_NUMBER, KEY_CONTEXT, master_key->bytes);
    crypto_sign_seed_keypair(signer->public_key.bytes, signer->secret, seed);
    sodium_memzero(seed, sizeof seed);
}

static HdAuditHash hash_of(const void *data, size_t size) {
    HdAuditHash hash;
    crypto_generichash(hash.bytes, sizeof hash.bytes, data, size, NULL, 0);
    return hash;
}

HdAuditHash hd_audit_hash_bytes(GBytes *bytes) {
    return hash_of(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static int append(const char *text, size_t size, void *array) {
    g_byte_array_append(array, (const guint8 *)text, size);
    return 0;
}

GBytes *hd_audit_content_encode(const HdAuditSalt *salt, const json_t *content) {
    GByteArray *encoded = g_byte_array_sized_new(512);
    g_byte_array_append(encoded, salt->bytes, sizeof salt->bytes);
    json_dump_callback(content, append, encoded,
                       JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
    return g_byte_array_free_to_bytes(encoded);
}

json_t *hd_audit_content_decode(GBytes *encoded, HdAuditSalt *salt) {
    size_t size;
    const char *data = g_bytes_get_data(encoded, &size);
    if (size < sizeof *salt) {
        return NULL;
    }
    memcpy(salt, data, sizeof *salt);
    return json_loadb(data + sizeof *salt, size - sizeof *salt, 0, NULL);
}

static void append_hash(GString *text, const HdAuditHash *hash) {
    char hex[2 * sizeof *hash + 1];
    g_string_append(text, sodium_bin2hex(hex, sizeof hex, hash->bytes, sizeof *hash));
    g_string_append_c(text, '\n');
}

/* Lines of text, so that a program in any language can check an export. */
HdAuditHash hd_audit_link_hash(const HdAuditLink *link) {
    g_autoptr(GString) text = g_string_sized_new(512);
    g_string_printf(text,
                    "hotdesk audit %d\n%" PRId64 "\n%" PRId64 "\n%s\n%s\n%s\n%" PRId64
                    "\n%s\n%s\n%s\n%s\n%s\n",
                    HD_AUDIT_VERSION, link->seq, link->time_ms, link->event, link->outcome,
                    link->code, link->started_seq, link->identity_id.text, link->desktop_id.text,
                    link->actor_kind, link->key_id.text, link->sealed_for.text);
    append_hash(text, &link->content_hash);
    append_hash(text, &link->sealed_hash);
    append_hash(text, &link->previous);
    return hash_of(text->str, text->len);
}

HdAuditSignature hd_audit_sign(const HdAuditSigner *signer, const HdAuditHash *hash) {
    HdAuditSignature signature;
    crypto_sign_detached(signature.bytes, NULL, hash->bytes, sizeof *hash, signer->secret);
    return signature;
}

bool hd_audit_is_signed(const HdAuditPublicKey *key, const HdAuditHash *hash,
                        const HdAuditSignature *signature) {
    return crypto_sign_verify_detached(signature->bytes, hash->bytes, sizeof *hash, key->bytes) ==
           0;
}

json_t *hd_audit_hex(const void *bytes, size_t size) {
    g_autofree char *text = g_malloc(2 * size + 1);
    return json_string(sodium_bin2hex(text, 2 * size + 1, bytes, size));
}

bool hd_audit_unhex(const char *text, void *bytes, size_t size) {
    return text && strlen(text) == 2 * size &&
           sodium_hex2bin(bytes, size, text, 2 * size, NULL, NULL, NULL) == 0;
}
