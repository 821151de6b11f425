#include "ocr/lines.h"
#include "tests/unit/streaming/canvas.h"

/* Stems of 2 by 10 pixels stand for letters. */
static HdRect draw_word(HdScreen *screen, int x, int y, uint32_t colour) {
    for (int i = 0; i < 6; i++) {
        screen_fill(screen, (HdRect){x + 5 * i, y, 2, 10}, colour);
    }
    return (HdRect){x, y, 27, 10};
}

static void assert_lines(HdScreen *screen, const HdRect *expected, guint count) {
    g_autoptr(HdFrame) frame = hd_screen_frame(screen);
    g_autoptr(GArray) lines = hd_ocr_find_lines(frame, (HdRect){4, 4, 190, 90});
    assert_int_equal(lines->len, count);
    for (guint i = 0; i < count; i++) {
        bool is_found = false;
        for (guint j = 0; j < count; j++) {
            is_found |= hd_rect_equal(g_array_index(lines, HdRect, j), expected[i]);
        }
        assert_true(is_found);
    }
}

static void a_field_and_its_caret_are_no_part_of_its_text(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(200, 100);
    screen_fill(screen, (HdRect){10, 10, 120, 22}, BLACK);
    screen_fill(screen, (HdRect){11, 11, 118, 20}, WHITE);
    HdRect word = draw_word(screen, 13, 16, BLACK);
    screen_fill(screen, (HdRect){42, 13, 1, 16}, BLACK);
    assert_lines(screen, &word, 1);
}

static void lines_that_touch_are_parted(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(200, 100);
    draw_word(screen, 20, 20, BLACK);
    screen_fill(screen, (HdRect){21, 30, 2, 1}, BLACK);
    draw_word(screen, 22, 31, BLACK);
    assert_lines(screen, (HdRect[]){{20, 20, 29, 10}, {20, 30, 29, 11}}, 2);
}

static void light_text_gives_the_same_ink_as_dark(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(200, 100);
    screen_fill(screen, (HdRect){0, 50, 200, 50}, 0x000080);
    HdRect words[] = {draw_word(screen, 20, 20, RED), draw_word(screen, 20, 70, WHITE)};
    assert_lines(screen, words, 2);
    g_autoptr(HdFrame) frame = hd_screen_frame(screen);
    g_autoptr(GBytes) dark = hd_ocr_line_ink(frame, words[0]);
    g_autoptr(GBytes) light = hd_ocr_line_ink(frame, words[1]);
    assert_true(g_bytes_equal(dark, light));
    assert_memory_equal(g_bytes_get_data(dark, NULL), "\0\0\xff\xff\xff\0", 6);
}

static void noise_gives_only_boxes_on_the_screen(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(200, 200);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 1500; i++) {
        HdRect spot = {g_rand_int_range(random, 0, 198), g_rand_int_range(random, 0, 194), 3, 7};
        screen_fill(screen, spot, g_rand_int(random) & WHITE);
        g_autoptr(HdFrame) frame = hd_screen_frame(screen);
        HdRect whole = {0, 0, 200, 200};
        g_autoptr(GArray) lines = i % 50 ? NULL : hd_ocr_find_lines(frame, whole);
        for (guint j = 0; lines && j < lines->len; j++) {
            HdRect line = g_array_index(lines, HdRect, j);
            assert_true(hd_rect_contains(whole, line) && !hd_rect_is_empty(line));
            g_bytes_unref(hd_ocr_line_ink(frame, line));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_and_its_caret_are_no_part_of_its_text),
        cmocka_unit_test(lines_that_touch_are_parted),
        cmocka_unit_test(light_text_gives_the_same_ink_as_dark),
        cmocka_unit_test(noise_gives_only_boxes_on_the_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
