#include "streaming/history.h"
#include "tests/unit/streaming/canvas.h"

#define LAMP ((HdRect){10, 10, 40, 40})

/* `times_ms` ends with 0. The changes get the numbers from 1 on. */
static int64_t beat_ms(const int *times_ms, HdRect region, uint64_t after_seq) {
    g_autofree HdHistory *history = g_new0(HdHistory, 1);
    g_autoptr(HdFrame) frame = hd_frame_new_black(320, 200, NULL);
    for (; *times_ms; times_ms++) {
        frame->seq++;
        hd_history_add(history, frame, NULL, LAMP, *times_ms * 1000L);
    }
    return hd_history_beat_us(history, region, NULL, after_seq) / 1000;
}

#define TIMES(...) ((const int[]){__VA_ARGS__, 0})

static void four_frames_in_a_row_make_a_beat(void **state) {
    assert_int_equal(beat_ms(TIMES(100, 200, 300), LAMP, 0), 0);
    assert_int_equal(beat_ms(TIMES(100, 200, 300, 400), LAMP, 0), 100);
    assert_int_equal(beat_ms(TIMES(1000, 2000, 3000, 4000), LAMP, 0), 0);
}

static void parts_of_a_frame_and_one_late_frame_leave_the_beat(void **state) {
    assert_int_equal(beat_ms(TIMES(100, 102, 104, 106, 108), LAMP, 0), 0);
    assert_int_equal(beat_ms(TIMES(100, 102, 200, 202, 300, 302, 400, 402), LAMP, 0), 98);
    assert_int_equal(beat_ms(TIMES(100, 200, 900, 1000), LAMP, 0), 100);
}

static void changes_elsewhere_and_forgotten_ones_make_none(void **state) {
    assert_int_equal(beat_ms(TIMES(100, 200, 300, 400), (HdRect){50, 10, 9, 9}, 0), 0);
    assert_int_equal(beat_ms(TIMES(100, 200, 300, 400), LAMP, 1), 0);
}

/* A spinner's dots take turns, a window is drawn once, and a lamp has stopped before 2 s. */
static void only_what_keeps_changing_is_an_animation(void **state) {
    const HdRect window = {0, 0, 400, 300}, stopped = {300, 20, 30, 30};
    g_autofree HdHistory *history = g_new0(HdHistory, 1);
    g_autoptr(HdFrame) frame = hd_frame_new_black(800, 600, NULL);
    HdRect dot = {0};
    for (int ms = 1000; ms <= 2300; ms += 100) {
        dot = (HdRect){100 + ms / 100 % 4 * 8, 100, 8, 8};
        hd_history_add(history, frame, NULL, dot, ms * 1000L);
        if (ms < 2000 || ms == 2100) {
            hd_history_add(history, frame, NULL, ms < 2000 ? stopped : window, ms * 1000L);
        }
    }
    HdAnimations found = hd_history_animations(history, 2200000);
    assert_int_equal(found.count, 1);
    assert_true(hd_animations_cover(&found, dot));
    assert_false(hd_animations_cover(&found, stopped));
    assert_int_equal(hd_history_last_significant(history, window, &found)->time_us, 2100000);
    assert_int_equal(hd_history_animations(history, 2400000).count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_keeps_changing_is_an_animation),
        cmocka_unit_test(four_frames_in_a_row_make_a_beat),
        cmocka_unit_test(parts_of_a_frame_and_one_late_frame_leave_the_beat),
        cmocka_unit_test(changes_elsewhere_and_forgotten_ones_make_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
