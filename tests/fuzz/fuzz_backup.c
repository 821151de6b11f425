/* A backup: the input as it is, or else its parts as names and contents in turn, in a tar file with
 * the right checksum. A content of "/" makes a folder, and "=NAME" a hard link. Nothing may be made
 * outside the directory. */
#include "service/backup/file.h"
#include "snapshots/tar.h"
#include "tests/fuzz/support.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

static bool write_to(void *fd, const void *bytes, size_t size, GError **error) {
    return hd_fd_write(*(int *)fd, bytes, size, "the backup", error);
}

static void put(HdTarWriter *tar, const char *name, GBytes *content) {
    g_autofree char *text = copy_text(content);
    HdTarEntry entry = {name, *text == '=' ? text + 1 : NULL,
                        (*text == '/' ? S_IFDIR : S_IFREG) | 0600,
                        *text == '/' || *text == '=' ? 0 : (int64_t)g_bytes_get_size(content)};
    hd_autofd int fd = open_bytes(content);
    hd_tar_put(tar, &entry, fd, name, NULL);
}

static int pack(const GPtrArray *parts) {
    static const HdTarFormat format = {"backup", false, HD_ERROR_INTERNAL, "write"};
    int fd = memfd_create("tar", MFD_CLOEXEC);
    XXH3_state_t *hash = XXH3_createState();
    XXH3_64bits_reset(hash);
    HdTarWriter *tar = hd_tar_writer_new(&format, hash, NULL, write_to, &fd, NULL);
    for (guint i = 0; i + 1 < parts->len; i += 2) {
        g_autofree char *name = copy_text(parts->pdata[i]);
        if (*name) {
            put(tar, name, parts->pdata[i + 1]);
        }
    }
    g_autoptr(json_t) checksum =
        json_pack("{s:o}", "xxh3", json_sprintf("%016" PRIx64, XXH3_64bits_digest(hash)));
    hd_tar_put_json(tar, "checksum.json", checksum, NULL);
    hd_tar_writer_finish(tar, NULL);
    hd_tar_writer_free(tar);
    XXH3_freeState(hash);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

static char *place(void *directory, const char *name, bool *is_there) {
    *is_there = g_str_has_prefix(name, "there");
    return g_str_has_prefix(name, "drop") ? NULL : g_build_filename(directory, name, NULL);
}

void fuzz(GBytes *input) {
    g_autoptr(GPtrArray) parts = split_parts(input);
    hd_autofd int fd = parts->len > 1 ? pack(parts) : open_bytes(input);
    g_autofree char *scratch = g_dir_make_tmp("backup-XXXXXX", NULL);
    g_autofree char *inside = g_build_filename(scratch, "inside", NULL);
    g_assert(hd_directory_make(inside, NULL));
    GError *error = NULL;
    g_autoptr(HdBackupFile) file = hd_backup_file_open(fd, NULL, &error);
    check_outcome(file && hd_backup_file_unpack(file, place, inside, &error), &error);
    g_assert(hd_file_remove(inside, NULL) && rmdir(scratch) == 0);
}
