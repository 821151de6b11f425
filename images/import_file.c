#include "images/import_file.h"

#include "common/file.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

int hd_import_file_open(const char *path, GError **error) {
    struct stat status;
    hd_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST, "cannot read %s: %s", path,
                     g_strerror(errno));
        return -1;
    }
    if (!S_ISREG(status.st_mode)) {
        hd_error_set(error, HD_ERROR_INVALID_REQUEST,
                     "%s is not a regular file. A device can be copied to one with `qemu-img "
                     "convert DEVICE NEW`",
                     path);
        return -1;
    }
    return g_steal_fd(&fd);
}

static bool copy_data(int from, int to) {
    off_t at = 0;
    while ((at = lseek(from, at, SEEK_DATA)) >= 0) {
        off_t end = lseek(from, at, SEEK_HOLE);
        while (at < end) {
            if (lseek(to, at, SEEK_SET) < 0 || sendfile(to, from, &at, (size_t)(end - at)) <= 0) {
                return false;
            }
        }
    }
    return errno == ENXIO && ftruncate(to, lseek(from, 0, SEEK_END)) == 0;
}

bool hd_import_file_copy(int from, const char *to, GError **error) {
    hd_autofd int copy = hd_file_open(to, O_WRONLY | O_CREAT | O_EXCL, error);
    return copy >= 0 && ((copy_data(from, copy) && fchmod(copy, 0444) == 0) ||
                         hd_fail_errno(error, "cannot write the copy %s", to));
}
