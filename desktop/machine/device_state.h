/* Saving the state of a paused machine's devices and processors, without its memory. */
#pragma once

#include "desktop/machine/machine.h"

typedef struct HdDeviceState HdDeviceState;

/* Passes QEMU a file for it. The guest may run. */
HD_WAITS HdDeviceState *hd_device_state_new(HdMachine *machine, GError **error);

/* Once QEMU has been sent the order to stop. */
HD_WAITS void hd_device_state_request(HdDeviceState *state);

/* Gives the sections that end a migration stream. */
HD_WAITS GBytes *hd_device_state_await(HdDeviceState *state, GError **error);

void hd_device_state_free(HdDeviceState *state);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HdDeviceState, hd_device_state_free)
