#include "snapshots/archive.h"

#include "common/file.h"
#include "snapshots/checksum.h"
#include "snapshots/tar.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define MANIFEST "hotdesk.json"
#define CHECKSUMS "checksums.json"
#define NAME_FORM "^([a-z][a-z0-9_-]{0,39}/){0,2}[a-z][a-z0-9_.-]{0,63}$"

enum {
    VERSION = 1,
    MAX_FILES = 1000,
    MAX_JSON_BYTES = 1024 * 1024,
};

static const HdTarFormat format = {
    .noun = "archive", .is_pax = true, .write_code = HD_ERROR_CANCELLED, .write_verb = "send"};

static bool note_checksum(json_t *checksums, const char *name, int fd, GError **error) {
    uint64_t checksum = 0;
    return hd_checksum_file(fd, name, &checksum, error) &&
           json_object_set_new(checksums, name, json_sprintf("%016" PRIx64, checksum)) == 0;
}

static bool send_bytes(void *fd, const void *bytes, size_t size, GError **error) {
    return hd_fd_write(*(int *)fd, bytes, size, "the archive", NULL) ||
           hd_fail(error, HD_ERROR_CANCELLED, "cannot send the archive: Write error");
}

static bool put_file(HdTarWriter *tar, const char *name, const char *path, json_t *checksums,
                     GError **error) {
    hd_autofd int fd = hd_file_open(path, O_RDONLY, error);
    HdTarEntry entry = {name, NULL, S_IFREG | 0600, fd < 0 ? 0 : lseek(fd, 0, SEEK_END)};
    return fd >= 0 && note_checksum(checksums, name, fd, error) &&
           hd_tar_put(tar, &entry, fd, name, error);
}

bool hd_archive_write(int fd, const HdCipherKey *key, const json_t *manifest, const json_t *files,
                      GError **error) {
    g_autoptr(HdTarWriter) tar = hd_tar_writer_new(&format, NULL, key, send_bytes, &fd, error);
    g_autoptr(json_t) versioned = json_pack("{s:i, s:O}", "format", VERSION, "snapshot", manifest);
    g_autoptr(json_t) checksums = json_object();
    bool ok = tar && hd_tar_put_json(tar, MANIFEST, versioned, error);
    const char *name;
    const json_t *path;
    json_object_foreach ((json_t *)files, name, path) {
        ok = ok && put_file(tar, name, json_string_value(path), checksums, error);
    }
    return ok && hd_tar_put_json(tar, CHECKSUMS, checksums, error) &&
           hd_tar_writer_finish(tar, error);
}

static json_t *take_json(HdTarReader *tar, GError **error) {
    g_autofree char *text = g_malloc(MAX_JSON_BYTES);
    ssize_t size = hd_tar_read(tar, text, MAX_JSON_BYTES, error);
    json_t *json = size < 0 ? NULL : hd_json_parse(text, (size_t)size, NULL);
    if (size >= 0 && !json) {
        hd_tar_fail(tar, "one of its lists is not JSON", error);
    }
    return json;
}

static bool take_file(HdTarReader *tar, const char *directory, const char *name, json_t *checksums,
                      GError **error) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    hd_autofd int fd = hd_directory_make(parent, error)
                           ? hd_file_open(path, O_RDWR | O_CREAT | O_EXCL, error)
                           : -1;
    char chunk[HD_TAR_CHUNK_BYTES];
    ssize_t count = 0;
    bool ok = fd >= 0;
    while (ok && (count = hd_tar_read(tar, chunk, sizeof chunk, error)) > 0) {
        ok = hd_fd_write(fd, chunk, (size_t)count, name, error);
    }
    return ok && count == 0 && note_checksum(checksums, name, fd, error);
}

static bool is_plain(const HdTarEntry *entry) {
    return S_ISREG(entry->mode) && !entry->link && entry->size >= 0 &&
           g_regex_match_simple(NAME_FORM, entry->name, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* Gives the name of the next file, borrowed. */
static const char *take_header(HdTarReader *tar, int64_t *room_bytes, GError **error) {
    const HdTarEntry *entry = hd_tar_next(tar, is_plain, error);
    if (!entry) {
        return NULL;
    }
    if (entry->size > *room_bytes) {
        hd_error_set(error, HD_ERROR_DISK_FULL,
                     "not enough disk to unpack the archive: %s alone has %" PRId64 " MiB",
                     entry->name, entry->size >> 20);
        return NULL;
    }
    *room_bytes -= entry->size;
    return entry->name;
}

static bool take_files(HdTarReader *tar, const char *directory, int64_t room_bytes,
                       GError **error) {
    g_autoptr(json_t) found = json_object();
    const char *name;
    while ((name = take_header(tar, &room_bytes, error)) && !g_str_equal(name, CHECKSUMS)) {
        if (json_object_get(found, name) || json_object_size(found) == MAX_FILES) {
            return hd_tar_fail(tar, "it holds a file twice, or too many", error);
        }
        if (!take_file(tar, directory, name, found, error)) {
            return false;
        }
    }
    g_autoptr(json_t) stated = name ? take_json(tar, error) : NULL;
    return stated && (json_equal(stated, found) || hd_tar_fail(tar, "a checksum is wrong", error));
}

json_t *hd_archive_read(int fd, const HdCipherKey *key, const char *directory, int64_t max_bytes,
                        GError **error) {
    g_autoptr(HdTarReader) tar = hd_tar_reader_new(&format, NULL, key, fd, error);
    const char *first = tar ? take_header(tar, &max_bytes, error) : NULL;
    if (first && !g_str_equal(first, MANIFEST)) {
        hd_tar_fail(tar, "it does not start with " MANIFEST, error);
        return NULL;
    }
    g_autoptr(json_t) manifest = first ? take_json(tar, error) : NULL;
    if (!manifest || !hd_tar_check_version(tar, manifest, VERSION, error) ||
        !take_files(tar, directory, max_bytes, error) || !hd_tar_reader_finish(tar, error)) {
        return NULL;
    }
    const json_t *snapshot = json_object_get(manifest, "snapshot");
    return json_is_object(snapshot) ? json_deep_copy(snapshot) : json_object();
}
