/* How much memory the host can still give. */
#pragma once

#include "desktop/hardware/hardware.h"

/* QEMU's own, and a clone's first writes. */
#define HD_MACHINE_BYTES ((int64_t)128 * 1024 * 1024)

/* In a container or a limited unit, the control group's limit comes before the host's. */
int64_t hd_host_available_bytes(void);

/* For making a template. Fails with HD_ERROR_OUT_OF_MEMORY unless the host, with its swap, has room
 * for such a machine to boot on an empty base. */
bool hd_host_check_room_to_boot(const HdHardware *hardware, GError **error);
