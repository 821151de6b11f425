#include "audit/json.h"

#include "common/clock.h"

json_t *hd_audit_to_json(const HdAuditLink *link, const json_t *content, bool is_erased) {
    json_t *actor = content ? json_incref(json_object_get(content, "actor"))
                            : json_pack("{s:s, s:o}", "kind", link->actor_kind, "key_id",
                                        hd_json_text_or_null(link->key_id.text));
    return json_pack(
        "{s:I, s:o, s:s, s:s, s:o, s:o?, s:o?, s:O?, s:o, s:o, s:O?, s:b, s:o}", "seq",
        (json_int_t)link->seq, "time", hd_json_time(link->time_ms), "event", link->event, "outcome",
        link->outcome, "code", hd_json_text_or_null(link->code), "started_seq",
        link->started_seq ? json_integer(link->started_seq) : NULL, "actor", actor, "identity",
        json_object_get(content, "identity"), "identity_id",
        hd_json_text_or_null(link->identity_id.text), "desktop",
        hd_json_text_or_null(link->desktop_id.text), "details", json_object_get(content, "details"),
        "erased", is_erased, "hash", hd_audit_hex(&link->hash, sizeof link->hash));
}

void hd_audit_add_proof(json_t *entry, const HdAuditLink *link, const HdAuditSalt *salt) {
    json_object_set_new(
        entry, "proof",
        json_pack("{s:s, s:o?, s:o, s:o, s:o, s:o}", "sealed_for", link->sealed_for.text, "salt",
                  salt ? hd_audit_hex(salt, sizeof *salt) : NULL, "content_hash",
                  hd_audit_hex(&link->content_hash, sizeof link->content_hash), "sealed_hash",
                  hd_audit_hex(&link->sealed_hash, sizeof link->sealed_hash), "previous",
                  hd_audit_hex(&link->previous, sizeof link->previous), "signature",
                  hd_audit_hex(&link->signature, sizeof link->signature)));
}

static bool read_text(const json_t *object, const char *key, char *text, size_t size) {
    const char *value = "";
    bool ok = hd_json_read_string(object, key, size - 1, &value, NULL);
    g_strlcpy(text, value, size);
    return ok;
}

static bool read_hex(const json_t *object, const char *key, void *bytes, size_t size) {
    return hd_audit_unhex(json_string_value(json_object_get(object, key)), bytes, size);
}

static bool read_content_hash(const json_t *entry, const json_t *proof, HdAuditHash *hash) {
    HdAuditSalt salt;
    if (!hd_json_get(entry, "details")) {
        return read_hex(proof, "content_hash", hash, sizeof *hash);
    }
    if (!read_hex(proof, "salt", &salt, sizeof salt)) {
        return false;
    }
    g_autoptr(json_t) content =
        json_pack("{s:O?, s:O?, s:O}", "actor", json_object_get(entry, "actor"), "identity",
                  json_object_get(entry, "identity"), "details", json_object_get(entry, "details"));
    g_autoptr(GBytes) encoded = hd_audit_content_encode(&salt, content);
    *hash = hd_audit_hash_bytes(encoded);
    return true;
}

bool hd_audit_from_json(const json_t *entry, HdAuditLink *link) {
    const json_t *actor = json_object_get(entry, "actor");
    const json_t *proof = json_object_get(entry, "proof");
    const char *time = json_string_value(json_object_get(entry, "time"));
    *link = (HdAuditLink){.seq = json_integer_value(json_object_get(entry, "seq")),
                          .started_seq = json_integer_value(json_object_get(entry, "started_seq"))};
    return time && hd_clock_parse(time, &link->time_ms) &&
           read_text(entry, "event", link->event, sizeof link->event) &&
           read_text(entry, "outcome", link->outcome, sizeof link->outcome) &&
           read_text(entry, "code", link->code, sizeof link->code) &&
           read_text(entry, "identity_id", link->identity_id.text, sizeof link->identity_id) &&
           read_text(entry, "desktop", link->desktop_id.text, sizeof link->desktop_id) &&
           read_text(actor, "kind", link->actor_kind, sizeof link->actor_kind) &&
           read_text(actor, "key_id", link->key_id.text, sizeof link->key_id) &&
           read_text(proof, "sealed_for", link->sealed_for.text, sizeof link->sealed_for) &&
           read_content_hash(entry, proof, &link->content_hash) &&
           read_hex(proof, "sealed_hash", &link->sealed_hash, sizeof link->sealed_hash) &&
           read_hex(proof, "previous", &link->previous, sizeof link->previous) &&
           read_hex(entry, "hash", &link->hash, sizeof link->hash) &&
           read_hex(proof, "signature", &link->signature, sizeof link->signature);
}
