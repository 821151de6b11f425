/* QEMU's migration stream. What is read must be fit to be written again. */
#include "snapshots/wire.h"
#include "tests/fuzz/support.h"

#include <sys/mman.h>

enum {
    MEMORY_MIB = 1
};

/* Its number is the visitor's to check, as hd_delta_add does. */
static bool check_page(uint32_t number, const void *content, void *data, GError **error) {
    g_free(g_memdup2(content, HD_PAGE_BYTES));
    return true;
}

static void replace_a_block(GBytes *small_blocks) {
    GError *error = NULL;
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(pages, g_strnfill(HD_PAGE_BYTES, 'x'));
    g_ptr_array_add(pages, NULL);
    g_autoptr(GHashTable) contents = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(contents, "v", pages);
    g_autoptr(GBytes) replaced = hd_wire_replace_blocks(small_blocks, contents, &error);
    check_outcome(replaced != NULL, &error);
}

void fuzz(GBytes *input) {
    replace_a_block(input);
    GError *error = NULL;
    HdHardware hardware = hd_hardware_new(HD_ACCEL_TCG, MEMORY_MIB, 1, 1);
    g_autoptr(HdState) state = hd_state_new(hd_id_from("snp"), hd_id_from("tpl"), &hardware);
    hd_autofd int stream = open_bytes(input);
    if (check_outcome(hd_wire_read(stream, check_page, NULL, state, &error), &error)) {
        hd_autofd int copy = memfd_create("copy", MFD_CLOEXEC);
        g_autoptr(HdWireWriter) writer = hd_wire_writer_new(copy, state, NULL);
        g_assert(writer && hd_wire_write_page(0, NULL, writer, NULL) &&
                 hd_wire_writer_end_memory(writer, NULL) && hd_wire_writer_finish(writer, NULL));
    }
}
