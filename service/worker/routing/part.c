#include "service/worker/worker.h"

const HdWorkerPart hd_routing_part = {"routing"};
