#include "service/backup/file.h"

#include "common/file.h"
#include "common/json_shape.h"
#include "snapshots/tar.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define MANIFEST "hotdesk-backup.json"
#define CHECKSUM "checksum.json"

enum {
    VERSION = 1,
    MAX_JSON_BYTES = 16 * 1024 * 1024,
};

struct HdBackupFile {
    XXH3_state_t *hash;
    HdTarReader *tar;
    json_t *manifest;
    char chunk[HD_TAR_CHUNK_BYTES];
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

static const HdTarFormat format = {
    .noun = "backup", .write_code = HD_ERROR_INTERNAL, .write_verb = "write"};

static XXH3_state_t *new_hash(void) {
    XXH3_state_t *hash = XXH3_createState();
    XXH3_64bits_reset(hash);
    return hash;
}

static json_t *checksum_json(XXH64_hash_t checksum) {
    return json_pack("{s:o}", "xxh3", json_sprintf("%016" PRIx64, checksum));
}

/* The name under which this file has been written already, or NULL. `first_names` has those of
 * files that have several, by folder and inode. */
static const char *find_earlier(GHashTable *first_names, const HdTreeEntry *entry) {
    if (!S_ISREG(entry->status.st_mode) || entry->status.st_nlink < 2) {
        return NULL;
    }
    g_autofree char *key =
        g_strdup_printf("%.*s %ju %ju", (int)strcspn(entry->name, "/"), entry->name,
                        (uintmax_t)entry->status.st_dev, (uintmax_t)entry->status.st_ino);
    const char *earlier = g_hash_table_lookup(first_names, key);
    if (!earlier) {
        g_hash_table_insert(first_names, g_steal_pointer(&key), entry->name);
    }
    return earlier;
}

static bool put_entry(HdTarWriter *tar, GHashTable *first_names, const HdTreeEntry *file,
                      GError **error) {
    const struct stat *status = &file->status;
    const char *earlier = find_earlier(first_names, file);
    bool has_content = S_ISREG(status->st_mode) && !earlier;
    HdTarEntry entry = {file->name, earlier, status->st_mode, has_content ? status->st_size : 0,
                        status->st_mtime};
    hd_autofd int fd = has_content ? hd_file_open(file->path, O_RDONLY, error) : -1;
    return (!has_content || fd >= 0) && hd_tar_put(tar, &entry, fd, file->path, error);
}

bool hd_backup_file_write(const json_t *manifest, const GArray *tree, const HdCipherKey *key,
                          HdEnvelopeSink sink, void *data, GError **error) {
    g_autoptr(XXH3_state_t) hash = new_hash();
    g_autoptr(HdTarWriter) tar = hd_tar_writer_new(&format, hash, key, sink, data, error);
    g_autoptr(GHashTable) first_names =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(json_t) versioned = json_pack("{s:i}", "format", VERSION);
    json_object_update(versioned, (json_t *)manifest);
    bool ok = tar && hd_tar_put_json(tar, MANIFEST, versioned, error);
    for (guint i = 0; ok && i < tree->len; i++) {
        ok = put_entry(tar, first_names, &g_array_index(tree, HdTreeEntry, i), error);
    }
    g_autoptr(json_t) checksum = checksum_json(XXH3_64bits_digest(hash));
    return ok && hd_tar_put_json(tar, CHECKSUM, checksum, error) &&
           hd_tar_writer_finish(tar, error);
}

static bool is_plain_name(const char *name) {
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    for (GStrv part = parts; *part; part++) {
        bool ends_directory = part > parts && !part[1];
        if ((!**part && !ends_directory) || g_str_equal(*part, ".") || g_str_equal(*part, "..")) {
            return false;
        }
    }
    return *name != '\0';
}

static bool is_plain(const HdTarEntry *entry) {
    return is_plain_name(entry->name) &&
           (entry->link ? is_plain_name(entry->link)
                        : S_ISREG(entry->mode) || S_ISDIR(entry->mode));
}

static json_t *take_json(HdTarReader *tar, const HdTarEntry *entry, GError **error) {
    size_t size = (size_t)CLAMP(entry->size, 0, MAX_JSON_BYTES);
    g_autofree char *text = g_malloc(size + 1);
    size = hd_tar_read(tar, text, size, NULL) == (ssize_t)size ? size : 0;
    json_t *json = hd_json_measure(text, size, NULL, NULL) ? hd_json_parse(text, size, NULL) : NULL;
    if (!json) {
        hd_tar_fail(tar, "its manifest or checksum cannot be read", error);
    }
    return json;
}

HdBackupFile *hd_backup_file_open(int fd, const HdCipherKey *key, GError **error) {
    g_autoptr(HdBackupFile) file = g_new0(HdBackupFile, 1);
    file->hash = new_hash();
    file->tar = hd_tar_reader_new(&format, file->hash, key, fd, error);
    const HdTarEntry *first = file->tar ? hd_tar_next(file->tar, is_plain, error) : NULL;
    if (first && !g_str_equal(first->name, MANIFEST)) {
        hd_tar_fail(file->tar,
                    "it does not start with " MANIFEST
                    "; for a snapshot's archive, use `hotdesk snapshot import`",
                    error);
        return NULL;
    }
    file->manifest = first ? take_json(file->tar, first, error) : NULL;
    return file->manifest && hd_tar_check_version(file->tar, file->manifest, VERSION, error)
               ? g_steal_pointer(&file)
               : NULL;
}

void hd_backup_file_free(HdBackupFile *file) {
    g_clear_pointer(&file->tar, hd_tar_reader_free);
    XXH3_freeState(file->hash);
    json_decref(file->manifest);
    g_free(file);
}

const json_t *hd_backup_file_manifest(const HdBackupFile *file) {
    return file->manifest;
}

static bool is_zeroes(const char *bytes, size_t size) {
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* With an `fd` of -1 it only reads. Space that a guest had freed becomes a hole again. */
static bool take_content(HdBackupFile *file, int fd, const char *path, GError **error) {
    off_t offset = 0;
    ssize_t count;
    while ((count = hd_tar_read(file->tar, file->chunk, sizeof file->chunk, error)) > 0) {
        if (fd >= 0 && !is_zeroes(file->chunk, (size_t)count) &&
            !hd_fd_write_at(fd, file->chunk, (size_t)count, offset, path, error)) {
            return false;
        }
        offset += count;
    }
    return count == 0 &&
           (fd < 0 || ftruncate(fd, offset) == 0 || hd_fail_errno(error, "cannot write %s", path));
}

static bool take_entry(HdBackupFile *file, const HdTarEntry *entry, HdBackupPlace place, void *data,
                       GError **error) {
    bool is_there = false;
    g_autofree char *path = place(data, entry->name, &is_there);
    if (!path || is_there) {
        return take_content(file, -1, entry->name, error);
    }
    if (S_ISDIR(entry->mode)) {
        return hd_directory_make(path, error);
    }
    if (entry->link) {
        g_autofree char *target = place(data, entry->link, &is_there);
        return target ? link(target, path) == 0 || hd_fail_errno(error, "cannot link %s", path)
                      : hd_tar_fail(file->tar, "a link leads nowhere", error);
    }
    hd_autofd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->mode & 0644);
    return fd >= 0 ? take_content(file, fd, path, error)
                   : hd_fail_errno(error, "cannot write %s", path);
}

bool hd_backup_file_unpack(HdBackupFile *file, HdBackupPlace place, void *data, GError **error) {
    for (;;) {
        XXH64_hash_t so_far = XXH3_64bits_digest(file->hash);
        const HdTarEntry *entry = hd_tar_next(file->tar, is_plain, error);
        if (entry && g_str_equal(entry->name, CHECKSUM)) {
            g_autoptr(json_t) found = checksum_json(so_far);
            g_autoptr(json_t) stated = take_json(file->tar, entry, error);
            return stated &&
                   (json_equal(stated, found) ||
                    hd_tar_fail(file->tar, "its checksum is wrong", error)) &&
                   hd_tar_reader_finish(file->tar, error);
        }
        if (!entry || !take_entry(file, entry, place, data, error)) {
            return false;
        }
    }
}
