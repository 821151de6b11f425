#include "desktop/machine/idle.h"

#include "tests/unit/unit.h"

enum {
    PERCENT = 10000,
    NEEDED_S = 4,
    NEVER = 1000,
};

typedef struct {
    int second;
    int level_ppm;
} Outcome;

/* A guest that uses `work_ppm` for `work_s`, and `idle_ppm` from then on. */
static Outcome boot(int work_s, int work_ppm, int idle_ppm) {
    HdActivity now = {0};
    HdRest rest = hd_rest_new((int64_t)NEEDED_S * 1000, now);
    int second = 0;
    do {
        now.time_us += G_USEC_PER_SEC;
        now.work_us += ++second <= work_s ? work_ppm : idle_ppm;
    } while (!hd_rest_feed(&rest, now) && second < NEVER);
    return (Outcome){second, rest.lowest_ppm};
}

static void a_boot_ends_at_its_idle_level_on_a_host_of_any_speed(void **state) {
    const int levels[] = {0, 250, 5000, 3 * PERCENT, 10 * PERCENT};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        Outcome outcome = boot(100, 100 * PERCENT, levels[i]);
        assert_int_equal(outcome.second, 100 + NEEDED_S);
        assert_int_equal(outcome.level_ppm, levels[i]);
    }
}

static void a_high_level_is_believed_only_after_minutes(void **state) {
    Outcome outcome = boot(100, 100 * PERCENT, 60 * PERCENT);
    assert_int_equal(outcome.second, 100 + NEEDED_S + 180);
    assert_int_equal(outcome.level_ppm, 60 * PERCENT);
}

static void a_long_busy_spell_is_not_learnt_as_idle(void **state) {
    const int spells[][2] = {{60, 30}, {120, 50}, {200, 70}, {900, 80}, {900, 400}};
    for (size_t i = 0; i < G_N_ELEMENTS(spells); i++) {
        Outcome outcome = boot(spells[i][0], spells[i][1] * PERCENT, 5000);
        assert_int_equal(outcome.second, spells[i][0] + NEEDED_S);
        assert_int_equal(outcome.level_ppm, 5000);
    }
    assert_int_equal(boot(NEVER, 100 * PERCENT, 0).second, NEVER);
}

static void a_guest_that_only_waits_for_the_host_does_not_rest(void **state) {
    HdActivity now = {0};
    HdRest rest = hd_rest_new(1000, now);
    for (int second = 0; second < 100; second++) {
        now.time_us += G_USEC_PER_SEC;
        now.waited_us += 1900000; /* of two threads */
        now.work_us += 2000000;
        assert_false(hd_rest_feed(&rest, now));
    }
}

static void the_threshold_lies_between_the_level_and_a_whole_processor(void **state) {
    assert_int_equal(hd_idle_threshold_ppm(HD_IDLE_USUAL_PPM), 15 * PERCENT);
    for (int level = 0; level <= 75 * PERCENT; level += 50) {
        assert_in_range(hd_idle_threshold_ppm(level), level + level / 8 + 1, 90 * PERCENT);
        assert_true(hd_idle_threshold_ppm(level) <= hd_idle_threshold_ppm(level + 50));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_boot_ends_at_its_idle_level_on_a_host_of_any_speed),
        cmocka_unit_test(a_high_level_is_believed_only_after_minutes),
        cmocka_unit_test(a_long_busy_spell_is_not_learnt_as_idle),
        cmocka_unit_test(a_guest_that_only_waits_for_the_host_does_not_rest),
        cmocka_unit_test(the_threshold_lies_between_the_level_and_a_whole_processor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
