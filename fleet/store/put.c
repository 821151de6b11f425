/* Putting a directory: its files are listed in an unfinished copy, which keeps them from being
 * collected; those that the store lacks are sent; and one commit makes the copy whole. */
#include "fleet/store/private.h"

#include "common/file.h"

#include <fcntl.h>

enum {
    ATTEMPTS = 3,
    MAX_FILES = 100000,
    FILES_IN_A_QUERY = 1000,
};

typedef struct {
    HdStore *store;
    const HdCopy *copy;
    const char *identity_id;
    HdCipherKey key;
    int64_t serial;

    json_t *files;        /* rows for `store_files`, in the order of their names */
    GHashTable *statuses; /* a struct stat for each name */
    GError **error;
} Upload;

/* A file that has gone is a change like any other. */
static int open_file(const Upload *upload, const char *name, struct stat *status, GError **error) {
    g_autofree char *path = g_build_filename(upload->copy->directory, name, NULL);
    hd_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, status) == 0) {
        return g_steal_fd(&fd);
    }
    if (errno == ENOENT) {
        hd_error_set(error, HD_ERROR_CONFLICT, "%s was gone before it reached the store", name);
    } else {
        hd_error_set_errno(error, "cannot read %s", path);
    }
    return -1;
}

static bool describe_file(Upload *upload, const char *name, GError **error) {
    struct stat status;
    hd_autofd int fd = open_file(upload, name, &status, error);
    if (fd < 0 || !S_ISREG(status.st_mode)) {
        return fd >= 0;
    }
    g_autofree char *checksum = hd_store_checksum(fd, name, error);
    if (!checksum) {
        return false;
    }
    json_t *row = json_pack("{s:s, s:s, s:s, s:I, s:i}", "id", hd_id_new("fil").text, "name", name,
                            "checksum", checksum, "bytes", (json_int_t)status.st_size, "mode",
                            (int)(status.st_mode & ACCESSPERMS));
    if (!row) {
        return hd_fail(error, HD_ERROR_INVALID_REQUEST, "a file's name in %s is not UTF-8",
                       upload->copy->directory);
    }
    json_object_set_new(row, "key", hd_store_new_file_key(&upload->key, row));
    json_array_append_new(upload->files, row);
    g_hash_table_insert(upload->statuses, g_strdup(name), g_memdup2(&status, sizeof status));
    return true;
}

static void describe_files(void *data) {
    Upload *upload = data;
    const HdCopy *copy = upload->copy;
    g_auto(GStrv) listed = copy->names ? NULL : hd_directory_list(copy->directory);
    const char *const *names = copy->names ? copy->names : (const char *const *)listed;
    /* A missing directory lists as an empty one, which would then pass for a copy. */
    bool ok = copy->names || g_file_test(copy->directory, G_FILE_TEST_IS_DIR) ||
              hd_fail(upload->error, HD_ERROR_NOT_FOUND, "the files of %s are gone", copy->id);
    for (size_t i = 0; ok && names[i]; i++) {
        ok = i < MAX_FILES ? describe_file(upload, names[i], upload->error)
                           : hd_fail(upload->error, HD_ERROR_TOO_LARGE, "%s has more than %d files",
                                     copy->id, MAX_FILES);
    }
}

static HD_WAITS bool check_wanted(Upload *upload, HdPostgres *postgres, bool is_whole,
                                  GError **error) {
    g_autoptr(json_t) rows = hd_postgres_query(
        postgres, error,
        "UPDATE store_copies SET touched = now(), is_whole = $2::int = 1 WHERE serial = $1 "
        "RETURNING id",
        "ii", upload->serial, (int64_t)is_whole);
    return rows && (json_array_size(rows) > 0 ||
                    hd_fail(error, HD_ERROR_NOT_FOUND,
                            "%s was deleted while it was sent to the store", upload->copy->id));
}

static HD_WAITS bool keep_alive(void *data, GError **error) {
    Upload *upload = data;
    return check_wanted(upload, upload->store->fleet->postgres, false, error);
}

static HD_WAITS bool send_file(Upload *upload, const json_t *row, GError **error) {
    g_auto(HdStoreFile) file = {.fd = -1};
    struct stat now;
    if (!hd_store_file_from_row(&upload->key, row, &file, error) ||
        (file.fd = open_file(upload, file.name, &now, error)) < 0) {
        return false;
    }
    file.status = *(struct stat *)g_hash_table_lookup(upload->statuses, file.name);
    return hd_chunks_run(upload->store, &file, hd_chunk_send, &(HdChunkGuard){keep_alive, upload},
                         error) &&
           hd_postgres_run(upload->store->fleet->postgres, error,
                           "UPDATE store_files SET is_whole = true WHERE id = $1", "s", file.id);
}

/* The update changes nothing. It locks a row that exists against collection, and returns it. */
static HD_WAITS bool send_files(Upload *upload, const json_t *files, GError **error) {
    g_autoptr(json_t) lacking = hd_postgres_query(
        upload->store->fleet->postgres, error,
        "WITH files AS ("
        "  INSERT INTO store_files (id, identity_id, name, checksum, bytes, mode, key)"
        "  SELECT id, $2, name, checksum, bytes, mode, key"
        "  FROM jsonb_populate_recordset(NULL::store_files, $3) ORDER BY name"
        "  ON CONFLICT (identity_id, name, checksum) DO UPDATE SET mode = store_files.mode"
        "  RETURNING *),"
        "entries AS (INSERT INTO store_entries SELECT $1, id FROM files) "
        "SELECT * FROM files WHERE NOT is_whole",
        "isj", upload->serial, upload->identity_id, files);
    bool ok = lacking != NULL;
    for (size_t i = 0; ok && i < json_array_size(lacking); i++) {
        ok = send_file(upload, json_array_get(lacking, i), error);
    }
    return ok;
}

static HD_WAITS bool finish(Upload *upload, GError **error) {
    HdPostgres *transaction = hd_postgres_begin(upload->store->fleet->postgres, error);
    const char *id = upload->copy->id;
    bool ok =
        transaction &&
        hd_postgres_run(transaction, error,
                        "SELECT pg_advisory_xact_lock(hashtext('store'), hashtext($1))", "s", id) &&
        hd_postgres_run(transaction, error, "DELETE FROM store_copies WHERE id = $1 AND is_whole",
                        "s", id) &&
        check_wanted(upload, transaction, true, error);
    return transaction && hd_postgres_end(transaction, ok, error);
}

/* A failed attempt's copy stays until it expires, so the next one sends only what is missing. */
static HD_WAITS bool attempt(Upload *upload, GError **error) {
    const HdCopy *copy = upload->copy;
    g_autoptr(json_t) begun = hd_postgres_query(
        upload->store->fleet->postgres, error,
        "INSERT INTO store_copies (id, kind, identity_id, desktop_id, base, hardware) "
        "VALUES ($1, $2, $3, $4, $5, $6) RETURNING serial",
        "sisssj", copy->id, (int64_t)copy->kind, upload->identity_id, copy->desktop_id, copy->base,
        copy->hardware);
    if (!begun) {
        return false;
    }
    upload->serial = hd_row_integer(json_array_get(begun, 0), "serial");
    g_autoptr(json_t) files = upload->files = json_array();
    g_autoptr(GHashTable) statuses = upload->statuses =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    upload->error = error;
    hd_task_offload(describe_files, upload);
    for (size_t first = 0; !*error && first < json_array_size(files); first += FILES_IN_A_QUERY) {
        g_autoptr(json_t) some = json_array();
        for (size_t i = first; i < MIN(first + FILES_IN_A_QUERY, json_array_size(files)); i++) {
            json_array_append(some, json_array_get(files, i));
        }
        send_files(upload, some, error);
    }
    return !*error && finish(upload, error);
}

HD_WAITS bool hd_store_put_directory(HdStore *store, const HdCopy *copy, GError **error) {
    Upload upload = {store, copy, copy->identity_id ? copy->identity_id : ""};
    if (!hd_store_owner_key(store, upload.identity_id, &upload.key, error)) {
        return false;
    }
    GError *failure = NULL;
    for (int count = 1;
         !attempt(&upload, &failure) && hd_error_is(failure, HD_ERROR_CONFLICT) && count < ATTEMPTS;
         count++) {
        g_clear_error(&failure);
    }
    hd_cipher_key_wipe(&upload.key);
    if (failure) {
        g_propagate_error(error, failure);
    }
    return !failure;
}
