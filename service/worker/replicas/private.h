/* What the files of this folder share. */
#pragma once

#include "provisioner/saving/commit.h"
#include "provisioner/saving/supply.h"
#include "service/worker/replicas/replicas.h"

struct HdReplicas {
    HdStore *store;
    HdLock pushing; /* a build */
    bool tending_is_due;
    HdCondition tending_wanted;
};

/* part.c. Collects the store's garbage in the background. */
void hd_replicas_tend_soon(HdWorker *worker);

/* states.c */
HD_WAITS bool hd_replicas_put_commit(HdWorker *worker, const HdCommit *commit, GError **error);

/* Those whose files are here and not in the store: of a home that has joined, or after a failure.
 */
HD_WAITS bool hd_replicas_put_missing_commits(HdWorker *worker, GError **error);

/* For the HdSupplier, whose data is the worker. */
HD_WAITS bool hd_replicas_fetch_state(void *data, const char *id, const char *identity_id,
                                      const char *staging, GError **error);
HD_WAITS bool hd_replicas_fetch_build(void *data, const HdOrigin *origin, const char *staging,
                                      GError **error);
HD_WAITS bool hd_replicas_update_image(void *data, const char *name, GError **error);

/* images.c. Puts the build in the store, unless it is there. */
HD_WAITS bool hd_replicas_put_build(HdWorker *worker, const HdOrigin *origin, GError **error);

/* Removes this worker's versions of pushed images that were deleted, as far as they are unused. */
HD_WAITS bool hd_replicas_prune_images(HdWorker *worker, GError **error);

/* snapshot_routes.c. As hd_replicas_put_snapshot, for one that this worker owns. */
HD_WAITS bool hd_replicas_replicate(HdWorker *worker, const char *id, GError **error);

/* Wrappers, in image_routes.c, snapshot_routes.c and spill.c. */
HD_WAITS json_t *hd_replicas_list_images(HdStep step, GError **error);
HD_WAITS json_t *hd_replicas_commit_image(HdStep step, GError **error);
HD_WAITS json_t *hd_replicas_delete_image(HdStep step, GError **error);

HD_WAITS json_t *hd_replicas_check_borrowed(HdStep step, GError **error);
HD_WAITS json_t *hd_replicas_borrow_named(HdStep step, GError **error);
HD_WAITS json_t *hd_replicas_create_snapshot(HdStep step, GError **error);
HD_WAITS json_t *hd_replicas_show_snapshot(HdStep step, GError **error);
HD_WAITS json_t *hd_replicas_fork_snapshot(HdStep step, GError **error);
HD_WAITS json_t *hd_replicas_delete_snapshot(HdStep step, GError **error);

extern const HdRoute hd_replicas_routes[];
