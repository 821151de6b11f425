#include "recording/private.h"
#include "tests/unit/unit.h"

static void a_full_backlog_costs_only_those_who_filled_it(void **state) {
    HdRecorder recorder = {.is_failing = true};
    const int64_t flood_bytes = (int64_t)400 << 20;
    hd_tally_add(&recorder.backlog_bytes, "greedy", flood_bytes);
    g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);
    HdTrack greedy = {&recorder, .identity_id = hd_id_from("greedy"), .running = running,
                      .is_waiting = true};
    HdTrack modest = greedy;
    modest.identity_id = hd_id_from("modest");

    hd_backlog_add(&greedy, 0, json_pack("{s:s}", "kind", "action"), NULL);
    hd_backlog_add(&modest, 0, json_pack("{s:s}", "kind", "action"), NULL);
    assert_int_equal(greedy.lost_steps, 1);
    assert_int_equal(greedy.backlog.length, 0);
    assert_int_equal(modest.lost_steps, 0);
    assert_int_equal(modest.backlog.length, 1);

    g_autofree HdPartEntry *entry = g_queue_pop_head(&modest.backlog);
    g_free(entry->json);
    g_hash_table_unref(recorder.backlog_bytes.sums);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_backlog_costs_only_those_who_filled_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
