#include "provisioner/lifecycle/phase.h"
#include "tests/unit/unit.h"

static void a_pause_remembers_whether_the_guest_was_booting(void **unused) {
    HdStatus status = {HD_PHASE_STOPPED};
    hd_status_enter(&status, HD_PHASE_BOOTING, HD_CAUSE_BOOTING, NULL);
    hd_status_enter(&status, HD_PHASE_PAUSED, HD_CAUSE_DISK_FULL, NULL);
    assert_true(status.is_booting);
    assert_int_equal(hd_status_state(&status), HD_DESKTOP_FAILED);
    hd_status_enter(&status, HD_PHASE_RUNNING, HD_CAUSE_NONE, NULL);
    hd_status_enter(&status, HD_PHASE_PAUSED, HD_CAUSE_PAUSED, "by virsh");
    assert_false(status.is_booting);
    assert_string_equal(hd_status_reason(&status), "by virsh");
}

static void a_stored_machine_is_adopted_and_shows_what_it_will_be(void **unused) {
    HdStatus stuck = hd_status_restore(HD_DESKTOP_FAILED, HD_CAUSE_UNRESPONSIVE, "x", false, true);
    assert_int_equal(stuck.phase, HD_PHASE_ADOPTING);
    assert_int_equal(hd_status_state(&stuck), HD_DESKTOP_RUNNING);
    assert_string_equal(hd_status_reason(&stuck), "");
    HdStatus full = hd_status_restore(HD_DESKTOP_FAILED, HD_CAUSE_DISK_QUOTA, "x", true, true);
    assert_int_equal(hd_status_state(&full), HD_DESKTOP_FAILED);
    assert_int_equal(full.cause, HD_CAUSE_DISK_QUOTA);
}

static void only_a_guest_that_has_booted_is_suspended_and_no_phase_is_a_dead_end(void **unused) {
    for (HdPhase phase = 0; phase < HD_PHASE_COUNT; phase++) {
        assert_int_equal(hd_phase_may_follow(phase, HD_PHASE_SUSPENDED),
                         phase == HD_PHASE_RUNNING || phase == HD_PHASE_BARRED ||
                             phase == HD_PHASE_SUSPENDED);
        assert_true(hd_phase_may_follow(phase, HD_PHASE_RUNNING));
        assert_false(hd_phase_may_follow(phase, HD_PHASE_CREATING));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_remembers_whether_the_guest_was_booting),
        cmocka_unit_test(a_stored_machine_is_adopted_and_shows_what_it_will_be),
        cmocka_unit_test(only_a_guest_that_has_booted_is_suspended_and_no_phase_is_a_dead_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
