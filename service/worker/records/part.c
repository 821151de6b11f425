#include "service/worker/worker.h"

const HdWorkerPart hd_records_part = {"records"};
