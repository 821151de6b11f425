#include "common/file.h"
#include "snapshots/checksum.h"
#include "snapshots/delta.h"
#include "snapshots/files.h"
#include "snapshots/pack.h"
#include "tests/unit/unit.h"

enum {
    PAGES = 256, /* 1 MiB */
    IN_TEMPLATE = 7,
};

/* A page's content is one number; 0 is a page of zeroes. */
typedef struct {
    char *directory;
    uint64_t template_checksums[PAGES];
    uint32_t memory[PAGES];
} Model;

static const void *content_of(uint32_t value, uint32_t page[HD_PAGE_BYTES / 4]) {
    for (size_t i = 0; i < HD_PAGE_BYTES / 4; i++) {
        page[i] = value;
    }
    return page;
}

static int set_up(void **state) {
    Model *model = g_new0(Model, 1);
    model->directory = g_dir_make_tmp("delta-XXXXXX", NULL);
    uint32_t page[HD_PAGE_BYTES / 4];
    for (size_t i = 0; i < PAGES; i++) {
        model->memory[i] = IN_TEMPLATE;
        model->template_checksums[i] = hd_checksum_page(content_of(IN_TEMPLATE, page));
    }
    *state = model;
    return 0;
}

static int tear_down(void **state) {
    Model *model = *state;
    hd_file_remove(model->directory, NULL);
    g_free(model->directory);
    g_free(model);
    return 0;
}

static HdDelta *begin(Model *model, const HdState *parent) {
    return hd_delta_new(model->directory, model->template_checksums, PAGES, parent, NULL);
}

static void write_page(Model *model, HdDelta *delta, uint32_t number, uint32_t value) {
    uint32_t page[HD_PAGE_BYTES / 4];
    model->memory[number] = value;
    assert_true(hd_delta_add(number, content_of(value, page), delta, NULL));
}

/* Goes through the state's file, and holds every page against the model. */
static HdState *finish(Model *model, HdDelta *delta, int64_t *stored_pages) {
    HdHardware hardware = hd_hardware_new(HD_ACCEL_TCG, 1, 1, 1);
    g_autoptr(HdState) built = hd_state_new(hd_id_new("snp"), hd_id_new("tpl"), &hardware);
    g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);
    for (HdPart part = 0; part < HD_PART_COUNT; part++) {
        hd_state_set_part(built, part, nothing);
    }
    assert_true(hd_delta_finish(delta, built, stored_pages, NULL));
    hd_delta_free(delta);
    *stored_pages /= HD_PAGE_BYTES;
    size_t pages_offset;
    assert_true(hd_files_begin_state(model->directory, built, &pages_offset, NULL));
    for (int i = 0; i < HD_STATE_MAX_LAYERS; i++) {
        g_array_append_vals(built->layers, &(HdLayer){hd_id_new("lyr"), G_MAXUINT64}, 1);
    }
    assert_true(hd_files_finish_state(model->directory, built, pages_offset, NULL));
    HdState *state = hd_files_read_state(model->directory, built->id.text, NULL);
    g_autoptr(HdPackReader) reader = hd_pack_reader_new(model->directory, state);
    for (uint32_t number = 0; number < PAGES; number++) {
        const HdPage *page = hd_state_find_page(state, number);
        const uint32_t *content =
            page && page->checksum ? hd_pack_reader_get(reader, page, NULL) : NULL;
        assert_int_equal(content ? *content : page ? 0 : IN_TEMPLATE, model->memory[number]);
        assert_true(!page == (model->memory[number] == IN_TEMPLATE));
    }
    return state;
}

static void only_pages_that_differ_from_the_parent_are_stored(void **state) {
    Model *model = *state;
    int64_t stored = 0;
    HdDelta *delta = begin(model, NULL);
    write_page(model, delta, 1, IN_TEMPLATE);
    write_page(model, delta, 2, 0);
    write_page(model, delta, 3, 100);
    write_page(model, delta, 4, 101);
    g_autoptr(HdState) parent = finish(model, delta, &stored);
    assert_int_equal(stored, 2);

    delta = begin(model, parent);
    write_page(model, delta, 3, 100);
    write_page(model, delta, 4, IN_TEMPLATE);
    write_page(model, delta, 5, 102);
    g_autoptr(HdState) child = finish(model, delta, &stored);
    assert_int_equal(stored, 1);
}

static void a_page_that_comes_twice_takes_one_slot_and_the_later_content(void **state) {
    Model *model = *state;
    HdDelta *delta = begin(model, NULL);
    for (uint32_t round = 1; round <= 3; round++) {
        for (uint32_t number = 0; number < 100; number++) {
            write_page(model, delta, number,
                       round == 2 && number % 2 ? IN_TEMPLATE : 1000 * round + number);
        }
    }
    write_page(model, delta, 0, IN_TEMPLATE);
    int64_t stored = 0;
    g_autoptr(HdState) built = finish(model, delta, &stored);
    assert_int_equal(stored, 100);
}

static void any_long_line_of_states_is_right_and_has_few_packs(void **state) {
    Model *model = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(HdState) parent = NULL;
    guint most_packs = 0;
    for (int generation = 0; generation < 200; generation++) {
        HdDelta *delta = begin(model, parent);
        for (int writes = g_rand_int_range(random, 0, 12); writes > 0; writes--) {
            write_page(model, delta, (uint32_t)g_rand_int_range(random, 0, PAGES),
                       (uint32_t)g_rand_int_range(random, 0, 20));
        }
        int64_t stored = 0;
        HdState *child = finish(model, delta, &stored);
        g_clear_pointer(&parent, hd_state_free);
        parent = child;
        most_packs = MAX(most_packs, child->packs->len);
    }
    assert_int_equal(most_packs, HD_DELTA_MAX_PACKS);
}

static GBytes *encode(const HdState *state) {
    g_autoptr(GPtrArray) pieces = hd_state_encode(state, 0);
    GByteArray *file = g_byte_array_new();
    for (guint i = 0; i < pieces->len; i++) {
        g_byte_array_append(file, g_bytes_get_data(pieces->pdata[i], NULL),
                            (guint)g_bytes_get_size(pieces->pdata[i]));
    }
    return g_byte_array_free_to_bytes(file);
}

static void a_change_to_any_byte_of_a_state_is_found(void **state) {
    Model *model = *state;
    HdDelta *delta = begin(model, NULL);
    write_page(model, delta, 3, 100);
    int64_t stored = 0;
    g_autoptr(HdState) built = finish(model, delta, &stored);
    size_t size = 0;
    g_autofree char *file = g_bytes_unref_to_data(encode(built), &size);
    for (size_t i = 0; i < size; i++) {
        file[i] ^= 1;
        g_autoptr(GBytes) flipped = g_bytes_new(file, size);
        file[i] ^= 1;
        g_autoptr(GBytes) cut = g_bytes_new(file, i);
        GError *error = NULL;
        assert_null(hd_state_decode(flipped, &error));
        assert_error(&error, HD_ERROR_DAMAGED, "damaged");
        assert_null(hd_state_decode(cut, &error));
        assert_error(&error, HD_ERROR_DAMAGED, "damaged");
    }
}

static void a_state_cannot_name_paths_options_or_pages_of_its_choice(void **state) {
    Model *model = *state;
    for (int fault = 0; fault < 3; fault++) {
        HdDelta *delta = begin(model, NULL);
        write_page(model, delta, 3, 100);
        int64_t stored = 0;
        g_autoptr(HdState) built = finish(model, delta, &stored);
        if (fault == 0) {
            g_array_index(built->packs, HdId, 0) = hd_id_from("../../master.key");
        } else if (fault == 1) {
            g_strlcpy(built->hardware.machine_type, "pc,firmware=x",
                      sizeof built->hardware.machine_type);
        } else {
            g_array_index(built->pages, HdPage, 0).number = PAGES;
        }
        g_autoptr(GBytes) bytes = encode(built);
        GError *error = NULL;
        assert_null(hd_state_decode(bytes, &error));
        assert_error(&error, HD_ERROR_DAMAGED, "damaged");
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_pages_that_differ_from_the_parent_are_stored),
        TEST(a_page_that_comes_twice_takes_one_slot_and_the_later_content),
        TEST(any_long_line_of_states_is_right_and_has_few_packs),
        TEST(a_change_to_any_byte_of_a_state_is_found),
        TEST(a_state_cannot_name_paths_options_or_pages_of_its_choice),
    };
    json_set_alloc_funcs(g_malloc, g_free);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
