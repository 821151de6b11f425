#include "tests/unit/streaming/canvas.h"

#define BAR ((HdRect){100, 50, 1, 16})
#define CELL ((HdRect){100, 50, 8, 16})
#define UNDERSCORE ((HdRect){100, 64, 8, 2})

/* Draws CELL with the outline of a 0, and for an 8 a bar across it. */
static void draw_digit(HdScreen *screen, int digit, bool inverted) {
    g_autoptr(Image) cell = image_new(8, 16, 0);
    for (int y = 0; y < 16; y++) {
        for (int x = 0; x < 8; x++) {
            bool inside = x >= 1 && x <= 6 && y >= 2 && y <= 13;
            bool stroke = x == 1 || x == 6 || y == 2 || y == 13 || (digit == 8 && y == x + 4);
            cell->pixels[y * 8 + x] = (inside && stroke) != inverted ? BLACK : WHITE;
        }
    }
    HdPixels pixels = image_pixels(cell);
    assert_true(hd_screen_update(screen, CELL.x, CELL.y, &pixels, NULL));
}

typedef struct {
    HdScreen *screen;
    HdFrame *frame;
    int64_t change_us;
} Mark;

static Mark mark(HdScreen *screen) {
    g_usleep(2);
    return (Mark){screen, hd_screen_frame(screen), hd_screen_last_change_us(screen, NULL)};
}

/* Both ways of asking must agree. Uses up the mark. */
static bool changed_since(Mark since) {
    g_autoptr(HdFrame) earlier = since.frame;
    g_autoptr(HdFrame) now = hd_screen_frame(since.screen);
    bool differs = hd_frame_differs(earlier, now, NULL);
    assert_int_equal(differs, hd_screen_last_change_us(since.screen, NULL) != since.change_us);
    return differs;
}

static bool fill_counts(HdScreen *screen, HdRect box, uint32_t colour) {
    Mark before = mark(screen);
    screen_fill(screen, box, colour);
    return changed_since(before);
}

static void a_bar_or_block_counts_only_when_it_first_appears(void **state) {
    const HdRect carets[] = {BAR, CELL};
    for (size_t i = 0; i < G_N_ELEMENTS(carets); i++) {
        g_autoptr(HdScreen) screen = screen_new_white(320, 200);
        assert_true(fill_counts(screen, carets[i], BLACK));
        for (int blink = 0; blink < 600; blink++) {
            assert_false(fill_counts(screen, carets[i], blink % 2 ? BLACK : WHITE));
        }
    }
}

static void a_caret_that_came_with_its_window_never_counts(void **state) {
    g_autoptr(HdScreen) screen = hd_screen_new(320, 200, 0);
    g_autoptr(Image) window = image_new(320, 200, WHITE);
    g_autoptr(Image) caret = image_new(BAR.width, BAR.height, BLACK);
    image_paste(window, caret, BAR.x, BAR.y);
    HdPixels pixels = image_pixels(window);
    assert_true(hd_screen_set(screen, &pixels, NULL));
    assert_false(fill_counts(screen, BAR, WHITE));
    assert_false(fill_counts(screen, BAR, BLACK));
}

static void a_caret_at_a_tinted_margin_is_known_at_its_first_blink(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(320, 200);
    screen_fill(screen, (HdRect){0, 0, BAR.x, 200}, 0xfbfafa);
    screen_fill(screen, (HdRect){BAR.x, BAR.y, 40, BAR.height}, BLACK);
    screen_fill(screen, (HdRect){BAR.x + 1, BAR.y, 39, BAR.height}, WHITE);
    assert_false(fill_counts(screen, BAR, WHITE));
}

static void an_underscore_is_a_caret_once_it_toggles(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(320, 200);
    assert_true(fill_counts(screen, UNDERSCORE, BLACK));
    assert_false(fill_counts(screen, UNDERSCORE, WHITE));
    assert_false(fill_counts(screen, UNDERSCORE, BLACK));
}

static void a_digit_counts_even_when_it_changes_back(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(320, 200);
    for (int i = 0; i < 4; i++) {
        Mark before = mark(screen);
        draw_digit(screen, i % 2 ? 8 : 0, false);
        assert_true(changed_since(before));
    }
}

static void a_block_over_a_digit_hides_no_change_to_it(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(320, 200);
    draw_digit(screen, 0, true);
    Mark before = mark(screen);
    draw_digit(screen, 0, false);
    assert_false(changed_since(before));

    before = mark(screen);
    draw_digit(screen, 8, false);
    draw_digit(screen, 8, true);
    draw_digit(screen, 8, false);
    assert_true(changed_since(before));
}

/* Draws `box` in `paper`, with a stroke of `ink` at `stroke` within it, in one update. */
static bool stroke_counts(HdScreen *screen, HdRect box, uint32_t paper, HdRect stroke,
                          uint32_t ink) {
    g_autoptr(Image) cell = image_new(box.width, box.height, paper);
    g_autoptr(Image) glyph = image_new(stroke.width, stroke.height, ink);
    image_paste(cell, glyph, stroke.x, stroke.y);
    HdPixels pixels = image_pixels(cell);
    Mark before = mark(screen);
    assert_true(hd_screen_update(screen, box.x, box.y, &pixels, NULL));
    return changed_since(before);
}

static void a_glyph_that_takes_a_blocks_place_counts_and_so_does_its_erasure(void **state) {
    const HdRect strokes[] = {{3, 2, 1, 12}, {3, 13, 1, 1}, {1, 8, 6, 1}};
    const uint32_t inks[] = {BLACK, RED};
    for (size_t i = 0; i < G_N_ELEMENTS(strokes) * G_N_ELEMENTS(inks); i++) {
        g_autoptr(HdScreen) screen = screen_new_white(320, 200);
        /* The block is what remains of a larger change, so what it covers is unknown. */
        screen_fill(screen, (HdRect){CELL.x, CELL.y, 2 * CELL.width, CELL.height}, BLACK);
        screen_fill(screen, (HdRect){CELL.x + CELL.width, CELL.y, CELL.width, CELL.height}, WHITE);
        assert_true(stroke_counts(screen, CELL, WHITE, strokes[i / 2], inks[i % 2]));
        assert_true(fill_counts(screen, CELL, BLACK));
        assert_false(fill_counts(screen, CELL, WHITE));
    }
}

static void a_glyph_that_is_overwritten_or_erased_under_a_block_counts(void **state) {
    const HdRect dash = {1, 8, 6, 1};
    g_autoptr(HdScreen) screen = screen_new_white(320, 200);
    assert_true(stroke_counts(screen, CELL, BLACK, dash, WHITE));
    assert_false(stroke_counts(screen, CELL, WHITE, dash, BLACK));
    assert_false(stroke_counts(screen, CELL, BLACK, dash, WHITE));
    assert_true(stroke_counts(screen, CELL, WHITE, (HdRect){3, 2, 1, 12}, BLACK));
    assert_true(stroke_counts(screen, CELL, BLACK, dash, WHITE));
    assert_true(fill_counts(screen, CELL, WHITE));
}

static void a_block_that_hides_its_glyph_is_a_caret_once_it_toggles(void **state) {
    const HdRect dash = {1, 8, 6, 1};
    g_autoptr(HdScreen) screen = screen_new_white(320, 200);
    assert_true(stroke_counts(screen, CELL, WHITE, dash, BLACK));
    assert_true(fill_counts(screen, CELL, BLACK));
    for (int blink = 0; blink < 3; blink++) {
        assert_false(stroke_counts(screen, CELL, WHITE, dash, BLACK));
        assert_false(fill_counts(screen, CELL, BLACK));
    }
}

static void a_dot_that_takes_a_bars_place_counts(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(320, 200);
    assert_true(fill_counts(screen, BAR, BLACK));
    assert_true(stroke_counts(screen, BAR, WHITE, (HdRect){0, 12, 1, 2}, BLACK));
}

static void other_solid_shapes_count(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(320, 200);
    for (int i = 0; i < 4; i++) {
        assert_true(fill_counts(screen, (HdRect){10, 10, 12, 12}, i % 2 ? WHITE : BLACK));
        assert_true(fill_counts(screen, (HdRect){10 + 2 * i, 100, 2, 16}, RED));
        assert_true(fill_counts(screen, CELL, 0x10U << (4 * i)));
    }
}

static void a_region_sees_only_its_own_changes(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(320, 200);
    const HdRect left = {0, 0, 160, 200};
    const HdRect right = {160, 0, 160, 200};
    Mark before = mark(screen);
    screen_fill(screen, (HdRect){160, 20, 30, 30}, RED);
    g_autoptr(HdFrame) now = hd_screen_frame(screen);
    assert_false(hd_frame_differs(before.frame, now, &left));
    assert_true(hd_frame_differs(before.frame, now, &right));
    assert_int_equal(hd_screen_last_change_us(screen, &left), before.change_us);
    assert_true(hd_screen_last_change_us(screen, &right) > before.change_us);
    assert_true(changed_since(before));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bar_or_block_counts_only_when_it_first_appears),
        cmocka_unit_test(a_caret_that_came_with_its_window_never_counts),
        cmocka_unit_test(a_caret_at_a_tinted_margin_is_known_at_its_first_blink),
        cmocka_unit_test(an_underscore_is_a_caret_once_it_toggles),
        cmocka_unit_test(a_digit_counts_even_when_it_changes_back),
        cmocka_unit_test(a_block_over_a_digit_hides_no_change_to_it),
        cmocka_unit_test(a_glyph_that_takes_a_blocks_place_counts_and_so_does_its_erasure),
        cmocka_unit_test(a_glyph_that_is_overwritten_or_erased_under_a_block_counts),
        cmocka_unit_test(a_block_that_hides_its_glyph_is_a_caret_once_it_toggles),
        cmocka_unit_test(a_dot_that_takes_a_bars_place_counts),
        cmocka_unit_test(other_solid_shapes_count),
        cmocka_unit_test(a_region_sees_only_its_own_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
