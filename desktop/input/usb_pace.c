#include "desktop/input/usb_pace.h"

#include "desktop/machine/activity.h"

#include <linux/input-event-codes.h>

enum {
    POLL_MS = 10, /* the keyboard asks for one every 8 ms */
    BURST_MAX_REPORTS = 8,
    STALL_MAX_US = 500000,
};

/* QEMU queues a key's PS/2 scancodes, and spends a poll on each, prefixes included. */
static int reports_for(int key) {
    return key == KEY_SYSRQ || key == KEY_PAUSE ? 4 : key >= KEY_KPENTER ? 2 : 1;
}

HdUsbBurst hd_usb_next_burst(const HdInputEvent *events, size_t count) {
    if (events[0].type != HD_INPUT_KEY) {
        return (HdUsbBurst){1, 1};
    }
    HdUsbBurst burst = {1, reports_for(events[0].code)};
    for (; burst.events < count; burst.events++) {
        const HdInputEvent *next = &events[burst.events];
        bool starts_a_stroke = next->down && !next[-1].down;
        if (starts_a_stroke || burst.reports + reports_for(next->code) > BURST_MAX_REPORTS) {
            break;
        }
        burst.reports += reports_for(next->code);
    }
    return burst;
}

/* On a crowded host, time in which QEMU waited for a processor does not count. Its threads' waits
 * overlap and are added up, so it is also enough that they have run for a part of that time. */
HD_WAITS void hd_usb_await_polls(const HdMachine *machine, int reports) {
    int64_t needed_us = (int64_t)reports * POLL_MS * 1000;
    HdActivity began = hd_activity_sample(machine);
    hd_task_sleep_ms(needed_us / 1000);
    for (;;) {
        HdActivity now = hd_activity_sample(machine);
        int64_t passed_us = now.time_us - began.time_us;
        int64_t waited_us = now.waited_us - began.waited_us;
        int64_t ran_us = now.work_us - began.work_us - waited_us;
        if (passed_us - waited_us >= needed_us || ran_us >= needed_us / 2 ||
            passed_us >= STALL_MAX_US) {
            return;
        }
        hd_task_sleep_ms(POLL_MS / 2);
    }
}
