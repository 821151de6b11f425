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

static int count_missed_pages(gulong delay_us) {
    size_t size = (size_t)MEMORY_MIB << 20;
    hd_autofd int file = hd_memory_file_new(MEMORY_MIB, NULL);
    Guest guest = {mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, file, 0),
                   delay_us};
    g_autoptr(HdMemory) memory = hd_memory_open(getpid(), MEMORY_MIB, 0, NULL);
    assert_true(memory && hd_userfault_reset(memory));
    GThread *thread = g_thread_new("guest", write_untouched_memory, &guest);
    assert_true(hd_userfault_protect_unwritten(memory, NULL));
    g_thread_join(thread);
    assert_true(hd_userfault_mark(memory, NULL));
    int missed = 0;
    for (size_t page = 0; page < PAGES; page += STRIDE_PAGES) {
        missed += !memory->marks[page];
    }
    munmap(guest.start, size);
    return missed;
}

static void a_write_while_tracking_starts_is_not_missed(void **state) {
    hd_autofd int own = hd_preload_make_userfault();
    if (!hd_userfault_is_offered()) {
        skip();
    }
    assert_int_equal(dup2(own, HD_PRELOAD_USERFAULT_FD), HD_PRELOAD_USERFAULT_FD);
    for (gulong delay_us = 0; delay_us < LONGEST_DELAY_US; delay_us += LONGEST_DELAY_US / 40) {
        assert_int_equal(count_missed_pages(delay_us), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_while_tracking_starts_is_not_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
