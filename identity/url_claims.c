#include "identity/url_claims.h"

#define malformed(error, ...) hd_fail(error, HD_ERROR_URL_MALFORMED, __VA_ARGS__)

/* Empty if the parameter is absent. */
static const char *value_of(const HdQueryPair *pairs, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(pairs[i].name, name)) {
            return pairs[i].value;
        }
    }
    return "";
}

static bool check_names(const HdQueryPair *pairs, size_t count, GError **error) {
    static const char *const required[] = {
        "X-Amz-Signature",     "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires",
        "X-Amz-SignedHeaders", "scope",
    };
    if (count > HD_URL_MAX_PAIRS) {
        return malformed(error, "the URL has more than %d parameters", HD_URL_MAX_PAIRS);
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (g_str_equal(pairs[i].name, pairs[earlier].name)) {
                g_autofree char *name = g_uri_escape_string(pairs[i].name, NULL, FALSE);
                return malformed(error, "the URL has the parameter %.80s twice", name);
            }
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(required); i++) {
        if (!value_of(pairs, count, required[i])[0]) {
            return malformed(error,
                             "the URL lacks %s: use one from POST /v1/desktops/ID/urls whole, or "
                             "sign one with Signature Version 4 in the query",
                             required[i]);
        }
    }
    return true;
}

static bool parse_time(const char *text, HdUrlClaims *claims, GError **error) {
    bool shaped = strlen(text) == 16 && strspn(text, G_CSET_DIGITS) == 8 && text[8] == 'T' &&
                  strspn(text + 9, G_CSET_DIGITS) == 6 && text[15] == 'Z';
    g_autoptr(GDateTime) time = shaped ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    if (!time || g_date_time_to_unix(time) < 0) {
        return malformed(error, "X-Amz-Date must be a time in UTC such as 20260131T235959Z");
    }
    claims->time = text;
    claims->signed_ms = g_date_time_to_unix(time) * 1000;
    return true;
}

static bool parse_expiry(const char *text, HdUrlClaims *claims, GError **error) {
    guint64 seconds;
    if (!g_ascii_string_to_unsigned(text, 10, 1, HD_URL_MAX_EXPIRES_S, &seconds, NULL)) {
        return malformed(error, "X-Amz-Expires must be a whole number of seconds from 1 to %d",
                         HD_URL_MAX_EXPIRES_S);
    }
    claims->expires_ms = claims->signed_ms + (int64_t)seconds * 1000;
    return true;
}

static bool parse_credential(const char *text, HdUrlClaims *claims, GError **error) {
    g_auto(GStrv) parts = g_strsplit(text, "/", 6);
    if (g_strv_length(parts) != 5 || !g_str_equal(parts[4], "aws4_request") ||
        strlen(parts[2]) >= sizeof claims->region) {
        return malformed(error, "X-Amz-Credential must be KEY/DAY/REGION/hotdesk/aws4_request");
    }
    if (!g_str_equal(parts[3], "hotdesk")) {
        return malformed(error, "the URL is signed for another service: sign it for \"hotdesk\"");
    }
    if (strlen(parts[1]) != 8 || !g_str_has_prefix(claims->time, parts[1])) {
        return malformed(error, "the day in X-Amz-Credential is not that of X-Amz-Date");
    }
    claims->key_id = hd_id_from(hd_id_is_valid(parts[0], "key") ? parts[0] : NULL);
    g_strlcpy(claims->region, parts[2], sizeof claims->region);
    return true;
}

bool hd_url_holder_check(const char *holder, HdErrorCode code, GError **error) {
    bool valid = strlen(holder) <= HD_HOLDER_MAX_BYTES && g_utf8_validate(holder, -1, NULL);
    for (const char *at = holder; valid && *at; at = g_utf8_next_char(at)) {
        valid = !g_unichar_iscntrl(g_utf8_get_char(at));
    }
    return valid ||
           hd_fail(error, code,
                   "\"holder\" must be UTF-8 of at most %d bytes, without control characters",
                   HD_HOLDER_MAX_BYTES);
}

bool hd_url_claims_parse(const HdQueryPair *pairs, size_t count, HdUrlClaims *claims,
                         GError **error) {
    if (!check_names(pairs, count, error)) {
        return false;
    }
    const char *url_id = value_of(pairs, count, "url_id");
    *claims = (HdUrlClaims){
        .signature = value_of(pairs, count, "X-Amz-Signature"),
        .holder = value_of(pairs, count, "holder"),
        .url_id = url_id[0] ? url_id : NULL,
    };
    if (!g_str_equal(value_of(pairs, count, "X-Amz-Algorithm"), HD_URL_ALGORITHM)) {
        return malformed(error, "X-Amz-Algorithm must be " HD_URL_ALGORITHM);
    }
    if (!g_str_equal(value_of(pairs, count, "X-Amz-SignedHeaders"), "host")) {
        return malformed(error, "X-Amz-SignedHeaders must be \"host\": sign no other header");
    }
    if (strlen(claims->signature) != sizeof(HdSignature) - 1) {
        return malformed(error, "X-Amz-Signature must have 64 hex digits: was the URL cut short?");
    }
    if (!hd_scope_parse(value_of(pairs, count, "scope"), &claims->scope, NULL)) {
        return malformed(error, "\"scope\" must be view, control or assist, or else port");
    }
    guint64 port = 0;
    if (claims->scope == HD_SCOPE_PORT &&
        !g_ascii_string_to_unsigned(value_of(pairs, count, "port"), 10, 1, UINT16_MAX, &port,
                                    NULL)) {
        return malformed(error, "the scope \"port\" needs \"port\", from 1 to 65535");
    }
    claims->port = (int)port;
    if (claims->url_id && !hd_id_is_valid(claims->url_id, "url")) {
        return malformed(error, "\"url_id\" is set by the service: leave it out when signing");
    }
    return parse_time(value_of(pairs, count, "X-Amz-Date"), claims, error) &&
           parse_expiry(value_of(pairs, count, "X-Amz-Expires"), claims, error) &&
           parse_credential(value_of(pairs, count, "X-Amz-Credential"), claims, error) &&
           hd_url_holder_check(claims->holder, HD_ERROR_URL_MALFORMED, error);
}
