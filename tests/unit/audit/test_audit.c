#include "audit/audit.h"
#include "audit/retention.h"
#include "audit/tables.h"
#include "common/task.h"
#include "identity/legal_hold.h"
#include "tests/unit/identity/home.h"

#include <float.h>

#define DESKTOP "dsk_aaaaaaaaaaaaaaaaaaaa"
#define OTHER_DESKTOP "dsk_bbbbbbbbbbbbbbbbbbbb"

static HdAudit *audit; /* of the test's home */

static int set_up(void **state) {
    home_set_up(state);
    Home *home = *state;
    audit = hd_audit_open(home->database, home->store, home->path, NULL);
    return audit ? 0 : -1;
}

static int tear_down(void **state) {
    g_clear_pointer(&audit, hd_audit_free);
    return home_tear_down(state);
}

#define audit_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

typedef struct {
    HdAuditFilter filter;
    int limit;
    json_t *items;
} Listing;

static HD_WAITS void list_pages(void *data) {
    Listing *listing = data;
    for (bool has_more = true; has_more;) {
        g_autoptr(json_t) page = hd_audit_list(audit, listing->filter, listing->limit, NULL);
        const char *next = json_string_value(json_object_get(page, "next"));
        assert_in_range(json_array_size(json_object_get(page, "items")), next ? 1 : 0,
                        listing->limit);
        json_array_extend(listing->items, json_object_get(page, "items"));
        listing->filter.cursor = next ? g_ascii_strtoll(next, NULL, 10) : 0;
        has_more = next != NULL;
    }
}

static json_t *list(HdAuditFilter filter) {
    Listing listing = {filter, 3, json_array()};
    hd_task_run(list_pages, &listing);
    return listing.items;
}

static void assert_found(HdAuditFilter filter, const char *expected) {
    g_autoptr(json_t) items = list(filter);
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(items); i++) {
        g_string_append_printf(
            found, "%s%lld", i ? " " : "",
            json_integer_value(json_object_get(json_array_get(items, i), "seq")));
    }
    assert_string_equal(found->str, expected);
}

static json_t *newest(void) {
    g_autoptr(json_t) items = list((HdAuditFilter){0});
    return json_incref(json_array_get(items, json_array_size(items) - 1));
}

/* Takes `details`. */
static void add(Home *home, const char *event, const char *desktop, json_t *details) {
    g_autoptr(json_t) owned = details;
    const HdActor *clerk = &home->clerk.actor;
    assert_true(hd_audit_add(
        audit, &(HdAuditEntry){clerk, event, {clerk->identity.id.text, desktop}, .details = owned},
        NULL));
}

static void run_sql(Home *home, const char *sql) {
    assert_true(hd_database_run(home->database, NULL, sql, ""));
}

static void an_entry_that_cannot_be_stored_fails(void **state) {
    Home *home = *state;
    run_sql(home, "PRAGMA query_only = ON");
    g_autoptr(GError) error = NULL;
    assert_false(hd_audit_add(audit, &(HdAuditEntry){.event = "exec"}, &error));
    assert_error(&error, HD_ERROR_UNAVAILABLE, "exec needs an entry in the audit record");
}

static void filters_and_pages_hold_across_blocks_and_a_clock_set_back(void **state) {
    Home *home = *state;
    for (int i = 0; i < 8; i++) {
        add(home, i % 2 ? "exec" : "act", i < 6 ? DESKTOP : OTHER_DESKTOP, NULL);
    }
    hd_audit_refuse(audit, &(HdAuditEntry){.event = "exec"});
    run_sql(home, "UPDATE audit SET time_ms = iif(seq = 7, 2, seq)");
    run_sql(home, "UPDATE audit SET seq = seq + 4091 WHERE seq BETWEEN 4 AND 6");
    run_sql(home, "UPDATE audit SET seq = seq + 20000 WHERE seq BETWEEN 7 AND 9");
    const char *clerk = home->clerk.actor.identity.id.text;

    assert_found((HdAuditFilter){0}, "1 2 3 4095 4096 4097 20007 20008 20009");
    assert_found((HdAuditFilter){.newest_first = true}, "20009 20008 20007 4097 4096 4095 3 2 1");
    assert_found((HdAuditFilter){clerk, .event = "exec"}, "2 4095 4097 20008");
    assert_found((HdAuditFilter){clerk, OTHER_DESKTOP, "act", "ok"}, "20007");
    assert_found((HdAuditFilter){.outcome = "refused"}, "20009");
    assert_found((HdAuditFilter){clerk, .outcome = "refused"}, "");
    assert_found((HdAuditFilter){.since_ms = 2, .until_ms = 5}, "2 3 4095 20007");
    assert_found((HdAuditFilter){.cursor = INT64_MAX}, "");
}

static void details_of_any_size_and_shape_are_bounded_and_read_back(void **state) {
    Home *home = *state;
    g_autoptr(GString) text = g_string_new("x");
    while (text->len < 2 * HD_AUDIT_DETAILS_MAX_BYTES) {
        g_string_append(text, "äöü");
    }
    json_t *deep = json_array();
    for (int i = 0; i < 2047; i++) {
        deep = json_pack("[o]", deep);
    }
    add(home, "exec", DESKTOP,
        json_pack("{s:s, s:o, s:f, s:s}", "long", text->str, "deep", deep, "huge", DBL_MAX, "last",
                  "kept"));
    g_autoptr(json_t) entry = newest();
    const char *start, *last;
    int is_clipped;
    assert_int_equal(json_unpack(entry, "{s:{s:s, s:s, s:b}}", "details", "long", &start, "last",
                                 &last, "clipped", &is_clipped),
                     0);
    assert_true(is_clipped && g_str_has_prefix(text->str, start));
    assert_in_range(strlen(start), HD_AUDIT_DETAILS_MAX_BYTES / 2, HD_AUDIT_DETAILS_MAX_BYTES);
    assert_string_equal(last, "kept");
}

static void a_destroyed_key_takes_its_desktops_content_and_no_other(void **state) {
    Home *home = *state;
    add(home, "act", DESKTOP, json_pack("{s:s}", "text", "one"));
    add(home, "act", OTHER_DESKTOP, json_pack("{s:s}", "text", "two"));
    assert_true(hd_vault_destroy(home->store, DESKTOP, NULL));
    add(home, "act", DESKTOP, json_pack("{s:s}", "text", "late"));
    g_autoptr(json_t) items = list((HdAuditFilter){0});
    int is_erased;
    const char *text;
    assert_int_equal(json_unpack(items, "[{s:n, s:b}, {s:{s:s}}, {s:{!}}!]", "details", "erased",
                                 &is_erased, "details", "text", &text, "details"),
                     0);
    assert_true(is_erased);
    assert_string_equal(text, "two");
}

static void what_an_agent_tries_on_anothers_desktop_is_filed_under_itself(void **state) {
    Home *home = *state;
    Member other = home_enrol(home, HD_IDENTITY_AGENT, "other", 0);
    const char *owner = home->clerk.actor.identity.id.text;
    hd_audit_refuse(audit, &(HdAuditEntry){&other.actor, "exec", {owner, DESKTOP}});
    assert_found((HdAuditFilter){owner}, "");
    assert_found((HdAuditFilter){other.actor.identity.id.text, DESKTOP}, "1");
    assert_string_equal(hd_vault_desktop_owner(home->store, DESKTOP).text, "");
}

static void a_flood_of_refusals_is_counted_and_hides_no_identitys(void **state) {
    Home *home = *state;
    for (int i = 0; i < 1000; i++) {
        hd_audit_refuse(audit, &(HdAuditEntry){.event = "exec"});
    }
    hd_audit_refuse(audit, &(HdAuditEntry){&home->clerk.actor, "key.create"});
    hd_audit_flush(audit);
    assert_found((HdAuditFilter){.event = "key.create"}, "61");
    g_autoptr(json_t) entry = newest();
    int seq, count;
    assert_int_equal(json_unpack(entry, "{s:i, s:{s:i}}", "seq", &seq, "details", "count", &count),
                     0);
    assert_int_equal(seq, 62);
    assert_int_equal(count, 940);
}

static void looking_is_recorded_once_for_each_actor_and_desktop(void **state) {
    Home *home = *state;
    const char *owner = home->clerk.actor.identity.id.text;
    for (int i = 0; i < 12; i++) {
        HdAuditEntry entry = {i % 2 ? &home->admin : &home->clerk.actor,
                              "observe",
                              {owner, i % 3 ? DESKTOP : OTHER_DESKTOP}};
        assert_true(hd_audit_add_deduplicated(audit, &entry, NULL));
    }
    assert_found((HdAuditFilter){0}, "1 2 3 4");
}

static HD_WAITS void expire_all(void *unused) {
    assert_true(hd_audit_expire(audit, INT64_MAX, NULL));
}

static void expiry_spares_attempts_on_held_desktops_and_the_erasures_that_they_need(void **state) {
    Home *home = *state;
    Member other = home_enrol(home, HD_IDENTITY_AGENT, "other", 0);
    const char *owner = home->clerk.actor.identity.id.text;
    const char *other_id = other.actor.identity.id.text;
    assert_true(hd_audit_add(audit, &(HdAuditEntry){NULL, "exec", {owner, DESKTOP}}, NULL));
    hd_audit_refuse(audit, &(HdAuditEntry){&other.actor, "exec", {owner, DESKTOP}});
    assert_true(hd_audit_add(audit, &(HdAuditEntry){&other.actor, "key.create"}, NULL));
    assert_true(hd_audit_add(audit, &(HdAuditEntry){NULL, "identity.erased", {other_id}}, NULL));
    json_decref(hd_legal_hold_place(home->store, (HdTarget){owner}, "", NOON_MS, NULL));
    hd_task_run(expire_all, NULL);
    assert_found((HdAuditFilter){0}, "1 2 4 5");

    assert_true(hd_legal_hold_release(home->store, owner, NULL));
    hd_task_run(expire_all, NULL);
    hd_task_run(expire_all, NULL);
    assert_found((HdAuditFilter){0}, "7");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        audit_test(an_entry_that_cannot_be_stored_fails),
        audit_test(filters_and_pages_hold_across_blocks_and_a_clock_set_back),
        audit_test(details_of_any_size_and_shape_are_bounded_and_read_back),
        audit_test(a_destroyed_key_takes_its_desktops_content_and_no_other),
        audit_test(what_an_agent_tries_on_anothers_desktop_is_filed_under_itself),
        audit_test(a_flood_of_refusals_is_counted_and_hides_no_identitys),
        audit_test(looking_is_recorded_once_for_each_actor_and_desktop),
        audit_test(expiry_spares_attempts_on_held_desktops_and_the_erasures_that_they_need),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
