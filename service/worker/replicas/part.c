#include "fleet/store/store.h"
#include "service/worker/worker.h"

const HdWorkerPart hd_replicas_part = {"replicas", hd_store_migrations};
