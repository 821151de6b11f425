#include "service/sign_on/id_token.h"

#include <cjose/cjose.h>
#include <sodium.h>

enum {
    SUBJECT_MAX_BYTES = 255,
    MAX_KEYS = 100,
};

#define refuse(error, ...) hd_fail(error, HD_ERROR_UNAUTHENTICATED, "the ID token " __VA_ARGS__)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cjose_jwk_t, cjose_jwk_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cjose_jws_t, cjose_jws_release)

/* Empty unless the field is a text. */
static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool is_absent_or(const json_t *object, const char *key, const char *text) {
    return !hd_json_get(object, key) || g_str_equal(text_of(object, key), text);
}

/* NULL unless it is base64url, and not empty. */
static GBytes *decode(const char *text) {
    size_t size = strlen(text);
    g_autofree unsigned char *bytes = g_malloc(size + 1);
    return *text && sodium_base642bin(bytes, size, text, size, NULL, &size, NULL,
                                      sodium_base64_VARIANT_URLSAFE_NO_PADDING) == 0
               ? g_bytes_new_take(g_steal_pointer(&bytes), size)
               : NULL;
}

static json_t *decode_object(const char *text) {
    g_autoptr(GBytes) bytes = decode(text);
    return bytes ? hd_json_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL)
                 : NULL;
}

/* Public keys only: with "none" or an HMAC, others than the provider could sign. */
static bool check_header(const json_t *header, GError **error) {
    const char *algorithm = text_of(header, "alg");
    if (!g_regex_match_simple("\\A[RPE]S(256|384|512)\\z", algorithm, 0, 0)) {
        g_autofree char *shown =
            g_utf8_substring(algorithm, 0, MIN(g_utf8_strlen(algorithm, -1), 20));
        return refuse(error,
                      "is signed with the algorithm \"%s\": set the provider to RS256, PS256 or "
                      "ES256",
                      shown);
    }
    return !hd_json_get(header, "crit") ||
           refuse(error, "needs an extension (\"crit\") that Hotdesk does not support");
}

static bool is_key_for(const json_t *key, const json_t *header) {
    const char *algorithm = text_of(header, "alg");
    return g_str_equal(text_of(key, "kty"), algorithm[0] == 'E' ? "EC" : "RSA") &&
           is_absent_or(key, "use", "sig") && is_absent_or(key, "alg", algorithm) &&
           is_absent_or(header, "kid", text_of(key, "kid"));
}

/* cjose aborts on some malformed base64, so it gets only what has been decoded here before. */
static bool is_signed_by(const char *token, const json_t *key) {
    bool is_rsa = g_str_equal(text_of(key, "kty"), "RSA");
    const char *one = is_rsa ? "n" : "x", *other = is_rsa ? "e" : "y";
    g_autoptr(GBytes) first = decode(text_of(key, one));
    g_autoptr(GBytes) second = decode(text_of(key, other));
    g_autoptr(GBytes) signature = decode(strrchr(token, '.') + 1);
    if (!first || !second || !signature) {
        return false;
    }
    g_autoptr(json_t) public_key =
        json_pack("{s:s, s:s, s:s, s:s}", "kty", text_of(key, "kty"), "crv", text_of(key, "crv"),
                  one, text_of(key, one), other, text_of(key, other));
    g_autoptr(cjose_jwk_t) jwk = cjose_jwk_import_json((cjose_header_t *)public_key, NULL);
    g_autoptr(cjose_jws_t) jws = cjose_jws_import(token, strlen(token), NULL);
    return jwk && jws && cjose_jws_verify(jws, jwk, NULL);
}

static bool check_signature(const char *token, const json_t *header, const json_t *key_set,
                            GError **error) {
    const json_t *keys = json_object_get(key_set, "keys");
    bool has_key = false;
    for (size_t i = 0; i < MIN(json_array_size(keys), MAX_KEYS); i++) {
        const json_t *key = json_array_get(keys, i);
        if (is_key_for(key, header)) {
            has_key = true;
            if (is_signed_by(token, key)) {
                return true;
            }
        }
    }
    return has_key ? refuse(error, "has a signature that does not match the provider's key")
                   : refuse(error, "is signed with a key that the provider does not publish: if "
                                   "it has just changed keys, sign in again");
}

static bool check_audience(const json_t *claims, const char *client_id, GError **error) {
    const json_t *audience = json_object_get(claims, "aud");
    bool is_named = g_str_equal(text_of(claims, "aud"), client_id);
    for (size_t i = 0; i < json_array_size(audience); i++) {
        is_named |= g_strcmp0(json_string_value(json_array_get(audience, i)), client_id) == 0;
    }
    bool is_shared = json_array_size(audience) > 1 && !hd_json_get(claims, "azp");
    return (is_named && !is_shared && is_absent_or(claims, "azp", client_id)) ||
           refuse(error, "is for another audience than the client \"%s\"", client_id);
}

static bool check_times(const json_t *claims, int64_t now_ms, GError **error) {
    double now_s = (double)now_ms / 1000;
    if (!json_is_number(json_object_get(claims, "exp")) ||
        !json_is_number(json_object_get(claims, "iat"))) {
        return refuse(error, "does not say when it was issued and when it expires");
    }
    if (json_number_value(json_object_get(claims, "exp")) <= now_s - HD_ID_TOKEN_CLOCK_SKEW_S) {
        return refuse(error, "has expired: check this host's clock and the provider's");
    }
    double start_s = MAX(json_number_value(json_object_get(claims, "iat")),
                         json_number_value(json_object_get(claims, "nbf")));
    return start_s <= now_s + HD_ID_TOKEN_CLOCK_SKEW_S ||
           refuse(error, "is not valid yet: check this host's clock and the provider's");
}

static bool check_claims(const json_t *claims, const HdIdTokenRules *rules, GError **error) {
    size_t subject_bytes = strlen(text_of(claims, "sub"));
    return (g_str_equal(text_of(claims, "iss"), rules->issuer) ||
            refuse(error, "is from another issuer than \"%s\"", rules->issuer)) &&
           check_audience(claims, rules->client_id, error) &&
           check_times(claims, rules->now_ms, error) &&
           (g_str_equal(text_of(claims, "nonce"), rules->nonce) ||
            refuse(error, "has the nonce of another sign-in: sign in again")) &&
           ((subject_bytes > 0 && subject_bytes <= SUBJECT_MAX_BYTES) ||
            refuse(error, "has no subject of 1 to %d bytes", SUBJECT_MAX_BYTES));
}

json_t *hd_id_token_verify(const char *token, const HdIdTokenRules *rules, GError **error) {
    g_auto(GStrv) parts = g_strsplit(token, ".", 4);
    g_autoptr(json_t) header = g_strv_length(parts) == 3 ? decode_object(parts[0]) : NULL;
    g_autoptr(json_t) claims = header ? decode_object(parts[1]) : NULL;
    return (claims || refuse(error, "is not a signed JWT: the provider must not encrypt it")) &&
                   check_header(header, error) &&
                   check_signature(token, header, rules->key_set, error) &&
                   check_claims(claims, rules, error)
               ? g_steal_pointer(&claims)
               : NULL;
}
