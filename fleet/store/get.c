/* Getting a directory. Each file is kept, linked or fetched, and gets its name only once it is
 * whole. */
#include "fleet/store/private.h"

#include "common/file.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    const char *directory;
    const char *const *near;
    GHashTable *lacking; /* rows of `store_files`, by name */

    /* Of the file that is being fetched. */
    const json_t *row;
    int fd;
    GError *failure;
} Download;

static bool has_content(int fd, const json_t *row) {
    struct stat status;
    g_autofree char *checksum =
        fd >= 0 && fstat(fd, &status) == 0 && status.st_size == hd_row_integer(row, "bytes")
            ? hd_store_checksum(fd, "", NULL)
            : NULL;
    return g_strcmp0(checksum, hd_row_text(row, "checksum")) == 0;
}

static bool give_name(int fd, const char *directory, const char *name, GError **error) {
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    return hd_directory_make(parent, error) &&
           ((fdatasync(fd) == 0 && (unlink(path) == 0 || errno == ENOENT) &&
             linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0) ||
            hd_fail_errno(error, "cannot write %s", path));
}

/* Only what is named by a random id is shared: `record.json`, say, is each directory's own. */
static bool may_share(const char *name) {
    g_autofree char *stem = g_strndup(name, strcspn(name, "."));
    return hd_id_is_valid(stem, "pck") || hd_id_is_valid(stem, "lyr") ||
           hd_id_is_valid(stem, "snp");
}

static void take_from(Download *download, const char *directory) {
    bool is_own = g_str_equal(directory, download->directory);
    g_auto(GStrv) names = hd_directory_list(directory);
    for (char **name = names; *name; name++) {
        const json_t *row = g_hash_table_lookup(download->lacking, *name);
        if (!row || !(is_own || may_share(*name))) {
            continue;
        }
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        hd_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (has_content(fd, row) &&
            (is_own ? fdatasync(fd) == 0 : give_name(fd, download->directory, *name, NULL))) {
            g_hash_table_remove(download->lacking, *name);
        }
    }
}

static void take_local_files(void *data) {
    Download *download = data;
    if (!hd_directory_make(download->directory, &download->failure)) {
        return;
    }
    take_from(download, download->directory);
    for (const char *const *folder = download->near; folder && *folder; folder++) {
        g_auto(GStrv) names = hd_directory_list(*folder);
        for (char **name = names; *name && g_hash_table_size(download->lacking) > 0; name++) {
            g_autofree char *directory = g_build_filename(*folder, *name, NULL);
            take_from(download, directory);
        }
    }
}

static void check_room(const HdStore *store, Download *download) {
    int64_t bytes = 0;
    g_autoptr(GList) rows = g_hash_table_get_values(download->lacking);
    for (const GList *row = rows; row; row = row->next) {
        bytes += hd_row_integer(row->data, "bytes");
    }
    if (!download->failure &&
        hd_file_system_free_bytes(download->directory) - bytes < store->disk_reserve_bytes) {
        hd_error_set(&download->failure, HD_ERROR_DISK_FULL,
                     "its %lld MiB from the fleet's store would not leave the worker's "
                     "--disk-reserve free",
                     (long long)(bytes >> 20));
    }
}

static void publish_file(void *data) {
    Download *download = data;
    const char *name = hd_row_text(download->row, "name");
    if (!has_content(download->fd, download->row)) {
        hd_error_set(&download->failure, HD_ERROR_DAMAGED, "%s in the fleet's store is damaged",
                     name);
        return;
    }
    give_name(download->fd, download->directory, name, &download->failure);
}

static HD_WAITS void fetch_file(HdStore *store, const HdCipherKey *key, Download *download) {
    GError **error = &download->failure;
    g_auto(HdStoreFile) file = {.fd = -1};
    /* The key is bound to the name, so one that opens has the name that it was put with. */
    if (!hd_store_file_from_row(key, download->row, &file, error) ||
        (file.fd = open(download->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)) < 0 ||
        ftruncate(file.fd, file.bytes) < 0 ||
        fchmod(file.fd, (mode_t)hd_row_integer(download->row, "mode") & ACCESSPERMS) < 0) {
        if (!*error) {
            hd_error_set_errno(error, "cannot make a file in %s", download->directory);
        }
    } else if (hd_chunks_run(store, &file, hd_chunk_fetch, NULL, error)) {
        download->fd = file.fd;
        hd_task_offload(publish_file, download);
    }
}

static void sync_directory(void *data) {
    Download *download = data;
    g_autofree char *parent = g_path_get_dirname(download->directory);
    if (hd_file_sync(download->directory, &download->failure)) {
        hd_file_sync(parent, &download->failure);
    }
}

/* {serial, identity_id, files} */
static HD_WAITS json_t *find_copy(HdStore *store, const char *id, GError **error) {
    g_autoptr(json_t) rows =
        hd_postgres_query(store->fleet->postgres, error,
                          "SELECT serial, identity_id, (SELECT jsonb_agg(f) FROM store_entries"
                          "  JOIN store_files f ON f.id = file WHERE copy = serial) AS files "
                          "FROM store_copies WHERE id = $1 AND is_whole",
                          "s", id);
    if (rows && json_array_size(rows) == 0) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "the fleet's store has no copy of %s", id);
    }
    return json_incref(json_array_get(rows, 0));
}

/* Objects are missing, and nothing is damaged, if the copy was removed or replaced meanwhile. */
static HD_WAITS void blame_removal(HdStore *store, const char *id, const json_t *copy,
                                   GError **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) present = find_copy(store, id, &failure);
    if (present ? hd_row_integer(present, "serial") != hd_row_integer(copy, "serial")
                : hd_error_is(failure, HD_ERROR_NOT_FOUND)) {
        g_clear_error(error);
        hd_error_set(error, HD_ERROR_NOT_FOUND, "%s left the fleet's store while it was fetched",
                     id);
    }
}

HD_WAITS bool hd_store_get_directory(HdStore *store, const char *id, const char *directory,
                                     const char *const *near, GError **error) {
    g_autoptr(json_t) copy = find_copy(store, id, error);
    g_auto(HdCipherKey) key = {0};
    if (!copy || !hd_store_owner_key(store, hd_row_text(copy, "identity_id"), &key, error)) {
        return false;
    }
    const json_t *files = json_object_get(copy, "files");
    g_autoptr(GHashTable) lacking = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(files); i++) {
        json_t *row = json_array_get(files, i);
        g_hash_table_insert(lacking, (char *)hd_row_text(row, "name"), row);
    }
    Download download = {directory, near, lacking};
    hd_task_offload(take_local_files, &download);
    check_room(store, &download);
    for (size_t i = 0; !download.failure && i < json_array_size(files); i++) {
        download.row = json_array_get(files, i);
        if (g_hash_table_contains(lacking, hd_row_text(download.row, "name"))) {
            fetch_file(store, &key, &download);
        }
    }
    if (!download.failure) {
        hd_task_offload(sync_directory, &download);
    } else if (hd_error_is(download.failure, HD_ERROR_DAMAGED)) {
        blame_removal(store, id, copy, &download.failure);
    }
    if (download.failure) {
        g_propagate_error(error, download.failure);
    }
    return !download.failure;
}
