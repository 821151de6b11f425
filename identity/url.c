#include "identity/url.h"

#include "common/clock.h"
#include "identity/login.h"
#include "identity/store_private.h"
#include "identity/tables.h"
#include "identity/url_claims.h"

#include <inttypes.h>
#include <sodium.h>

#define REGION "local"
#define TOKEN_PATH "/v1/ports/" /* what a token is signed for */

enum {
    /* A socket outlives its URL's expiry, and the record is what revokes it singly. */
    KEEP_EXPIRED_MS = 7 * 24 * 3600 * 1000,
    MAX_AHEAD_MS = HD_URL_MAX_AHEAD_S * 1000,
    /* Clocks that are kept in step still differ a little. */
    IN_STEP_MS = 1000
};

static bool check_may_sign(const HdIdentity *signer, HdPermissions permissions, HdScope scope,
                           GError **error) {
    if (scope == HD_SCOPE_ASSIST && signer->kind == HD_IDENTITY_AGENT) {
        return hd_fail(error, HD_ERROR_FORBIDDEN,
                       "an agent's key cannot sign the scope \"assist\": use an operator's or the "
                       "admin's");
    }
    HdPermissions missing = hd_scope_permissions(scope) & ~permissions;
    return !missing || hd_fail(error, HD_ERROR_FORBIDDEN,
                               "the scope \"%s\" needs the permission \"%s\", which the signing "
                               "key does not hold",
                               hd_scope_name(scope), hd_permissions_first_name(missing));
}

/* The limit is for each key, so that no one can use up another's. */
static bool record_url(HdIdentityStore *store, const HdUrlRecord *url, int64_t now_ms,
                       GError **error) {
    if (hd_identity_tables_count_live_urls(store->database, url->desktop_id.text, url->key_id.text,
                                           now_ms) >= HD_URLS_MAX) {
        return hd_fail(error, HD_ERROR_QUOTA_EXCEEDED,
                       "this key has %d live URLs for this desktop, which is the limit: revoke "
                       "them, or sign offline",
                       HD_URLS_MAX);
    }
    return hd_identity_tables_sweep_urls(store->database, now_ms - KEEP_EXPIRED_MS, error) &&
           hd_identity_tables_add_url(store->database, url, error);
}

/* The parameters of an issued URL, which follow from its record and point into it. */
typedef struct {
    char time[24], credential[96], expires[24], port[8];
    HdQueryPair pairs[10]; /* with room for the signature */
    size_t count;
} Query;

static void describe_url(const HdUrlRecord *url, Query *query) {
    g_autoptr(GDateTime) created = g_date_time_new_from_unix_utc(url->created_ms / 1000);
    g_autofree char *time = g_date_time_format(created, "%Y%m%dT%H%M%SZ");
    g_strlcpy(query->time, time, sizeof query->time);
    g_snprintf(query->credential, sizeof query->credential,
               "%s/%.8s/" REGION "/hotdesk/aws4_request", url->key_id.text, time);
    g_snprintf(query->expires, sizeof query->expires, "%" PRId64,
               url->expires_ms / 1000 - url->created_ms / 1000);
    g_snprintf(query->port, sizeof query->port, "%d", url->port);
    const HdQueryPair pairs[] = {
        {"X-Amz-Algorithm", HD_URL_ALGORITHM},
        {"X-Amz-Credential", query->credential},
        {"X-Amz-Date", query->time},
        {"X-Amz-Expires", query->expires},
        {"X-Amz-SignedHeaders", "host"},
        {"scope", hd_scope_name(url->scope)},
        {"url_id", url->id.text},
        {"holder", url->holder},
        {"port", url->port ? query->port : ""},
    };
    query->count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (*pairs[i].value) {
            query->pairs[query->count++] = pairs[i];
        }
    }
}

static HdSignature sign(const Query *query, const char *host, const char *path,
                        const char *secret) {
    g_autofree char *name = g_ascii_strdown(host, -1);
    return hd_sigv4_sign(
        &(HdSigv4Request){name, path, query->pairs, query->count, query->time, REGION}, secret);
}

static char *signed_query(const Query *query, const HdUrlOptions *options, const char *endpoint,
                          const char *secret) {
    g_autofree char *path =
        g_strdup_printf("%s/v1/desktops/%s/%s", options->prefix ? options->prefix : "",
                        options->desktop_id, endpoint);
    g_autofree char *text = hd_sigv4_query(query->pairs, query->count);
    HdSignature signature = sign(query, options->host, path, secret);
    return g_strconcat(text, "&X-Amz-Signature=", signature.hex, NULL);
}

static void sign_all(const HdUrlRecord *record, const HdUrlOptions *options, const char *secret,
                     HdIssuedUrl *url) {
    Query query;
    describe_url(record, &query);
    if (record->scope == HD_SCOPE_PORT) {
        HdSignature signature = sign(&query, options->host, TOKEN_PATH, secret);
        url->ws_query = signed_query(&query, options, "port", secret);
        url->token = g_strconcat(record->id.text, "-", signature.hex, NULL);
    } else {
        url->ws_query = signed_query(&query, options, "ws", secret);
        url->vnc_query = signed_query(&query, options, "vnc", secret);
    }
}

static bool check_options(const HdUrlOptions *options, GError **error) {
    g_assert(options->scope != HD_SCOPE_NONE);
    if (options->expires_in_s < 1 || options->expires_in_s > HD_URL_MAX_EXPIRES_S) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "\"expires_in\" must be from 1 to %d seconds", HD_URL_MAX_EXPIRES_S);
    }
    if ((options->scope == HD_SCOPE_PORT) != (options->port != 0)) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "the scope \"port\" and the field \"port\" go together");
    }
    return !options->holder ||
           hd_url_holder_check(options->holder, HD_ERROR_INVALID_REQUEST, error);
}

HdIssuedUrl *hd_url_issue(HdIdentityStore *store, const HdActor *actor, const HdUrlOptions *options,
                          int64_t now_ms, GError **error) {
    HdKey key;
    if (!check_options(options, error) || !hd_actor_check(store, actor, now_ms, error) ||
        !check_may_sign(&actor->identity, actor->permissions, options->scope, error) ||
        !hd_identity_tables_get_key(store->database, actor->key_id.text, &key)) {
        return NULL;
    }
    HdUrlRecord record = {
        .id = hd_id_new("url"),
        .desktop_id = hd_id_from(options->desktop_id),
        .key_id = key.id,
        .expires_ms = (now_ms / 1000 + options->expires_in_s) * 1000,
        .scope = options->scope,
        .port = options->port,
        .created_ms = now_ms,
    };
    g_strlcpy(record.holder, options->holder ? options->holder : "", sizeof record.holder);
    g_autoptr(GBytes) secret = hd_key_secret(store, &key, error);
    if (!secret || !record_url(store, &record, now_ms, error)) {
        return NULL;
    }
    HdIssuedUrl *url = g_new(HdIssuedUrl, 1);
    *url = (HdIssuedUrl){
        .id = record.id,
        .expires_ms = key.expires_ms ? MIN(key.expires_ms, record.expires_ms) : record.expires_ms,
    };
    sign_all(&record, options, g_bytes_get_data(secret, NULL), url);
    return url;
}

void hd_issued_url_free(HdIssuedUrl *url) {
    g_free(url->ws_query);
    g_free(url->vnc_query);
    g_free(url->token);
    g_free(url);
}

static bool is_signed_for(const char *name, const char *port, const HdUrlRequest *request,
                          const HdUrlClaims *claims, const char *secret) {
    g_autofree char *host = g_strconcat(name, port, NULL);
    HdSigv4Request signed_request = {
        host, request->path, request->pairs, request->pair_count, claims->time, claims->region,
    };
    HdSignature expected = hd_sigv4_sign(&signed_request, secret);
    return sodium_memcmp(expected.hex, claims->signature, sizeof expected.hex) == 0;
}

/* Signers and proxies disagree on whether a default port is part of the host. */
static bool check_signature(HdIdentityStore *store, const HdKey *key, const HdUrlRequest *request,
                            const HdUrlClaims *claims, GError **error) {
    static const char *const ports[] = {"", ":443", ":80"};
    g_autoptr(GBytes) secret = hd_key_secret(store, key, error);
    if (!secret) {
        return false;
    }
    g_autofree char *name = g_ascii_strdown(request->host, -1);
    if (g_str_has_suffix(name, ":443") || g_str_has_suffix(name, ":80")) {
        *strrchr(name, ':') = '\0';
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ports); i++) {
        if (is_signed_for(name, ports[i], request, claims, g_bytes_get_data(secret, NULL))) {
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_SIGNATURE_MISMATCH,
                   "the signature does not match for the host %.255s and the path %.255s: the URL "
                   "was edited, or signed with another secret, host, path or payload hash. Behind "
                   "a proxy, set --public-url",
                   request->host, request->path);
}

static bool check_time(const HdUrlClaims *claims, int64_t now_ms, GError **error) {
    g_autofree char *now = hd_clock_format(now_ms);
    if (claims->signed_ms > now_ms + MAX_AHEAD_MS) {
        return hd_fail(error, HD_ERROR_URL_NOT_YET_VALID,
                       "the URL is dated %s, more than %d s ahead of the time here, %s: set the "
                       "signer's clock",
                       claims->time, HD_URL_MAX_AHEAD_S, now);
    }
    if (now_ms >= claims->expires_ms) {
        g_autofree char *expiry = hd_clock_format(claims->expires_ms);
        return hd_fail(error, HD_ERROR_URL_EXPIRED,
                       "the URL expired at %s, and the time here is %s: ask for a new one", expiry,
                       now);
    }
    return true;
}

static bool is_issued_url_live(HdIdentityStore *store, const HdUrlRequest *request,
                               const HdUrlClaims *claims) {
    HdUrlRecord url;
    return hd_identity_tables_get_url(store->database, claims->url_id, &url) && !url.revoked &&
           g_str_equal(url.key_id.text, claims->key_id.text) &&
           g_str_equal(url.desktop_id.text, request->desktop_id);
}

/* An offline URL's date is all that says whether it was signed before a revocation, and a fast
 * clock dates it too late. That shows only while the date is still ahead of ours, so such a URL
 * gets a record then, under its signature, and is judged by that record from then on. */
static bool is_offline_url_live(HdIdentityStore *store, const HdUrlRequest *request,
                                const HdUrlClaims *claims, HdRevocations revocations,
                                int64_t now_ms) {
    if (revocations.count && claims->signed_ms <= revocations.last_ms) {
        return false;
    }
    HdUrlRecord url = {0};
    g_snprintf(url.id.text, sizeof url.id.text, "sig_%.20s", claims->signature);
    if (hd_identity_tables_get_url(store->database, url.id.text, &url)) {
        return !url.revoked;
    }
    if (claims->signed_ms > now_ms) {
        url.desktop_id = hd_id_from(request->desktop_id);
        url.key_id = claims->key_id;
        url.expires_ms = claims->expires_ms;
        url.revoked = revocations.count && claims->signed_ms > now_ms + IN_STEP_MS &&
                      claims->signed_ms <= revocations.last_ms + MAX_AHEAD_MS;
        /* Without the record the URL is judged by its date, like one that was never seen. */
        record_url(store, &url, now_ms, NULL);
    }
    return !url.revoked;
}

static bool check_not_revoked(HdIdentityStore *store, const HdUrlRequest *request,
                              const HdUrlClaims *claims, HdRevocations revocations, int64_t now_ms,
                              GError **error) {
    if (claims->url_id) {
        return is_issued_url_live(store, request, claims) ||
               hd_fail(error, HD_ERROR_URL_REVOKED, "the URL %s was revoked: ask for a new one",
                       claims->url_id);
    }
    if (is_offline_url_live(store, request, claims, revocations, now_ms)) {
        return true;
    }
    g_autofree char *time = hd_clock_format(revocations.last_ms);
    return hd_fail(error, HD_ERROR_URL_REVOKED,
                   "this desktop's URLs were revoked at %s, and this one may have been signed by "
                   "then: sign another in a later second with a correct clock, or ask for one",
                   time);
}

static void describe_actor(const HdKey *key, const HdUrlRequest *request, const HdUrlClaims *claims,
                           HdActor *actor) {
    /* The agent types its secrets over its own socket, if its key may. */
    HdPermissions extra = claims->scope == HD_SCOPE_CONTROL ? HD_PERMISSION_SECRETS : 0;
    actor->key_id = key->id;
    actor->permissions = key->permissions & (hd_scope_permissions(claims->scope) | extra);
    actor->scope = claims->scope;
    actor->url.id = hd_id_from(claims->url_id);
    actor->url.desktop_id = hd_id_from(request->desktop_id);
    actor->url.port = claims->port;
    bool nameless = claims->scope == HD_SCOPE_ASSIST && !claims->holder[0];
    g_strlcpy(actor->url.holder, nameless ? actor->identity.name : claims->holder,
              sizeof actor->url.holder);
}

bool hd_url_verify(HdIdentityStore *store, const HdUrlRequest *request, int64_t now_ms,
                   HdActor *actor, GError **error) {
    HdUrlClaims claims;
    if (!hd_url_claims_parse(request->pairs, request->pair_count, &claims, error)) {
        return false;
    }
    HdKey key;
    HdIdentity signer;
    if (!hd_identity_tables_get_key(store->database, claims.key_id.text, &key) ||
        !hd_identity_tables_get_identity(store->database, key.identity_id.text, &signer)) {
        return hd_fail(error, HD_ERROR_UNKNOWN_ACCESS_KEY,
                       "the key in X-Amz-Credential is not known here: sign with an identity's "
                       "access_key_id and secret_access_key");
    }
    HdRevocations revocations =
        hd_identity_tables_get_revocations(store->database, request->desktop_id);
    if (!check_signature(store, &key, request, &claims, error) ||
        !hd_key_check(&key, now_ms, key.revoked_ms ? HD_ERROR_URL_REVOKED : HD_ERROR_URL_EXPIRED,
                      error) ||
        !check_time(&claims, now_ms, error) ||
        !check_may_sign(&signer, key.permissions, claims.scope, error) ||
        !check_not_revoked(store, request, &claims, revocations, now_ms, error)) {
        return false;
    }
    *actor = (HdActor){.identity = signer, .url.revocations = revocations.count};
    describe_actor(&key, request, &claims, actor);
    hd_login_limit_actor(store, &key, actor);
    return true;
}

bool hd_url_verify_token(HdIdentityStore *store, const char *token, const char *host,
                         int64_t now_ms, HdId *desktop_id, HdActor *actor, GError **error) {
    g_auto(GStrv) parts = g_strsplit(token, "-", 2);
    HdUrlRecord url;
    if (g_strv_length(parts) != 2 || !hd_identity_tables_get_url(store->database, parts[0], &url) ||
        url.scope != HD_SCOPE_PORT) {
        return hd_fail(error, HD_ERROR_SIGNATURE_MISMATCH,
                       "this is no `http_url` that is known here: ask for a new one");
    }
    *desktop_id = url.desktop_id;
    Query query;
    describe_url(&url, &query);
    query.pairs[query.count++] = (HdQueryPair){"X-Amz-Signature", parts[1]};
    HdUrlRequest request = {url.desktop_id.text, host, TOKEN_PATH, query.pairs, query.count};
    return hd_url_verify(store, &request, now_ms, actor, error);
}

bool hd_url_find(HdIdentityStore *store, const char *url_id, HdId *desktop_id, GError **error) {
    HdUrlRecord url;
    if (!hd_id_is_valid(url_id, "url") ||
        !hd_identity_tables_get_url(store->database, url_id, &url)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no URL %.80s", url_id);
    }
    *desktop_id = url.desktop_id;
    return true;
}

bool hd_url_revoke(HdIdentityStore *store, const char *url_id, GError **error) {
    HdId desktop_id;
    return hd_url_find(store, url_id, &desktop_id, error) &&
           hd_identity_tables_revoke_url(store->database, url_id, error);
}

bool hd_url_revoke_all(HdIdentityStore *store, const char *desktop_id, int64_t now_ms,
                       GError **error) {
    return hd_identity_tables_revoke_desktop_urls(store->database, desktop_id, now_ms, error);
}

bool hd_url_forget_desktop(HdIdentityStore *store, const char *desktop_id, GError **error) {
    return hd_identity_tables_remove_desktop_urls(store->database, desktop_id, error);
}
