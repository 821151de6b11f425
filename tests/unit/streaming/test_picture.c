#include "tests/unit/streaming/canvas.h"

#include <stdlib.h>

static HdScreen *screen_showing(const Image *image) {
    HdScreen *screen = hd_screen_new(1, 1, 0);
    HdPixels pixels = image_pixels(image);
    assert_true(hd_screen_set(screen, &pixels, NULL));
    return screen;
}

static void assert_near(uint32_t colour, uint32_t expected, int tolerance) {
    for (int shift = 0; shift < 24; shift += 8) {
        if (abs((int)(colour >> shift & 255) - (int)(expected >> shift & 255)) > tolerance) {
            fail_msg("%06x is not near %06x", colour & WHITE, expected);
        }
    }
}

static void png_is_lossless_at_any_width_and_region(void **state) {
    const int widths[] = {1, 7, 1366};
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++) {
        g_autoptr(Image) noise = image_of_noise(widths[i], 70, i);
        g_autoptr(HdScreen) screen = screen_showing(noise);
        g_autoptr(Image) whole = screen_photograph(screen, (HdPictureOptions){0});
        assert_images_equal(whole, noise);
        HdRect region = {widths[i] / 2, 15, (widths[i] + 1) / 2, 55};
        g_autoptr(Image) part = screen_photograph(screen, (HdPictureOptions){.region = region});
        assert_int_equal(part->width, region.width);
        image_paste(whole, part, region.x, region.y);
        assert_images_equal(whole, noise);
    }
}

static void jpeg_keeps_the_colour_of_single_pixels(void **state) {
    g_autoptr(Image) noise = image_of_noise(1366, 70, 1);
    g_autoptr(HdScreen) screen = screen_showing(noise);
    g_autoptr(HdFrame) frame = hd_screen_frame(screen);
    g_autoptr(GBytes) best = hd_picture_encode(frame, &(HdPictureOptions){.quality = 100}, NULL);
    g_autoptr(GBytes) usual = hd_picture_encode(frame, &(HdPictureOptions){0}, NULL);
    assert_true(g_bytes_get_size(usual) < g_bytes_get_size(best));
    g_autoptr(Image) image = image_decode(best, HD_PICTURE_JPEG);
    assert_int_equal(image->width, 1366);
    for (int i = 0; i < 1366 * 70; i++) {
        assert_near(image->pixels[i], noise->pixels[i], 6);
    }
}

static void the_cursor_changes_only_its_own_pixels(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(100, 60);
    const int places[][2] = {{50, 30}, {0, 0}, {99, 59}, {-20, 30}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        screen_show_cursor(screen, places[i][0], places[i][1]);
        HdRect box = hd_rect_intersect((HdRect){places[i][0] - 2, places[i][1] - 2, 8, 8},
                                       (HdRect){0, 0, 100, 60});
        g_autoptr(Image) with = screen_photograph(screen, (HdPictureOptions){.cursor = true});
        g_autoptr(Image) expected = screen_photograph(screen, (HdPictureOptions){0});
        g_autoptr(Image) sprite = image_new(box.width, box.height, RED);
        image_paste(expected, sprite, box.x, box.y);
        assert_images_equal(with, expected);
    }
}

static void the_cursor_is_blended_into_a_region(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(100, 60);
    const uint32_t sprite[] = {0x00000000, 0x80000000};
    assert_true(hd_screen_set_cursor(screen, &(HdPixels){2, 1, 8, sprite, 8}, 0, 0, NULL));
    hd_screen_move_cursor(screen, 40, 20, true);
    HdPictureOptions options = {.region = {40, 20, 2, 1}, .cursor = true};
    g_autoptr(Image) shown = screen_photograph(screen, options);
    assert_int_equal(shown->pixels[0], WHITE);
    assert_int_equal(shown->pixels[1], 0x7f7f7f);
    hd_screen_move_cursor(screen, 40, 20, false);
    g_autoptr(Image) hidden = screen_photograph(screen, options);
    assert_int_equal(hidden->pixels[1], WHITE);
}

static void scaling_keeps_flat_colour_at_every_size(void **state) {
    const int sides[] = {1, 2, 3, 37, 64, 150, 4096};
    g_autoptr(Image) flat = image_new(150, 150, 0x336699);
    g_autoptr(HdScreen) screen = screen_showing(flat);
    for (size_t from = 0; from + 1 < G_N_ELEMENTS(sides); from++) {
        for (size_t to = 0; to < G_N_ELEMENTS(sides) * G_N_ELEMENTS(sides) - 1; to++) {
            HdPictureOptions options = {.region = {0, 0, sides[from], sides[5 - from]},
                                        .width = sides[to % G_N_ELEMENTS(sides)],
                                        .height = sides[to / G_N_ELEMENTS(sides)]};
            g_autoptr(Image) image = screen_photograph(screen, options);
            assert_int_equal(image->width, options.width);
            assert_int_equal(image->height, options.height);
            assert_near(image->pixels[0], 0x336699, 0);
            assert_near(image->pixels[image->width * image->height - 1], 0x336699, 0);
        }
    }
}

static void shrinking_loses_no_thin_line(void **state) {
    for (int x = 100; x < 116; x++) {
        g_autoptr(HdScreen) screen = screen_new_white(1366, 64);
        screen_fill(screen, (HdRect){x, 0, 1, 64}, BLACK);
        g_autoptr(Image) image =
            screen_photograph(screen, (HdPictureOptions){.width = 250, .height = 12});
        uint32_t darkest = WHITE;
        for (int i = 0; i < 250; i++) {
            darkest = MIN(darkest, image->pixels[i]);
        }
        assert_true(darkest < 0xf4f4f4);
    }
}

static void bad_options_are_refused(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(100, 60);
    g_autoptr(HdFrame) frame = hd_screen_frame(screen);
    static const struct {
        HdPictureOptions options;
        HdErrorCode code;
        const char *words;
    } cases[] = {
        {{.quality = 101}, HD_ERROR_INVALID_REQUEST, "quality"},
        {{.width = 10}, HD_ERROR_INVALID_REQUEST, "10x0"},
        {{.width = 10, .height = 4097}, HD_ERROR_INVALID_REQUEST, "1 to 4096"},
        {{.region = {5, 5, 0, 5}}, HD_ERROR_OUT_OF_BOUNDS, "empty"},
        {{.region = {5, 5, INT_MAX, 5}}, HD_ERROR_OUT_OF_BOUNDS, "100x60"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        assert_null(hd_picture_encode(frame, &cases[i].options, &error));
        assert_error(&error, cases[i].code, cases[i].words);
    }
}

typedef struct {
    HdScreen *screen;
    HdPictureCache cache;
    HdPictureOptions options;
    GBytes *last;
    bool reused;
} Camera;

static HD_WAITS void take(void *data) {
    Camera *camera = data;
    g_autoptr(HdFrame) frame = hd_screen_frame(camera->screen);
    g_autoptr(GBytes) previous = camera->last;
    camera->last = hd_picture_take(&camera->cache, frame, &camera->options, NULL);
    camera->reused = camera->last == previous;
}

static bool is_reused(Camera *camera) {
    hd_task_run(take, camera);
    assert_non_null(camera->last);
    return camera->reused;
}

static void a_picture_is_reused_until_what_it_shows_changes(void **state) {
    g_autoptr(HdScreen) screen = screen_new_white(100, 60);
    Camera camera = {screen};
    assert_false(is_reused(&camera));
    screen_show_cursor(screen, 5, 5);
    assert_true(is_reused(&camera));
    camera.options.cursor = true;
    assert_false(is_reused(&camera));
    hd_screen_move_cursor(screen, 5, 5, true);
    assert_true(is_reused(&camera));
    hd_screen_move_cursor(screen, 6, 5, true);
    assert_false(is_reused(&camera));
    screen_fill(screen, (HdRect){0, 0, 1, 1}, RED);
    assert_false(is_reused(&camera));
    g_bytes_unref(camera.last);
    hd_picture_cache_clear(&camera.cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(png_is_lossless_at_any_width_and_region),
        cmocka_unit_test(jpeg_keeps_the_colour_of_single_pixels),
        cmocka_unit_test(the_cursor_changes_only_its_own_pixels),
        cmocka_unit_test(the_cursor_is_blended_into_a_region),
        cmocka_unit_test(scaling_keeps_flat_colour_at_every_size),
        cmocka_unit_test(shrinking_loses_no_thin_line),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(a_picture_is_reused_until_what_it_shows_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
