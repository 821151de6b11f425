#include "tests/unit/input/guest.h"

#include <linux/input-event-codes.h>

#define HOLD "{'action':'key_down','text':'ctrl'}, {'action':'left_mouse_down'}"

static const char *const busy_actions[] = {
    "{'action':'left_click_drag','path':[[1,1],[50,50]],'text':'ctrl+shift'}",
    "{'action':'double_click','coordinate':[5,5],'text':'alt'}",
    "{'action':'scroll','notches_x':2,'notches_y':20,'text':'ctrl'}",
    "{'action':'hold_key','text':'shift+a','duration':9}",
    "{'action':'key','text':'ctrl+a alt+Tab','repeat':2}",
    "{'action':'type','text':'AB@','coordinate':[5,5],'clear':true}",
};

static void release(Guest *guest, const char *holder) {
    assert_true(hd_performer_release(guest->performer, &guest->sink, holder, NULL));
}

static void key(Guest *guest, uint32_t keysym, bool down) {
    assert_true(hd_performer_raw_key(guest->performer, &guest->sink, "person", keysym, down, NULL));
}

static void tap(Guest *guest, uint32_t keysym) {
    key(guest, keysym, true);
    key(guest, keysym, false);
}

static void point(Guest *guest, int x, int y, unsigned mask) {
    assert_true(hd_performer_raw_pointer(guest->performer, &guest->sink, "person", (HdPoint){x, y},
                                         mask, NULL));
}

static void what_a_holder_holds_goes_with_it(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, HOLD);
    release(guest, "another");
    assert_events(guest, "+Control_L +left");
    assert_true(hd_performer_holds(guest->performer, "agent"));
    assert_false(hd_performer_holds(guest->performer, "another"));

    guest->cancelled = true;
    release(guest, "agent");
    guest->cancelled = false;
    assert_events(guest, "-left -Control_L");
    assert_false(hd_performer_holds(guest->performer, NULL));
    guest_type(guest, "s");
    assert_text(guest, "s");
}

static void a_shared_key_stays_down_for_its_last_holder(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, HOLD);
    key(guest, XKB_KEY_Control_L, true);
    release(guest, "agent");
    assert_events(guest, "+Control_L +left -left");
    release(guest, NULL);
    assert_events(guest, "-Control_L");
}

static void an_explicit_release_works_for_anyone(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, HOLD);
    guest->holder = "another";
    guest_do(guest, "{'action':'key_up','text':'ctrl'}, {'action':'left_mouse_up'}");
    assert_true(guest_is_at_rest(guest));
    assert_false(hd_performer_holds(guest->performer, "agent"));
}

static void stop_everywhere(Guest *guest, int *countdown, HdErrorCode code) {
    for (size_t i = 0; i < G_N_ELEMENTS(busy_actions); i++) {
        int step = 0;
        do {
            g_autoptr(GError) error = NULL;
            *countdown = ++step;
            assert_true(guest_try(guest, NULL, busy_actions[i], &error) ||
                        hd_error_is(error, code));
            assert_true(guest_is_at_rest(guest));
            guest->queued = 0;
        } while (*countdown == 0);
        assert_true(step > 1);
    }
    *countdown = 0;
}

static void nothing_stays_down_wherever_an_action_is_cancelled(void **state) {
    for (Program program = 0; program < 2; program++) {
        g_autoptr(Guest) guest = guest_new("de", program);
        stop_everywhere(guest, &guest->checks_until_cancel, HD_ERROR_CANCELLED);
    }
}

static void nothing_stays_down_whichever_send_fails(void **state) {
    g_autoptr(Guest) guest = guest_new("de", WITHOUT_PROGRAM);
    stop_everywhere(guest, &guest->sends_until_failure, HD_ERROR_TIMEOUT);
}

static void keys_are_released_though_the_guest_program_is_stuck(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    GError *error = NULL;
    guest_do(guest, HOLD);
    guest->program_is_stuck = true;
    assert_false(hd_performer_release(guest->performer, &guest->sink, NULL, &error));
    assert_error(&error, HD_ERROR_GUEST_UNAVAILABLE, "stuck");
    assert_true(guest_is_at_rest(guest));
}

static void a_restored_guest_is_let_go_of(void **state) {
    g_autoptr(Guest) saved = guest_new("us", WITHOUT_PROGRAM);
    guest_do(saved, "{'action':'key','text':'Caps_Lock'}, {'action':'key_down','text':'Down'},"
                    "{'action':'mouse_move','coordinate':[7,8]}," HOLD);
    g_autofree char *exported = hd_performer_export(saved->performer);
    assert_string_equal(exported, "1 7 8 1 0 29 108");

    g_autoptr(Guest) guest = guest_new("us", WITHOUT_PROGRAM);
    guest_tap_key(guest, KEY_CAPSLOCK);
    guest_set_key(guest, KEY_DOWN, true);
    guest_set_key(guest, KEY_LEFTCTRL, true);
    guest->buttons[HD_BUTTON_LEFT] = true;
    assert_true(hd_performer_reset(guest->performer, &guest->sink, exported, NULL));
    assert_true(guest_is_at_rest(guest));
    assert_int_equal(hd_performer_pointer(guest->performer).x, 7);
    guest_type(guest, "s");
    assert_text(guest, "s");
}

static void with_no_record_every_key_is_released(void **state) {
    static const char *const records[] = {NULL, "", "2 0 0 0 0", "1 0 0 0 0 999", "1 0 x"};
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++) {
        guest_set_key(guest, KEY_PAGEDOWN, true);
        assert_true(hd_performer_reset(guest->performer, &guest->sink, records[i], NULL));
        assert_true(guest_is_at_rest(guest));
    }
}

static void a_person_gets_their_symbols_on_another_layout(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    key(guest, XKB_KEY_Shift_R, true);
    tap(guest, XKB_KEY_slash);
    tap(guest, XKB_KEY_A);
    tap(guest, XKB_KEY_Odiaeresis);
    key(guest, XKB_KEY_Shift_R, false);
    key(guest, XKB_KEY_ISO_Level3_Shift, true);
    tap(guest, XKB_KEY_at);
    key(guest, XKB_KEY_ISO_Level3_Shift, false);
    tap(guest, XKB_KEY_Caps_Lock);
    tap(guest, XKB_KEY_B);
    tap(guest, XKB_KEY_KP_1);
    tap(guest, 0xffffffff);
    tap(guest, 0x0100d800);
    tap(guest, 0);
    assert_text(guest, "/AÖ@B1");
    assert_true(guest_is_at_rest(guest));
    assert_int_equal(guest->split_keys, 0);
}

static void a_person_has_shortcuts_and_selection(void **state) {
    g_autoptr(Guest) guest = guest_new("de", WITH_PROGRAM);
    key(guest, XKB_KEY_Shift_L, true);
    tap(guest, XKB_KEY_Left);
    key(guest, XKB_KEY_Control_L, true);
    tap(guest, XKB_KEY_Z);
    release(guest, "person");
    assert_events(guest, "+Shift_L +Left -Left +Control_L +Z -Z -Control_L -Shift_L");
}

static void a_person_clicks_drags_and_scrolls(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    point(guest, 1, 2, HD_MASK_LEFT);
    point(guest, 5000, -4, HD_MASK_LEFT);
    point(guest, 3, 4, HD_MASK_WHEEL_DOWN);
    point(guest, 3, 4, HD_MASK_WHEEL_DOWN | HD_MASK_WHEEL_RIGHT);
    point(guest, 3, 4, HD_MASK_BACK);
    release(guest, "person");
    assert_events(guest, "@1,2 +left @1279,0 @3,4 +down -left @3,4 sideways+1 @3,4 +back -back");
    for (int i = 0; i < 500; i++) {
        point(guest, i, i, 0);
    }
    assert_int_equal(guest->pointer.x, 499);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_holder_holds_goes_with_it),
        cmocka_unit_test(a_shared_key_stays_down_for_its_last_holder),
        cmocka_unit_test(an_explicit_release_works_for_anyone),
        cmocka_unit_test(nothing_stays_down_wherever_an_action_is_cancelled),
        cmocka_unit_test(nothing_stays_down_whichever_send_fails),
        cmocka_unit_test(keys_are_released_though_the_guest_program_is_stuck),
        cmocka_unit_test(a_restored_guest_is_let_go_of),
        cmocka_unit_test(with_no_record_every_key_is_released),
        cmocka_unit_test(a_person_gets_their_symbols_on_another_layout),
        cmocka_unit_test(a_person_has_shortcuts_and_selection),
        cmocka_unit_test(a_person_clicks_drags_and_scrolls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
