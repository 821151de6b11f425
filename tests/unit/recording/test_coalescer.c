#include "recording/coalescer.h"
#include "tests/unit/unit.h"

#include <xkbcommon/xkbcommon.h>

// clang-format off
#define DOWN(symbol) {(symbol), true}
#define UP(symbol) {(symbol), false}
#define TAP(symbol) DOWN(symbol), UP(symbol)
#define AT(x, y, buttons) {.point = {(x), (y)}, .mask = (buttons)}
#define CLICK(x, y, buttons) AT(x, y, buttons), AT(x, y, 0)
// clang-format on

static json_t *fold_all(const HdRawEvent *events, size_t count, int64_t apart_ms) {
    HdCoalescer coalescer = {0};
    json_t *actions = json_array();
    size_t begun = 0;
    for (size_t i = 0; i < count; i++) {
        json_t *finished;
        begun += hd_coalescer_feed(&coalescer, &events[i], (int64_t)i * apart_ms, &finished);
        json_array_append_new(actions, finished);
    }
    json_array_append_new(actions, hd_coalescer_finish(&coalescer));
    assert_int_equal(begun, json_array_size(actions));
    return actions;
}

/* `expected` has single quotes for double ones. */
static void check(const HdRawEvent *events, size_t count, int64_t apart_ms, const char *expected) {
    g_autoptr(json_t) actions = fold_all(events, count, apart_ms);
    g_autofree char *text = g_strdelimit(hd_json_dump(actions), "\"", '\'');
    assert_string_equal(text, expected);
}

#define CHECK(apart_ms, expected, ...)                                                             \
    check((HdRawEvent[]){__VA_ARGS__}, G_N_ELEMENTS(((HdRawEvent[]){__VA_ARGS__})), apart_ms,      \
          expected)

static void characters_become_text_up_to_a_return(void **state) {
    CHECK(10, "[{'action':'type','text':'Aü\\n'},{'action':'key','text':'Return'}]",
          DOWN(XKB_KEY_Shift_L), TAP('A'), UP(XKB_KEY_Shift_L), AT(5, 5, 0),
          TAP(XKB_KEY_udiaeresis), TAP(XKB_KEY_Return), TAP(XKB_KEY_Return));
}

static void other_keys_become_chords_that_repeat(void **state) {
    CHECK(10,
          "[{'action':'key','text':'ctrl+s'},{'action':'key','text':'BackSpace','repeat':2},"
          "{'action':'type','text':'s'}]",
          DOWN(XKB_KEY_Control_R), TAP('s'), UP(XKB_KEY_Control_R), TAP(XKB_KEY_BackSpace),
          TAP(XKB_KEY_BackSpace), TAP('s'));
}

static void long_text_is_split_and_none_is_lost(void **state) {
    HdRawEvent events[HD_COALESCER_MAX_TEXT_BYTES];
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        events[i] = (HdRawEvent)DOWN(XKB_KEY_EuroSign);
    }
    g_autoptr(json_t) actions = fold_all(events, G_N_ELEMENTS(events), 1);
    size_t i, bytes = 0;
    json_t *action;
    json_array_foreach (actions, i, action) {
        bytes += json_string_length(json_object_get(action, "text"));
    }
    assert_int_equal(json_array_size(actions), 3);
    assert_int_equal(bytes, G_N_ELEMENTS(events) * strlen("€"));
}

static void only_quick_clicks_join(void **state) {
    CHECK(10, "[{'action':'double_click','coordinate':[9,9]}]", CLICK(9, 9, 1), CLICK(10, 9, 1));
    CHECK(
        300,
        "[{'action':'right_click','coordinate':[9,9]},{'action':'right_click','coordinate':[9,9]}]",
        CLICK(9, 9, 4), CLICK(9, 9, 4));
}

static void a_press_that_moves_is_a_drag(void **state) {
    CHECK(10, "[{'action':'left_click_drag','start_coordinate':[1,1],'coordinate':[90,40]}]",
          AT(1, 1, 1), AT(50, 20, 1), AT(90, 40, 0));
    CHECK(10, "[{'action':'left_mouse_down','coordinate':[1,1]}]", AT(1, 1, 1), AT(50, 20, 1));
}

static void notches_add_up_in_one_direction(void **state) {
    CHECK(10,
          "[{'action':'scroll','coordinate':[3,3],'scroll_direction':'down','scroll_amount':2},"
          "{'action':'scroll','coordinate':[3,3],'scroll_direction':'up','scroll_amount':1}]",
          CLICK(3, 3, 16), CLICK(3, 3, 16), CLICK(3, 3, 8));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(characters_become_text_up_to_a_return),
        cmocka_unit_test(other_keys_become_chords_that_repeat),
        cmocka_unit_test(long_text_is_split_and_none_is_lost),
        cmocka_unit_test(only_quick_clicks_join),
        cmocka_unit_test(a_press_that_moves_is_a_drag),
        cmocka_unit_test(notches_add_up_in_one_direction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
