/* What a worker tells of its room, its pools and of each identity's disks and memory, and what it
 * learns of an identity's use of other workers. */
#include "service/worker/items/private.h"

#include "desktop/host/host_memory.h"
#include "provisioner/limits/capacity.h"
#include "session/metrics.h"

enum {
    REPORT_EVERY_MS = 2000
};

static const HdMetric free_gauge = {"hotdesk_free_desktops", HD_GAUGE,
                                    "More desktops that the worker would take."};

HdQuota hd_items_used_elsewhere(void *worker, const char *identity_id) {
    const HdQuota *used = g_hash_table_lookup(((HdWorker *)worker)->items->elsewhere, identity_id);
    return used ? *used : (HdQuota){0};
}

/* `identity_ids` is an array. */
static HD_WAITS bool learn_usage(HdWorker *worker, const json_t *identity_ids, GError **error) {
    g_autoptr(json_t) rows = hd_postgres_query(
        worker->fleet->postgres, error,
        "SELECT * FROM jsonb_array_elements_text($2) AS owners (owner),"
        "  LATERAL (SELECT count(*) FILTER (WHERE kind = 'desktop') AS desktops,"
        "    count(*) FILTER (WHERE kind = 'snapshot') AS snapshots, sum(bytes)::bigint AS bytes"
        "    FROM items WHERE kind IN ('desktop', 'snapshot') AND identity_id = owner"
        "      AND worker <> $1) AS listed,"
        "  LATERAL (SELECT sum(disk_bytes)::bigint AS disk, sum(memory_bytes)::bigint AS memory"
        "    FROM space_used JOIN live_workers ON name = worker"
        "    WHERE identity_id = owner AND worker <> $1) AS reported",
        "sj", worker->name, identity_ids);
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        HdQuota used = {hd_row_integer(row, "desktops"), hd_row_integer(row, "snapshots"),
                        hd_row_integer(row, "bytes"), hd_row_integer(row, "disk"),
                        hd_row_integer(row, "memory")};
        g_hash_table_insert(worker->items->elsewhere, g_strdup(hd_row_text(row, "owner")),
                            g_memdup2(&used, sizeof used));
    }
    return rows != NULL;
}

HD_WAITS bool hd_items_learn_usage(HdWorker *worker, const char *identity_id, GError **error) {
    g_autoptr(json_t) ids = json_pack("[s]", identity_id);
    return learn_usage(worker, ids, error);
}

/* For the routes that show an identity's use, or add a snapshot to it. */
HD_WAITS json_t *hd_items_wrap_quota(HdStep step, GError **error) {
    HdContext *context = step.context;
    HdIdentity owner = context->identity;
    const char *name = hd_request_parameter(context->request, "identity");
    if (context->desktop) {
        owner.id = hd_desktop_record(context->desktop)->identity_id;
    } else if (!*owner.id.text && name) {
        hd_identity_find(context->api->identities, HD_IDENTITY_AGENT, name, &owner, NULL);
    }
    return hd_items_learn_usage(step.worker, owner.id.text, error) ? hd_worker_proceed(step, error)
                                                                   : NULL;
}

/* By identity. Those with a quota of disk or memory are added to `limited`. */
static json_t *measure_usage(HdWorker *worker, json_t *limited) {
    HdProvisioner *provisioner = worker->api->provisioner;
    const GPtrArray *desktops = hd_provisioner_desktops(provisioner);
    json_t *usage = json_object();
    for (guint i = 0; i < desktops->len; i++) {
        const char *id = hd_desktop_owner_id(desktops->pdata[i]);
        if (json_object_get(usage, id)) {
            continue;
        }
        HdQuota used = hd_quota_used(provisioner, id), quota = hd_quota_get(provisioner, id);
        HdQuota elsewhere = hd_items_used_elsewhere(worker, id);
        json_object_set_new(usage, id,
                            json_pack("[I, I]",
                                      (json_int_t)(used.disk_bytes - elsewhere.disk_bytes),
                                      (json_int_t)(used.memory_bytes - elsewhere.memory_bytes)));
        if (quota.disk_bytes || quota.memory_bytes) {
            json_array_append_new(limited, json_string(id));
        }
    }
    return usage;
}

/* For each image that the worker has, how many desktops its pool has ready. */
static json_t *count_pools(HdProvisioner *provisioner) {
    g_autoptr(json_t) images = hd_provisioner_images(provisioner);
    json_t *pools = json_object(), *image;
    size_t i;
    json_array_foreach (images, i, image) {
        json_object_set(pools, hd_row_text(image, "name"),
                        json_object_get(json_object_get(image, "pool"), "ready"));
    }
    return pools;
}

/* Of the size that this worker's running desktops have on average. */
static int64_t count_free_desktops(const json_t *capacity) {
    int64_t running = hd_row_integer(json_object_get(capacity, "desktops"), "running");
    int64_t each_bytes = hd_row_integer(capacity, "memory_desktop_bytes") / MAX(running, 1);
    return hd_row_integer(capacity, "disk_free_bytes") >
                   hd_row_integer(capacity, "disk_reserve_bytes")
               ? hd_row_integer(capacity, "memory_room_bytes") / MAX(each_bytes, HD_MACHINE_BYTES)
               : 0;
}

HD_WAITS bool hd_items_report(HdWorker *worker, GError **error) {
    g_autoptr(json_t) limited = json_array();
    g_autoptr(json_t) usage = measure_usage(worker, limited);
    g_autoptr(json_t) pools = count_pools(worker->api->provisioner);
    g_autoptr(json_t) capacity = hd_capacity_describe(worker->api->provisioner);
    g_autoptr(json_t) rows = hd_postgres_query(
        worker->fleet->postgres, error,
        "WITH gone AS (DELETE FROM space_used WHERE worker = $1 AND NOT $2::jsonb ? identity_id),"
        "  told AS (INSERT INTO reports (worker, pools) VALUES ($1, $3)"
        "    ON CONFLICT (worker) DO UPDATE SET pools = $3 WHERE reports.pools <> $3),"
        "  used AS (INSERT INTO space_used SELECT key, $1, (value -> 0)::bigint,"
        "    (value -> 1)::bigint FROM jsonb_each($2) ON CONFLICT (identity_id, worker) DO UPDATE"
        "    SET disk_bytes = excluded.disk_bytes, memory_bytes = excluded.memory_bytes"
        "    WHERE space_used IS DISTINCT FROM excluded)"
        "UPDATE workers SET capacity = $4, free_desktops = $5 WHERE name = $1"
        "  RETURNING CASE state WHEN 'ready' THEN free_desktops ELSE 0 END AS offered",
        "sjjji", worker->name, usage, pools, capacity, count_free_desktops(capacity));
    if (!rows) {
        return false;
    }
    int64_t offered = hd_row_integer(json_array_get(rows, 0), "offered");
    hd_metrics_add(hd_hub_metrics(worker->api->hub), free_gauge, NULL,
                   (double)(offered - worker->items->free_desktops));
    worker->items->free_desktops = offered;
    return json_array_size(limited) == 0 || learn_usage(worker, limited, error);
}

/* What a guest can do changes with no event, and in no table. */
static void mark_new_capabilities(HdWorker *worker) {
    const GPtrArray *desktops = hd_provisioner_desktops(worker->api->provisioner);
    g_autoptr(json_t) before = worker->items->capabilities;
    worker->items->capabilities = json_object();
    for (guint i = 0; i < desktops->len; i++) {
        const char *id = hd_desktop_id(desktops->pdata[i]);
        g_autoptr(json_t) shown = hd_desktop_to_json(desktops->pdata[i]);
        json_t *now = json_object_get(shown, "capabilities");
        if (!json_equal(now, json_object_get(before, id))) {
            hd_items_mark(worker, id);
        }
        json_object_set(worker->items->capabilities, id, now);
    }
}

HD_WAITS void hd_items_keep_reporting(void *worker) {
    for (;;) {
        hd_task_sleep_ms(REPORT_EVERY_MS);
        mark_new_capabilities(worker);
        hd_items_report(worker, NULL); /* publishing logs the same failures */
    }
}
