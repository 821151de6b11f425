#include "desktop/tracking/userfault.h"

#include "common/file.h"
#include "desktop/hardware/command.h"
#include "desktop/host/process.h"
#include "desktop/machine/pagemap.h"
#include "desktop/tracking/preload/preload.h"
#include "preload_resources.h"
#include "streaming/program.h"

#include <sys/pidfd.h>

G_STATIC_ASSERT(HD_PRELOAD_LIBRARY_FD == HD_PROCESS_FIRST_FD + HD_INHERIT_PRELOAD);

/* The ioctl PAGEMAP_SCAN. The kernel may be newer than its headers. */
typedef struct {
    uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
    uint64_t none_of, all_of, any_of, reported; /* sets of categories */
} Scan;

typedef struct {
    uint64_t start, end, categories;
} Region;

#define SCAN_REQUEST _IOWR('f', 16, Scan)

enum {
    SCAN_PROTECTS = 1,
    SCAN_NEEDS_REGISTRATION = 2,

    CATEGORY_WRITTEN = 1 << 1, /* which means that it is not protected */
    CATEGORY_FILE = 1 << 2,
    CATEGORY_PRESENT = 1 << 3,
    CATEGORY_SWAPPED = 1 << 4,
    CATEGORIES_MAPPED = CATEGORY_PRESENT | CATEGORY_SWAPPED,

    MAX_REGIONS = 512,
};

static int take_descriptor(pid_t pid, int number) {
    hd_autofd int process = hd_process_open(pid);
    return pidfd_getfd(process, number, 0);
}

bool hd_userfault_is_offered(void) {
    hd_autofd int own = hd_preload_make_userfault();
    hd_autofd int taken = take_descriptor(getpid(), own);
    return taken >= 0;
}

int hd_userfault_open_preload(GError **error) {
    return hd_program_open(hd_preload_get_resource(), "/hotdesk/preload/libhotdesk-preload.so",
                           error);
}

/* Protects the pages that have the categories which `scan` asks for. */
static bool protect(HdMemory *memory, Scan scan, bool marks, GError **error) {
    Region regions[MAX_REGIONS];
    scan.size = sizeof scan;
    scan.flags = SCAN_PROTECTS | SCAN_NEEDS_REGISTRATION;
    scan.end = memory->address + (uint64_t)memory->page_count * HD_PAGE_BYTES;
    scan.regions = (uintptr_t)regions; /* with none, it would protect every page */
    scan.region_count = MAX_REGIONS;
    scan.all_of |= scan.none_of; /* which the kernel only inverts */
    scan.reported = CATEGORY_WRITTEN;
    for (scan.start = memory->address; scan.start < scan.end; scan.start = scan.walk_end) {
        int count = ioctl(memory->pagemap_fd, SCAN_REQUEST, &scan);
        if (count < 0) {
            return hd_fail_errno(error, "cannot list the pages that the guest has written");
        }
        for (int i = 0; marks && i < count; i++) {
            for (uint64_t at = regions[i].start; at < regions[i].end; at += HD_PAGE_BYTES) {
                hd_memory_mark(memory, (uint32_t)((at - memory->address) / HD_PAGE_BYTES));
            }
        }
    }
    return true;
}

bool hd_userfault_reset(const HdMemory *memory) {
    hd_autofd int fd = take_descriptor(memory->pid, HD_PRELOAD_USERFAULT_FD);
    struct uffdio_register request = {
        {memory->address, (uint64_t)memory->page_count * HD_PAGE_BYTES}, UFFDIO_REGISTER_MODE_WP};
    Scan probe = {sizeof probe, SCAN_NEEDS_REGISTRATION, memory->address,
                  memory->address + HD_PAGE_BYTES};
    bool is_new = ioctl(memory->pagemap_fd, SCAN_REQUEST, &probe) < 0 && errno == EPERM;
    return fd >= 0 && (is_new || ioctl(fd, UFFDIO_UNREGISTER, &request.range) == 0) &&
           ioctl(fd, UFFDIO_REGISTER, &request) == 0;
}

bool hd_userfault_mark_private(HdMemory *memory, GError **error) {
    Scan scan = {.none_of = CATEGORY_FILE, .all_of = CATEGORY_WRITTEN, .any_of = CATEGORIES_MAPPED};
    return protect(memory, scan, true, error);
}

/* The kernel has a path for this category alone, which is many times faster. */
bool hd_userfault_mark(HdMemory *memory, GError **error) {
    return protect(memory, (Scan){.all_of = CATEGORY_WRITTEN}, true, error);
}

/* Protecting the absent pages fills the page tables and slows later scans, so it comes second. A
 * page that is first read in between then counts as written, which does no harm.
 *
 * Where there is no page table yet, the kernel looks and protects in two steps. A page that is
 * first written between those is protected all the same, so only its being private tells. */
bool hd_userfault_protect_unwritten(HdMemory *memory, GError **error) {
    g_autofree guint8 *marks = g_malloc0(memory->page_count);
    HdMemory absent = *memory;
    absent.marks = marks;
    return protect(memory, (Scan){.all_of = CATEGORY_FILE}, false, error) &&
           protect(&absent, (Scan){.none_of = CATEGORIES_MAPPED}, true, error) &&
           hd_memory_mark_written(memory, HD_PAGEMAP_PRESENT, marks, error);
}
