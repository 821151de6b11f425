/* Deciding that a guest has booted when nothing in it says so. */
#pragma once

#include "desktop/machine/idle.h"
#include "snapshots/template.h"

/* Plain state, so that the rule can be tested without a machine. */
typedef struct {
    int64_t quiet_us;
    HdRest rest;
    bool has_rested; /* by its processors, at the last sample */
    int64_t started_us;
} HdBootWatch;

HdBootWatch hd_boot_watch_new(int64_t quiet_ms, HdActivity now);

/* Takes a sample about once a second, with the time of the screen's last change. True once screen
 * and processors have both rested for `quiet_ms`; or the screen alone for three minutes more, since
 * some systems never idle. */
bool hd_boot_watch_feed(HdBootWatch *watch, HdActivity now, int64_t changed_us);

/* Follows a booting machine by that rule for 15 minutes at most, and fills in what `boot` reports.
 * Fails if the machine ends, the guest powers off, or it never shows a picture. */
HD_WAITS bool hd_boot_watch_run(HdMachine *machine, HdUnknownBoot *boot, GError **error);
