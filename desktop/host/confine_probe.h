/* Which layers of confinement hold on this host, found by trying them. These block for the life of
 * a short process. A failure says what is exposed, and how to mend that. */
#pragma once

#include "common/task.h"
#include "desktop/hardware/hardware.h"

/* A child enters this one layer as QEMU would, and must then fail at what it could do before. */
bool hd_confine_probe_mounts(GError **error);
bool hd_confine_probe_landlock(GError **error);
bool hd_confine_probe_filter(GError **error);

/* Logs a warning for each of those three that does not hold. */
void hd_confine_warn(void);

/* Starts QEMU within all the layers and its own sandbox, and has it quit. */
HD_WAITS bool hd_confine_probe_qemu(HdAccel accel, GError **error);
