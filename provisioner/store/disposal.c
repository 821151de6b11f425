#include "provisioner/store/disposal.h"

#include "provisioner/private.h"

static const char *const migrations[] = {
    "CREATE TABLE disposable (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID",
    NULL,
};

bool hd_disposable_migrate(HdDatabase *database, GError **error) {
    return hd_database_migrate(database, "disposable", migrations, error);
}

bool hd_disposable_add(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error, "INSERT OR IGNORE INTO disposable VALUES (?)", "s", id);
}

bool hd_disposable_remove(HdDatabase *database, const char *id, GError **error) {
    return hd_database_run(database, error, "DELETE FROM disposable WHERE id = ?", "s", id);
}

bool hd_disposable_has(HdDatabase *database, const char *id) {
    g_autoptr(HdQuery) query =
        hd_database_query(database, "SELECT 1 FROM disposable WHERE id = ?", "s", id);
    return hd_query_next(query);
}

bool hd_disposable_clear(HdDatabase *database, GError **error) {
    return hd_database_run(database, error, "DELETE FROM disposable", "");
}

void hd_dispose_now(HdProvisioner *provisioner, const char *directory) {
    g_autofree char *id = g_path_get_basename(directory);
    hd_provisioner_discard(provisioner, HD_STRINGS(directory));
    hd_disposable_remove(provisioner->database, id, NULL);
}

static HD_WAITS void flush_in_background(void *data) {
    HdProvisioner *provisioner = data;
    hd_lock_release(hd_lock_acquire(&provisioner->disposing));
    if (provisioner->deleted_directories.length > 0) {
        hd_disposal_flush(provisioner, NULL);
    }
}

void hd_dispose_after_sync(HdProvisioner *provisioner, const char *directory) {
    g_queue_push_tail(&provisioner->deleted_directories, g_strdup(directory));
    hd_provisioner_run_in_background(provisioner, flush_in_background, provisioner);
}

HD_WAITS bool hd_disposal_flush(HdProvisioner *provisioner, GError **error) {
    G_GNUC_UNUSED g_autoptr(HdLock) held = hd_lock_acquire(&provisioner->disposing);
    guint count = provisioner->deleted_directories.length;
    if (!hd_database_sync(provisioner->database, error)) {
        return false;
    }
    for (; count > 0; count--) {
        g_autofree char *directory = g_queue_pop_head(&provisioner->deleted_directories);
        hd_dispose_now(provisioner, directory);
    }
    return true;
}
