#include "desktop/machine/settle.h"

#include "desktop/machine/idle.h"

enum {
    /* In however short a stretch, a timer tick may take what this much idling does, up to a limit.
     */
    TICK_IDLING_US = 400000,
    TICK_MAX_US = 2000,
    /* An animation has ended when this many of its beats have passed without a change. */
    MISSED_BEATS = 2,
    SAMPLE_MS = 4,
    HIDDEN_WORK_QUIET_MS = 500,
};

HdSettler hd_settler_new(int64_t quiet_ms, int idle_ppm, HdActivity now) {
    int64_t tick_us = MIN((int64_t)TICK_IDLING_US * idle_ppm / G_USEC_PER_SEC, TICK_MAX_US);
    int64_t allowed_us = quiet_ms * hd_idle_threshold_ppm(idle_ppm) / 1000;
    return (HdSettler){quiet_ms * 1000, MAX(allowed_us, tick_us), now};
}

static int64_t ran_us(HdActivity activity) {
    return activity.work_us - activity.waited_us;
}

/* On a crowded host, time that the guest spent waiting for its turn is neither work nor rest. */
bool hd_settler_feed(HdSettler *settler, HdActivity now, int64_t changed_us, int64_t beat_us) {
    if (now.awaits_reply || changed_us > settler->began.time_us ||
        ran_us(now) - ran_us(settler->began) > settler->allowed_us) {
        settler->began = now;
    }
    int64_t rested_us =
        now.time_us - settler->began.time_us - (now.waited_us - settler->began.waited_us);
    return !now.awaits_reply && rested_us >= settler->quiet_us &&
           now.time_us - changed_us >= MISSED_BEATS * beat_us;
}

static HdActivity without_work(HdActivity now, HdActivity earlier) {
    now.work_us = earlier.work_us;
    now.waited_us = earlier.waited_us;
    return now;
}

static bool judge(HdSettler *settler, HdActivity now, const HdScreen *screen, const HdRect *region,
                  const HdBackground *background) {
    const HdAnimations *ignored = &background->animations;
    now.awaits_reply &= !background->open_requests || now.open_requests > background->open_requests;
    return hd_settler_feed(settler, now, hd_screen_last_change_outside_us(screen, region, ignored),
                           hd_screen_beat_us(screen, region, ignored));
}

HD_WAITS bool hd_settle(HdMachine *machine, HdScreen *screen, const HdSettle *options,
                        HdCancel *cancel, bool *settled, GError **error) {
    const HdBackground background = options->background ? *options->background : (HdBackground){0};
    bool hides_work = hd_background_hides_work(&background);
    int64_t deadline_us = hd_deadline_after_ms(options->timeout_ms);
    HdSettler settler = hd_settler_new(
        hides_work ? MAX(options->quiet_ms, HIDDEN_WORK_QUIET_MS) : options->quiet_ms,
        MAX(hd_idle_level_ppm(machine), background.use_ppm), hd_activity_sample(machine));
    for (;;) {
        bool is_late = g_get_monotonic_time() >= deadline_us;
        HdActivity now = hides_work ? without_work(hd_activity_sample(machine), settler.began)
                                    : hd_activity_sample(machine);
        *settled = judge(&settler, now, screen, options->region, &background) &&
                   (hides_work || !hd_activity_is_under_way(machine));
        if (*settled || is_late) {
            /* The last thing drawn may still be on its way here. Fetching it is work for QEMU
             * and not the guest's, so only the screen is looked at again. */
            if (!hd_machine_flush_screen(machine, error)) {
                return false;
            }
            bool has_stalled = hd_machine_has_stalled(machine); /* it rests, but has not finished */
            *settled = *settled && !has_stalled &&
                       judge(&settler, now, screen, options->region, &background);
            if (*settled || is_late || has_stalled) {
                return true;
            }
        }
        if (!hd_cancel_sleep_ms(cancel, SAMPLE_MS, error)) {
            return false;
        }
    }
}
