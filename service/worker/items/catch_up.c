/* Asking all workers to publish what they have, for a reader who must see all that was
 * acknowledged. The reader draws a number, and each worker reports the latest that it has met. */
#include "service/worker/items/private.h"

#include "recording/summary.h"
#include "session/connections.h"

#define CHANNEL "catch_ups"

enum {
    PATIENCE_MS = 3000,
    FIRST_PAUSE_MS = 2,
    LONGEST_PAUSE_MS = 100,
};

HD_WAITS bool hd_items_catch_up(HdWorker *worker, GError **error) {
    HdPostgres *postgres = worker->fleet->postgres;
    g_autoptr(json_t) drawn = hd_postgres_query(
        postgres, error,
        "SELECT number, pg_notify('" CHANNEL "', number::text) FROM nextval('catch_ups') AS number",
        "");
    int64_t deadline_us = hd_deadline_after_ms(PATIENCE_MS);
    for (int64_t pause_ms = FIRST_PAUSE_MS; drawn; pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
        hd_task_sleep_ms(pause_ms);
        g_autoptr(json_t) behind = hd_postgres_query(
            postgres, error,
            "SELECT FROM live_workers JOIN reports ON worker = name WHERE caught_up < $1 LIMIT 1",
            "i", hd_row_integer(json_array_get(drawn, 0), "number"));
        if (json_array_size(behind) == 0 || g_get_monotonic_time() >= deadline_us) {
            return behind != NULL;
        }
    }
    return false;
}

static void mark_connected_urls(HdWorker *worker) {
    const GPtrArray *desktops = hd_provisioner_desktops(worker->api->provisioner);
    g_autoptr(json_t) before = worker->items->connected_urls;
    json_t *now = worker->items->connected_urls = json_object(), *count;
    for (guint i = 0; i < desktops->len; i++) {
        hd_hub_count_connections(worker->api->hub, hd_desktop_id(desktops->pdata[i]), now);
    }
    json_object_update(before, now);
    const char *id;
    json_object_foreach (before, id, count) {
        hd_items_mark(worker, id);
    }
}

static void mark_running_runs(HdWorker *worker) {
    g_autoptr(GArray) runs = hd_runs_list_in_state(worker->api->database, NULL, HD_RUN_RUNNING);
    for (guint i = 0; i < runs->len; i++) {
        hd_items_mark(worker, g_array_index(runs, HdRun, i).id.text);
    }
}

/* A failure is left to the reader's patience, and to the tasks that publish in any case. */
static HD_WAITS void answer(void *data) {
    HdWorker *worker = data;
    HdItems *items = worker->items;
    for (;;) {
        while (!items->catch_up) {
            hd_condition_wait(&items->asked, HD_NO_DEADLINE);
        }
        int64_t met = items->catch_up;
        items->catch_up = 0;
        hd_backlog_write(worker->api->recorder);
        mark_connected_urls(worker);
        mark_running_runs(worker);
        if (hd_items_publish(worker, NULL) && hd_items_share_audit(worker, NULL)) {
            hd_postgres_run(
                worker->fleet->postgres, NULL,
                "UPDATE reports SET caught_up = greatest(caught_up, $2) WHERE worker = $1", "si",
                worker->name, met);
        }
    }
}

static void on_asked(const char *number, void *data) {
    HdItems *items = data;
    items->catch_up = MAX(items->catch_up, number ? g_ascii_strtoll(number, NULL, 10) : 0);
    hd_condition_notify(&items->asked);
}

void hd_items_answer_catch_ups(HdWorker *worker) {
    hd_postgres_listen(worker->fleet->postgres, CHANNEL, on_asked, worker->items);
    hd_task_start(answer, worker);
}
