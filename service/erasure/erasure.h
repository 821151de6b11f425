/* Erasure of an identity, or of one desktop, with all that descends from it
 * (docs/guides/erasure.md). Nothing here authorises.
 *
 * Another part of the service joins in by how it stores things: rows go from every table that has
 * a column named `identity_id` or `desktop_id`, and files go with the directory of their identity
 * or desktop. Anything else needs a step in erasure.c. */
#pragma once

#include "service/jobs/jobs.h"

/* Finishes what an earlier service had begun, or logs why it cannot yet; a fleet's worker calls
 * hd_erasure_finish for that. It lasts until the process exits, as must all that it is given. */
HD_WAITS HdEraser *hd_eraser_new(HdHub *hub, HdRecorder *recorder, HdJobs *jobs, GError **error);

/* `id` is an agent's or a desktop's. Gives what was destroyed, once all of it is gone; or with
 * `dry_run` what would be, and the holds that stand in the way. If it fails with
 * HD_ERROR_LEGAL_HOLD nothing was done; after another failure, call it again. */
HD_WAITS json_t *hd_erase(HdEraser *eraser, const HdActor *actor, const char *id, bool dry_run,
                          GError **error);

/* The rest is for a fleet. */

/* Takes on an erasure that another worker decided. Nothing goes but keys until it is finished. */
bool hd_erasure_adopt(HdEraser *eraser, const char *id, GError **error);
HD_WAITS bool hd_erasure_finish(HdEraser *eraser, GError **error);

/* Adds a last step to each erasure. It is given an array of HdId, may wait, and may be repeated. */
typedef bool (*HdErasureStep)(const GArray *ids, void *data, GError **error);
void hd_eraser_extend(HdEraser *eraser, HdErasureStep step, void *data);
json_t *hd_erasure_ids_to_json(const GArray *ids);
