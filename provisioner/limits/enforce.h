/* Desktops that may not run: their identity is frozen, its running time is spent, or they have
 * taken too much memory or disk. Each is paused at once, and then suspended. One that is booting,
 * short of disk or cannot be saved stays paused. Loop thread only. */
#pragma once

#include "provisioner/desktop.h"

/* Whether its owner's limits let it run. Fails as hd_limits_check_running does. */
bool hd_desktop_may_run(const HdDesktop *desktop, GError **error);

/* Makes the identity's desktops follow its limits as they now are, and waits for that. The clock
 * does the same for everyone, so a service that dies half-way loses nothing. */
HD_WAITS void hd_enforce_limits(HdProvisioner *provisioner, const char *identity_id);

/* The rest is this folder's. */

bool hd_desktop_is_inhibited(const HdDesktop *desktop);

/* For a machine that has just come behind the desktop, and is yet to be set going. */
void hd_enforce_on_new_machine(HdDesktop *desktop);

/* Pauses its machine at once for want of disk or memory, or lifts that with HD_CAUSE_NONE. Its
 * state follows. A new machine starts with no shortage. */
void hd_enforce_shortage(HdDesktop *desktop, HdCause shortage);

/* Call it with the lock. Lifts any shortage, and sets its paused machine going. */
HD_WAITS bool hd_enforce_lift(HdDesktop *desktop, GError **error);

/* Before any adoption: charges for the time that machines ran without a service, and starts the
 * task that meters and enforces from then on. */
void hd_enforce_start(HdProvisioner *provisioner);
