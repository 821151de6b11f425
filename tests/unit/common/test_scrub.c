#include "common/file.h"
#include "common/json.h"
#include "common/scrub.h"
#include "common/task.h"
#include "tests/unit/unit.h"

enum {
    ROWS = 4000
};

static bool holds_marker(const char *directory) {
    g_auto(GStrv) names = hd_directory_list(directory);
    bool found = false;
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        g_autoptr(GBytes) content = hd_file_read(path, G_MAXINT, NULL);
        size_t size;
        const void *data = g_bytes_get_data(content, &size);
        found = found || (size > 0 && memmem(data, size, "doomed", strlen("doomed")));
    }
    return found;
}

static HD_WAITS void scrub(void *database) {
    g_autoptr(GError) error = NULL;
    hd_database_scrub(database, HD_STRINGS("versions"), &error);
    assert_no_error(error);
}

static int64_t ask(HdDatabase *database, const char *sql) {
    g_autoptr(HdQuery) query = hd_database_query(database, sql, "");
    return hd_query_next(query) ? hd_query_int(query, 0) : -1;
}

/* Keys in random order make SQLite move rows between pages. */
static void fill(HdDatabase *database) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    assert_true(hd_database_script(database,
                                   "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT UNIQUE);"
                                   "CREATE TABLE marks (note REFERENCES notes ON DELETE CASCADE)",
                                   NULL));
    hd_database_begin(database);
    for (int i = 0; i < ROWS; i++) {
        g_autofree char *text =
            g_strdup_printf("%u %s %*s", g_rand_int(random), i % 4 ? "kept" : "doomed",
                            g_rand_int_range(random, 0, 200), "");
        assert_true(hd_database_run(database, NULL, "INSERT INTO notes VALUES (?, ?)", "is",
                                    (int64_t)g_rand_int(random), text));
    }
    assert_true(hd_database_end(database, true, NULL));
    assert_true(hd_database_script(database, "INSERT INTO marks SELECT id FROM notes", NULL));
}

static void nothing_is_left_of_deleted_rows_and_all_of_the_others(void **state) {
    g_autofree char *directory = g_dir_make_tmp("hotdesk-scrub-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(directory, "test.db", NULL);
    g_autoptr(HdDatabase) database = hd_database_open(path, NULL);
    fill(database);
    assert_true(hd_database_script(database, "DELETE FROM notes WHERE text GLOB '*doomed*'", NULL));
    int64_t sum = ask(database, "SELECT sum(id + length(text)) FROM notes");

    assert_true(hd_database_empty_log(database, NULL));
    assert_true(holds_marker(directory)); /* in spite of secure_delete */
    hd_task_run(scrub, database);
    assert_false(holds_marker(directory));

    assert_int_equal(ask(database, "SELECT sum(id + length(text)) FROM notes"), sum);
    assert_int_equal(ask(database, "SELECT count(*) FROM marks"), ROWS * 3 / 4);
    assert_int_equal(ask(database, "PRAGMA foreign_keys"), 1);
    assert_true(hd_file_remove(directory, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_left_of_deleted_rows_and_all_of_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
