#include "common/pace.h"

#include "common/task.h"

int64_t hd_pace_take(HdPace *pace, int64_t now_us) {
    int64_t turn_us = G_USEC_PER_SEC / pace->per_second;
    int64_t used_until_us = MAX(pace->used_until_us, now_us) + turn_us;
    int64_t wait_us = used_until_us - now_us - pace->burst * turn_us;
    if (wait_us > 0) {
        return wait_us;
    }
    pace->used_until_us = used_until_us;
    return 0;
}

HD_WAITS void hd_pace_wait(HdPace *pace) {
    for (int64_t wait_us; (wait_us = hd_pace_take(pace, g_get_monotonic_time()));) {
        hd_task_sleep_ms(wait_us / 1000 + 1);
    }
}
