#include "identity/tables.h"
#include "identity/url.h"
#include "tests/unit/identity/home.h"

#define DESKTOP "dsk_aaaaaaaaaaaaaaaaaaaa"
#define HOST "desk.example.test"
#define PATH "/v1/desktops/" DESKTOP "/ws"
#define AT(seconds) (NOON_MS + (int64_t)((seconds)*1000.0))
#define DAY_S (24 * 3600)

/* Decodes a query as an HTTP server does. The pairs are borrowed from `strings`. */
static size_t split(const char *query, GStringChunk *strings, HdQueryPair *pairs) {
    g_auto(GStrv) parts = g_strsplit_set(query, "&=", -1);
    size_t count = g_strv_length(parts) / 2;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *value =
            g_uri_unescape_string(g_strdelimit(parts[2 * i + 1], "+", ' '), NULL);
        pairs[i] = (HdQueryPair){g_string_chunk_insert(strings, parts[2 * i]),
                                 g_string_chunk_insert(strings, value)};
    }
    return count;
}

static bool verify_at(Home *home, const char *host, const char *path, const char *query,
                      int64_t now_ms, HdActor *actor, GError **error) {
    g_autoptr(GStringChunk) strings = g_string_chunk_new(512);
    HdQueryPair pairs[HD_URL_MAX_PAIRS];
    HdUrlRequest request = {DESKTOP, host, path, pairs, split(query, strings, pairs)};
    return hd_url_verify(home->store, &request, now_ms, actor, error);
}

static HdActor admitted(Home *home, const char *query, int64_t now_ms) {
    HdActor actor;
    GError *error = NULL;
    verify_at(home, HOST, PATH, query, now_ms, &actor, &error);
    assert_no_error(error);
    return actor;
}

static void refused(Home *home, const char *query, int64_t now_ms, HdErrorCode code,
                    const char *words) {
    HdActor actor;
    GError *error = NULL;
    assert_false(verify_at(home, HOST, PATH, query, now_ms, &actor, &error));
    assert_int_equal(hd_error_status(error), 403);
    assert_error(&error, code, words);
}

static char *sign_offline(const Member *signer, const char *scope, int64_t time_ms) {
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time_ms / 1000);
    g_autofree char *time = g_date_time_format(date, "%Y%m%dT%H%M%SZ");
    g_autofree char *query = g_strdup_printf(
        "scope=%s&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Date=%s&X-Amz-Expires=3600"
        "&X-Amz-Credential=%s/%.8s/mars/hotdesk/aws4_request&X-Amz-SignedHeaders=host",
        scope, time, signer->key.key.id.text, time);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(512);
    HdQueryPair pairs[HD_URL_MAX_PAIRS];
    HdSigv4Request request = {HOST, PATH, pairs, split(query, strings, pairs), time, "mars"};
    HdSignature signature = hd_sigv4_sign(&request, signer->key.secret_access_key);
    return g_strconcat(query, "&X-Amz-Signature=", signature.hex, NULL);
}

static HdIssuedUrl *issue(Home *home, int64_t now_ms) {
    HdUrlOptions options = {DESKTOP, HD_SCOPE_CONTROL, 3600, "night shift+1@example.test", HOST};
    HdIssuedUrl *url = hd_url_issue(home->store, &home->clerk.actor, &options, now_ms, NULL);
    assert_non_null(url);
    return url;
}

static void an_issued_url_carries_its_scope_and_holder(void **state) {
    Home *home = *state;
    g_autoptr(HdIssuedUrl) url = issue(home, NOON_MS);
    HdActor actor = admitted(home, url->ws_query, NOON_MS);
    assert_int_equal(actor.scope, HD_SCOPE_CONTROL);
    assert_int_equal(actor.permissions,
                     HD_PERMISSION_VIEW | HD_PERMISSION_ACT | HD_PERMISSION_SECRETS);
    assert_string_equal(actor.url.holder, "night shift+1@example.test");
    assert_string_equal(actor.url.id.text, url->id.text);
    assert_string_equal(actor.identity.name, "clerk");
    assert_null(strstr(url->ws_query, home->clerk.key.secret_access_key));
    assert_true(verify_at(home, HOST, "/v1/desktops/" DESKTOP "/vnc", url->vnc_query, NOON_MS,
                          &actor, NULL));
    refused(home, url->vnc_query, NOON_MS, HD_ERROR_SIGNATURE_MISMATCH, PATH);
}

static void only_a_default_port_may_come_or_go(void **state) {
    Home *home = *state;
    HdActor actor;
    for (const char *const *signed_for = HD_STRINGS(HOST, HOST ":443"); *signed_for; signed_for++) {
        HdUrlOptions options = {DESKTOP, HD_SCOPE_VIEW, 60, NULL, *signed_for, "/desk"};
        g_autoptr(HdIssuedUrl) url =
            hd_url_issue(home->store, &home->admin, &options, NOON_MS, NULL);
        const char *query = url->ws_query;
        assert_true(verify_at(home, HOST, "/desk" PATH, query, NOON_MS, &actor, NULL));
        assert_true(verify_at(home, HOST ":443", "/desk" PATH, query, NOON_MS, &actor, NULL));
        assert_false(verify_at(home, HOST ":8443", "/desk" PATH, query, NOON_MS, &actor, NULL));
        assert_false(verify_at(home, HOST, PATH, query, NOON_MS, &actor, NULL));
    }
}

static void skew_is_not_expiry(void **state) {
    Home *home = *state;
    g_autofree char *query = sign_offline(&home->clerk, "view", NOON_MS);
    refused(home, query, AT(-HD_URL_MAX_AHEAD_S - 1), HD_ERROR_URL_NOT_YET_VALID, "clock");
    admitted(home, query, AT(-30));
    HdActor actor = admitted(home, query, AT(59 * 60));
    refused(home, query, AT(3600), HD_ERROR_URL_EXPIRED, "expired at 2026-01-31T13:00:00");
    assert_true(hd_actor_check(home->store, &actor, AT(7200), NULL));
}

static void each_fault_is_named(void **state) {
    Home *home = *state;
    static const struct {
        const char *find;
        const char *replace;
        HdErrorCode code;
        const char *words;
    } edits[] = {
        {"&X-Amz-Expires=3600", "", HD_ERROR_URL_MALFORMED, "lacks X-Amz-Expires"},
        {"=3600", "=soon", HD_ERROR_URL_MALFORMED, "X-Amz-Expires must"},
        {"=3600", "=-1", HD_ERROR_URL_MALFORMED, "X-Amz-Expires must"},
        {"=3600", "=604801", HD_ERROR_URL_MALFORMED, "X-Amz-Expires must"},
        {"=3600", "=3601", HD_ERROR_SIGNATURE_MISMATCH, "edited"},
        {"=view", "=control", HD_ERROR_SIGNATURE_MISMATCH, "edited"},
        {"=view", "=view&extra=1", HD_ERROR_SIGNATURE_MISMATCH, "edited"},
        {"=view", "=view&scope=control", HD_ERROR_URL_MALFORMED, "scope twice"},
        {"=view", "=root", HD_ERROR_URL_MALFORMED, "view, control or assist"},
        {"=view", "=view&holder=%FF", HD_ERROR_URL_MALFORMED, "UTF-8"},
        {"=view", "=view&holder=a%0Ab", HD_ERROR_URL_MALFORMED, "control characters"},
        {"=view", "=view&url_id=1", HD_ERROR_URL_MALFORMED, "url_id"},
        {"T120000Z", "T250000Z", HD_ERROR_URL_MALFORMED, "X-Amz-Date"},
        {"/20260131/", "/20260130/", HD_ERROR_URL_MALFORMED, "the day"},
        {"/hotdesk/", "/s3/", HD_ERROR_URL_MALFORMED, "another service"},
        {"/mars/", "/", HD_ERROR_URL_MALFORMED, "KEY/DAY"},
        {"=host", "=host%3Bcookie", HD_ERROR_URL_MALFORMED, "no other header"},
        {"SHA256", "SHA1", HD_ERROR_URL_MALFORMED, "X-Amz-Algorithm"},
        {"Signature=", "Signature=0", HD_ERROR_URL_MALFORMED, "64 hex"},
        {"=key_", "=AKIA", HD_ERROR_UNKNOWN_ACCESS_KEY, "access_key_id"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_autofree char *good = sign_offline(&home->clerk, "view", NOON_MS);
        g_autoptr(GString) query = g_string_new(good);
        assert_int_equal(g_string_replace(query, edits[i].find, edits[i].replace, 1), 1);
        refused(home, query->str, NOON_MS, edits[i].code, edits[i].words);
    }
}

static void the_signing_key_bounds_the_scope(void **state) {
    Home *home = *state;
    Member viewer = home_add_key(home, &home->clerk, (HdKeyOptions){HD_PERMISSION_VIEW, AT(10)});
    g_autofree char *control = sign_offline(&viewer, "control", NOON_MS);
    refused(home, control, NOON_MS, HD_ERROR_FORBIDDEN, "\"act\"");
    g_autofree char *view = sign_offline(&viewer, "view", NOON_MS);
    refused(home, view, AT(10), HD_ERROR_URL_EXPIRED, "the key");
    g_autofree char *by_agent = sign_offline(&home->clerk, "assist", NOON_MS);
    refused(home, by_agent, NOON_MS, HD_ERROR_FORBIDDEN, "an agent's key");

    Member dana = home_enrol(home, HD_IDENTITY_OPERATOR, "dana", 0);
    g_autofree char *by_operator = sign_offline(&dana, "assist", NOON_MS);
    HdActor actor = admitted(home, by_operator, NOON_MS);
    assert_string_equal(actor.url.holder, "dana");

    GError *error = NULL;
    HdUrlOptions options = {DESKTOP, HD_SCOPE_ASSIST, 60, NULL, HOST};
    assert_null(hd_url_issue(home->store, &home->clerk.actor, &options, NOON_MS, &error));
    assert_error(&error, HD_ERROR_FORBIDDEN, "an agent's key");
    g_autofree char *holder = g_strnfill(HD_HOLDER_MAX_BYTES + 1, 'x');
    options.holder = holder;
    assert_null(hd_url_issue(home->store, &dana.actor, &options, NOON_MS, &error));
    assert_error(&error, HD_ERROR_INVALID_REQUEST, "at most 128 bytes");
}

static void revoking_a_url_or_its_key_ends_its_sockets(void **state) {
    Home *home = *state;
    g_autoptr(HdIssuedUrl) first = issue(home, NOON_MS);
    g_autoptr(HdIssuedUrl) second = issue(home, NOON_MS);
    HdActor on_first = admitted(home, first->ws_query, NOON_MS);
    HdActor on_second = admitted(home, second->ws_query, NOON_MS);
    GError *error = NULL;
    assert_true(hd_url_revoke(home->store, first->id.text, NULL));
    assert_false(hd_actor_check(home->store, &on_first, NOON_MS, &error));
    assert_error(&error, HD_ERROR_URL_REVOKED, "URL was revoked");
    refused(home, first->ws_query, NOON_MS, HD_ERROR_URL_REVOKED, first->id.text);
    assert_true(hd_actor_check(home->store, &on_second, NOON_MS, NULL));

    assert_true(hd_key_revoke(home->store, &home->admin, &on_second.identity, on_second.key_id.text,
                              NOON_MS, NULL));
    assert_false(hd_actor_check(home->store, &on_second, NOON_MS, &error));
    assert_error(&error, HD_ERROR_URL_REVOKED, "the key");
    refused(home, second->ws_query, NOON_MS, HD_ERROR_URL_REVOKED, "the key");
}

static void revoking_all_spares_only_what_is_signed_later(void **state) {
    Home *home = *state;
    g_autoptr(HdIssuedUrl) before = issue(home, AT(0.2));
    g_autofree char *offline = sign_offline(&home->clerk, "view", AT(0.2));
    HdActor connected = admitted(home, offline, AT(0.3));
    assert_true(hd_url_revoke_all(home->store, DESKTOP, AT(0.5), NULL));
    assert_false(hd_actor_check(home->store, &connected, AT(0.5), NULL));
    refused(home, before->ws_query, AT(0.5), HD_ERROR_URL_REVOKED, "revoked");
    refused(home, offline, AT(0.5), HD_ERROR_URL_REVOKED, "later second");

    g_autoptr(HdIssuedUrl) after = issue(home, AT(0.5));
    connected = admitted(home, after->ws_query, AT(0.5));
    assert_true(hd_actor_check(home->store, &connected, AT(0.5), NULL));
    g_autofree char *next_second = sign_offline(&home->clerk, "view", AT(1));
    admitted(home, next_second, AT(1));
}

static void revoking_all_catches_a_signer_that_runs_ahead(void **state) {
    Home *home = *state;
    g_autofree char *used = sign_offline(&home->clerk, "view", AT(30));
    g_autofree char *unused = sign_offline(&home->clerk, "control", AT(30));
    HdActor connected = admitted(home, used, AT(0));
    assert_true(hd_url_revoke_all(home->store, DESKTOP, AT(1), NULL));
    assert_false(hd_actor_check(home->store, &connected, AT(1), NULL));
    refused(home, unused, AT(2), HD_ERROR_URL_REVOKED, "correct clock");
    refused(home, unused, AT(60), HD_ERROR_URL_REVOKED, "revoked");
    refused(home, used, AT(60), HD_ERROR_URL_REVOKED, "revoked");
    g_autofree char *later = sign_offline(&home->clerk, "view", AT(HD_URL_MAX_AHEAD_S + 30));
    admitted(home, later, AT(HD_URL_MAX_AHEAD_S));
}

static void records_are_swept_a_week_after_expiry(void **state) {
    Home *home = *state;
    g_autoptr(HdIssuedUrl) old = issue(home, NOON_MS);
    HdActor connected = admitted(home, old->ws_query, NOON_MS);
    HdId desktop_id;
    hd_issued_url_free(issue(home, AT(6 * DAY_S)));
    assert_true(hd_url_find(home->store, old->id.text, &desktop_id, NULL));
    assert_string_equal(desktop_id.text, DESKTOP);
    hd_issued_url_free(issue(home, AT(8 * DAY_S)));
    assert_false(hd_url_find(home->store, old->id.text, &desktop_id, NULL));
    assert_true(hd_actor_check(home->store, &connected, AT(8 * DAY_S), NULL));
    assert_true(hd_url_revoke_all(home->store, DESKTOP, AT(8 * DAY_S), NULL));
    assert_false(hd_actor_check(home->store, &connected, AT(8 * DAY_S), NULL));

    g_autoptr(HdIssuedUrl) last = issue(home, AT(8 * DAY_S));
    assert_true(hd_url_forget_desktop(home->store, DESKTOP, NULL));
    assert_false(hd_url_find(home->store, last->id.text, &desktop_id, NULL));
}

static void one_key_cannot_use_up_anothers_urls(void **state) {
    Home *home = *state;
    for (int i = 0; i < HD_URLS_MAX; i++) {
        HdUrlRecord url = {hd_id_new("url"), hd_id_from(DESKTOP), home->admin.key_id, AT(60)};
        assert_true(hd_identity_tables_add_url(home->database, &url, NULL));
    }
    GError *error = NULL;
    HdUrlOptions options = {DESKTOP, HD_SCOPE_VIEW, 60, NULL, HOST};
    assert_null(hd_url_issue(home->store, &home->admin, &options, NOON_MS, &error));
    assert_error(&error, HD_ERROR_QUOTA_EXCEEDED, "10000 live URLs");
    hd_issued_url_free(issue(home, NOON_MS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        home_test(an_issued_url_carries_its_scope_and_holder),
        home_test(only_a_default_port_may_come_or_go),
        home_test(skew_is_not_expiry),
        home_test(each_fault_is_named),
        home_test(the_signing_key_bounds_the_scope),
        home_test(revoking_a_url_or_its_key_ends_its_sockets),
        home_test(revoking_all_spares_only_what_is_signed_later),
        home_test(revoking_all_catches_a_signer_that_runs_ahead),
        home_test(records_are_swept_a_week_after_expiry),
        home_test(one_key_cannot_use_up_anothers_urls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
