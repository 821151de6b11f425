/* Putting a saved state into a waiting machine. Create, restore, fork and resume are all this. */
#pragma once

#include "snapshots/base.h"
#include "snapshots/volume.h"

/* Starts a machine on `base` that waits for a state of that template. */
HD_WAITS HdMachine *hd_load_prepare(const HdMachineHost *host, const HdBase *base,
                                    const HdHardware *hardware, GError **error);

/* Loads `state` (NULL for the template's own), whose files are in the volume's directory, and
 * leaves the machine paused on that volume. Nothing damaged gets through. After a failure the
 * machine is of no use. */
HD_WAITS bool hd_load(HdMachine *machine, const HdBase *base, const HdState *state,
                      const HdVolume *volume, GError **error);
