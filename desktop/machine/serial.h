/* The two serial ports of the compatible hardware, on which our program for Windows stands in for
 * the virtio ports. They need no driver, but QEMU does not say when the guest opens them. So the
 * program announces itself, and the port's registers show whether it is there still. */
#pragma once

#include "desktop/machine/private.h"

/* Connects to them, where the hardware has them. */
HD_WAITS bool hd_serial_connect(HdMachine *machine, GError **error);

/* Looks whether the program has them open, as after a state was loaded. */
HD_WAITS bool hd_serial_read(HdMachine *machine, GError **error);

void hd_serial_set_open(HdMachine *machine, bool open);
