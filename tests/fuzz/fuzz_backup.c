/* A backup: the input as it is, or else its parts as names and contents in turn, in a tar file with
 * the right checksum. A content of "/" makes a folder, and "=NAME" a hard link. Nothing may be made
 * outside the directory. */
#include "snapshots/backup_format.h"
#include "tests/fuzz/support.h"

#include <sys/mman.h>
#include <unistd.h>

static void put(struct archive *tar, XXH3_state_t *hash, const char *name, GBytes *content) {
    g_autofree char *text = copy_text(content);
    g_autoptr(HdTarEntry) entry = archive_entry_new();
    size_t size = *text == '/' || *text == '=' ? 0 : g_bytes_get_size(content);
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, (*text == '/' ? S_IFDIR : S_IFREG) | 0600);
    archive_entry_set_hardlink(entry, *text == '=' ? text + 1 : NULL);
    archive_entry_set_size(entry, (la_int64_t)size);
    hd_backup_hash_header(hash, entry);
    if (archive_write_header(tar, entry) == ARCHIVE_OK && size > 0) {
        archive_write_data(tar, DATA_AND_SIZE(content));
        XXH3_64bits_update(hash, DATA_AND_SIZE(content));
    }
}

static int pack(const GPtrArray *parts) {
    int fd = memfd_create("tar", MFD_CLOEXEC);
    struct archive *tar = archive_write_new();
    XXH3_state_t *hash = XXH3_createState();
    XXH3_64bits_reset(hash);
    archive_write_set_format_gnutar(tar);
    archive_write_open_fd(tar, fd);
    for (guint i = 0; i + 1 < parts->len; i += 2) {
        g_autofree char *name = copy_text(parts->pdata[i]);
        if (*name) {
            put(tar, hash, name, parts->pdata[i + 1]);
        }
    }
    g_autoptr(json_t) checksum = hd_backup_checksum(hash);
    char *text = hd_json_dump(checksum);
    g_autoptr(GBytes) content = g_bytes_new_take(text, strlen(text));
    put(tar, hash, HD_BACKUP_CHECKSUM, content);
    XXH3_freeState(hash);
    archive_write_free(tar);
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
    g_autoptr(HdBackupFile) file = hd_backup_file_open(fd, &error);
    check_outcome(file && hd_backup_file_unpack(file, place, inside, &error), &error);
    g_assert(hd_file_remove(inside, NULL) && rmdir(scratch) == 0);
}
