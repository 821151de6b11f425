#include "common/file.h"
#include "recording/part.h"
#include "streaming/picture.h"
#include "streaming/screen.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    STEPS = 6
};

/* A part of steps that draw, move and change the cursor, and change the screen's size. */
typedef struct {
    char *path;
    HdPartAddress address;
    HdFrame *frames[STEPS];
    int64_t ends[STEPS];
    GBytes *content;
} Sample;

static void change(HdScreen *screen, int step) {
    uint32_t noise[40 * 40];
    for (size_t i = 0; i < G_N_ELEMENTS(noise); i++) {
        noise[i] = (uint32_t)(i % 7 + step + 1) * 0x0305071fU | 0xff000000U;
    }
    HdPixels whole = {step ? 21 : 40, 35, 160, noise, sizeof noise};
    HdPixels patch = {5, 18, 160, noise, sizeof noise};
    if (step == 0 || step == 4) {
        assert_true(hd_screen_set(screen, &whole, NULL));
    } else if (step == 1 || step == 5) {
        assert_true(hd_screen_update(screen, 16, 15, &patch, NULL));
    } else if (step == 2) {
        assert_true(hd_screen_set_cursor(screen, &patch, 1, 1, NULL));
        hd_screen_move_cursor(screen, 7, 7, true);
    }
}

static int write_sample(void **state) {
    Sample *sample = *state = g_new0(Sample, 1);
    close(g_file_open_tmp("hotdesk-part-XXXXXX", &sample->path, NULL));
    sample->address = (HdPartAddress){sample->path, hd_id_new("rec"), 0, {{1, 2, 3}}};
    g_autoptr(HdPartWriter) writer = hd_part_writer_new(&sample->address);
    g_autoptr(HdScreen) screen = hd_screen_new(40, 35, 0);
    for (int i = 0; i < STEPS; i++) {
        change(screen, i);
        sample->frames[i] = hd_screen_frame(screen);
        g_autofree char *json = g_strdup_printf("{\"index\":%d,\"kind\":\"action\"}", i);
        assert_true(
            hd_part_writer_append(writer, &(HdPartEntry){i, true, json, sample->frames[i]}, NULL));
        sample->ends[i] = hd_part_writer_extent(writer).bytes;
    }
    sample->content = hd_file_read(sample->path, 1 << 20, NULL);
    return 0;
}

static int remove_sample(void **state) {
    g_autofree Sample *sample = *state;
    for (int i = 0; i < STEPS; i++) {
        hd_frame_unref(sample->frames[i]);
    }
    unlink(sample->path);
    g_free(sample->path);
    g_bytes_unref(sample->content);
    return 0;
}

static bool has_picture(const Sample *sample, HdPartReader *reader, int index, GError **error) {
    g_autoptr(HdFrame) frame = hd_part_reader_picture(reader, index, HD_BEFORE, error);
    if (frame) {
        HdPictureOptions options = {HD_PICTURE_PNG, .cursor = true};
        g_autoptr(GBytes) stored = hd_picture_encode(frame, &options, NULL);
        g_autoptr(GBytes) real = hd_picture_encode(sample->frames[index], &options, NULL);
        assert_true(g_bytes_equal(stored, real));
    }
    return frame != NULL;
}

static void pictures_come_back_exactly_in_any_order(void **state) {
    const Sample *sample = *state;
    g_autoptr(HdPartReader) reader = hd_part_reader_new(&sample->address);
    assert_true(hd_part_reader_scan(reader, sample->ends[STEPS - 1], NULL));
    for (int i = 0; i < 2 * STEPS; i++) {
        assert_true(has_picture(sample, reader, i < STEPS ? i : 2 * STEPS - 1 - i, NULL));
    }
    assert_null(hd_part_reader_picture(reader, 0, HD_AFTER, NULL));
}

static void a_cut_at_any_byte_loses_only_the_entry_that_it_tears(void **state) {
    const Sample *sample = *state;
    HdPartExtent known = {sample->ends[STEPS - 1], STEPS, STEPS};
    int whole = STEPS;
    for (int64_t size = known.bytes; size >= 0; size--) {
        whole -= whole > 0 && size < sample->ends[whole - 1];
        assert_int_equal(truncate(sample->path, size), 0);
        g_autoptr(HdPartReader) reader = hd_part_reader_new(&sample->address);
        assert_int_equal(hd_part_reader_recover(reader, known).steps, whole);
        assert_true(whole == 0 || has_picture(sample, reader, whole - 1, NULL));
    }
}

static void any_changed_byte_is_reported_and_not_taken_for_a_cut(void **state) {
    const Sample *sample = *state;
    HdPartExtent known = {sample->ends[STEPS - 1], STEPS, STEPS};
    const unsigned char *content = g_bytes_get_data(sample->content, NULL);
    hd_autofd int fd = hd_file_open(sample->path, O_WRONLY, NULL);
    for (int64_t i = 0; i < known.bytes; i++) {
        assert_true(hd_fd_write_at(fd, &(unsigned char){content[i] ^ 0x10}, 1, i, "", NULL));
        g_autoptr(HdPartReader) recovering = hd_part_reader_new(&sample->address);
        assert_int_equal(hd_part_reader_recover(recovering, known).bytes, known.bytes);
        g_autoptr(HdPartReader) reader = hd_part_reader_new(&sample->address);
        GError *error = NULL;
        assert_false(hd_part_reader_scan(reader, known.bytes, &error) &&
                     has_picture(sample, reader, STEPS - 1, &error));
        assert_error(&error, HD_ERROR_DAMAGED, sample->address.recording_id.text);
        assert_true(hd_fd_write_at(fd, &content[i], 1, i, "", NULL));
    }
}

static void a_part_opens_only_with_its_key_and_in_its_place(void **state) {
    const Sample *sample = *state;
    HdPartAddress wrong[] = {sample->address, sample->address, sample->address};
    wrong[0].key.bytes[0]++;
    wrong[1].recording_id = hd_id_new("rec");
    wrong[2].first_step++;
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(HdPartReader) reader = hd_part_reader_new(&wrong[i]);
        GError *error = NULL;
        assert_false(hd_part_reader_scan(reader, sample->ends[0], &error));
        assert_error(&error, HD_ERROR_DAMAGED, "cannot be decrypted");
    }
}

#define WITH_SAMPLE(test) cmocka_unit_test_setup_teardown(test, write_sample, remove_sample)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_SAMPLE(pictures_come_back_exactly_in_any_order),
        WITH_SAMPLE(a_cut_at_any_byte_loses_only_the_entry_that_it_tears),
        WITH_SAMPLE(any_changed_byte_is_reported_and_not_taken_for_a_cut),
        WITH_SAMPLE(a_part_opens_only_with_its_key_and_in_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
