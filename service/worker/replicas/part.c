#include "service/worker/worker.h"

const HdWorkerPart hd_replicas_part = {"replicas"};
