#include "desktop/machine/background.h"

#include "desktop/machine/idle.h"

enum {
    WATCH_US = 300000,
    WATCH_MAX_US = 1000000,
    SAMPLE_MS = 20,
    /* A long poll that has just been answered is made again within this time. */
    POLL_GAP_US = 150000,
    WHOLE_PPM = 1000000,
    HIDING_PPM = 750000,
};

bool hd_background_is_empty(const HdBackground *background) {
    return !background->animations.count && !background->use_ppm && !background->open_requests;
}

bool hd_background_hides_work(const HdBackground *background) {
    return background->use_ppm > HIDING_PPM;
}

bool hd_background_animates(const HdScreen *screen) {
    return hd_screen_beat_us(screen, NULL, NULL) > 0 &&
           g_get_monotonic_time() - hd_screen_last_change_us(screen, NULL) < WATCH_US;
}

HD_WAITS bool hd_background_measure(HdMachine *machine, const HdScreen *screen, bool restless,
                                    HdCancel *cancel, HdBackground *background, GError **error) {
    HdActivity began = hd_activity_sample(machine), now = began, last_asking = {0};
    int64_t ran_us = 0, had_us = 0;
    while (had_us < WATCH_US && now.time_us - began.time_us < WATCH_MAX_US) {
        if (!hd_cancel_sleep_ms(cancel, SAMPLE_MS, error)) {
            return false;
        }
        now = hd_activity_sample(machine);
        last_asking = now.open_requests > 0 ? now : last_asking;
        int64_t waited_us = now.waited_us - began.waited_us;
        ran_us = now.work_us - began.work_us - waited_us;
        had_us = MAX(now.time_us - began.time_us - waited_us, ran_us);
    }
    *background = (HdBackground){hd_screen_animations(screen, began.time_us)};
    int use_ppm = (int)(ran_us * WHOLE_PPM / MAX(had_us, 1));
    if (background->animations.count > 0 ||
        (restless && use_ppm > hd_idle_threshold_ppm(hd_idle_level_ppm(machine)))) {
        background->use_ppm = use_ppm;
    }
    if (now.time_us - last_asking.time_us < POLL_GAP_US) {
        background->open_requests = last_asking.open_requests;
    }
    return true;
}
