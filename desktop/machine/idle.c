#include "desktop/machine/idle.h"

#include "desktop/machine/private.h"

enum {
    PERCENT = 10000,
    WHOLE = 100 * PERCENT,
    LOWEST_LEVEL_PPM = 150, /* below it, one wake-up of QEMU's would count as work */
    WINDOW_US = 900000,
    LOW_USE_PPM = 15 * PERCENT,
    HIGHEST_LEVEL_PPM = 75 * PERCENT,
    DOUBT_US_PER_PERCENT = 4 * G_USEC_PER_SEC,
};

/* Idling comes in bursts, which a factor of 30 covers. A high level is mostly even, and needs less
 * room. However high it is, a processor that runs flat out must stand out. */
int hd_idle_threshold_ppm(int idle_ppm) {
    int level = MAX(idle_ppm, LOWEST_LEVEL_PPM);
    int with_bursts = MIN(30 * level, 13 * PERCENT + 4 * level);
    return MIN(with_bursts, (level + WHOLE) / 2);
}

int hd_idle_level_ppm(const HdMachine *machine) {
    return machine->hardware.idle_ppm > 0 ? machine->hardware.idle_ppm : HD_IDLE_USUAL_PPM;
}

void hd_idle_set_level(HdMachine *machine, int idle_ppm) {
    machine->hardware.idle_ppm = MAX(idle_ppm, 1);
}

HdRest hd_rest_new(int64_t needed_ms, HdActivity now) {
    return (HdRest){needed_ms * 1000, now, .lowest_ppm = WHOLE};
}

static bool fits_stretch(const HdRest *rest, int use_ppm) {
    int threshold_ppm = hd_idle_threshold_ppm(MIN(rest->lowest_ppm, use_ppm));
    return MAX(rest->highest_ppm, use_ppm) <= MAX(threshold_ppm, LOW_USE_PPM);
}

/* On a crowded host, time that the guest spent waiting for its turn is neither work nor rest. */
bool hd_rest_feed(HdRest *rest, HdActivity now) {
    int64_t waited_us = now.waited_us - rest->window_began.waited_us;
    int64_t ran_us = now.work_us - rest->window_began.work_us - waited_us;
    int64_t had_us = MAX(now.time_us - rest->window_began.time_us - waited_us, ran_us);
    if (had_us < WINDOW_US) {
        return false;
    }
    int use_ppm = (int)(MAX(ran_us, 0) * WHOLE / had_us);
    if (use_ppm > HIGHEST_LEVEL_PPM || !fits_stretch(rest, use_ppm)) {
        *rest = hd_rest_new(rest->needed_us / 1000, now);
    }
    if (use_ppm > HIGHEST_LEVEL_PPM) {
        return false;
    }
    rest->window_began = now;
    rest->length_us += had_us;
    rest->ran_us += ran_us;
    rest->lowest_ppm = MIN(rest->lowest_ppm, use_ppm);
    rest->highest_ppm = MAX(rest->highest_ppm, use_ppm);
    int64_t excess_ppm = MAX(rest->ran_us * WHOLE / rest->length_us - LOW_USE_PPM, 0);
    return rest->length_us >= rest->needed_us + excess_ppm * DOUBT_US_PER_PERCENT / PERCENT;
}
