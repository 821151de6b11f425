#include "images/ova.h"

#include "common/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "ustar"
#define BY_HAND "unpack it with `tar -xf FILE`, and import the disk that boots"

enum {
    MAGIC_OFFSET = 257,
    BLOCK_BYTES = 1024 * 1024,
};

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_read_free)

bool hd_ova_is_one(int fd) {
    char magic[sizeof MAGIC] = "";
    return pread(fd, magic, strlen(MAGIC), MAGIC_OFFSET) > 0 && g_str_equal(magic, MAGIC);
}

static bool is_disk(struct archive_entry *entry) {
    const char *path = archive_entry_pathname(entry);
    return path && archive_entry_filetype(entry) == AE_IFREG &&
           g_regex_match_simple("\\.(vmdk|vhdx?|vdi|qcow2|img|raw)$", path,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool fail_reading(Archive *archive, const char *name, GError **error) {
    return archive_errno(archive) == ENOSPC
               ? hd_fail(error, HD_ERROR_DISK_FULL, "the images directory has no room to unpack %s",
                         name)
               : hd_fail(error, HD_ERROR_DAMAGED, "%s is truncated or damaged: copy it again (%s)",
                         name, archive_error_string(archive));
}

bool hd_ova_unpack_disk(int fd, const char *name, const char *to, GError **error) {
    hd_autofd int disk = hd_file_open(to, O_WRONLY | O_CREAT | O_EXCL, error);
    if (disk < 0) {
        return false;
    }
    g_autoptr(Archive) archive = archive_read_new();
    archive_read_support_format_tar(archive);
    int status = archive_read_open_fd(archive, fd, BLOCK_BYTES);
    bool has_disk = false;
    struct archive_entry *entry;
    while (status >= ARCHIVE_WARN &&
           (status = archive_read_next_header(archive, &entry)) >= ARCHIVE_WARN &&
           status != ARCHIVE_EOF) {
        if (!is_disk(entry)) {
            continue;
        }
        if (has_disk) {
            return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                           "%s holds several disks, and a desktop has one: " BY_HAND, name);
        }
        has_disk = true;
        status = archive_read_data_into_fd(archive, disk);
    }
    if (status != ARCHIVE_EOF) {
        return fail_reading(archive, name, error);
    }
    if (!has_disk) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "%s is a tar archive with no file that is named as a disk: " BY_HAND, name);
    }
    return fchmod(disk, 0444) == 0 || hd_fail_errno(error, "cannot write %s", to);
}
