#include "provisioner/lifecycle/phase.h"

#include <glib.h>

#define TO(phase) (1U << HD_PHASE_##phase)

/* A restore, a reset or a start gives it a new machine. */
#define TO_NEW_MACHINE (TO(BOOTING) | TO(RUNNING))

/* Whatever has a machine can lose it, or be found paused. */
#define TO_HALTED (TO(PAUSED) | TO(STOPPED) | TO(FAILED))

static const struct {
    const char *name;
    HdDesktopState state;
    unsigned next;
} phases[] = {
    // clang-format off
    [HD_PHASE_CREATING]     = {"creating",     HD_DESKTOP_STARTING,  TO_NEW_MACHINE},
    [HD_PHASE_BOOTING]      = {"booting",      HD_DESKTOP_STARTING,
                               TO_NEW_MACHINE | TO_HALTED | TO(BOOT_BARRED)},
    [HD_PHASE_BOOT_BARRED]  = {"boot barred",  HD_DESKTOP_STARTING,
                               TO_NEW_MACHINE | TO_HALTED | TO(BOOT_BARRED)},
    [HD_PHASE_RUNNING]      = {"running",      HD_DESKTOP_RUNNING,
                               TO_NEW_MACHINE | TO_HALTED | TO(BARRED) | TO(SUSPENDED)},
    [HD_PHASE_BARRED]       = {"barred",       HD_DESKTOP_RUNNING,
                               TO_NEW_MACHINE | TO_HALTED | TO(BARRED) | TO(SUSPENDED)},
    [HD_PHASE_PAUSED]       = {"paused",       HD_DESKTOP_FAILED,    TO_NEW_MACHINE | TO_HALTED},
    [HD_PHASE_ADOPTING]     = {"adopting",     HD_DESKTOP_RUNNING,
                               TO_NEW_MACHINE | TO_HALTED | TO(UNRESPONSIVE)},
    [HD_PHASE_UNRESPONSIVE] = {"unresponsive", HD_DESKTOP_FAILED,    TO_NEW_MACHINE | TO_HALTED},
    [HD_PHASE_SUSPENDED]    = {"suspended",    HD_DESKTOP_SUSPENDED,
                               TO_NEW_MACHINE | TO(SUSPENDED) | TO(STOPPED)},
    [HD_PHASE_STOPPED]      = {"stopped",      HD_DESKTOP_STOPPED,   TO_NEW_MACHINE},
    [HD_PHASE_FAILED]       = {"failed",       HD_DESKTOP_FAILED,    TO_NEW_MACHINE},
    // clang-format on
};

G_STATIC_ASSERT(G_N_ELEMENTS(phases) == HD_PHASE_COUNT);

static const char *const state_names[] = {"starting", "running", "suspended", "stopped", "failed"};

bool hd_phase_may_follow(HdPhase from, HdPhase to) {
    return phases[from].next & 1U << to;
}

void hd_status_enter(HdStatus *status, HdPhase phase, HdCause cause, const char *detail) {
    if (!hd_phase_may_follow(status->phase, phase)) {
        g_critical("a desktop goes from %s to %s, which it should not", phases[status->phase].name,
                   phases[phase].name);
#ifdef HD_CRASH_POINTS
        g_abort();
#endif
    }
    if (phase != HD_PHASE_PAUSED && phase != HD_PHASE_UNRESPONSIVE) {
        status->is_booting = phases[phase].state == HD_DESKTOP_STARTING;
    }
    status->phase = phase;
    status->cause = cause;
    g_strlcpy(status->detail, detail ? detail : "", sizeof status->detail);
}

/* While it is adopted, it shows what it will be afterwards. */
HdDesktopState hd_status_state(const HdStatus *status) {
    if (status->phase != HD_PHASE_ADOPTING) {
        return phases[status->phase].state;
    }
    return hd_cause_is_disk(status->cause) ? HD_DESKTOP_FAILED
           : status->is_booting            ? HD_DESKTOP_STARTING
                                           : HD_DESKTOP_RUNNING;
}

const char *hd_status_reason(const HdStatus *status) {
    return *status->detail ? status->detail : hd_cause_reason(status->cause);
}

HdStatus hd_status_restore(HdDesktopState state, HdCause cause, const char *reason, bool is_booting,
                           bool has_machine) {
    if (has_machine) {
        HdCause usual = is_booting ? HD_CAUSE_BOOTING : HD_CAUSE_NONE;
        return (HdStatus){HD_PHASE_ADOPTING, hd_cause_is_disk(cause) ? cause : usual, is_booting};
    }
    HdStatus status = {state == HD_DESKTOP_SUSPENDED ? HD_PHASE_SUSPENDED
                       : state == HD_DESKTOP_STOPPED ? HD_PHASE_STOPPED
                                                     : HD_PHASE_FAILED,
                       cause};
    g_strlcpy(status.detail, reason, sizeof status.detail);
    return status;
}

const char *hd_desktop_state_name(HdDesktopState state) {
    return state_names[state];
}

HdDesktopState hd_desktop_state_named(const char *name) {
    HdDesktopState state = 0;
    while (state < HD_DESKTOP_FAILED && !g_str_equal(name, state_names[state])) {
        state++;
    }
    return state;
}
