/* Workers tell each other of their changes, so that the change feed of each covers the fleet. */
#include "service/worker/routing/private.h"

#include "api/changes.h"
#include "service/worker/items/items.h"
#include "service/worker/records/records.h"

#define CHANNEL "changes"

enum {
    PACE_MS = 250,
    MAX_OWNERS = 200, /* in one notification, which may have 8000 bytes */
};

static HD_WAITS bool notify(HdWorker *worker, json_t *digest) {
    g_autoptr(json_t) message = json_pack("[sO]", worker->name, digest);
    g_autofree char *text = hd_json_dump(message);
    return hd_postgres_run(worker->fleet->postgres, NULL, "SELECT pg_notify('" CHANNEL "', $1)",
                           "s", text);
}

/* Whoever is told of a change will list things at once, so the fleet must have them by then. */
static HD_WAITS void announce(void *data) {
    HdWorker *worker = data;
    for (int64_t told = 0;;) {
        int64_t position = told;
        g_autoptr(json_t) digest =
            hd_changes_await_digest(worker->api->changes, &position, MAX_OWNERS);
        if (hd_items_publish(worker, NULL) && hd_records_flush(worker->records, NULL) &&
            notify(worker, digest)) {
            told = position;
        }
        hd_task_sleep_ms(PACE_MS);
    }
}

static void on_notified(const char *payload, void *data) {
    HdWorker *worker = data;
    g_autoptr(json_t) message = payload ? json_loads(payload, 0, NULL) : NULL;
    if (g_strcmp0(json_string_value(json_array_get(message, 0)), worker->name) != 0) {
        hd_changes_add_digest(worker->api->changes, json_array_get(message, 1));
    }
}

void hd_routing_share_changes(HdWorker *worker) {
    hd_postgres_listen(worker->fleet->postgres, CHANNEL, on_notified, worker);
    hd_task_start(announce, worker);
}
