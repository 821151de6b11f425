#include "common/file.h"
#include "snapshots/wire.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>

static const char preamble[] = "QEVM\0\0\0\3"
                               "\7\0\0\0\2pc"
                               "\1\0\0\0\2\3ram\0\0\0\0\0\0\0\4"
                               "\0\0\0\0\0\x10\0\4"
                               "\6pc.ram\0\0\0\0\0\x10\0\0"
                               "\0\0\0\0\0\0\0\x10\x7e\0\0\0\2";

/* One page of zeroes in a block of firmware. */
static const char small_blocks[] = "\0\0\0\0\0\0\x10\2\7pc.bios\0";

static HdState *state_new(void) {
    HdHardware hardware = hd_hardware_new(HD_ACCEL_TCG, 1, 1, 1);
    return hd_state_new(hd_id_new("snp"), hd_id_new("tpl"), &hardware);
}

static void set_part(HdState *state, HdPart part, const char *data, size_t size) {
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    hd_state_set_part(state, part, bytes);
}

/* A stream with page 3 full of 'a' and page 9 of zeroes. */
static int write_stream(HdState *state) {
    state->memory_section = 2;
    set_part(state, HD_PART_PREAMBLE, preamble, sizeof preamble - 1);
    set_part(state, HD_PART_SMALL_BLOCKS, small_blocks, sizeof small_blocks - 1);
    set_part(state, HD_PART_DEVICES, "\4devices", 8);
    int fd = memfd_create("stream", 0);
    char page[HD_PAGE_BYTES];
    memset(page, 'a', sizeof page);
    g_autoptr(HdWireWriter) writer = hd_wire_writer_new(fd, state, NULL);
    assert_true(hd_wire_write_page(3, page, writer, NULL));
    assert_true(hd_wire_write_page(9, NULL, writer, NULL));
    assert_true(hd_wire_writer_end_memory(writer, NULL));
    assert_true(hd_wire_writer_finish(writer, NULL));
    lseek(fd, 0, SEEK_SET);
    return fd;
}

static bool log_page(uint32_t number, const void *content, void *log, GError **error) {
    g_string_append_printf(log, "%u%c ", number,
                           content ? ((const char *)content)[HD_PAGE_BYTES - 1] : '0');
    return true;
}

static void what_is_written_reads_back_as_the_same_pages_and_parts(void **unused) {
    g_autoptr(HdState) written = state_new();
    g_autoptr(HdState) read = state_new();
    hd_autofd int fd = write_stream(written);
    g_autoptr(GString) log = g_string_new(NULL);
    assert_true(hd_wire_read(fd, log_page, log, read, NULL));
    assert_string_equal(log->str, "3a 90 ");
    assert_int_equal(read->memory_section, 2);
    for (HdPart part = 0; part < HD_PART_COUNT; part++) {
        assert_true(g_bytes_equal(written->parts[part], read->parts[part]));
    }
}

static void a_stream_cut_anywhere_in_its_memory_is_refused(void **unused) {
    g_autoptr(HdState) state = state_new();
    hd_autofd int fd = write_stream(state);
    g_autoptr(GString) log = g_string_new(NULL);
    for (off_t size = lseek(fd, 0, SEEK_END) - 9; size >= 0;
         size -= size > 200 && size < 4000 ? 97 : 1) {
        assert_int_equal(ftruncate(fd, size), 0);
        lseek(fd, 0, SEEK_SET);
        GError *error = NULL;
        assert_false(hd_wire_read(fd, log_page, log, state, &error));
        assert_error(&error, HD_ERROR_MACHINE_FAILED, "ends early");
    }
}

static void a_compressed_page_is_refused_and_not_misread(void **unused) {
    g_autoptr(HdState) state = state_new();
    hd_autofd int fd = write_stream(state);
    off_t first_records_flags = (off_t)sizeof preamble - 1 + 5 + 7;
    assert_true(hd_fd_write_at(fd, "\x40", 1, first_records_flags, "the stream", NULL));
    g_autoptr(GString) log = g_string_new(NULL);
    GError *error = NULL;
    assert_false(hd_wire_read(fd, log_page, log, state, &error));
    assert_error(&error, HD_ERROR_MACHINE_FAILED, "kind of page");
    assert_string_equal(log->str, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_reads_back_as_the_same_pages_and_parts),
        cmocka_unit_test(a_stream_cut_anywhere_in_its_memory_is_refused),
        cmocka_unit_test(a_compressed_page_is_refused_and_not_misread),
    };
    json_set_alloc_funcs(g_malloc, g_free);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
