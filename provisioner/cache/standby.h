/* A desktop mostly rolls back to the snapshot that it last took or was restored to. So a paused
 * machine loads that one ahead of need. Loop thread only. */
#pragma once

#include "provisioner/private.h"

/* Call it after a restore: for some minutes the desktop then has a standby. */
void hd_standby_follow_restore(HdDesktop *desktop);

/* The same after a snapshot, except that half of the standbys are kept for those who restore. It
 * may take the place of an older snapshot's. */
void hd_standby_follow_snapshot(HdDesktop *desktop);

/* Ends a standby that is no longer the right one, and loads one in the background if it is due. */
void hd_standby_tend(HdDesktop *desktop);

/* Returns once a desktop that was removed has none, and none on its way. */
HD_WAITS void hd_standby_end(HdDesktop *desktop);

/* The machine that has loaded `source`, whose top layer is moved into `volume`; or NULL. */
HdMachine *hd_standby_take(HdDesktop *desktop, const HdSource *source, HdVolume *volume);
