/* The part of a worker that moves saved states and images through the store. With it, the
 * provisioner fetches whatever image, committed image or borrowed snapshot it comes to need. */
#pragma once

#include "fleet/store/store.h"
#include "service/worker/worker.h"

/* Borrowed. It exists from HD_WORKER_IDENTITIES_OPEN on. */
HdStore *hd_replicas_store(const HdWorker *worker);

/* These put its directory in the store under its id, with the image's build that it stands on. The
 * desktop must have no machine. A snapshot that is there already costs one query. */
HD_WAITS bool hd_replicas_put_desktop(HdWorker *worker, const HdDesktop *desktop, GError **error);
HD_WAITS bool hd_replicas_put_snapshot(HdWorker *worker, const HdSnapshot *snapshot,
                                       GError **error);

/* Has the worker `target` fetch the build that the desktop stands on, which may go on running. */
HD_WAITS bool hd_replicas_send_build(HdWorker *worker, const HdDesktop *desktop, const char *target,
                                     GError **error);

/* Gives each snapshot in the array, as the API shows them, its field `replicated`. */
HD_WAITS bool hd_replicas_mark(HdWorker *worker, json_t *snapshots, GError **error);

/* As hd_store_get_directory, linking the files that the identity has on this worker. */
HD_WAITS bool hd_replicas_get(HdWorker *worker, const char *id, const char *identity_id,
                              const char *directory, GError **error);

/* Finds a snapshot anywhere in the fleet, or fails with HD_ERROR_NOT_FOUND. Another worker's is
 * borrowed: it can then be restored and forked here, and its files come when it first is. */
HD_WAITS bool hd_replicas_bring(HdWorker *worker, const char *id, HdSnapshot *snapshot,
                                GError **error);

/* Removes from the store all that is of the identities, desktops and snapshots in the array. */
HD_WAITS bool hd_replicas_erase(HdWorker *worker, const json_t *ids, GError **error);
