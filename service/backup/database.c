/* A backup's database, and the files that it names. The service goes on meanwhile, so the copy of
 * the database is afterwards made to agree with the files that were caught. All but the last
 * two functions run on a worker, with connections of their own. */
#include "service/backup/private.h"

#include "common/file.h"
#include "common/home.h"
#include "provisioner/saving/snapshot.h"
#include "provisioner/store/commit_table.h"
#include "service/jobs/jobs.h"
#include "snapshots/tree.h"

typedef struct {
    HdBackup *backup;
    const char *home;
    HdDatabase *copy;
    GArray *commits; /* of HdCommit: those that the copy names */
    int64_t entries;
    GError **error;
    bool ok;
} Finish;

static bool link_in(const Finish *finish, const char *directory, const char *name, GError **error) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *target = hd_backup_path(finish->backup, path);
    return hd_tree_link(path, target, error);
}

/* It reads one moment of the database, and leaves out the free pages. */
static bool copy_database(Finish *finish, GError **error) {
    g_autofree char *path = hd_home_path(finish->home, HD_HOME_DATABASE);
    g_autofree char *target = hd_backup_path(finish->backup, path);
    g_autoptr(HdDatabase) live = hd_database_open(path, error);
    return live && hd_database_run(live, error, "VACUUM INTO ?", "s", target) &&
           (finish->copy = hd_database_open(target, error));
}

static bool link_identities(const Finish *finish, GError **error) {
    g_autofree char *parent = hd_home_path(finish->home, HD_HOME_IDENTITIES);
    g_auto(GStrv) ids = hd_directory_list(parent);
    for (GStrv id = ids; *id; id++) {
        g_autofree char *directory = g_build_filename(parent, *id, NULL);
        g_auto(GStrv) names = hd_directory_list(directory);
        for (GStrv name = names; *name; name++) {
            if (!g_strv_contains(HD_STRINGS(HD_HOME_DESKTOPS, HD_HOME_SNAPSHOTS), *name) &&
                !link_in(finish, directory, *name, error)) {
                return false;
            }
        }
    }
    return true;
}

/* Deleting one moves its directory away first, so one that is still there was linked whole. */
static bool link_snapshots(const Finish *finish, GError **error) {
    g_autoptr(GArray) snapshots =
        hd_tables_list_snapshots(finish->copy, &(HdSnapshotFilter){.limit = G_MAXINT}, NULL);
    bool ok = true;
    for (guint i = 0; ok && i < snapshots->len; i++) {
        HdSnapshot *snapshot = &g_array_index(snapshots, HdSnapshot, i);
        g_autofree char *path = hd_snapshot_directory(finish->backup->provisioner, snapshot);
        g_autofree char *target = hd_backup_path(finish->backup, path);
        ok = hd_tree_link(path, target, error);
        if (ok && !g_file_test(path, G_FILE_TEST_IS_DIR)) {
            HdId id = snapshot->id;
            hd_tables_get_snapshot(finish->copy, id.text, snapshot); /* its parent may be gone */
            ok = hd_tables_remove_snapshot(finish->copy, snapshot, error) &&
                 hd_file_remove(target, error);
        }
    }
    return ok;
}

static bool note_id(const HdDesktopRecord *record, GArray *layers, void *ids, GError **error) {
    g_hash_table_add(ids, g_strdup(record->id.text));
    return true;
}

/* A desktop is kept if it was staged, and had not been deleted when the database was copied. */
static bool settle_desktops(const Finish *finish, GError **error) {
    g_autoptr(GHashTable) rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool ok = hd_tables_each_desktop(finish->copy, note_id, rows, error);
    GHashTableIter next;
    g_hash_table_iter_init(&next, finish->backup->staged);
    for (void *id, *value; ok && g_hash_table_iter_next(&next, &id, &value);) {
        const HdStagedDesktop *staged = value;
        ok = g_hash_table_remove(rows, id) ? hd_tables_put_desktop(finish->copy, &staged->record,
                                                                   staged->volume->layers, error)
                                           : hd_file_remove(staged->volume->directory, error);
    }
    g_hash_table_iter_init(&next, rows);
    for (void *id; ok && g_hash_table_iter_next(&next, &id, NULL);) {
        ok = hd_tables_remove_desktop(finish->copy, id, error);
    }
    return ok;
}

/* The paths of the identities' data keys. */
static GStrv list_data_keys(const Finish *finish) {
    g_autofree char *parent = hd_home_path(finish->home, HD_HOME_IDENTITIES);
    g_auto(GStrv) ids = hd_directory_list(parent);
    g_autoptr(GStrvBuilder) keys = g_strv_builder_new();
    for (GStrv id = ids; *id; id++) {
        g_autofree char *path = g_build_filename(parent, *id, HD_HOME_DATA_KEY, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS)) {
            g_strv_builder_add(keys, path);
        }
    }
    return g_strv_builder_end(keys);
}

static bool check_none_is_gone(GStrv data_keys, GError **error) {
    for (GStrv path = data_keys; *path; path++) {
        if (!g_file_test(*path, G_FILE_TEST_EXISTS)) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "an identity was removed during the backup: run it again");
        }
    }
    return true;
}

static void finish_copy(void *data) {
    Finish *finish = data;
    GError **error = finish->error;
    g_auto(GStrv) data_keys = list_data_keys(finish);
    bool ok = copy_database(finish, error) && link_identities(finish, error) &&
              link_snapshots(finish, error) && settle_desktops(finish, error) &&
              hd_jobs_outdate(finish->copy, error) &&
              link_in(finish, finish->home, HD_HOME_MASTER_KEY, error) &&
              link_in(finish, finish->home, HD_HOME_ADMIN_TOKEN, error) &&
              check_none_is_gone(data_keys, error);
    finish->commits = ok ? hd_commit_table_list(finish->copy, NULL) : NULL;
    g_clear_pointer(&finish->copy, hd_database_free);
    g_autoptr(GArray) tree = hd_tree_new();
    finish->ok = ok && hd_tree_add(tree, finish->backup->directory, "", error);
    finish->entries = tree->len;
}

/* An image's record goes before its files do, so one that is still recorded was linked whole. */
static bool check_commits(HdDatabase *database, const GArray *commits, GError **error) {
    for (guint i = 0; i < commits->len; i++) {
        const HdCommit *commit = &g_array_index(commits, HdCommit, i);
        if (!hd_commit_table_has_state(database, commit->state_id.text)) {
            return hd_fail(error, HD_ERROR_CONFLICT,
                           "the image '%s' was replaced or deleted during the backup: run it again",
                           commit->label.name);
        }
    }
    return true;
}

HD_WAITS bool hd_backup_finish(HdBackup *backup, int64_t *entries, GError **error) {
    Finish finish = {backup, hd_provisioner_home(backup->provisioner), .error = error};
    hd_task_offload(finish_copy, &finish);
    *entries = finish.entries;
    g_autoptr(GArray) commits = finish.commits;
    return finish.ok && check_commits(hd_provisioner_database(backup->provisioner), commits, error);
}
