#include "service/worker/worker.h"

const HdWorkerPart hd_items_part = {"items"};
