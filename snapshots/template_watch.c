#include "snapshots/template_watch.h"

#include "streaming/picture.h"

enum {
    SAMPLE_MS = 1000,
    TIMEOUT_MS = 15 * 60 * 1000,
    BUSY_EXTRA_US = 180 * G_USEC_PER_SEC,
};

HdBootWatch hd_boot_watch_new(int64_t quiet_ms, HdActivity now) {
    return (HdBootWatch){quiet_ms * 1000, hd_rest_new(quiet_ms, now), .started_us = now.time_us};
}

bool hd_boot_watch_feed(HdBootWatch *watch, HdActivity now, int64_t changed_us) {
    watch->has_rested = hd_rest_feed(&watch->rest, now);
    int64_t still_us = now.time_us - MAX(changed_us, watch->started_us);
    return (watch->has_rested && still_us >= watch->quiet_us) ||
           still_us >= watch->quiet_us + BUSY_EXTRA_US;
}

static HD_WAITS bool check_running(HdMachine *machine, GError **error) {
    g_autofree char *status = hd_machine_status(machine, error);
    if (!status || g_str_equal(status, "running")) {
        return status != NULL;
    }
    if (g_str_equal(status, "io-error")) {
        return hd_fail(error, HD_ERROR_DISK_FULL,
                       "the host's disk filled up while the guest booted");
    }
    return hd_fail(error, HD_ERROR_BUILD_FAILED, "the guest %s while it booted",
                   g_str_equal(status, "shutdown") ? "powered off" : "crashed");
}

static HD_WAITS bool watch_on(HdMachine *machine, HdScreen *screen, HdUnknownBoot *boot,
                              GError **error) {
    HdBootWatch watch = hd_boot_watch_new(boot->quiet_ms, hd_activity_sample(machine));
    int64_t deadline_us = hd_deadline_after_ms(TIMEOUT_MS + boot->quiet_ms);
    while (!boot->rested && g_get_monotonic_time() < deadline_us) {
        hd_task_sleep_ms(SAMPLE_MS);
        if (!check_running(machine, error) || !hd_machine_flush_screen(machine, error)) {
            return false;
        }
        boot->rested = hd_boot_watch_feed(&watch, hd_activity_sample(machine),
                                          hd_screen_last_change_us(screen, NULL)) &&
                       hd_screen_is_on(screen);
    }
    if (watch.has_rested) {
        hd_idle_set_level(machine, watch.rest.lowest_ppm);
    }
    if (!hd_screen_is_on(screen)) {
        return hd_fail(error, HD_ERROR_BUILD_FAILED, "the guest never showed a picture");
    }
    g_autoptr(HdFrame) frame = hd_screen_frame(screen);
    boot->screen_width = hd_screen_width(screen);
    boot->screen_height = hd_screen_height(screen);
    boot->picture = hd_picture_encode(frame, &(HdPictureOptions){HD_PICTURE_PNG}, error);
    return boot->picture != NULL;
}

HD_WAITS bool hd_boot_watch_run(HdMachine *machine, HdUnknownBoot *boot, GError **error) {
    g_autoptr(HdScreen) screen = hd_screen_new(640, 480, 0);
    hd_machine_bind(machine, screen, NULL, NULL);
    bool ok = watch_on(machine, screen, boot, error);
    hd_machine_bind(machine, NULL, NULL, NULL);
    return ok;
}
