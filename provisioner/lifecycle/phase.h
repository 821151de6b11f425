/* A desktop's state machine. Callers see five states; the service tells eleven phases apart, and
 * derives the state from the phase. phase.c has the table of legal transitions. */
#pragma once

#include "provisioner/lifecycle/cause.h"

typedef enum {
    HD_DESKTOP_STARTING,
    HD_DESKTOP_RUNNING,
    HD_DESKTOP_SUSPENDED,
    HD_DESKTOP_STOPPED,
    HD_DESKTOP_FAILED,
} HdDesktopState;

typedef enum {
    HD_PHASE_CREATING,     /* listed, and not stored yet */
    HD_PHASE_BOOTING,      /* its guest is not ready yet */
    HD_PHASE_BOOT_BARRED,  /* a limit has paused it while it boots */
    HD_PHASE_RUNNING,      /* its guest can be used */
    HD_PHASE_BARRED,       /* a limit has paused it, and it is about to be suspended or PAUSED */
    HD_PHASE_PAUSED,       /* for want of disk, or from outside; it can go on */
    HD_PHASE_ADOPTING,     /* an earlier service left its machine running; callers wait */
    HD_PHASE_UNRESPONSIVE, /* that machine cannot be adopted yet; callers are refused */
    HD_PHASE_SUSPENDED,    /* this and the next two have no machine */
    HD_PHASE_STOPPED,
    HD_PHASE_FAILED,
    HD_PHASE_COUNT,
} HdPhase;

/* A plain value. All zeroes is that of a new desktop. */
typedef struct {
    HdPhase phase;
    HdCause cause;
    bool is_booting;   /* so that PAUSED, ADOPTING and UNRESPONSIVE know what follows them */
    char detail[1024]; /* said in place of the cause's usual reason, unless it is empty */
} HdStatus;

bool hd_phase_may_follow(HdPhase from, HdPhase to);

/* `detail` may be NULL. An illegal transition is a bug: it is logged, and aborts a test build. */
void hd_status_enter(HdStatus *status, HdPhase phase, HdCause cause, const char *detail);

/* What callers are shown, which is also what is stored. */
HdDesktopState hd_status_state(const HdStatus *status);
const char *hd_status_reason(const HdStatus *status);

/* The status in which a start finds a desktop that was stored with these. */
HdStatus hd_status_restore(HdDesktopState state, HdCause cause, const char *reason, bool is_booting,
                           bool has_machine);

const char *hd_desktop_state_name(HdDesktopState state);

/* HD_DESKTOP_FAILED for a name that is not known. */
HdDesktopState hd_desktop_state_named(const char *name);
