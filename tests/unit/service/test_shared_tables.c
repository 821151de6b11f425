/* Rows leave one home as changes, and arrive in another as they were. */
#include "tests/unit/unit.h"

#include "common/scrub.h"
#include "identity/tables.h"
#include "service/jobs/tables.h"
#include "service/worker/records/tables.h"

typedef struct {
    HdDatabase *database;
    HdSharedTables *tables;
    int notes;
} Home;

static void count_note(void *data) {
    ((Home *)data)->notes++;
}

static void run(const Home *home, const char *sql) {
    g_autoptr(GError) error = NULL;
    hd_database_script(home->database, sql, &error);
    assert_no_error(error);
}

static json_t *take_outbox(const Home *home) {
    json_t *changes = hd_outbox_read(home->tables, NULL);
    assert_true(changes && hd_outbox_confirm(home->tables, NULL));
    for (size_t i = 0; i < json_array_size(changes); i++) {
        json_object_set_new(json_array_get(changes, i), "serial", json_integer((json_int_t)i));
    }
    return changes;
}

static size_t outbox_size(const Home *home) {
    g_autoptr(json_t) changes = take_outbox(home);
    return json_array_size(changes);
}

static int set_up(void **state) {
    Home *homes = *state = g_new0(Home, 2);
    for (Home *home = homes; home < homes + 2; home++) {
        home->database = hd_database_open(":memory:", NULL);
        assert_true(hd_identity_tables_migrate(home->database, NULL) &&
                    hd_job_tables_migrate(home->database, NULL));
        run(home, "INSERT INTO identities VALUES ('idn_aaaaaaaaaaaaaaaaaaaa', 0, 'clerk', 1)");
        home->tables = hd_shared_tables_open(home->database, "/nowhere", count_note, home, NULL);
        assert_int_equal(outbox_size(home), 1);
    }
    run(homes,
        "INSERT INTO jobs SELECT NULL, value, id, value, 'f', '[]', '', 'UTC', 0, 0, 0, 0, '', 0,"
        "  9007199254740993, 0, 0, 0 FROM (SELECT id FROM identities),"
        "  (SELECT 'job_a' AS value UNION SELECT 'job_b');"
        "INSERT INTO job_runs SELECT NULL, 'run_a', 'job_a', id, 'done', '', 0, 0, '', '', 0,"
        "  '{\"é\": \"\\n\"}', 0, 0, 0, 0, 0 FROM identities;"
        "INSERT INTO job_rows SELECT NULL, 'job_a', 'run_a', value, value, 1, 0, 'done', 0, '', '',"
        "  0, 0, x'00ff00' FROM json_each('[3, 1, 2]');"
        "INSERT INTO job_desktops VALUES ('run_a', 'dsk_a');"
        "INSERT INTO job_files SELECT NULL, value, identities.id, NULL, 'run_a', 1, 0,"
        "  iif(value = 'empty', x'', NULL) FROM identities, json_each('[\"empty\", \"null\"]')");
    return 0;
}

static int tear_down(void **state) {
    g_autofree Home *homes = *state;
    for (Home *home = homes; home < homes + 2; home++) {
        hd_database_free(home->database);
        hd_shared_tables_free(home->tables);
    }
    return 0;
}

static char *text_of(const Home *home, const char *sql) {
    g_autoptr(HdQuery) query = hd_database_query(home->database, sql, "");
    return hd_query_next(query) ? g_strdup(hd_query_text(query, 0)) : NULL;
}

static void assert_gives(const Home *home, const char *sql, const char *expected) {
    g_autofree char *text = text_of(home, sql);
    assert_string_equal(text, expected);
}

static void copy(const Home *from, const Home *to) {
    g_autoptr(json_t) changes = take_outbox(from);
    g_autoptr(GError) error = NULL;
    hd_shared_tables_apply(to->tables, changes, &error);
    assert_no_error(error);
}

static void rows_arrive_whole_and_in_order_and_are_not_sent_back(void **state) {
    const Home *from = *state, *to = from + 1;
    run(from, "UPDATE job_rows SET state = 'failed' WHERE number = 3");
    copy(from, to);
    assert_gives(to,
                 "SELECT group_concat(number || state || hex(sealed)) "
                 "FROM (SELECT * FROM job_rows ORDER BY position)",
                 "3failed00FF00,1done00FF00,2done00FF00");
    assert_gives(to, "SELECT group_concat(quote(sealed_name)) FROM job_files", "X'',NULL");
    assert_gives(to, "SELECT counts FROM job_runs", "{\"é\": \"\\n\"}");
    assert_gives(to, "SELECT expires_ms FROM jobs", "9007199254740993");
    assert_int_equal(outbox_size(to), 0);

    run(from, "UPDATE jobs SET is_paused = 1");
    copy(from, to);
    assert_gives(to, "SELECT count(*) FROM job_rows", "3");
    run(from, "DELETE FROM job_runs");
    copy(from, to);
    assert_gives(to, "SELECT count(*) FROM job_rows", "0");
    assert_int_equal(outbox_size(to), 0);
}

static void forgetting_takes_one_items_rows_and_tells_nobody(void **state) {
    const Home *home = *state;
    g_autoptr(json_t) rows = hd_shared_tables_list(home->tables, "job_a");
    assert_int_equal(json_array_size(rows), 8);
    assert_true(hd_shared_tables_apply(home->tables, rows, NULL));
    assert_gives(home, "SELECT group_concat(id) FROM jobs", "job_b");
    assert_gives(home, "SELECT count(*) FROM job_files", "0");
    assert_int_equal(outbox_size(home), 1);
}

static void a_row_that_changes_during_a_push_stays_in_the_outbox(void **state) {
    Home *home = *state;
    json_decref(hd_outbox_read(home->tables, NULL));
    home->notes = 0;
    run(home, "UPDATE job_runs SET flags = 1; UPDATE jobs SET is_paused = is_paused");
    assert_true(home->notes > 0 && hd_outbox_confirm(home->tables, NULL));
    assert_int_equal(outbox_size(home), 1);
}

static void an_orphan_and_an_unknown_table_are_passed_over(void **state) {
    const Home *from = *state, *to = from + 1;
    g_autoptr(json_t) changes = take_outbox(from);
    json_object_set_new(json_array_get(changes, 0), "name", json_string("later"));
    assert_true(hd_shared_tables_apply(to->tables, changes, NULL));
    assert_gives(to, "SELECT group_concat(id) FROM jobs", "job_b");
    assert_gives(to, "SELECT count(*) FROM job_runs", "0");
}

static HD_WAITS void scrub(void *database) {
    assert_true(hd_database_scrub(database, HD_STRINGS("versions"), NULL));
}

static void scrubbing_changes_no_row(void **state) {
    Home *home = *state;
    assert_true(outbox_size(home) > 0);
    hd_task_run(scrub, home->database);
    assert_int_equal(outbox_size(home), 0);
    home->notes = 0;
    run(home, "DELETE FROM job_desktops");
    assert_int_equal(home->notes, 1);
    assert_int_equal(outbox_size(home), 1);
}

#define with_homes(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_homes(rows_arrive_whole_and_in_order_and_are_not_sent_back),
        with_homes(forgetting_takes_one_items_rows_and_tells_nobody),
        with_homes(a_row_that_changes_during_a_push_stays_in_the_outbox),
        with_homes(an_orphan_and_an_unknown_table_are_passed_over),
        with_homes(scrubbing_changes_no_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
