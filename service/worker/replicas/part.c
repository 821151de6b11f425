#include "service/worker/replicas/private.h"

#include "desktop/hardware/cpu.h"

enum {
    TEND_INTERVAL_MS = 60 * 1000
};

HdStore *hd_replicas_store(const HdWorker *worker) {
    return worker->replicas->store;
}

void hd_replicas_tend_soon(HdWorker *worker) {
    worker->replicas->tending_is_due = true;
    hd_condition_notify(&worker->replicas->tending_wanted);
}

HD_WAITS bool hd_replicas_erase(HdWorker *worker, const json_t *ids, GError **error) {
    HdStore *store = worker->replicas->store;
    return hd_store_remove(store, ids, error) && hd_store_collect(store, error);
}

static HD_WAITS void tend(void *data) {
    HdWorker *worker = data;
    HdReplicas *replicas = worker->replicas;
    for (;;) {
        replicas->tending_is_due = false;
        hd_supply_sweep(worker->api->provisioner);
        g_autoptr(GError) failure = NULL;
        if (!hd_store_expire(replicas->store, &failure) ||
            !hd_store_collect(replicas->store, &failure) ||
            !hd_replicas_prune_images(worker, &failure) ||
            !hd_replicas_put_missing_commits(worker, &failure)) {
            g_warning("cannot tend the fleet's store: %s", failure->message);
        }
        if (!replicas->tending_is_due) {
            hd_condition_wait(&replicas->tending_wanted, hd_deadline_after_ms(TEND_INTERVAL_MS));
        }
    }
}

static bool open_store(HdWorker *worker, GError **error) {
    worker->replicas = g_new0(HdReplicas, 1);
    worker->replicas->store = hd_store_new(worker->fleet, worker->api->identities,
                                           worker->options->provisioner.disk_reserve_bytes);
    return true;
}

static HD_WAITS bool wire(HdWorker *worker, GError **error) {
    HdProvisioner *provisioner = worker->api->provisioner;
    hd_supply_set(provisioner, &(HdSupplier){hd_replicas_fetch_build, hd_replicas_update_image,
                                             hd_replicas_fetch_state, worker});
    g_autoptr(json_t) cpu = hd_cpu_describe(worker->options->provisioner.accel, error);
    return cpu &&
           hd_postgres_run(worker->fleet->postgres, error,
                           "UPDATE workers SET cpu = $2 WHERE name = $1", "sj", worker->name, cpu);
}

static void on_snapshot_deleted(const char *payload, void *provisioner) {
    g_auto(GStrv) ids = g_strsplit(payload ? payload : "", " ", 2);
    if (g_strv_length(ids) == 2) {
        hd_supply_follow_deletion(provisioner, ids[0], ids[1]);
    }
}

static bool start_tending(HdWorker *worker, GError **error) {
    hd_postgres_listen(worker->fleet->postgres, "deleted_snapshots", on_snapshot_deleted,
                       worker->api->provisioner);
    hd_task_start(tend, worker);
    return true;
}

static const HdWrapper wrappers[] = {
    {"*", hd_replicas_check_borrowed},
    {"createDesktop", hd_replicas_borrow_named},
    {"restoreDesktop", hd_replicas_borrow_named},
    {"createSnapshot", hd_replicas_create_snapshot},
    {"getSnapshot", hd_replicas_show_snapshot},
    {"forkSnapshot", hd_replicas_fork_snapshot},
    {"deleteSnapshot", hd_replicas_delete_snapshot},
    {"listImages", hd_replicas_list_images},
    {"commitImage", hd_replicas_commit_image},
    {"deleteImage", hd_replicas_delete_image},
    {NULL},
};

const HdWorkerPart hd_replicas_part = {
    "replicas",
    hd_store_migrations,
    {[HD_WORKER_IDENTITIES_OPEN] = open_store,
     [HD_WORKER_WIRED] = wire,
     [HD_WORKER_LISTENING] = start_tending},
    .wrappers = wrappers,
    .peer_routes = hd_replicas_routes,
};
