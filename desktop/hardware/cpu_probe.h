/* Asking QEMU which processors it can provide on this host. */
#pragma once

#include "desktop/hardware/cpu.h"

/* The first call for an accelerator starts a QEMU with no machine. Its answer is kept for the life
 * of the process, so that no restore waits for it. */
HD_WAITS const HdHostCpu *hd_cpu_probe(HdAccel accel, GError **error);
