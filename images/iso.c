#include "images/iso.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

/* How volume descriptors start: their type, the standard's name and its version. */
#define PRIMARY "\1CD001\1"
#define BOOT_RECORD "\0CD001\1EL TORITO"
#define UDF "\0BEA01\1"

#define STARTS_WITH(sector, magic) (memcmp(sector, magic, sizeof(magic) - 1) == 0)

enum {
    SECTOR_BYTES = 2048,
    FIRST_DESCRIPTOR = 16,
    SECTOR_COUNT_OFFSET = 80,
};

typedef struct archive Archive;
typedef struct archive_entry Entry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_write_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, archive_entry_free)

bool hd_iso_check(int fd, const char *name, bool must_boot, GError **error) {
    char descriptors[2][SECTOR_BYTES];
    if (pread(fd, descriptors, sizeof descriptors, (off_t)FIRST_DESCRIPTOR * SECTOR_BYTES) !=
            sizeof descriptors ||
        !(STARTS_WITH(descriptors[0], PRIMARY) || STARTS_WITH(descriptors[0], UDF))) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST,
                       "%s is not an ISO image. `hotdesk image import` takes an installed disk",
                       name);
    }
    uint32_t sectors;
    memcpy(&sectors, descriptors[0] + SECTOR_COUNT_OFFSET, sizeof sectors);
    if (STARTS_WITH(descriptors[0], PRIMARY) &&
        (off_t)GUINT32_FROM_LE(sectors) * SECTOR_BYTES > lseek(fd, 0, SEEK_END)) {
        return hd_fail(error, HD_ERROR_DAMAGED, "%s is truncated: copy it again", name);
    }
    return !must_boot || STARTS_WITH(descriptors[1], BOOT_RECORD) ||
           hd_fail(error, HD_ERROR_INVALID_REQUEST,
                   "%s is not bootable: give the installer's disc first", name);
}

static bool add_file(Archive *archive, const char *name, GBytes *content) {
    size_t size = 0;
    const void *data = g_bytes_get_data(content, &size);
    g_autoptr(Entry) entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0555);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_entry_set_mtime(entry, time(NULL), 0);
    return archive_write_header(archive, entry) == ARCHIVE_OK &&
           archive_write_data(archive, data, size) == (la_ssize_t)size;
}

bool hd_iso_write(const char *path, const char *label, GHashTable *files, GError **error) {
    g_autoptr(Archive) archive = archive_write_new();
    bool ok = archive_write_set_format_iso9660(archive) == ARCHIVE_OK &&
              archive_write_set_format_option(archive, NULL, "volume-id", label) == ARCHIVE_OK &&
              archive_write_open_filename(archive, path) == ARCHIVE_OK;
    GHashTableIter next;
    g_hash_table_iter_init(&next, files);
    for (void *name, *content; ok && g_hash_table_iter_next(&next, &name, &content);) {
        ok = add_file(archive, name, content);
    }
    return (ok && archive_write_close(archive) == ARCHIVE_OK) ||
           hd_fail(error, archive_errno(archive) == ENOSPC ? HD_ERROR_DISK_FULL : HD_ERROR_INTERNAL,
                   "cannot write %s: %s", path, archive_error_string(archive));
}
