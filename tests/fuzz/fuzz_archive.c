/* An archive: the input as it is, or else its parts as names and contents in turn, in a tar
 * file with the right checksums. Nothing may be made outside the directory. */
#include "snapshots/archive.h"
#include "snapshots/checksum.h"
#include "tests/fuzz/support.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

static void put(struct archive *tar, const char *name, const void *data, size_t size) {
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, S_IFREG | 0600);
    archive_entry_set_size(entry, (la_int64_t)size);
    if (archive_write_header(tar, entry) == ARCHIVE_OK && size > 0) {
        archive_write_data(tar, data, size);
    }
    archive_entry_free(entry);
}

static int pack(const GPtrArray *parts) {
    int fd = memfd_create("tar", MFD_CLOEXEC);
    struct archive *tar = archive_write_new();
    archive_write_set_format_gnutar(tar);
    archive_write_open_fd(tar, fd);
    g_autoptr(json_t) checksums = json_object();
    for (guint i = 0; i + 1 < parts->len; i += 2) {
        g_autofree char *name = copy_text(parts->pdata[i]);
        put(tar, name, DATA_AND_SIZE(parts->pdata[i + 1]));
        if (i > 0) {
            uint64_t checksum = hd_checksum(DATA_AND_SIZE(parts->pdata[i + 1]));
            json_object_set_new(checksums, name, json_sprintf("%016" PRIx64, checksum));
        }
    }
    g_autofree char *text = hd_json_dump(checksums);
    put(tar, "checksums.json", text, strlen(text));
    archive_write_free(tar);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

static void unpack(int fd) {
    g_autofree char *scratch = g_dir_make_tmp("archive-XXXXXX", NULL);
    g_autofree char *inside = g_build_filename(scratch, "inside", NULL);
    GError *error = NULL;
    g_autoptr(json_t) manifest = hd_archive_read(fd, NULL, inside, 1 << 20, &error);
    check_outcome(manifest != NULL, &error);
    g_assert(hd_file_remove(inside, NULL) && rmdir(scratch) == 0);
}

void fuzz(GBytes *input) {
    g_autoptr(GPtrArray) parts = split_parts(input);
    hd_autofd int archive = parts->len > 1 ? pack(parts) : open_bytes(input);
    unpack(archive);
}
