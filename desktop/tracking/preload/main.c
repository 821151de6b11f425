#include "desktop/tracking/preload/preload.h"

__attribute__((constructor)) static void leave_userfault(void) {
    int fd = hd_preload_make_userfault();
    if (fd >= 0) {
        dup3(fd, HD_PRELOAD_USERFAULT_FD, O_CLOEXEC);
        close(fd);
    }
}
