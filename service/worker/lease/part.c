#include "service/worker/worker.h"

const HdWorkerPart hd_lease_part = {"lease"};
