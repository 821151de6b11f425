#include "service/worker/records/private.h"

#include "service/sign_on/sign_on.h"

static HD_WAITS bool join(HdWorker *worker, GError **error) {
    worker->records = hd_records_open(worker->fleet, worker->api->database,
                                      worker->options->provisioner.home, error);
    return worker->records != NULL;
}

static HD_WAITS bool start(HdWorker *worker, GError **error) {
    if (worker->api->sign_on) {
        g_auto(HdCipherKey) key = hd_fleet_derive(worker->fleet, "hd-login");
        hd_sign_on_share_tickets(worker->api->sign_on, &key);
    }
    return hd_records_start(worker->records, worker, error);
}

/* An erasure needs the other parts. */
static bool start_tasks(HdWorker *worker, GError **error) {
    hd_records_start_erasing(worker->records);
    hd_task_start(hd_records_share_usage, worker->records);
    return true;
}

/* What is left stays in the outbox for the next start. */
static HD_WAITS void stop(HdWorker *worker) {
    hd_records_flush(worker->records, NULL);
}

const HdWorkerPart hd_records_part = {
    "records",
    hd_records_migrations,
    .at = {[HD_WORKER_DATABASE_OPEN] = join,
           [HD_WORKER_WIRED] = start,
           [HD_WORKER_LISTENING] = start_tasks},
    .close = stop,
    .wrappers = hd_records_wrappers,
};
