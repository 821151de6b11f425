/* What a job's runs need in a fleet, where their desktops may be on other workers. */
#include "service/worker/items/private.h"

#include "service/jobs/private.h"
#include "service/worker/records/records.h"
#include "service/worker/routing/peer.h"

enum {
    RETRY_MS = 500
};

/* The fleet drops the changes of a job's former worker, so its owner is asked for afterwards. While
 * PostgreSQL is out of reach the run stands still. Nor does a run begin while its job is moving. */
static HD_WAITS bool share(HdWorker *worker, const HdRunner *runner, GError **error) {
    for (;; hd_task_sleep_ms(RETRY_MS)) {
        g_autoptr(GError) failure = NULL;
        HdItem job;
        if (hd_records_publish(worker->records, &failure) &&
            hd_items_find(worker->fleet->postgres, runner->job.id.text, &job, &failure)) {
            if (!g_str_equal(job.worker, worker->name)) {
                return hd_fail(error, HD_ERROR_CONFLICT, "the worker %s has taken the job over",
                               job.worker);
            }
            if (!job.is_moving || runner->process_fd >= 0) {
                return true;
            }
            hd_error_set(&failure, HD_ERROR_UNAVAILABLE, "the job is moving");
        }
        if (!hd_error_is(failure, HD_ERROR_UNAVAILABLE) || runner->is_killed) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
}

static HD_WAITS HdStepPosition ask_position(HdWorker *worker, const char *desktop_id) {
    HdItem desktop;
    g_autofree char *path = g_strconcat("/fleet/positions/", desktop_id, NULL);
    g_autoptr(json_t) reply =
        hd_items_find(worker->fleet->postgres, desktop_id, &desktop, NULL)
            ? hd_peer_call(worker, desktop.worker, "GET", path, NULL, NULL, NULL)
            : NULL;
    return (HdStepPosition){hd_id_from(hd_row_text(reply, "recording")),
                            hd_row_integer(reply, "step")};
}

void hd_items_serve_runs(HdWorker *worker) {
    static const HdJobsFleet fleet = {share, hd_items_replicate_job, ask_position};
    worker->api->jobs->fleet = &fleet;
}

static json_t *tell_position(HdContext *context, GError **error) {
    HdStepPosition next = hd_recorder_position(context->api->recorder, context->id);
    return json_pack("{s:s, s:I}", "recording", next.recording_id.text, "step",
                     (json_int_t)next.step);
}

const HdRoute hd_items_peer_routes[] = {
    {"GET", "/fleet/positions/{id}", HD_OPERATION("recording.position", NOTHING, ANYONE),
     tell_position, "getRecordingPosition", "Tell where in its recording a desktop is",
     .flags = HD_ROUTE_OPEN},
    {NULL},
};
