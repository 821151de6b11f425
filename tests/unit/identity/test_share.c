#include "identity/share.h"
#include "tests/unit/unit.h"

static HdClaim begin(HdShares *shares, const char *identity_id, HdScope scope) {
    return hd_claim_begin(shares,
                          &(HdActor){.identity.id = hd_id_from(identity_id), .scope = scope});
}

static void a_full_share_refuses_only_its_own_identity(void **state) {
    HdShares shares = {0};
    GError *error = NULL;
    HdClaim large = begin(&shares, "one", HD_SCOPE_NONE);
    HdClaim small = begin(&shares, "one", HD_SCOPE_CONTROL);
    HdClaim other = begin(&shares, "two", HD_SCOPE_NONE);
    assert_true(hd_claim_add(&large, HD_SHARE_BYTES, NULL));
    assert_false(hd_claim_add(&small, 1, &error));
    assert_error(&error, HD_ERROR_TOO_MANY_REQUESTS, "256 MiB");
    assert_true(hd_claim_add(&other, HD_SHARE_BYTES, NULL));

    small.is_urgent = true;
    assert_true(hd_claim_add(&small, HD_CLAIM_REQUEST_BYTES, NULL));
    assert_false(hd_claim_add(&small, HD_SHARE_BYTES / 2, NULL));
    hd_claim_force(&large, HD_SHARE_BYTES);
    assert_true(hd_claim_resize(&large, HD_SHARE_BYTES + 1, NULL));

    hd_claim_clear(&large);
    assert_true(hd_claim_add(&small, HD_SHARE_BYTES / 2, NULL));
    hd_claim_clear(&small);
    hd_claim_clear(&other);
    assert_int_equal(shares.bytes, 0);
    assert_null(shares.by_identity);
}

static void watchers_cannot_shut_their_signer_out(void **state) {
    HdShares shares = {0};
    GError *error = NULL;
    g_auto(HdClaim) watcher = begin(&shares, "one", HD_SCOPE_VIEW);
    g_auto(HdClaim) agent = begin(&shares, "one", HD_SCOPE_CONTROL);
    assert_true(hd_claim_add(&watcher, HD_SHARE_WATCHER_BYTES, NULL));
    assert_false(hd_claim_add(&watcher, 1, &error));
    assert_error(&error, HD_ERROR_TOO_MANY_REQUESTS, "view URLs may hold 128 MiB");
    assert_true(hd_claim_add(&agent, HD_SHARE_BYTES - HD_SHARE_WATCHER_BYTES, NULL));
    assert_ptr_not_equal(hd_claim_lock(&watcher), hd_claim_lock(&agent));
}

static void a_full_service_still_takes_small_requests(void **state) {
    HdShares shares = {0};
    GError *error = NULL;
    HdClaim claims[HD_SHARES_BYTES / HD_SHARE_BYTES];
    for (size_t i = 0; i < G_N_ELEMENTS(claims); i++) {
        claims[i] = begin(&shares, hd_id_new("idn").text, HD_SCOPE_NONE);
        assert_true(hd_claim_add(&claims[i], HD_SHARE_BYTES, NULL));
    }
    g_auto(HdClaim) late = begin(&shares, "late", HD_SCOPE_NONE);
    assert_true(hd_claim_add(&late, HD_SHARE_ASSURED_BYTES, NULL));
    assert_false(hd_claim_add(&late, 1, &error));
    assert_error(&error, HD_ERROR_TOO_MANY_REQUESTS, "1024 MiB");
    for (size_t i = 0; i < G_N_ELEMENTS(claims); i++) {
        hd_claim_clear(&claims[i]);
    }
}

static void nothing_that_a_person_has_signed_shuts_them_out(void **state) {
    HdShares shares = {0};
    HdActor admin = {.identity = {.id = hd_id_from("admin"), .kind = HD_IDENTITY_ADMIN}};
    g_auto(HdClaim) token = hd_claim_begin(&shares, &admin);
    admin.scope = HD_SCOPE_ASSIST;
    g_auto(HdClaim) assist = hd_claim_begin(&shares, &admin);
    admin.scope = HD_SCOPE_CONTROL;
    g_auto(HdClaim) control = hd_claim_begin(&shares, &admin);
    hd_claim_force(&control, HD_SHARES_BYTES);
    assert_false(hd_claim_add(&control, 1, NULL));
    assert_true(hd_claim_add(&token, HD_SHARE_PERSON_ASSURED_BYTES / 2, NULL));
    assert_true(hd_claim_add(&assist, HD_SHARE_PERSON_ASSURED_BYTES / 2, NULL));
    assert_false(hd_claim_add(&assist, 1, NULL));
    assert_ptr_not_equal(hd_claim_lock(&assist), hd_claim_lock(&control));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_share_refuses_only_its_own_identity),
        cmocka_unit_test(watchers_cannot_shut_their_signer_out),
        cmocka_unit_test(a_full_service_still_takes_small_requests),
        cmocka_unit_test(nothing_that_a_person_has_signed_shuts_them_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
