#include "provisioner/store/purge.h"

#include "common/crash.h"
#include "common/file.h"
#include "common/home.h"
#include "provisioner/private.h"
#include "provisioner/recovery/quarantine.h"
#include "provisioner/saving/commit.h"
#include "provisioner/saving/snapshot.h"
#include "provisioner/saving/supply.h"
#include "provisioner/store/disposal.h"
#include "provisioner/store/lineage.h"

enum {
    BACKGROUND_PATIENCE_MS = 10000,
    BACKUP_PATIENCE_MS = 30000,
    POLL_MS = 20,
};

GArray *hd_purge_list_snapshots(HdProvisioner *provisioner, const char *id) {
    return hd_query_ids(hd_database_query(
        provisioner->database,
        "SELECT id FROM snapshots WHERE id = ?1 OR desktop_id = ?1 OR identity_id = ?1", "s", id));
}

GArray *hd_purge_list_quarantined(HdProvisioner *provisioner, const GArray *ids) {
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < ids->len; i++) {
        g_hash_table_add(wanted, g_array_index(ids, HdId, i).text);
    }
    GArray *items = hd_quarantine_list(provisioner->options.home);
    for (guint i = items->len; i-- > 0;) {
        const HdQuarantined *item = &g_array_index(items, HdQuarantined, i);
        if (!g_hash_table_contains(wanted, item->id.text) &&
            !g_hash_table_contains(wanted, item->identity_id.text)) {
            g_array_remove_index(items, i);
        }
    }
    return items;
}

/* All are out of reach before the first wait. */
static HD_WAITS bool destroy_desktops(HdProvisioner *provisioner, const GArray *ids,
                                      GError **error) {
    g_autoptr(GPtrArray) removed = hd_desktops_new();
    bool ok = true;
    for (guint i = 0; ok && i < ids->len; i++) {
        HdDesktop *found = hd_provisioner_find(provisioner, g_array_index(ids, HdId, i).text);
        g_autoptr(HdDesktop) desktop = found ? hd_desktop_ref(found) : NULL;
        ok = !desktop || hd_desktop_remove(desktop, error);
        if (ok && desktop) {
            g_ptr_array_add(removed, g_steal_pointer(&desktop));
        }
    }
    for (guint i = 0; i < removed->len; i++) {
        ok = hd_desktop_destroy(removed->pdata[i], ok ? error : NULL) && ok;
    }
    return ok;
}

/* A fork that is under way has links to its snapshot's files. It fails when it comes to be stored,
 * and takes them away. */
static HD_WAITS void await_unfinished_desktops(HdProvisioner *provisioner) {
    g_autoptr(GPtrArray) unfinished = hd_desktops_new();
    for (guint i = 0; i < provisioner->desktops->len; i++) {
        HdDesktop *desktop = provisioner->desktops->pdata[i];
        if (desktop->record.status.phase == HD_PHASE_CREATING) {
            g_ptr_array_add(unfinished, hd_desktop_ref(desktop));
        }
    }
    for (guint i = 0; i < unfinished->len; i++) {
        hd_lock_release(hd_lock_acquire(&((HdDesktop *)unfinished->pdata[i])->lock));
    }
}

static HD_WAITS bool destroy_snapshots(HdProvisioner *provisioner, const char *id, GError **error) {
    g_autoptr(GArray) snapshots = hd_purge_list_snapshots(provisioner, id);
    for (guint i = 0; i < snapshots->len; i++) {
        HdSnapshot snapshot = {g_array_index(snapshots, HdId, i)};
        if (!hd_snapshot_destroy(provisioner, &snapshot, error)) {
            return false;
        }
        hd_task_sleep_ms(0);
    }
    return true;
}

static bool destroy_images(HdProvisioner *provisioner, const char *id, GError **error) {
    g_autoptr(GArray) commits = hd_commit_table_list(provisioner->database, id);
    bool ok = true;
    for (guint i = 0; ok && i < commits->len; i++) {
        ok = hd_commit_destroy(provisioner, &g_array_index(commits, HdCommit, i), error);
    }
    return ok;
}

/* A deletion that is under way elsewhere may not have come to the files yet. */
static void discard_directory(HdProvisioner *provisioner, const char *id) {
    HdId owner = hd_lineage_owner(provisioner->database, id);
    if (*owner.text && hd_id_is_valid(id, "dsk")) {
        g_autofree char *path =
            hd_provisioner_directory(provisioner, owner.text, HD_HOME_DESKTOPS, id);
        hd_provisioner_discard(provisioner, HD_STRINGS(path));
    }
}

typedef struct {
    const char *directory;
    GError **error;
    bool ok;
} Emptying;

/* Background tasks remove the same files beside this, and a removal ends early if a file goes from
 * under it. What is not named "old" is an import or a backup that is under way. */
static void empty_trash(void *data) {
    Emptying *emptying = data;
    g_auto(GStrv) names = hd_directory_list(emptying->directory);
    for (char **name = names; emptying->ok && *name; name++) {
        g_autofree char *path = g_build_filename(emptying->directory, *name, NULL);
        while (emptying->ok && hd_id_is_valid(*name, "old") &&
               g_file_test(path, G_FILE_TEST_EXISTS)) {
            emptying->ok = hd_file_remove(path, emptying->error);
        }
    }
    emptying->ok = emptying->ok && hd_file_sync(emptying->directory, emptying->error);
}

/* Background tasks end the machines that restores replaced and that waited on a promoted snapshot.
 * They also fill pools, which on a busy host never stops. */
static HD_WAITS void await_background_tasks(const HdProvisioner *provisioner) {
    int64_t deadline_us = hd_deadline_after_ms(BACKGROUND_PATIENCE_MS);
    while (provisioner->background_tasks > 0 && g_get_monotonic_time() < deadline_us) {
        hd_task_sleep_ms(POLL_MS);
    }
}

/* An empty one was never filled. */
static bool has_staged_backup(const HdProvisioner *provisioner) {
    g_auto(GStrv) names = hd_directory_list(provisioner->trash_directory);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(provisioner->trash_directory, *name, NULL);
        g_auto(GStrv) staged = hd_id_is_valid(*name, "bak") ? hd_directory_list(path) : NULL;
        if (staged && *staged) {
            return true;
        }
    }
    return false;
}

/* A backup keeps links to everything in the home until it has been written. */
static HD_WAITS bool await_backups(const HdProvisioner *provisioner, GError **error) {
    int64_t deadline_us = hd_deadline_after_ms(BACKUP_PATIENCE_MS);
    while (has_staged_backup(provisioner)) {
        if (g_get_monotonic_time() > deadline_us) {
            return hd_fail(error, HD_ERROR_UNAVAILABLE, "a backup is still being written");
        }
        hd_task_sleep_ms(POLL_MS);
    }
    return true;
}

HD_WAITS bool hd_purge(HdProvisioner *provisioner, const GArray *ids, GError **error) {
    if (!destroy_desktops(provisioner, ids, error)) {
        return false;
    }
    for (guint i = 0; i < ids->len; i++) {
        discard_directory(provisioner, g_array_index(ids, HdId, i).text);
        hd_supply_give_back(provisioner, g_array_index(ids, HdId, i).text);
        if (!destroy_images(provisioner, g_array_index(ids, HdId, i).text, error) ||
            !destroy_snapshots(provisioner, g_array_index(ids, HdId, i).text, error)) {
            return false;
        }
    }
    hd_supply_sweep(provisioner);
    g_autoptr(GArray) quarantined = hd_purge_list_quarantined(provisioner, ids);
    for (guint i = 0; i < quarantined->len; i++) {
        hd_quarantine_destroy(provisioner, &g_array_index(quarantined, HdQuarantined, i));
    }
    hd_crash_point("snapshots erased");
    await_unfinished_desktops(provisioner);
    if (!hd_disposal_flush(provisioner, error) || !await_backups(provisioner, error)) {
        return false;
    }
    await_background_tasks(provisioner);
    Emptying emptying = {provisioner->trash_directory, error, true};
    hd_task_offload(empty_trash, &emptying);
    return emptying.ok;
}
