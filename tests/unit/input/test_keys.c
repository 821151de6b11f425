#include "tests/unit/input/guest.h"

static bool try_key(Guest *guest, const char *keys, GError **error) {
    g_autofree char *action = g_strdup_printf("{'action':'key','text':'%s'}", keys);
    return guest_try(guest, NULL, action, error);
}

static void press(Guest *guest, const char *keys) {
    g_autoptr(GError) error = NULL;
    try_key(guest, keys, &error);
    assert_no_error(error);
}

static void a_chord_holds_its_modifier_in_every_dialect(void **state) {
    static const char *const forms[][2] = {
        {"anthropic", "{'action':'key','text':'ctrl+a'}"},
        {"anthropic", "{'action':'key','text':'Ctrl + A'}"},
        {"openai", "{'type':'keypress','keys':['CTRL','A']}"},
        {"gemini", "{'name':'hotkey','args':{'keys':['Control','a']}}"},
        {"gemini", "{'name':'key_combination','args':{'keys':'Control+A'}}"},
        {"osworld", "{'action_type':'HOTKEY','parameters':{'keys':['ctrl','a']}}"},
    };
    static const char *const layouts[] = {"us", "fr"};
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        g_autoptr(Guest) guest = guest_new(layouts[i], WITH_PROGRAM);
        for (size_t j = 0; j < G_N_ELEMENTS(forms); j++) {
            assert_true(guest_try(guest, forms[j][0], forms[j][1], NULL));
            assert_true(g_str_has_suffix(guest->log->str, "focus "));
            assert_events(guest, "+Control_L +a -a -Control_L");
        }
        assert_int_equal(guest->split_keys, 0);
    }
}

static void the_names_that_models_emit_all_map(void **state) {
    static const char *const names[][2] = {
        {"ENTER", "Return"},
        {"esc", "Escape"},
        {"ArrowDown", "Down"},
        {"Page_Down", "Next"},
        {"pgdn", "Next"},
        {"Page Down", "Next"},
        {"PAGEUP", "Prior"},
        {"super", "Super_L"},
        {"win", "Super_L"},
        {"cmd", "Super_L"},
        {"META", "Super_L"},
        {"KP_Enter", "KP_Enter"},
        {"F12", "F12"},
        {"f5", "F5"},
        {"Control_R", "Control_R"},
        {"altright", "Alt_R"},
        {"KeyQ", "q"},
        {"Digit7", "7"},
        {"BACKSPACE", "BackSpace"},
        {" ", "space"},
        {"\\n", "Return"},
        {"prtsc", "Print"},
        {"ContextMenu", "Menu"},
        {"-", "minus"},
        {"multiply", "KP_Multiply"},
        {"volumeup", "XF86AudioRaiseVolume"},
    };
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *expected = g_strdup_printf("+%s -%s", names[i][1], names[i][1]);
        press(guest, names[i][0]);
        assert_events(guest, expected);
    }
}

static void chords_may_have_hyphens_and_names_of_two_words(void **state) {
    static const char *const cases[][2] = {
        {"ctrl-s", "+Control_L +s -s -Control_L"},
        {"ctrl-l", "+Control_L +l -l -Control_L"},
        {"alt-left", "+Alt_L +Left -Left -Alt_L"},
        {"Ctrl-Shift-Page-Up", "+Control_L +Shift_L +Prior -Prior -Shift_L -Control_L"},
        {"ctrl-- - a", "+Control_L +minus -minus -Control_L +minus -minus +a -a"},
        {"alt-gr", "+Alt_R -Alt_R"},
        {"ctrl+Page Down", "+Control_L +Next -Next -Control_L"},
        {"Page Up Down Arrow", "+Prior -Prior +Down -Down"},
        {"left ctrl+a", "+Control_L +a -a -Control_L"},
        {"Right Ctrl + Left Shift + Home", "+Control_R +Shift_L +Home -Home -Shift_L -Control_R"},
        {"Left ctrl+a", "+Left -Left +Control_L +a -a -Control_L"},
        {"ctrl+left shift+end", "+Control_L +Left -Left -Control_L +Shift_L +End -End -Shift_L"},
        {"shift left", "+Shift_L -Shift_L +Left -Left"},
        {"f 1", "+f -f +1 -1"},
    };
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        press(guest, cases[i][0]);
        assert_events(guest, cases[i][1]);
    }
}

static void symbols_in_chords_go_through_the_layout(void **state) {
    static const char *const cases[][3] = {
        {"us", "ctrl++", "+Control_L +Shift_L +plus -plus -Shift_L -Control_L"},
        {"us", "ctrl+shift+plus", "+Control_L +Shift_L +plus -plus -Shift_L -Control_L"},
        {"de", "ctrl++", "+Control_L +plus -plus -Control_L"},
        {"de", "ctrl+z", "+Control_L +z -z -Control_L"},
        {"de", "@", "+ISO_Level3_Shift +at -at -ISO_Level3_Shift"},
        {"ru", "ctrl+c", "+Control_L +Cyrillic_es -Cyrillic_es -Control_L"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Guest) guest = guest_new(cases[i][0], WITH_PROGRAM);
        press(guest, cases[i][1]);
        assert_events(guest, cases[i][2]);
    }
}

static void a_lone_character_gives_that_character(void **state) {
    for (Program program = 0; program < 2; program++) {
        g_autoptr(Guest) guest = guest_new("de", program);
        guest_do(guest, "{'action':'key','text':'A ^ eacute','repeat':2}");
        assert_true(guest_try(guest, "openai", "{'type':'keypress','keys':['A']}", NULL));
        assert_text(guest, "A^éA^éa");
    }
}

static void the_keypad_gives_what_was_named_whatever_num_lock_is(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    press(guest, "KP_7 num0");
    assert_text(guest, "70");
    assert_false(guest_locked(guest, XKB_LED_NAME_NUM));
    press(guest, "Num_Lock KP_End");
    assert_non_null(strstr(guest->log->str, "+KP_End"));
    assert_true(guest_locked(guest, XKB_LED_NAME_NUM));
}

static void a_bad_name_sends_nothing(void **state) {
    static const char *const cases[][2] = {
        {"ctrl+Bogus", "actions[0] (key): unknown key \"Bogus\"; the nearest is \""},
        {"a Entre", "the nearest is \"Enter\""},
        {"crtl+a", "the nearest is \"ctrl\""},
        {"ctrl-Bogus", "unknown key \"Bogus\""},
        {"ctrl+", "name is missing"},
        {"  ", "name is missing"},
        {"F24", "has no key \"F24\""},
        {"ctrl+請", "has no key \"請\""},
    };
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    GError *error = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_false(try_key(guest, cases[i][0], &error));
        assert_error(&error, HD_ERROR_UNKNOWN_KEY, cases[i][1]);
    }
    assert_false(try_key(guest, "a+b+c+d+e+f+g+h+i", &error));
    assert_error(&error, HD_ERROR_INVALID_REQUEST, "at most 8");
    assert_events(guest, "");
}

static void repeats_all_arrive(void **state) {
    for (Program program = 0; program < 2; program++) {
        g_autoptr(Guest) guest = guest_new("us", program);
        guest_do(guest, "{'action':'key','text':'X','repeat':1000}");
        g_autofree char *expected = g_strnfill(1000, 'X');
        assert_text(guest, expected);
        assert_int_equal(guest->split_keys, 0);
    }
}

static void a_key_is_held_for_its_duration(void **state) {
    g_autoptr(Guest) guest = guest_new("us", WITH_PROGRAM);
    guest_do(guest, "{'action':'hold_key','text':'shift+Down','duration':1.5}");
    assert_events(guest, "+Shift_L +Down -Down -Shift_L");
    assert_int_equal(guest->paused_ms, 1500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chord_holds_its_modifier_in_every_dialect),
        cmocka_unit_test(the_names_that_models_emit_all_map),
        cmocka_unit_test(chords_may_have_hyphens_and_names_of_two_words),
        cmocka_unit_test(symbols_in_chords_go_through_the_layout),
        cmocka_unit_test(a_lone_character_gives_that_character),
        cmocka_unit_test(the_keypad_gives_what_was_named_whatever_num_lock_is),
        cmocka_unit_test(a_bad_name_sends_nothing),
        cmocka_unit_test(repeats_all_arrive),
        cmocka_unit_test(a_key_is_held_for_its_duration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
