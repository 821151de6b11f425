/* What erasure's files share. */
#pragma once

#include "service/erasure/erasure.h"

struct HdEraser {
    HdHub *hub;
    HdRecorder *recorder;
    HdJobs *jobs;
    HdProvisioner *provisioner;
    HdIdentityStore *identities;
    HdDatabase *database;
    HdLock lock; /* one erasure at a time */
    HdErasureStep step;
    void *step_data;
};

/* report.c. `ids` is an array of HdId, as from hd_lineage_descendants. */
json_t *hd_erasure_report(const HdEraser *eraser, const GArray *ids, bool dry_run);

/* tables.c. An id is pending from the step that decides until all of it is gone. */
bool hd_erasure_migrate(HdDatabase *database, GError **error);
bool hd_erasure_add_pending(HdDatabase *database, const char *id, GError **error);
GArray *hd_erasure_list_pending(HdDatabase *database);

/* Deletes their rows from every table but the audit record. */
bool hd_erasure_sweep_tables(HdDatabase *database, const GArray *ids, GError **error);

/* Clears what those rows left behind; then they are pending no more. */
HD_WAITS bool hd_erasure_conclude(HdDatabase *database, const GArray *ids, GError **error);
