/* A limit on how often something happens: a steady rate, and a burst that may come at once. */
#pragma once

#include "common/task.h"

#include <stdint.h>

typedef struct {
    int per_second;
    int burst;
    int64_t used_until_us;
} HdPace;

/* Takes a turn and gives 0, or takes none and gives the microseconds until one is due. */
int64_t hd_pace_take(HdPace *pace, int64_t now_us);

/* Waits for a turn, and takes it. */
HD_WAITS void hd_pace_wait(HdPace *pace);
