/* The machine's keyboard and tablet, and the guest program's help with them, as a sink. */
#pragma once

#include "common/cancel.h"
#include "desktop/machine/machine.h"
#include "input/sink.h"

/* It borrows the machine and `cancel`. A request's input, which has a `cancel`, fails once the
 * guest's X server has ended. Letting go of keys has none, and goes on. */
typedef struct {
    HdSink sink;
    HdMachine *machine;
    HdCancel *cancel;
    uint64_t x_losses;
} HdDevices;

const HdSink *hd_devices_init(HdDevices *devices, HdMachine *machine, HdCancel *cancel);

/* Fails a batch that a stuck QEMU has not answered, and with it any other command under way. */
void hd_devices_interrupt(HdMachine *machine);

/* A key that does nothing, to make the guest do what it does on its first one. */
HD_WAITS bool hd_devices_tap_shift(HdMachine *machine, GError **error);

/* Asks the guest to shut down, by ACPI. */
HD_WAITS bool hd_devices_press_power(HdMachine *machine, GError **error);
