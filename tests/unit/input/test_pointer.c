#include "tests/unit/input/guest.h"

static int count_words(const Guest *guest, const char *word) {
    int count = 0;
    for (const char *at = guest->log->str; (at = strstr(at, word)); at++) {
        count++;
    }
    return count;
}

static void every_pixel_is_exact_at_every_size(void **state) {
    static const int sizes[][2] = {
        {1024, 768}, {1280, 800}, {1366, 768}, {1920, 1080}, {7680, 4320}};
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        guest_set_screen(guest, sizes[i][0], sizes[i][1]);
        for (int x = 0; x < sizes[i][0]; x++) {
            HdPoint point = {x, x % sizes[i][1]};
            HdAction move = {HD_ACTION_MOVE, &point, 1};
            assert_true(hd_performer_run(guest->performer, &guest->sink, &move, "", NULL, NULL));
            assert_memory_equal(&guest->pointer, &point, sizeof point);
            assert_int_equal(hd_performer_pointer(guest->performer).y, point.y);
        }
    }
}

static void a_click_lands_though_the_guest_moved_the_pointer(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, "{'action':'mouse_move','coordinate':[5,6]}");
    guest->pointer = (HdPoint){100, 100};
    guest_do(guest, "{'action':'right_click','coordinate':[5,6]}");
    assert_events(guest, "@5,6 @5,6 +right -right");
}

static void no_round_trip_parts_the_clicks(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, "{'action':'triple_click','coordinate':[9,9],'text':'ctrl'}");
    assert_string_equal(guest->log->str, "+Control_L sync @9,9 +left -left +left -left +left -left "
                                         "focus focus -Control_L focus ");
    assert_int_equal(guest->paused_ms, 10);
}

static void a_drag_moves_while_the_button_is_down(void **state) {
    static const char *const drags[] = {
        "{'action':'left_click_drag','start_coordinate':[10,10],'coordinate':[130,250]}",
        "{'action':'mouse_move','coordinate':[10,10]}, {'action':'left_click_drag',"
        "'coordinate':[130,250]}",
        "{'action':'left_mouse_down','coordinate':[10,10]}, {'action':'mouse_move',"
        "'coordinate':[130,250]}, {'action':'left_mouse_up'}",
    };
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    for (size_t i = 0; i < G_N_ELEMENTS(drags); i++) {
        guest_do(guest, drags[i]);
        assert_events(guest, "@10,10 +left @20,30 @30,50 @40,70 @50,90 @60,110 @70,130 @80,150 "
                             "@90,170 @100,190 @110,210 @120,230 @130,250 -left");
    }
}

static void a_drag_passes_through_each_point_of_its_path(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, "{'action':'left_click_drag','path':[[0,0],[60,0],[60,60]],'text':'ctrl'}");
    assert_events(guest, "+Control_L @0,0 +left @10,0 @20,0 @30,0 @40,0 @50,0 @60,0 @60,10 @60,20 "
                         "@60,30 @60,40 @60,50 @60,60 -left -Control_L");
}

static void mixed_actions_keep_their_order(void **state) {
    for (Program program = 0; program < 2; program++) {
        g_autoptr(Guest) guest = guest_new("us", program);
        for (int i = 0; i < 100; i++) {
            guest_do(guest,
                     "{'action':'left_click_drag','path':[[1,1],[90,90]],'text':'shift'},"
                     "{'action':'left_click','coordinate':[5,5]}, {'action':'type','text':'a'}");
            assert_int_equal(count_words(guest, "+left"), 2);
            assert_text(guest, "a");
        }
    }
}

static void typing_into_a_field_clears_and_enters(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    assert_true(guest_try(guest, "gemini",
                          "{'name':'type_text_at','args':{'x':500,'y':500,'text':'x'}}", NULL));
    assert_events(guest, "+Control_L +a -a -Control_L +Delete -Delete +x -x +Return -Return");
    assert_int_equal(guest->typed, 1);
}

static void only_a_click_that_would_merge_with_the_last_is_put_off(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, "{'action':'left_click','coordinate':[50,50]}, {'action':'right_click'},"
                    "{'action':'right_click','coordinate':[50,59]}");
    assert_int_equal(guest->paused_ms, 0);
    int64_t began_us = g_get_monotonic_time();
    guest_do(guest, "{'action':'left_click'}, {'action':'double_click','coordinate':[54,55]}");
    assert_true(guest->paused_ms + (g_get_monotonic_time() - began_us) / 1000 > 500);
}

static void each_notch_is_one_event(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, "{'action':'scroll','scroll_direction':'up','scroll_amount':3}");
    assert_events(guest, "+up +up +up");
    guest_do(guest, "{'action':'scroll','scroll_direction':'down','scroll_amount':1000}");
    assert_int_equal(count_words(guest, "+down"), 1000);
}

static void sideways_uses_the_guest_program_or_shift(void **state) {
    const char *scroll = "{'action':'scroll','coordinate':[9,9],'notches_x':-2,'notches_y':1}";
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, scroll);
    assert_events(guest, "@9,9 +down sideways-2");

    g_autoptr(Guest) blind = guest_new("us", WITHOUT_PROGRAM);
    guest_do(blind, scroll);
    assert_events(blind, "@9,9 +down +Shift_L +up +up -Shift_L");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pixel_is_exact_at_every_size),
        cmocka_unit_test(a_click_lands_though_the_guest_moved_the_pointer),
        cmocka_unit_test(no_round_trip_parts_the_clicks),
        cmocka_unit_test(a_drag_moves_while_the_button_is_down),
        cmocka_unit_test(a_drag_passes_through_each_point_of_its_path),
        cmocka_unit_test(mixed_actions_keep_their_order),
        cmocka_unit_test(typing_into_a_field_clears_and_enters),
        cmocka_unit_test(only_a_click_that_would_merge_with_the_last_is_put_off),
        cmocka_unit_test(each_notch_is_one_event),
        cmocka_unit_test(sideways_uses_the_guest_program_or_shift),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
