/* The memory blocks beside main memory that a running guest can change: those of the compatible
 * hardware's video card and flash memory, and the pages of Hyper-V's interrupt controller. The
 * other blocks hold firmware and tables, and change only at a boot. */
#pragma once

#include "desktop/machine/machine.h"

typedef struct {
    char name[32];     /* QEMU's, without the device's address before it */
    uintptr_t address; /* in QEMU's process */
    size_t bytes;
} HdDeviceMemory;

/* An array of HdDeviceMemory. A block can be found only while the guest has it mapped, and this is
 * NULL if that leaves out one that the guest may have changed. */
HD_WAITS GArray *hd_device_memory_find(HdMachine *machine);
