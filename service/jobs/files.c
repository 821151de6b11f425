#include "service/jobs/files.h"

#include "common/file.h"
#include "common/home.h"
#include "flows/message.h"
#include "identity/vault.h"
#include "provisioner/limits/admission.h"
#include "service/jobs/facts.h"

enum {
    SEAL_BYTES = 64, /* more than sealing adds */
};

/* One file's way to or from the disk, on a worker. */
typedef struct {
    HdId id;
    char *path;
    HdCipherKey key;
    GBytes *content;
    GError **error;
    bool ok;
} Transfer;

static void transfer_clear(Transfer *transfer) {
    g_free(transfer->path);
    hd_cipher_key_wipe(&transfer->key);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transfer, transfer_clear)

static char *path_of(HdApi *api, const char *identity_id, const char *id) {
    g_autofree char *directory = hd_identity_directory(api->identities, identity_id);
    return g_build_filename(directory, HD_HOME_JOBS, id, NULL);
}

/* Part of the stored format, as is the id, which is the context of the content. */
static char *context_of_name(const char *id) {
    return g_strconcat("the name of ", id, NULL);
}

bool hd_job_files_check_room(HdApi *api, const char *identity_id, size_t bytes, GError **error) {
    if (hd_jobs_stored_bytes(api->database, identity_id) + (int64_t)bytes > HD_JOBS_MAX_BYTES) {
        return hd_fail(error, HD_ERROR_QUOTA_EXCEEDED,
                       "an identity's runs hold 2 GiB at most: delete old runs, or shorten their "
                       "job's \"keep_for\"");
    }
    return hd_admit_to_disk(api->provisioner, error);
}

static void seal_and_write(void *data) {
    Transfer *transfer = data;
    g_autoptr(GBytes) sealed =
        hd_vault_seal(&transfer->key, transfer->id.text, g_bytes_get_data(transfer->content, NULL),
                      g_bytes_get_size(transfer->content));
    transfer->ok = hd_file_replace(transfer->path, g_bytes_get_data(sealed, NULL),
                                   g_bytes_get_size(sealed), 0600, transfer->error);
}

static bool list_file(HdApi *api, HdJobFile file, const Transfer *transfer, GError **error) {
    g_autofree char *context = context_of_name(transfer->id.text);
    g_autoptr(GBytes) name =
        file.name ? hd_vault_seal(&transfer->key, context, file.name, strlen(file.name)) : NULL;
    return hd_database_run(
        api->database, error, "INSERT INTO job_files VALUES (NULL, ?, ?, ?, NULL, 0, ?, ?)",
        "sssib", transfer->id.text, file.identity_id, file.desktop_id,
        (int64_t)g_bytes_get_size(file.content), name ? g_bytes_get_data(name, NULL) : NULL,
        name ? g_bytes_get_size(name) : 0);
}

HD_WAITS HdId hd_job_file_write(HdApi *api, HdJobFile file, GError **error) {
    g_auto(Transfer) transfer = {hd_id_new("fil"), .content = file.content, .error = error};
    transfer.path = path_of(api, file.identity_id, transfer.id.text);
    g_autofree char *directory = g_path_get_dirname(transfer.path);
    bool has_key =
        file.desktop_id
            ? hd_vault_ensure_desktop_key(api->identities, file.identity_id, file.desktop_id,
                                          &transfer.key, error)
            : hd_vault_load_data_key(api->identities, file.identity_id, &transfer.key, error);
    if (!has_key ||
        !hd_job_files_check_room(api, file.identity_id, g_bytes_get_size(file.content), error) ||
        !hd_directory_make(directory, error) || !list_file(api, file, &transfer, error)) {
        return (HdId){0};
    }
    hd_task_offload(seal_and_write, &transfer);
    if (!hd_database_run(api->database, transfer.ok ? error : NULL,
                         "UPDATE job_files SET is_whole = 1 WHERE id = ?", "s", transfer.id.text)) {
        return (HdId){0};
    }
    if (transfer.ok && hd_database_changes(api->database) == 0) {
        hd_file_remove(transfer.path, NULL);
        transfer.ok = hd_fail(error, HD_ERROR_NOT_FOUND, "the file's owner was erased meanwhile");
    }
    return transfer.ok ? transfer.id : (HdId){0};
}

bool hd_job_file_give(HdApi *api, HdId id, const char *run_id, GError **error) {
    return hd_database_run(api->database, error, "UPDATE job_files SET run_id = ? WHERE id = ?",
                           "ss", run_id, id.text);
}

bool hd_job_file_exists(HdApi *api, const char *id, const char *run_id) {
    g_autoptr(HdQuery) query =
        hd_database_query(api->database,
                          "SELECT 1 FROM job_files WHERE id = ?1 AND run_id = ifnull(?2, run_id)"
                          " AND (?2 IS NULL OR sealed_name IS NOT NULL)",
                          "ss", id, run_id);
    return hd_query_next(query);
}

static bool locate(HdApi *api, Transfer *transfer, GError **error) {
    g_autoptr(HdQuery) query = hd_database_query(
        api->database, "SELECT identity_id, desktop_id FROM job_files WHERE id = ?", "s",
        transfer->id.text);
    if (!hd_query_next(query)) {
        return hd_fail(error, HD_ERROR_NOT_FOUND, "the run has no such file");
    }
    const char *identity_id = hd_query_text(query, 0), *desktop_id = hd_query_text(query, 1);
    transfer->path = path_of(api, identity_id, transfer->id.text);
    return desktop_id
               ? hd_vault_load_desktop_key(api->identities, desktop_id, &transfer->key, error)
               : hd_vault_load_data_key(api->identities, identity_id, &transfer->key, error);
}

static void read_and_open(void *data) {
    Transfer *transfer = data;
    g_autoptr(GBytes) sealed =
        hd_file_read(transfer->path, HD_MESSAGE_MAX_BYTES + SEAL_BYTES, transfer->error);
    transfer->content =
        sealed ? hd_vault_open(&transfer->key, transfer->id.text, sealed, transfer->error) : NULL;
}

HD_WAITS GBytes *hd_job_file_read(HdApi *api, const char *id, GError **error) {
    g_auto(Transfer) transfer = {hd_id_from(id), .error = error};
    if (locate(api, &transfer, error)) {
        hd_task_offload(read_and_open, &transfer);
    }
    return transfer.content;
}

json_t *hd_job_files_list(HdApi *api, const char *run_id, int64_t cursor, int limit,
                          GError **error) {
    g_autoptr(HdQuery) query = hd_database_query(
        api->database,
        "SELECT position, id, desktop_id, sealed_name, bytes FROM job_files"
        " WHERE run_id = ? AND position > ? AND sealed_name IS NOT NULL ORDER BY position",
        "si", run_id, cursor);
    g_autoptr(json_t) items = json_array();
    while (hd_query_next(query)) {
        if (json_array_size(items) == (size_t)limit) {
            return hd_numbered_page(g_steal_pointer(&items), cursor);
        }
        cursor = hd_query_int(query, 0);
        const char *id = hd_query_text(query, 1);
        g_autofree char *context = context_of_name(id);
        g_autoptr(GBytes) sealed = hd_query_bytes(query, 3);
        g_auto(HdCipherKey) key = {0};
        g_autoptr(GBytes) name =
            hd_vault_load_desktop_key(api->identities, hd_query_text(query, 2), &key, error)
                ? hd_vault_open(&key, context, sealed, error)
                : NULL;
        if (!name) {
            return NULL;
        }
        json_array_append_new(items, json_pack("{s:s, s:s, s:I}", "id", id, "name",
                                               g_bytes_get_data(name, NULL), "bytes",
                                               (json_int_t)hd_query_int(query, 4)));
    }
    return hd_numbered_page(g_steal_pointer(&items), 0);
}

static void remove_file(void *data) {
    Transfer *transfer = data;
    transfer->ok = hd_file_remove(transfer->path, transfer->error);
}

static bool find_unwanted(HdApi *api, Transfer *transfer) {
    g_autoptr(HdQuery) query = hd_database_query(
        api->database, "SELECT id, identity_id FROM job_files WHERE run_id IS NULL AND is_whole",
        "");
    if (hd_query_next(query)) {
        transfer->id = hd_id_from(hd_query_text(query, 0));
        transfer->path = path_of(api, hd_query_text(query, 1), transfer->id.text);
    }
    return transfer->path != NULL;
}

void hd_job_files_give_up_unfinished(HdApi *api) {
    hd_database_run(api->database, NULL, "UPDATE job_files SET is_whole = 1 WHERE NOT is_whole",
                    "");
}

HD_WAITS bool hd_job_files_sweep(HdApi *api, GError **error) {
    for (bool ok = true; ok;) {
        g_auto(Transfer) transfer = {.error = error};
        if (!find_unwanted(api, &transfer)) {
            return true;
        }
        hd_task_offload(remove_file, &transfer);
        ok = transfer.ok &&
             hd_database_run(api->database, error, "DELETE FROM job_files WHERE id = ?", "s",
                             transfer.id.text);
    }
    return false;
}
