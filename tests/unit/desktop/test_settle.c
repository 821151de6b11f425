#include "desktop/machine/idle.h"
#include "desktop/machine/settle.h"
#include "tests/unit/unit.h"

enum {
    NEVER = -1,
    PATIENCE_MS = 20000,
};

typedef struct {
    int quiet_ms;
    int work_ms;      /* for so long it takes `work_percent`, and then an idle guest's 3 % */
    int work_percent; /* of the time that the host gives it */
    int waiting_percent;
    int change_ms; /* when pixels last change */
    int beat_ms;   /* if given, they change this often until then */
    int answer_ms; /* until when it awaits a reply */
} Guest;

/* The millisecond at which the guest settles. */
static int settles_at(Guest guest) {
    const int64_t start_us = G_USEC_PER_SEC;
    HdActivity now = {start_us, 999, 888};
    HdSettler settler = hd_settler_new(guest.quiet_ms, HD_IDLE_USUAL_PPM, now);
    int64_t changed_us = 0;
    for (int ms = 1; ms < PATIENCE_MS; ms++) {
        int percent = ms <= guest.work_ms ? guest.work_percent : 3;
        now.time_us += 1000;
        now.awaits_reply = ms <= guest.answer_ms;
        now.waited_us += guest.waiting_percent * 10;
        now.work_us += guest.waiting_percent * 10 + percent * (100 - guest.waiting_percent) / 10;
        if (ms == guest.change_ms ||
            (guest.beat_ms && ms < guest.change_ms && ms % guest.beat_ms == 1)) {
            changed_us = now.time_us;
        }
        if (hd_settler_feed(&settler, now, changed_us, guest.beat_ms * 1000L)) {
            return ms;
        }
    }
    return NEVER;
}

static void an_idle_guest_settles_after_the_quiet_time(void **state) {
    assert_int_equal(settles_at((Guest){.quiet_ms = 40}), 40);
    assert_int_equal(settles_at((Guest){.quiet_ms = 5000}), 5000);
    assert_int_equal(settles_at((Guest){.quiet_ms = 0}), 1);
}

static void a_change_starts_the_quiet_time_again(void **state) {
    assert_int_equal(settles_at((Guest){.quiet_ms = 40, .change_ms = 39}), 79);
}

static void work_is_waited_for_though_nothing_is_drawn(void **state) {
    for (int percent = 30; percent <= 100; percent += 10) {
        Guest guest = {.quiet_ms = 40, .work_ms = 5000, .work_percent = percent};
        assert_in_range(settles_at(guest), 5020, 5080);
    }
}

static void a_crowded_host_makes_a_guest_neither_busy_nor_idle(void **state) {
    Guest guest = {.quiet_ms = 40, .waiting_percent = 90};
    assert_int_equal(settles_at(guest), 400);
    guest.work_ms = 5000;
    guest.work_percent = 30;
    assert_in_range(settles_at(guest), 5200, 5800);
    guest.waiting_percent = 100;
    assert_int_equal(settles_at(guest), NEVER);
}

static void a_reply_is_waited_for_though_the_guest_is_idle(void **state) {
    assert_int_equal(settles_at((Guest){.quiet_ms = 40, .answer_ms = 3000}), 3040);
    assert_int_equal(settles_at((Guest){.quiet_ms = 0, .answer_ms = 3000}), 3001);
}

static void an_animation_must_miss_two_beats(void **state) {
    assert_int_equal(settles_at((Guest){.quiet_ms = 40, .change_ms = 901, .beat_ms = 100}), 1101);
    assert_int_equal(settles_at((Guest){.quiet_ms = 40, .change_ms = PATIENCE_MS, .beat_ms = 100}),
                     NEVER);
}

/* An emulated guest on a host that is `slowness` times slower. At rest it wakes briefly every 30
 * ms, and for longer once a second. Until `work_ms` it also does what takes `work_percent` of the
 * usual host. Gives what it runs in this millisecond; `due_us` is what the host has yet to get
 * through. */
static int64_t run_ms(double slowness, int ms, int work_ms, int work_percent, double *due_us) {
    double wanted_us = (ms % 30 == 0 ? 100 : 0) + (ms % 1000 == 500 ? 1500 : 0) +
                       (ms <= work_ms ? work_percent * 10 : 0);
    *due_us += wanted_us * slowness;
    *due_us = ms <= work_ms ? MIN(*due_us, 1000) : *due_us;
    int64_t ran_us = (int64_t)MIN(*due_us, 1000);
    *due_us -= (double)ran_us;
    return ran_us;
}

static int measure_level(double slowness) {
    HdActivity now = {0};
    HdRest rest = hd_rest_new(3500, now);
    double due_us = 0;
    for (int ms = 1; !hd_rest_feed(&rest, now); ms++) {
        assert_in_range(ms, 0, 300000);
        now.time_us += 1000;
        now.work_us += run_ms(slowness, ms, 0, 0, &due_us);
    }
    return rest.lowest_ppm;
}

static int settles_on_host_at(double slowness, int idle_ppm, int work_ms, int work_percent) {
    HdActivity now = {0};
    HdSettler settler = hd_settler_new(40, idle_ppm, now);
    double due_us = 0;
    for (int ms = 1; ms < work_ms + PATIENCE_MS; ms++) {
        now.time_us += 1000;
        now.work_us += run_ms(slowness, ms, work_ms, work_percent, &due_us);
        if (hd_settler_feed(&settler, now, 0, 0)) {
            return ms;
        }
    }
    return NEVER;
}

static void the_measured_level_tells_work_from_rest_at_any_speed(void **state) {
    const double slownesses[] = {0.05, 0.2, 1, 5, 20, 100};
    for (size_t i = 0; i < G_N_ELEMENTS(slownesses); i++) {
        double slowness = slownesses[i];
        int level = measure_level(slowness);
        assert_in_range(level, 3000 * slowness, 5500 * slowness);
        assert_int_equal(settles_on_host_at(slowness, level, 0, 0), 40);
        for (int percent = 30; percent <= 100; percent += 35) {
            assert_in_range(settles_on_host_at(slowness, level, 5100, percent), 5101, 5200);
        }
        const int hour_ms = 3600 * 1000;
        assert_in_range(settles_on_host_at(slowness, level, hour_ms, 30), hour_ms, hour_ms + 100);
    }
}

static void one_level_would_not_do_for_every_host(void **state) {
    assert_int_equal(settles_on_host_at(0.05, HD_IDLE_USUAL_PPM, 5100, 30), 40);
    assert_int_not_equal(settles_on_host_at(100, HD_IDLE_USUAL_PPM, 0, 0), 40);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_guest_settles_after_the_quiet_time),
        cmocka_unit_test(a_change_starts_the_quiet_time_again),
        cmocka_unit_test(work_is_waited_for_though_nothing_is_drawn),
        cmocka_unit_test(a_crowded_host_makes_a_guest_neither_busy_nor_idle),
        cmocka_unit_test(a_reply_is_waited_for_though_the_guest_is_idle),
        cmocka_unit_test(an_animation_must_miss_two_beats),
        cmocka_unit_test(the_measured_level_tells_work_from_rest_at_any_speed),
        cmocka_unit_test(one_level_would_not_do_for_every_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
