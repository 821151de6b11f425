/* Desktops, snapshots and committed images, on their way to the store and back. */
#include "service/worker/replicas/private.h"

#include "common/home.h"
#include "service/worker/records/records.h"
#include "service/worker/routing/peer.h"

static HD_WAITS bool put(HdWorker *worker, HdCopy copy, const HdOrigin *origin, GError **error) {
    copy.base = origin->template_id.text;
    return hd_replicas_put_build(worker, origin, error) &&
           hd_store_put_directory(worker->replicas->store, &copy, error);
}

HD_WAITS bool hd_replicas_put_desktop(HdWorker *worker, const HdDesktop *desktop, GError **error) {
    HdDesktopRecord record = *hd_desktop_record(desktop);
    g_autoptr(json_t) hardware = hd_hardware_to_json(&record.hardware);
    HdCopy copy = {record.id.text, record.identity_id.text, hd_desktop_directory(desktop),
                   .desktop_id = record.id.text, .hardware = hardware};
    return put(worker, copy, &record.origin, error);
}

/* A saved state never changes, so a copy that exists is the right one. */
static HD_WAITS bool put_state(HdWorker *worker, HdCopy copy, GError **error) {
    bool exists = false;
    if (!hd_store_touch(worker->replicas->store, copy.id, &exists, error) || exists) {
        return exists;
    }
    HdOrigin origin;
    g_autoptr(json_t) hardware = hd_supply_read_needs(copy.directory, copy.id, &origin, error);
    copy.hardware = hardware;
    return hardware && put(worker, copy, &origin, error);
}

HD_WAITS bool hd_replicas_put_snapshot(HdWorker *worker, const HdSnapshot *snapshot,
                                       GError **error) {
    HdProvisioner *provisioner = worker->api->provisioner;
    g_autofree char *directory = hd_snapshot_directory(provisioner, snapshot);
    bool ok = put_state(worker,
                        (HdCopy){snapshot->id.text, snapshot->identity_id.text, directory,
                                 .desktop_id = snapshot->desktop_id.text},
                        error);
    /* An erasure that came first found nothing to remove. */
    HdSnapshot present;
    if (!hd_snapshot_find(provisioner, snapshot->id.text, &present)) {
        hd_store_drop(worker->replicas->store, snapshot->id.text, NULL);
        hd_replicas_tend_soon(worker);
        g_clear_error(error);
        return hd_fail(error, HD_ERROR_NOT_FOUND, "the snapshot %s was deleted meanwhile",
                       snapshot->id.text);
    }
    return ok;
}

HD_WAITS bool hd_replicas_put_commit(HdWorker *worker, const HdCommit *commit, GError **error) {
    g_autofree char *directory = hd_commit_directory(worker->api->provisioner, commit);
    return put_state(worker,
                     (HdCopy){commit->state_id.text, commit->identity_id.text, directory,
                              .kind = HD_COPY_COMMIT, .desktop_id = commit->desktop_id.text},
                     error);
}

HD_WAITS bool hd_replicas_put_missing_commits(HdWorker *worker, GError **error) {
    g_autoptr(GArray) commits = hd_commit_table_list(worker->api->database, NULL);
    bool ok = true;
    for (guint i = 0; i < commits->len; i++) {
        const HdCommit *commit = &g_array_index(commits, HdCommit, i);
        g_autofree char *directory = hd_commit_directory(worker->api->provisioner, commit);
        if (g_file_test(directory, G_FILE_TEST_IS_DIR)) {
            ok = hd_replicas_put_commit(worker, commit, ok ? error : NULL) && ok;
        }
    }
    return ok;
}

HD_WAITS bool hd_replicas_get(HdWorker *worker, const char *id, const char *identity_id,
                              const char *directory, GError **error) {
    const char *home = hd_provisioner_home(worker->api->provisioner);
    g_autofree char *own = hd_home_path(home, HD_HOME_IDENTITIES, identity_id);
    g_autofree char *borrowed = hd_home_path(home, HD_HOME_TRASH);
    g_autofree char *desktops = g_build_filename(own, HD_HOME_DESKTOPS, NULL);
    g_autofree char *images = g_build_filename(own, HD_HOME_IMAGES, NULL);
    g_autofree char *snapshots = g_build_filename(own, HD_HOME_SNAPSHOTS, NULL);
    return hd_store_get_directory(worker->replicas->store, id, directory,
                                  HD_STRINGS(borrowed, desktops, images, snapshots), error);
}

static HD_WAITS bool ask_for_copy(HdWorker *worker, const char *id, const char *owner,
                                  GError **error) {
    g_autofree char *path = g_strdup_printf("/fleet/snapshots/%s/replicate", id);
    g_autoptr(json_t) reply = hd_peer_call(worker, owner, "POST", path, NULL, NULL, error);
    if (!reply) {
        g_prefix_error(error, "only the worker %s has it: ", owner);
    }
    return reply != NULL;
}

HD_WAITS bool hd_replicas_fetch_state(void *data, const char *id, const char *identity_id,
                                      const char *staging, GError **error) {
    HdWorker *worker = data;
    g_autoptr(json_t) rows = hd_postgres_query(
        worker->fleet->postgres, error,
        "SELECT EXISTS (SELECT FROM store_copies WHERE id = $1 AND is_whole) AS is_stored,"
        "  (SELECT worker FROM items WHERE id = $1) AS owner",
        "s", id);
    const json_t *row = json_array_get(rows, 0);
    const char *owner = hd_row_text(row, "owner");
    if (rows && !json_is_true(json_object_get(row, "is_stored"))) {
        if (!owner) {
            return hd_fail(error, HD_ERROR_UNAVAILABLE,
                           "it has not reached the fleet's store yet: try again");
        }
        if (!ask_for_copy(worker, id, owner, error)) {
            return false;
        }
    }
    return rows && hd_replicas_get(worker, id, identity_id, staging, error);
}

HD_WAITS bool hd_replicas_bring(HdWorker *worker, const char *id, HdSnapshot *snapshot,
                                GError **error) {
    HdProvisioner *provisioner = worker->api->provisioner;
    if (hd_tables_get_snapshot(worker->api->database, id, snapshot)) {
        return true;
    }
    g_autoptr(json_t) rows = hd_postgres_query(
        worker->fleet->postgres, error,
        "SELECT identity_id, created_ms, coalesce(document ->> 'desktop', '') AS desktop,"
        "  document ->> 'method' = 'import' AS is_import "
        "FROM items WHERE id = $1 AND kind = 'snapshot'",
        "s", hd_id_is_valid(id, "snp") ? id : "");
    const json_t *row = json_array_get(rows, 0);
    if (!row) {
        if (rows && hd_id_is_valid(id, "snp")) {
            hd_supply_give_back(provisioner, id);
        }
        return rows && hd_fail(error, HD_ERROR_NOT_FOUND, "there is no snapshot %.80s", id);
    }
    /* Without its desktop's key this worker would make a second one, for its audit entries. */
    if (!hd_records_catch_up(worker->records, error)) {
        return false;
    }
    *snapshot = (HdSnapshot){
        hd_id_from(id),
        hd_id_from(hd_row_text(row, "identity_id")),
        hd_id_from(hd_row_text(row, "desktop")),
        .method = json_is_true(json_object_get(row, "is_import")) ? HD_METHOD_IMPORT
                                                                  : HD_METHOD_PRIVATE_PAGES,
        .created_ms = hd_row_integer(row, "created_ms"),
    };
    hd_supply_borrow(provisioner, snapshot);
    return true;
}
