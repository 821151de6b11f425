#include "common/file.h"
#include "desktop/tracking/preload/preload.h"
#include "desktop/tracking/userfault.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>

enum {
    MEMORY_MIB = 4096,
    STRIDE_PAGES = 64 * 1024 * 1024 / HD_PAGE_BYTES,
    PAGES = MEMORY_MIB * (1024 * 1024 / HD_PAGE_BYTES),
    LONGEST_DELAY_US = 10000,
};

#define MEMORY_BYTES ((size_t)MEMORY_MIB << 20)

typedef struct {
    char *start;
    gulong delay_us;
} Guest;

static void *write_untouched_memory(void *data) {
    const Guest *guest = data;
    g_usleep(guest->delay_us);
    for (size_t page = 0; page < PAGES; page += STRIDE_PAGES) {
        guest->start[page * HD_PAGE_BYTES] = 1;
    }
    return NULL;
}

static HdMemory *map_memory(void) {
    hd_autofd int own = hd_preload_make_userfault();
    if (!hd_userfault_is_offered()) {
        skip();
    }
    assert_int_equal(dup2(own, HD_PRELOAD_USERFAULT_FD), HD_PRELOAD_USERFAULT_FD);
    hd_autofd int file = hd_memory_file_new(MEMORY_MIB, NULL);
    void *start =
        mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file, 0);
    HdMemory *memory = hd_memory_open(getpid(), MEMORY_MIB, (uintptr_t)start, NULL);
    assert_true(memory && hd_userfault_reset(memory));
    return memory;
}

static void unmap_memory(HdMemory *memory) {
    munmap((void *)memory->address, MEMORY_BYTES);
    hd_memory_free(memory);
}

static void a_write_while_tracking_starts_is_not_missed(void **state) {
    for (gulong delay_us = 0; delay_us < LONGEST_DELAY_US; delay_us += LONGEST_DELAY_US / 40) {
        HdMemory *memory = map_memory();
        Guest guest = {(char *)memory->address, delay_us};
        GThread *thread = g_thread_new("guest", write_untouched_memory, &guest);
        assert_true(hd_userfault_mark_private(memory, NULL));
        assert_true(hd_userfault_protect_unwritten(memory, NULL));
        g_thread_join(thread);
        assert_true(hd_userfault_mark(memory, NULL));
        for (size_t page = 0; page < PAGES; page += STRIDE_PAGES) {
            assert_true(memory->marks[page]);
        }
        unmap_memory(memory);
    }
}

static bool list_page(uint32_t page, const void *content, void *list, GError **error) {
    g_string_append_printf(list, " %u", page);
    return true;
}

static void assert_marks(HdMemory *memory, bool (*mark)(HdMemory *, GError **), const char *pages) {
    g_autoptr(GString) list = g_string_new("");
    assert_true(mark(memory, NULL) && hd_memory_visit_marked(memory, list_page, list, NULL));
    assert_string_equal(list->str, pages);
}

static void each_write_is_marked_once_and_no_read_is(void **state) {
    HdMemory *memory = map_memory();
    volatile char(*pages)[HD_PAGE_BYTES] = (void *)memory->address;
    pages[1][0] = pages[2][0] + pages[3][0];
    pages[4][0] = 1;
    assert_marks(memory, hd_userfault_mark_private, " 1 4");
    pages[1][0] = pages[2][0] = pages[9000][0] = pages[5][0];
    assert_marks(memory, hd_userfault_mark_private, " 1 2 9000");
    pages[2][0] = 1;
    assert_marks(memory, hd_userfault_protect_unwritten, "");
    pages[3][0] = pages[4][0] = pages[20000][0] = pages[30000][0];
    assert_marks(memory, hd_userfault_mark, " 2 3 4 20000");
    assert_true(hd_userfault_reset(memory));
    assert_marks(memory, hd_userfault_mark_private, " 1 2 3 4 9000 20000");
    unmap_memory(memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_while_tracking_starts_is_not_missed),
        cmocka_unit_test(each_write_is_marked_once_and_no_read_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
