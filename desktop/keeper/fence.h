/* The keeper's processes, and the lease under which they may run. */
#pragma once

#include "common/error.h"

#include <time.h>

typedef struct {
    GHashTable *processes; /* the descriptor of each one that has not ended, as a pointer */
    int64_t until_us;      /* 0 before the first lease */
    bool is_closed;
    int alarm_fd;     /* rings at the lease's end */
    timer_t watchdog; /* kills this process, unless the fence has closed in time */
} HdFence;

/* It must stay where it is until the process ends. */
bool hd_fence_init(HdFence *fence, GError **error);

/* Closes the fence if the lease is over. True if it is closed. */
bool hd_fence_check(HdFence *fence);

void hd_fence_extend(HdFence *fence, int64_t until_us);
bool hd_fence_open(HdFence *fence, GError **error);
